"""What a list of rules already explains, and how much one more would add."""

import numpy as np

from ..model.schema import Target
from ..scoring.statistics import fit_logistic


class Cover:
    """A regression of one signal on the rules' indicators: logistic for a class, linear for an amount."""

    def __init__(self, signal: np.ndarray, is_class: bool, masks: list[np.ndarray]) -> None:
        self.signal, self.is_class = signal, is_class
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
        self.basis = design @ (
            axes[:, scales > 1e-6] / np.sqrt(scales[scales > 1e-6])
        )  # orthonormal over the rows
        self.cells = cells
        fitted = fit_logistic(design, sizes, sums) if is_class else self.basis @ (self.basis.T @ sums)
        self.residuals = signal - fitted[cells]
        self.variances = fitted * (1 - fitted) if is_class else np.bincount(cells, self.residuals**2) / sizes
        self.sizes = sizes
        self.noise = float(np.mean(self.residuals**2)) + 1e-12 * float(signal.var())

    def totals(self, groups: np.ndarray, count: int, rows: np.ndarray) -> np.ndarray:
        """(count, 2 + basis): for each group of `rows`, its size, residual sum and projection on the rules."""
        cells = self.cells[rows]
        if count * len(self.sizes) <= 2_000_000:
            crossed = np.bincount(
                groups * len(self.sizes) + cells, minlength=count * len(self.sizes)
            ).reshape(count, -1)
            projections = np.einsum("gc,cb->gb", crossed, self.basis)
        else:
            projections = np.column_stack([np.bincount(groups, axis[cells], count) for axis in self.basis.T])
        return np.column_stack(
            [
                np.bincount(groups, minlength=count),
                np.bincount(groups, self.residuals[rows], count),
                projections,
            ]
        )

    def strengths(self, totals: np.ndarray) -> np.ndarray:
        """The fall in squared error from adding each row of `totals` as a rule, in units of noise, with its sign."""
        novelty = totals[..., 0] - (totals[..., 2:] ** 2).sum(axis=-1)
        return np.where(
            novelty > 0.5,
            totals[..., 1] * np.abs(totals[..., 1]) / np.maximum(novelty, 0.5) / (self.noise or 1.0),
            0.0,
        )

    def strength(self, mask: np.ndarray) -> float:
        rows = np.flatnonzero(mask)
        return float(self.strengths(self.totals(np.zeros(len(rows), np.intp), 1, rows))[0])

    def z(self, mask: np.ndarray) -> float:
        """By how many standard errors a rule adds to the others, allowing for uneven noise."""
        inside = np.bincount(self.cells[mask], minlength=len(self.sizes))
        explained = self.basis @ (self.basis.T @ inside)
        variance = (
            self.variances * (inside * (1 - explained) ** 2 + (self.sizes - inside) * explained**2)
        ).sum()
        if not self.is_class:
            variance = max(variance, ((mask - explained[self.cells]) ** 2 * self.residuals**2).sum())
        excess = self.residuals[mask].sum()
        return float(
            np.sign(excess)
            * max(abs(excess) - 0.5 * self.is_class, 0)
            / np.sqrt(variance + 1e-9 * self.noise + 1e-300)
        )


def signal_of(target: Target, actual: np.ndarray, outcome: int) -> np.ndarray:
    """Whether each row has class `outcome`, or its amount on a unit scale."""
    if target.classes:
        return (actual == outcome).astype(np.float64)
    centred = actual - np.median(actual)
    return centred / (np.abs(centred).max() or 1.0)
