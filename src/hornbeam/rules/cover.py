"""What a list of rules already explains, and how much one more would add."""

import numpy as np

from ..metrics.statistics import fit_logistic
from ..model.schema import Target

LEAST_EIGENVALUE = 1e-6

LEAST_NOVELTY = 0.5
"""In rows. A rule with less than this that the others do not cover adds nothing."""


class Cover:
    """A regression of one signal on the rules' indicators: logistic for a class, linear for an amount."""

    def __init__(self, signal: np.ndarray, is_class: bool, masks: list[np.ndarray]) -> None:
        self.signal, self.is_class, self.masks = signal, is_class, masks
        # Rows that match the same rules are alike, so the fit needs only a few cells.
        cells = np.zeros(len(signal), np.intp)
        for mask in masks:
            cells = 2 * cells + mask
            cells = (np.cumsum(np.bincount(cells) > 0) - 1)[cells]
        member = np.empty(cells.max() + 1, np.intp)
        member[cells] = np.arange(len(cells))
        design = np.column_stack([np.ones(len(member)), *(mask[member] for mask in masks)])
        sizes, sums = np.bincount(cells), np.bincount(cells, signal)
        scales, axes = np.linalg.eigh(design.T @ (design * sizes[:, None]))
        spans = scales > LEAST_EIGENVALUE
        self.basis = design @ (axes[:, spans] / np.sqrt(scales[spans]))  # orthonormal over the rows
        self.cells = cells
        fitted = fit_logistic(design, sizes, sums) if is_class else self.basis @ (self.basis.T @ sums)
        self.residuals = signal - fitted[cells]
        self.variances = fitted * (1 - fitted) if is_class else np.bincount(cells, self.residuals**2) / sizes
        self.sizes = sizes
        self.noise = float(np.mean(self.residuals**2)) + 1e-12 * float(signal.var())

    def totals(self, groups: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
        """(count, 2 + basis): for each group of `rows`, its size, residual sum and projection on the rules."""
        cells = self.cells[rows]
        pairs = count * len(self.sizes)
        if pairs <= len(rows):
            crossed = np.bincount(groups * len(self.sizes) + cells, minlength=pairs).reshape(count, -1)
            projections = np.einsum("gc,cb->gb", crossed, self.basis)
        else:
            projections = np.column_stack([np.bincount(groups, axis[cells], count) for axis in self.basis.T])
        sizes = np.bincount(groups, minlength=count)
        excess = np.bincount(groups, self.residuals[rows], count)
        return np.column_stack([sizes, excess, projections])

    def strengths(self, totals: np.ndarray) -> np.ndarray:
        """The fall in squared error from adding each row of `totals` as a rule, in units of noise, with its sign."""
        sizes, excess, projections = totals[..., 0], totals[..., 1], totals[..., 2:]
        novelty = sizes - (projections**2).sum(axis=-1)
        fall = excess * np.abs(excess) / np.maximum(novelty, LEAST_NOVELTY)
        return np.where(novelty > LEAST_NOVELTY, fall / (self.noise or 1.0), 0.0)

    def strength(self, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        return float(self.strengths(self.totals(np.zeros(len(rows), np.intp), 1, rows))[0])

    def z(self, mask: np.ndarray) -> float:
        """By how many standard errors a rule adds to the others, allowing for uneven noise."""
        inside = np.bincount(self.cells[mask], minlength=len(self.sizes))
        explained = self.basis @ (self.basis.T @ inside)
        unexplained = inside * (1 - explained) ** 2 + (self.sizes - inside) * explained**2
        variance = (self.variances * unexplained).sum()
        if not self.is_class:
            variance = max(variance, ((mask - explained[self.cells]) ** 2 * self.residuals**2).sum())
        excess = self.residuals[mask].sum()
        continuity_correction = 0.5 if self.is_class else 0.0
        error = np.sqrt(variance + 1e-9 * self.noise + 1e-300)
        return float(np.sign(excess) * max(abs(excess) - continuity_correction, 0) / error)


def signal_of(target: Target, actual: np.ndarray, outcome: int) -> np.ndarray:
    """Whether each row has class `outcome`, or its amount on a unit scale."""
    if target.classes:
        return (actual == outcome).astype(np.float64)
    centred = actual - np.median(actual)
    return centred / (np.abs(centred).max() or 1.0)
