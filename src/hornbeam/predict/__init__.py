"""A fitted model's predictions, intervals and ranges, for encoded rows."""
