"""What every result can do: say itself as text, as plain values and as a page."""

import dataclasses
import functools
import math
import os
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, ParamSpec, TypeVar

import numpy as np

from .description import Block, Text, as_text
from .files import replacing
from .progress import collecting_notices

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer", bound="Result")


@dataclasses.dataclass(frozen=True, repr=False)
class Result:
    """Subclasses are frozen dataclasses. Fields whose names start with "_" stay out of `to_dict`."""

    notices: tuple[str, ...] = dataclasses.field(default=(), kw_only=True)
    """What the run assumed, skipped or warns of."""

    def describe(self) -> Iterator[Block]:
        """The findings, tables and charts, in reading order."""
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text([*self.describe(), *(Text(f"Note: {notice}") for notice in self.notices)])

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` accepts. What is undefined is None."""
        return _fields(self)

    def __repr__(self) -> str:
        return str(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, which is also written to `path` if that is given."""
        return write_page(self, path)

    def charts(self) -> dict[str, Any]:
        """The page's charts as Altair objects, by name."""
        return report().altair_charts(self)

    def _repr_html_(self) -> str:
        return report().notebook_view(self)


def with_notices(job: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Make a job's result carry the notices that were given while it ran."""

    @functools.wraps(job)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        with collecting_notices() as notices:
            result = job(*arguments, **options)
        return dataclasses.replace(result, notices=tuple(dict.fromkeys([*notices, *result.notices])))

    return run


def report() -> Any:
    # The one call upward: a result offers its page, but nothing below the report needs it to work.
    return import_module("hornbeam.report.page")


def write_page(result: Any, path: str | os.PathLike[str] | None) -> str:
    page = report().to_html(result)
    if path is not None:
        with replacing(path) as file:
            file.write(page.encode("utf-8", "backslashreplace"))
    return page


def _fields(record: Any) -> dict[str, Any]:
    return {
        field.name: plain(getattr(record, field.name))
        for field in dataclasses.fields(record)
        if field.name[0] != "_"
    }


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else str(value)
