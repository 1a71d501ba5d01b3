"""`hornbeam check`."""

from ..options import Columns, Data, Output, Reading, Target, given
from ..terminal import show


def check(data: Data, target: Target, columns: Columns, reading: Reading, output: Output) -> None:
    """Say which columns are IDs, leaks, suspects or constants, and why."""
    from ...screening.check import check_columns

    show(check_columns(data, target, **given(columns, reading)), output)
