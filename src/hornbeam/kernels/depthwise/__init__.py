"""Growing one whole tree on one thread, a branch at a time."""
