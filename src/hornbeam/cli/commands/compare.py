"""`hornbeam compare`."""

from ..options import Columns, Data, Keep, Output, Reading, Seed, SplitBy, Target, given
from ..terminal import show


def compare(
    data: Data,
    target: Target,
    columns: Columns,
    reading: Reading,
    output: Output,
    split_by: SplitBy = None,
    keep: Keep = None,
    seed: Seed = 0,
) -> None:
    """Cross-validate trees of many sizes beside ensembles, and recommend one."""
    from ...jobs.compare import compare

    show(compare(data, target, seed=seed, **given(columns, reading, keep=keep, split_by=split_by)), output)
