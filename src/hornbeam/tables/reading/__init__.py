"""From a file or a database to a typed Polars frame."""
