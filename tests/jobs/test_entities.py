import numpy as np
import polars as pl
import pytest

import hornbeam as hb
from hornbeam.problem.definition import define_problem
from hornbeam.screening.check import screen


def visits(name="patient_id", as_text=False, fixed_outcome=True, patients=300):
    random = np.random.default_rng(0)
    patient = random.permutation(np.repeat(np.arange(patients), 10))
    outcomes = random.random(patients)[patient] if fixed_outcome else random.random(len(patient))
    return pl.DataFrame(
        {
            name: [f"P{each}" for each in patient] if as_text else patient + 1000,
            "age": random.integers(20, 80, patients)[patient],
            "height": random.normal(170, 9, patients).round(1)[patient],
            "pulse": random.normal(70, 8, len(patient)).round(),
            "y": outcomes < 0.5,
        }
    )


def split_of(data, split_by=None, **options):
    return screen(define_problem(data, "y", **options), split_by=split_by)[0].split_by


@pytest.mark.parametrize("name", ["patient_id", "who"])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("fixed_outcome", [False, True])
def test_a_key_is_found_whatever_its_name_or_type(name, as_text, fixed_outcome, tmp_path):
    table = visits(name, as_text, fixed_outcome)
    check = hb.check_columns(table, "y")
    assert (check.entity.column, check.entity.count) == (name, 300)
    assert check[name].verdict in ("id", "entity") and 'split_by="none"' in str(check)
    assert split_of(table) == name and split_of(table, "none") is None and split_of(table, "AGE") == "age"
    table.with_columns(y=pl.when(pl.col("pulse") < 85).then("y")).write_csv(tmp_path / "visits.csv")
    assert split_of(tmp_path / "visits.csv", drop=[name]) == name
    assert split_of(tmp_path / "visits.csv", only=["age", "height"]) == name


def test_categories_and_measurements_are_not_entities():
    random, rows = np.random.default_rng(0), 6000
    town, score = random.integers(200, size=rows), random.integers(400, size=rows)
    table = pl.DataFrame(
        {
            "town_id": town,
            "town": [f"town {each}" for each in town],
            "job": [f"job {each}" for each in score % 120],
            "score": score,
            "score_squared": score**2,
            "band": score // 50,
            "y": score > 250,
        }
    )
    assert hb.check_columns(table, "y").entity is None
