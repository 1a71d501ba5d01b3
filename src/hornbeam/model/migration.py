"""Bringing earlier versions of the model file up to date as they are read."""

from typing import Any

import numpy as np

from .ensemble import Ensemble


def from_version_1(header: dict[str, Any], ensemble: Ensemble) -> dict[str, Any]:
    """Return the new header, and change the nodes in place.

    A wide category's splits named the column itself, but tested its level score, which is now a feature.
    Intervals had one band and no limits.
    """
    scored, schema = header["scored_columns"], header["schema"]
    features = ensemble.nodes["feature"]
    is_split = ensemble.stats["entries"] == 0
    for number, place in enumerate(scored):
        features[is_split & (features == place)] = np.uint16(len(schema["columns"]) + number)
    derived = [
        {"operation": "score", "operands": [place], "array": f"level_scores_{place}", "pairs": 0}
        for place in scored
    ]
    residuals = header["residuals"]
    calibration = residuals and {
        "floor": residuals["floor"],
        "edges": [],
        "bands": [{"errors": residuals["quantiles"]}],
    }
    return header | {
        "schema": schema | {"derived": derived},
        "calibration": calibration,
        "spread": None,
        "summary": None,
    }
