"""The time of one row in lleaves. This file runs alone, since lleaves needs an older llvmlite than Numba does."""

import sys
import timeit

import lleaves
import numpy as np

model, rows = lleaves.Model(sys.argv[1]), [row[None] for row in np.load(sys.argv[2])]
model.compile()
seconds = timeit.repeat(
    lambda: [model.predict(row, n_jobs=1) for row in rows], number=1, repeat=int(sys.argv[3])
)
print(min(seconds) / len(rows) * 1e6)
