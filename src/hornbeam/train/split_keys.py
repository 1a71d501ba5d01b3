"""A number for each row's group or time that depends on its value alone, and so is the same in every part."""

from hashlib import blake2b

import numpy as np

from ..tables.cells import Cells
from .rows import SCATTER

KEY_BITS = 52
"""A float holds this many exactly."""


def split_keys(cells: Cells, part: int) -> np.ndarray:
    """A date's seconds, or a hash of a group's name. As in `groups_and_times`, a row that names none is alone.

    Hashes lie below every date, so a part whose dates are all missing, and thus of no kind, is the earliest.
    """
    missing = cells.is_missing()
    if cells.kind == "date":
        return np.where(missing, -np.inf, cells.values)
    bits = _mixed(_bits(cells))
    alone = np.flatnonzero(missing).astype(np.uint64) + np.uint64(part << 32)
    bits[missing] = _mixed(~_mixed(alone))
    return -(2.0**KEY_BITS) - (bits >> np.uint64(64 - KEY_BITS))


def group_numbers(keys: np.ndarray) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _bits(cells: Cells) -> np.ndarray:
    values = cells.values
    if cells.kind == "category":
        digests = b"".join(blake2b(repr(label).encode(), digest_size=8).digest() for label in cells.labels)
        return np.frombuffer(digests + bytes(8), "<u8")[values]
    if values.dtype.kind != "f":
        return values.astype(np.uint64)
    # A gap turns one part's integers into floats.
    is_whole = (values == np.rint(values)) & (np.abs(values) < 2.0**63)
    whole = np.where(is_whole, values, 0).astype(np.int64)
    return np.where(is_whole, whole, values.astype(np.float64).view(np.int64)).view(np.uint64)


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits = (bits + SCATTER) * SCATTER
    bits = (bits ^ (bits >> np.uint64(32))) * SCATTER
    return (bits ^ (bits >> np.uint64(29))) * SCATTER
