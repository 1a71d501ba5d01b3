"""One cross-validated table of trees of many sizes, beside ensembles and a baseline."""
