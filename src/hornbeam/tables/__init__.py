"""From files, databases and frames to typed columns and encoded matrices."""
