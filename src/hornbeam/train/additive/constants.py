"""The additive model's constants that were fitted to experience, each with its reason."""

BAGS = 8
"""Each leaves out one fold, so every row validates, and their spread is a jackknife."""
ROWS_IN_A_BAG = 120_000
"""Beyond this, bags take fewer of the folds, down to one each."""
FEWEST_LEAF_ROWS = 4
FEWEST_LEVEL_ROWS = 3
"""Rarer levels share one entry, which unseen levels get too."""

RATE = 0.06
RATE_DOUBLES_AFTER = 40
"""Rounds. A fit that is still gaining has a strong signal, and can afford longer steps."""
TREE_RATE = 0.5
GREEDY_TREES = 1.0
"""For each term. Strong columns need far more trees than weak ones can bear."""
SHARPNESS, GREEDY_SHARPNESS = 0, 3
LEVEL_SHARE = 0.2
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

MOST_RANGES = 64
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
