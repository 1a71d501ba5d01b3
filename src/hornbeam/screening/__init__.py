"""IDs, entities, leaks and constants. Every table-level job starts here."""
