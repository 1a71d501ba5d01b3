"""The model file: what its header says, and which arrays it holds."""

import dataclasses
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..support.errors import quote
from ..support.files import replacing
from .archive import opened, read_array, write_array, write_header
from .calibration import Band, Calibration
from .decision import GroupThresholds
from .derived import LOOKUPS, NO_KEYS, derive, lookup
from .ensemble import NO_SETS, NODE, STAT, Ensemble, place_sets, set_sizes, thresholds_of
from .fitted import Model
from .migration import from_version_1
from .outputs import Slopes
from .schema import Column, Schema, Target
from .terms import Additive
from .training_summary import TrainingSummary
from .validation import require, validate

FORMAT = "hornbeam-model"
VERSION = 2
SPREAD = "spread_"
SPLIT_FIELDS = ("cut", "feature", "missing_right", "is_set")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    with replacing(path) as file:
        write_model(model, file)


def write_model(model: Model, file: IO[bytes]) -> None:
    ensemble = model.ensemble
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": model.method,
        "parameters": model.parameters,
        "tuned": model.tuned,
        "reading": model.reading,
        "thresholds": model.thresholds and dataclasses.asdict(model.thresholds),
        "calibration": model.calibration and dataclasses.asdict(model.calibration),
        "spread": model.spread and _describe_ensemble(model.spread),
        "curve": model.curve,
        "additive": model.additive and model.additive.to_dict(),
        "summary": model.summary and _describe_summary(model.summary),
        "slope_columns": model.slopes.columns,
        "centres": model.slopes.centres,
        "schema": _describe_schema(model.schema),
        "target": dataclasses.asdict(model.target),
        "importances": model.importances.tolist(),
        **_describe_ensemble(ensemble),
        "link": model.link,
        "variance_power": model.variance_power,
        "exposure": model.exposure,
    }
    arrays = _arrays(ensemble) | _lookups(model.schema)
    if model.spread:
        arrays |= {SPREAD + name: array for name, array in _arrays(model.spread).items()}
    if model.summary:
        arrays["summary_percentiles"] = model.summary.percentiles.reshape(-1)
    with zipfile.ZipFile(file, "w") as archive:
        write_header(archive, header)
        for name, array in arrays.items():
            write_array(archive, name, array)


def _own_places(tree_starts: np.ndarray) -> np.ndarray:
    return (np.arange(tree_starts[-1]) - np.repeat(tree_starts[:-1], np.diff(tree_starts))).astype("<u4")


def _arrays(ensemble: Ensemble) -> dict[str, np.ndarray]:
    child_step = ensemble.nodes["child"] - _own_places(ensemble.tree_starts)
    splits = ensemble.nodes.take(np.flatnonzero(child_step))
    return {
        "child_step": child_step,
        **{name: splits[name] for name in SPLIT_FIELDS},
        **{name: ensemble.stats[name] for name in STAT.names or ()},
        "outputs": ensemble.outputs,
        "values": ensemble.values,
        **({"sets": ensemble.sets} if len(ensemble.sets) else {}),
    }


def _lookups(schema: Schema) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for number, feature in enumerate(schema.derived):
        arrays |= {f"lookup_{number}": feature.scores, f"lookup_{number}_keys": feature.keys}
    return {name: array for name, array in arrays.items() if len(array)}


def _describe_ensemble(ensemble: Ensemble) -> dict[str, Any]:
    return {
        "tree_starts": ensemble.tree_starts.tolist(),
        "base": ensemble.base.tolist(),
        "averaged": ensemble.averaged,
    }


def _calibration(described: dict[str, Any]) -> Calibration:
    return dataclasses.replace(Calibration(**described), bands=[Band(**band) for band in described["bands"]])


def _describe_summary(summary: TrainingSummary) -> dict[str, Any]:
    return {
        "rows": summary.rows,
        "places": summary.places,
        "base_rates": summary.base_rates,
        "points": len(summary.percentiles),
    }


def _read_summary(archive: zipfile.ZipFile, described: dict[str, Any]) -> TrainingSummary:
    points, places = described["points"], tuple(described["places"])
    percentiles = read_array(archive, "summary_percentiles", "<f8", points * len(places))
    return TrainingSummary(
        rows=described["rows"],
        places=places,
        percentiles=percentiles.reshape(points, len(places)),
        base_rates=tuple(described["base_rates"]),
    )


def _describe_schema(schema: Schema) -> dict[str, Any]:
    return {
        "columns": list(map(_fields_of, schema.columns)),
        "named": schema.named,
        "derived": [
            {"operation": feature.operation, "operands": sources}
            | ({"array": f"lookup_{number}", "pairs": len(feature.keys)} if len(feature.scores) else {})
            for number, (feature, sources) in enumerate(zip(schema.derived, schema.sources, strict=True))
        ],
    }


def load_model(path: str | os.PathLike[str]) -> Model:
    with Path(path).open("rb") as file, opened(file, quote(path), {FORMAT: VERSION}) as (archive, header):
        return read_model(archive, header)


def read_model(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    ensemble, target = _read_ensemble(archive, header), header["target"]
    if header["version"] == 1:
        header = from_version_1(header, ensemble)
    model = Model(
        method=header["method"],
        schema=_read_schema(archive, header["schema"]),
        target=Target(
            name=target["name"],
            classes=tuple(target["classes"]),
            positive=target["positive"],
            quantiles=tuple(target["quantiles"]),
        ),
        ensemble=ensemble,
        link=header["link"],
        **{name: header[name] for name in ("variance_power", "exposure") if name in header},
        slopes=Slopes(tuple(header["slope_columns"]), tuple(header["centres"])),
        importances=np.array(header["importances"], np.float64),
        parameters=dict(header["parameters"]),
        tuned=dict(header["tuned"]),
        thresholds=_thresholds(header["thresholds"]),
        calibration=_calibration(header["calibration"]) if header["calibration"] else None,
        spread=_read_ensemble(archive, header["spread"], SPREAD) if header["spread"] else None,
        summary=_read_summary(archive, header["summary"]) if header["summary"] else None,
        curve=list(header["curve"]),
        additive=Additive.from_dict(header["additive"]) if header.get("additive") else None,
        reading=dict(header["reading"]),
    )
    validate(model)
    return model


def _read_ensemble(archive: zipfile.ZipFile, header: dict[str, Any], prefix: str = "") -> Ensemble:
    def read(name: str, dtype: np.dtype | str, length: int) -> np.ndarray:
        return read_array(archive, prefix + name, dtype, length)

    tree_starts = np.array(header["tree_starts"], np.int64)
    require(len(tree_starts) > 1 and tree_starts[0] == 0 and all(np.diff(tree_starts) > 0), "a tree is empty")
    child_step = read("child_step", "<u4", tree_starts[-1])
    is_split = child_step > 0
    nodes = np.zeros(len(child_step), NODE)
    stats = np.empty(len(child_step), STAT)
    nodes["child"] = child_step + _own_places(tree_starts)
    thresholds_of(nodes)[:] = np.inf  # so that no row goes right at a leaf
    for name in SPLIT_FIELDS:
        nodes[name][is_split] = read(name, NODE[name], int(is_split.sum()))
    for name in STAT.names or ():
        stats[name] = read(name, STAT[name], len(stats))
    entries = int(stats["entries"].sum(dtype=np.int64))
    words = int(set_sizes(nodes).sum())
    place_sets(nodes)
    return Ensemble(
        nodes=nodes,
        stats=stats,
        outputs=read("outputs", "<u2", entries),
        values=read("values", "<f8", entries),
        sets=read("sets", "<u8", words) if words else NO_SETS,
        tree_starts=tree_starts,
        base=np.array(header["base"], np.float64),
        averaged=header["averaged"],
    )


def _read_schema(archive: zipfile.ZipFile, described: dict[str, Any]) -> Schema:
    columns, derived = _columns(described["columns"]), []
    for feature in described["derived"]:
        places = feature["operands"]
        require(all(place in range(len(columns)) for place in places), "a derived column names no column")
        operands = [columns[place] for place in places]
        if feature["operation"] in LOOKUPS:
            name, pairs = feature["array"], feature["pairs"]
            require(
                len(operands) == 1 + (pairs > 0) == 1 + (feature["operation"] == "pair_score"),
                "a lookup is malformed",
            )
            scores = read_array(archive, name, "<f8", pairs or operands[0].unseen_code + 1)
            keys = read_array(archive, f"{name}_keys", "<i8", pairs) if pairs else NO_KEYS
            derived.append(lookup(feature["operation"], tuple(operands), scores, keys))
        else:
            derived.append(derive(feature["operation"], *operands))
    return Schema(columns, described["named"], tuple(derived))


def _columns(described: list[dict[str, Any]]) -> tuple[Column, ...]:
    return tuple(
        dataclasses.replace(Column(**fields), levels=tuple(fields["levels"])) for fields in described
    )


def _thresholds(described: dict[str, Any] | None) -> GroupThresholds | None:
    if described is None:
        return None
    keys = list(map(tuple, described["keys"]))
    thresholds = list(map(float, described["thresholds"]))
    return GroupThresholds(str(described["constraint"]), _columns(described["columns"]), keys, thresholds)


def _fields_of(column: Column) -> dict[str, Any]:
    """`dataclasses.asdict` would copy every level, one at a time."""
    return {name: getattr(column, name) for name in Column.__dataclass_fields__}
