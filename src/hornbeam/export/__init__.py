"""Models as JSON, SQL, Graphviz DOT and text."""
