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
from ..model.fitted import Model
from ..model.validation import is_well_typed, require
from ..support.files import replacing
from ..support.results import plain
from .backtest import Backtest, Score
from .calendar import Calendar
from .methods import TREES, Trees
from .panel import Roles
from .views import TRANSFORMS

FORMAT, VERSION = "hornbeam-forecaster", 1
HISTORY_FILE, TREES_FILE = "history.parquet", "trees"


@dataclass(frozen=True)
class Saved:
    parameters: dict[str, Any]
    roles: Roles
    calendar: Calendar
    season_length: int
    backtest: Backtest
    chosen: dict[str, str]
    trees: Trees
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
    }
    history, trees = io.BytesIO(), io.BytesIO()
    saved.history.write_parquet(history)
    if saved.trees.model:
        storage.write_model(saved.trees.model, trees)
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(storage.HEADER), json.dumps(plain(header)).encode())
        archive.writestr(zipfile.ZipInfo(HISTORY_FILE), history.getvalue())
        archive.writestr(zipfile.ZipInfo(TREES_FILE), trees.getvalue())


def read_saved(archive: zipfile.ZipFile, header: dict[str, Any]) -> Saved:
    inputs = tuple(header["roles"]["inputs"])
    scores = [Score(**each) for each in header["backtest"]["scores"]]
    backtest = Backtest(**header["backtest"] | {"scores": scores})
    saved = Saved(
        parameters=header["parameters"],
        roles=Roles(**header["roles"] | {"inputs": inputs}),
        calendar=Calendar(**header["calendar"]),
        season_length=header["season_length"],
        backtest=backtest,
        chosen=dict(header["chosen"]),
        trees=Trees(_read_model(archive.read(TREES_FILE)), float(header["trust"])),
        history=pl.read_parquet(archive.read(HISTORY_FILE)),
    )
    _validate(saved)
    return saved


def _validate(saved: Saved) -> None:
    backtest, model = saved.backtest, saved.trees.model
    require(all(map(is_well_typed, (saved.roles, saved.calendar, backtest))), "the header is malformed")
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


def _read_model(content: bytes) -> Model | None:
    if not content:
        return None
    formats = {storage.FORMAT: storage.VERSION}
    with storage.opened(io.BytesIO(content), "inside the forecaster", formats) as (archive, header):
        return storage.read_model(archive, header)
