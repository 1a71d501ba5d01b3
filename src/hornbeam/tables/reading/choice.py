"""Which of a source's columns a job reads."""

from ...support.errors import HornbeamError
from .names import find_name, resolve_names
from .options import ReadOptions


def chosen_columns(names: list[str], options: ReadOptions) -> list[str]:
    needed = set(resolve_names(options.needed, names))
    unwanted = set(resolve_names(options.drop, names)) - needed
    wanted = set(resolve_names(options.only, names) or names) | needed
    if not wanted - unwanted:
        raise HornbeamError("Every column was dropped. Keep at least one.")
    return [name for name in names if name in wanted and name not in unwanted]


def unused_columns(names: list[str], options: ReadOptions) -> list[str]:
    """Those dropped by name come first, and then the leftmost, where keys usually are."""
    chosen = set(chosen_columns(names, options))
    left_out = dict.fromkeys([*resolve_names(options.drop, names), *names])
    return [name for name in left_out if name not in chosen][: options.most_unused]


def columns_to_read(names: list[str], options: ReadOptions) -> set[str]:
    return {*chosen_columns(names, options), *unused_columns(names, options)}


def expected_columns(names: list[str], options: ReadOptions) -> dict[str, str]:
    """The model's name for each of the source's columns that it expects."""
    present = set(names)
    found = {wanted: wanted if wanted in present else find_name(wanted, names) for wanted in options.expected}
    return {
        name: wanted
        for wanted, name in found.items()
        if name is not None and (name == wanted or name not in found)
    }
