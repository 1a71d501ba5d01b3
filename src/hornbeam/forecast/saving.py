"""A forecaster's file: a header, the history that it forecasts from, and its trees."""

import io
import json
import math
import os
import zipfile
from dataclasses import asdict, dataclass
from typing import Any

import polars as pl

from ..model import storage
from ..model.archive import HEADER, opened
from ..model.fitted import Model
from ..model.validation import HABITS, is_well_typed, require
from ..support.files import replacing
from ..support.results import plain
from .backtest import Backtest
from .calendar import UNITS, WEEK, Calendar
from .methods import TREES, Trees
from .panel import Roles
from .patterns.trees import FULL, Correction
from .periods import SUMS, Rows
from .scores import Score
from .views import TRANSFORMS

FORMAT, VERSION = "hornbeam-forecaster", 2
HISTORY_FILE, TREES_FILE = "history.parquet", "trees"
CORRECTION_FILES = [f"pattern-trees-{fold}" for fold in range(FULL.folds)]


@dataclass(frozen=True)
class Saved:
    parameters: dict[str, Any]
    roles: Roles
    calendar: Calendar
    season_length: int
    backtest: Backtest
    chosen: dict[str, str]
    trees: Trees
    correction: Correction
    rows: Rows
    habits: dict[str, Any]
    is_first_version: bool
    history: pl.DataFrame


def write_saved(saved: Saved, path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "parameters": saved.parameters,
        "roles": asdict(saved.roles),
        "calendar": asdict(saved.calendar),
        "season_length": saved.season_length,
        "backtest": asdict(saved.backtest),
        "chosen": saved.chosen,
        "trust": saved.trees.trust,
        "patterns": {"trust": saved.correction.trust, "last_period": saved.correction.last_period},
        "rows": asdict(saved.rows),
        "reading": saved.habits,
        "first_version": saved.is_first_version,
    }
    history = io.BytesIO()
    saved.history.write_parquet(history)
    members = {
        HEADER: json.dumps(plain(header)).encode(),
        HISTORY_FILE: history.getvalue(),
        TREES_FILE: _model_bytes(saved.trees.model),
    } | dict(zip(CORRECTION_FILES, map(_model_bytes, saved.correction.models), strict=False))
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def _from_first_version(header: dict[str, Any]) -> dict[str, Any]:
    calendar = dict(header["calendar"])
    calendar["zone"] = "UTC" if calendar.pop("utc") else ""
    added = {"patterns": {"trust": 0.0, "last_period": 0}, "rows": {}, "reading": {}, "first_version": True}
    return header | added | {"calendar": calendar}


def _record(kind: Any, fields: dict[str, Any]) -> Any:
    return kind(
        **{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}
    )


def read_saved(archive: zipfile.ZipFile, header: dict[str, Any]) -> Saved:
    header = _from_first_version(header) if header["version"] == 1 else header
    scores = [Score(**each) for each in header["backtest"]["scores"]]
    models = [_read_model(archive.read(name)) for name in CORRECTION_FILES if name in archive.namelist()]
    patterns = header["patterns"]
    saved = Saved(
        parameters=header["parameters"],
        roles=_record(Roles, header["roles"]),
        calendar=_record(Calendar, header["calendar"]),
        season_length=header["season_length"],
        backtest=Backtest(**header["backtest"] | {"scores": scores}),
        chosen=dict(header["chosen"]),
        trees=Trees(_read_model(archive.read(TREES_FILE)), float(header["trust"])),
        correction=Correction(list(filter(None, models)), float(patterns["trust"]), patterns["last_period"]),
        rows=Rows(**header["rows"]),
        habits=dict(header["reading"]),
        is_first_version=bool(header["first_version"]),
        history=pl.read_parquet(archive.read(HISTORY_FILE)),
    )
    _validate(saved)
    return saved


def _validate(saved: Saved) -> None:
    backtest, model = saved.backtest, saved.trees.model
    require(
        all(map(is_well_typed, (saved.roles, saved.calendar, saved.rows, backtest))),
        "the header is malformed",
    )
    require(
        all(is_well_typed(habit, HABITS[name]) for name, habit in saved.habits.items()),
        "a spelling is malformed",
    )
    require(saved.rows.sum_by in (None, *SUMS), "the period to sum by is unknown")
    _validate_calendar(saved.calendar)
    _validate_correction(saved.correction)
    are_shares = len(backtest.correlations) == 2 and all(0 <= each <= 1 for each in backtest.correlations)
    require(are_shares and 0 < backtest.widening < 100, "the intervals are malformed")
    require(backtest.transform in TRANSFORMS, "the transform is unknown")
    require(backtest.sizes and 0 < backtest.evidence < math.inf, "the intervals are malformed")
    require(
        set(saved.chosen.values()) <= {TREES, *(score.method for score in backtest.scores)},
        "a method is unknown",
    )
    require(0 <= saved.trees.trust <= 1, "the trust in the trees is not a share")
    require(
        model is None or (model.method == "extra_trees" and not model.target.classes),
        "the trees are not a forecaster's",
    )


def _validate_calendar(calendar: Calendar) -> None:
    require(calendar.unit in UNITS and 0 < calendar.step < math.inf, "the calendar is malformed")
    require(calendar.on_the_clock or calendar.zone, "the calendar has no zone")
    slots = list(calendar.open_slots)
    are_in_a_week = all(0 <= slot < WEEK / calendar.step for slot in slots)
    require(are_in_a_week and slots == sorted(set(slots)), "the opening times are malformed")


def _validate_correction(correction: Correction) -> None:
    is_whole = len(correction.models) == FULL.folds or not (correction.models or correction.trust)
    require(is_whole and 0 <= correction.trust <= 1, "the trees of the patterns are incomplete")
    require(is_well_typed(correction.last_period, int), "the header is malformed")
    require(
        all(
            model.method == "boosting" and model.target.outputs == 1 and not model.target.classes
            for model in correction.models
        ),
        "the trees are not a forecaster's",
    )


def _model_bytes(model: Model | None) -> bytes:
    content = io.BytesIO()
    if model:
        storage.write_model(model, content)
    return content.getvalue()


def _read_model(content: bytes) -> Model | None:
    if not content:
        return None
    formats = {storage.FORMAT: storage.VERSION}
    with opened(io.BytesIO(content), "inside the forecaster", formats) as (archive, header):
        return storage.read_model(archive, header)
