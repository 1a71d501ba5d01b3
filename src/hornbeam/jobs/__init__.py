"""What the commands do with a table and a model: fit, predict, evaluate, audit and compare."""
