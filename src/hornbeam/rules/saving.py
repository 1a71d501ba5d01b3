"""The file of a list of rules: a zip archive with one JSON header, like a model's."""

import dataclasses
import json
import os
import zipfile
from pathlib import Path
from typing import Any

from ..model import storage
from ..model.archive import HEADER, opened
from ..model.condition import Condition
from ..model.derived import ARITHMETIC, DATE_PARTS, Derived, derive
from ..model.schema import Column, Target
from ..model.validation import require, validate_reading
from ..support.errors import quote
from ..support.files import replacing
from .gain import Side
from .segments import FORMAT, Segment, Segments

VERSION = 1


def save_segments(segments: Segments, path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "target": dataclasses.asdict(segments.target),
        "reading": dict(segments.reading),
        "columns": list(map(dataclasses.asdict, segments.columns)),
        "rules": [
            {
                "conditions": list(map(_written, rule.conditions)),
                "side": rule.side,
                "rates": [rule.rate, rule.added_rate, rule.average],
            }
            for rule in segments.rules
        ],
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header), zipfile.ZIP_DEFLATED)


def load_segments(path: str | os.PathLike[str]) -> Segments | None:
    """None if the file holds a model of trees."""
    formats = {storage.FORMAT: storage.VERSION, FORMAT: VERSION}
    with Path(path).open("rb") as file, opened(file, quote(path), formats) as (_, header):
        return read_segments(header) if header["format"] == FORMAT else None


def read_segments(header: dict[str, Any]) -> Segments:
    columns = {each["name"]: Column(**each | {"levels": tuple(each["levels"])}) for each in header["columns"]}
    described = header["target"]
    target = Target(str(described["name"]), tuple(described["classes"]), int(described["positive"]))
    rules = [
        Segment(
            [_read(condition, columns) for condition in rule["conditions"]],
            Side(*map(int, rule["side"])),
            *map(float, rule["rates"]),
        )
        for rule in header["rules"]
    ]
    is_known = (0 <= rule.side.outcome < max(len(target.classes), 2) for rule in rules)
    require(all(is_known), "a rule names an unknown class")
    validate_reading(header["reading"])
    segments = Segments(target, rules, dict(header["reading"]))
    segments.to_sql()  # whatever else is wrong with a column shows here, and is reported as damage
    return segments


def _written(condition: Condition) -> dict[str, Any]:
    column = condition.column
    return {
        "columns": [each.name for each in (column.operands if isinstance(column, Derived) else [column])],
        "operation": column.operation if isinstance(column, Derived) else None,
        "bounds": [condition.low, condition.high],
        "codes": sorted(condition.codes),
        "missing": condition.missing,
    }


def _read(written: dict[str, Any], columns: dict[str, Column]) -> Condition:
    operands, operation = [columns[name] for name in written["columns"]], written["operation"]
    require(operation is None or operation in {*ARITHMETIC, *DATE_PARTS}, "an operation is unknown")
    column = derive(operation, *operands) if operation else operands[0]
    codes = frozenset(map(int, written["codes"]))
    require(all(0 < code <= column.unseen_code for code in codes), "a rule names an unknown level")
    low, high = (None if bound is None else float(bound) for bound in written["bounds"])
    return Condition(column, low, high, codes, bool(written["missing"]))
