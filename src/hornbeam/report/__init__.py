"""Results as one self-contained HTML page. It draws what the results hold, and computes no statistics."""
