"""What a fitted model is: its columns, its trees, the meaning of a split and the saved format."""
