"""Default boosting: unlike kinds of tree, some on derived columns, weighted by how they do on validation rows."""
