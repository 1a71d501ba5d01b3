"""The additive model's constants that were fitted to experience, each with its reason."""

BAGS = 8
"""Each leaves out one fold, so every row validates, and their spread is a jackknife."""
ROWS_IN_A_BAG = 120_000
"""Beyond this, bags take fewer of the folds, down to one each."""
FEWEST_LEAF_ROWS = 4
FEWEST_LEVEL_ROWS = 3
"""Rarer levels share one entry, which unseen levels get too."""

MOST_STRAIGHT_ROWS = 30_000
"""With more, boosting finds the slopes as well by itself."""
MOST_STRAIGHT_WORK = 4e9
"""Rows times the square of the regression's inputs."""
STRAIGHT_RIDGE = 100
"""In rows. A start should fall short, since boosting goes on from it."""
STRAIGHT_END_SHARE = 0.01
"""Of the rows, at each end of a line, where it is flat."""
STRAIGHT_STEPS = 6
STRAIGHT_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)

RATE = 0.04
RATE_DOUBLES_AFTER = 40
"""Rounds. A fit that is still gaining has a strong signal, and can afford longer steps."""
TREE_RATE = 0.5
GREEDY_TREES = 4
"""For each term. Strong columns need far more trees than weak ones can bear."""
SHARPNESS, GREEDY_SHARPNESS = 0, 2
LEVEL_SHARE = 0.5
ROUNDS_BETWEEN_CHECKS = 5
MOST_ROUNDS = 600
PATIENCE = 0.4
"""Rounds go on until this share of them has gained nothing."""
FLAT = 1e-4
FURTHER = 0.5
"""Of the way from the best round to the last. A mean of bags overfits later than each bag does."""

PAIR_RANGES = 12
PAIRED_COLUMNS = 32
MOST_PAIRS = 15
PAIR_ROWS = 20_000
"""Enough to find the pairs that matter."""
PAIR_FALSE_ALARMS = 0.05
PAIR_CLEARNESS = 1.65
"""In standard errors: what pairs that do not stand out alone must gain together."""
FEWEST_CORNER_ROWS = 10

FEW_LINE_ROWS = 30
"""With fewer, a line is mostly borrowed from others, so the bags agree on it whatever the truth."""
MOST_RANGES = 40
JOINING_ERROR = 0.05
"""Ranges are joined until that adds this share to the curve's own squared error."""

DRAFTING_ROWS = 10_000
"""A scorecard is fitted to smooth scores, which few rows pin down."""
CARD_JOINING_ERROR = 0.01
"""The share of a curve's variance that a scorecard gives up to have fewer ranges than it may."""
SMALLEST_LINE = 0.025
"""Of the rows. The points of a smaller line would rest on a few people."""
CUT_LEEWAY = 0.015
"""The share of the rows that a scorecard's cut may pass to reach a rounder number."""
