"""The target, the inputs, and which rows are held out."""
