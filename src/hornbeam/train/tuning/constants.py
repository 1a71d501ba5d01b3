"""Every constant that was fitted to experience, each with its reason."""

import numpy as np

# Any method
FEWEST_ROWS_TO_TUNE = 50
"""With fewer rows, held-out losses are mostly noise, and "auto" means a leaf size of 1."""

MOST_WILD_VALUES = 5
"""At each end of a numeric target. More than these could follow a pattern that a tree can learn."""
WILD_GAP = 20
"""A wild value lies this many times the range of the others away. Heavy tails seldom leave a gap over 10."""
LEVEL_SMOOTHING = 10.0
"""For ensembles: how far a rare level's statistic is pulled toward its node's."""

# Copies of rows
MOST_COPIES_ON_AVERAGE = 12
"""A table whose rows come more often than this lists a few kinds of case, which new rows will repeat."""
MOST_FROM_CHANCE = 0.25
"""Repeated rows are copies if chance explains no more than this share of them."""

# Wide categories
LEVEL_FALSE_ALARMS = 0.5
"""How many levels of pure noise a tuned tree expects to single out."""
SCORE_BINS = 63
"""Enough to order the levels, and too few to tell one level's folds apart."""
FEWEST_LEVEL_ROWS = 2
"""Sets keep all levels with fewer rows together, and send unseen levels with them."""
MOST_LEVEL_BINS = 2**14
"""Only so many of a category's commonest levels can be told apart by a set; a node's search takes time for each."""
WIDE_SET_PRICE = 0.9
"""What a set pays for each level, in units of a random split's gain. The best set of pure noise gains 2 / pi."""
EAGER_SET_PRICE = 0.0
"""A tuned tree tries this price too, since a set that says nothing alone may lead to an interaction."""
NARROW_SET_PRICE = 0.4
"""The same for up to 62 levels, in boosting. At the full price it learns such categories too slowly."""

# A single tree's size
ENOUGH_HELD_OUT = 30_000
"""Folds beyond those that hold out this many rows would not change the choice."""
SMALLEST_PRICE = 0.25
"""In units of one row's share of the loss; a split of pure noise gains several."""
WITHIN_NOISE = 0.5
"""In standard errors of the difference from the best loss."""

# Forests
CUTOFFS = np.array([512, 256, 128, 64, 32, 16, 8, 4, 2])
"""The smallest node that may split, from the smallest forest to the largest."""
LEAF_SHARE_OF_CUTOFF = 0.125
"""Where noise stops small nodes from splitting, a large node should not split off one lucky row either."""
STRENGTHS = np.array([0.0, 4.0, 20.0, 100.0])
"""Of shrinkage, in rows. The four fill one vector."""
MOST_SHRUNK_CLASSES = 32
"""Shrinkage gives every leaf every class, which beyond this costs more memory than it is worth."""
PILOT_TREES = 12
"""They leave each row out about four times, which is enough to estimate the whole forest."""
FURTHER_WITH_MORE_COLUMNS = 2
"""How much smaller a cut-off may suit trees that try more columns."""
NEGLIGIBLE_FOR_SIZE = 0.001
"""Within this share of the best loss, the smaller forest wins."""
WORTH_MORE_COLUMNS = 0.01
"""The share of the loss that trying more columns must gain, since it costs time."""

FOREST_DOUBT = 0.001
"""The least share of a tuned forest's probabilities that goes by the base rates: a tenth of one tree in a hundred."""

# Boosting
DEPTHS = (2, 4, 6, 9)
MOST_VALIDATION_ROWS = 20_000
ENOUGH_VALIDATION_ROWS = 3000
MOST_FOLDS_USED = 7
"""A small table is validated on several folds, until this many rows or folds: one would be mostly noise."""
COLUMNS_IN_ALL_FOLDS = 1000
"""A round's time goes with the columns, however few the rows."""
NEGLIGIBLE_FOR_DEPTH = 0.002
"""The least share of the loss that another depth must gain."""
FLAT = 2e-4
"""The share of the loss that further rounds must gain."""
LONG_DISTANCE = 20
"""In rounds x learning rate."""
PILOT_RATE, FINAL_RATE = 0.15, 0.05
MOST_PILOT_ROUNDS = 500
MOST_FINAL_ROUNDS = 1000
FURTHER_ON_ALL_ROWS = 1.1
"""The final fit also sees the rows that the pilots held out, so it can go further before it overfits."""
PLENTY_OF_ROWS = 500_000
"""From here on the pilot is the model: a final fit would double the time for a fraction of a percent of the loss."""
NARROWING = 0.5
"""How fast a quantile loss's steps may shrink, for each unit of rounds x rate. Where most rows are fitted at once,
as zeros are, the steps would otherwise vanish before the other rows have moved."""

# Blends
BLEND_RATE = 0.07
"""Averaging members smooths as smaller steps would, so each can take larger ones, and predict sooner."""
BLEND_LEAF_SHARE = 0.4
"""Of the usual leaf. Small leaves reach into the tails, and the other members even out their noise."""
RANDOM_LEAF_SHARE = 0.25
"""Of that again. A random cut does not chase a few rows' luck, so leaves can be smaller."""
CAUTIOUS_PENALTY = 30.0
"""Times the usual. A leaf then needs many rows to move far, which suits a noisy target."""
MOST_BLENDED_CURVES = 200
"""An additive member visits every column in every round, so it is left out of a wider blend."""
CLEARLY_USEFUL = 1.5
"""In standard errors of the loss that shuffling a column adds."""
CROSSED_NUMBERS, CROSSED_CATEGORIES = 6, 8
MOST_CROSSES = 16
"""More mostly repeat these, and crowd out the columns themselves."""
CROSS_TRIAL_ROWS, CROSS_TRIAL_ROUNDS = 20_000, 40
PULL_TO_EVEN_WEIGHTS = 15.0
"""In rows' worth of loss. Few validation rows leave the members about equal."""
WEIGHT_STEPS = (0.2, 0.2, 0.2, 0.1, 0.1, 0.1, 0.05, 0.05)

# Intervals
REFITTED_ERROR = 0.97
"""The final boosted fit sees all rows, in smaller steps, so it errs a little less than the trials that calibrate it."""
FLOOR_SHARES = (0.03, 0.3, 1.0, 3.0, 10.0)
"""A small spread can be wrong, so the best of these shares of the typical spread is added to each row's."""
ROWS_IN_A_BAND = 150
"""With this many, a band's own coverage is within about five points of the level."""
MOST_BANDS = 12
PILE_AT_A_LIMIT = 0.01
"""The share of rows on the target's least or greatest value that shows it to be a limit."""
SPREAD_DEPTH, SPREAD_RATE, SPREAD_ROUNDS, SPREAD_LEAF = 3, 0.4, 20, 30
"""The size of errors varies more simply than the target, and is learnt from far fewer rows."""
