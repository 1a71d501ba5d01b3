"""Every function and command, through each interface, at three sizes and on odd shapes."""

import sys
import tempfile
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import psycopg

import hornbeam as hb

from .commands import HORNBEAM
from .jobs import Job, boosting_jobs, fairness_jobs, forest_jobs, self_tuning_jobs, table_jobs
from .measure import Sheet, command, race
from .postgres import for_sqlalchemy, server_if_installed, upload

SIZES = (1000, 100_000, 1_000_000)
SHAPE_ROWS = 30_000
warnings.simplefilter("ignore")  # the peers warn of feature names


def invented(rows, columns=8, levels=(3, 12, 200), classes=2):
    """Numbers and text, and a noisy target that depends on both."""
    random = np.random.default_rng(rows)
    numbers = random.normal(size=(columns, rows)).round(4)
    codes = [random.integers(count, size=rows) for count in levels]
    signal = numbers[0] * numbers[1] + np.sin(2 * numbers[2]) + numbers[3:7].sum(axis=0) / 2
    signal += sum(random.normal(size=count)[own] for count, own in zip(levels, codes, strict=True)) / 2
    signal += random.normal(size=rows) / classes
    frame = pl.DataFrame({f"x{place}": column for place, column in enumerate(numbers)})
    text = {f"text{place}": "level " + pl.Series(own).cast(pl.String) for place, own in enumerate(codes)}
    frame = frame.with_columns(**text)
    return frame, signal.argsort().argsort() * classes // rows


def invented_series(rows):
    """Seasonal random walks of 100 periods."""
    series, periods = np.divmod(np.arange(rows), 100)
    walks = np.random.default_rng(rows).normal(size=(rows // 100, 100)).cumsum(axis=1).ravel()
    return pl.DataFrame({"s": series, "t": periods, "y": 100 + walks + 5 * np.sin(periods * np.pi / 6)})


def odd_shapes():
    random = np.random.default_rng(0)
    yield "2,000 columns", *invented(5000, columns=2000)
    yield "100 classes", *invented(SHAPE_ROWS, classes=100)
    yield "50,000 levels", *invented(200_000, levels=(3, 50_000))
    frame, y = invented(SHAPE_ROWS, columns=40, levels=())
    for name, filler in (("mostly missing", None), ("mostly constant", 0.0)):
        yield (
            name,
            pl.DataFrame([cells.set(pl.Series(random.random(len(y)) < 0.9), filler) for cells in frame]),
            y,
        )
    frame, y = invented(100_000)
    order = np.lexsort((frame["x0"], y))
    yield "sorted rows", frame[order], y[order]


def as_array(frame):
    """What a peer's user does first."""
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(pl.col(pl.String).cast(pl.Categorical).to_physical()).to_numpy(order="c")
    codes = {name: frame[name].factorize()[0] for name in frame.select_dtypes(exclude="number")}
    return frame.assign(**codes).to_numpy(float)


def run_job(job, forms, array):
    """The slowest form's seconds, and the least of the forms' ratios."""
    runs = [partial(job.ours, form) for form in forms] + [partial(peer, array) for peer in job.peers]
    if job.peers and job.reads_every_row:
        runs += [partial(np.asarray if form is array else as_array, form) for form in forms]
    times = race(*runs, repeats=7, patience=1.5)
    ours, peers, converting = np.split(times, [len(forms), len(forms) + len(job.peers)])
    if not job.peers:
        return float(ours.max()), ""
    return float(ours.max()), float(((peers.min() + (converting if job.reads_every_row else 0)) / ours).min())


def time_functions(frame, y, forms):
    array = as_array(frame)
    frames = [frame.to_pandas(), frame]
    trees = 10 if len(y) >= 10**6 or y.max() > 1 else 50
    jobs = chain(
        forest_jobs(y, trees, np.isnan(array).any()),
        boosting_jobs(y, trees, is_narrow=frame.width <= 50),
        fairness_jobs(y) if y.max() == 1 else (),
    )
    results = {job.name: run_job(job, [array, *frames][-forms:], array) for job in jobs}
    results |= {job.name: run_job(job, [frame], array) for job in self_tuning_jobs(y)}
    results |= {job.name: run_job(job, frames[-forms:], array) for job in table_jobs(y)}
    return results


def show(title, results):
    """`results` maps each column's name to each job's seconds and ratio."""
    sheet = Sheet(title, "job", *results)
    for job in next(iter(results.values())):
        sheet.add(job, *(_cell(*column[job]) if job in column else "" for column in results.values()))


def _cell(seconds, ratio):
    return f"{float(f'{seconds:.2g}'):g}" + (f" ({float(f'{ratio:.2g}'):g}x)" if ratio else "")


def _load_kernels():
    frame, y = invented(300)
    for job in chain(forest_jobs(y, 2, False), boosting_jobs(y, 2), self_tuning_jobs(y), table_jobs(y)):
        job.ours(frame)
        for peer in job.peers:
            peer(as_array(frame))


def sizes():
    _load_kernels()
    results = {f"{rows:,}": time_functions(*invented(rows), forms=3) for rows in SIZES}
    job = Job(
        "Forecaster", lambda table: hb.Forecaster(12).fit(table, target="y", time="t", series="s").predict(12)
    )
    job.ours(invented_series(200))
    for rows in SIZES:
        table = invented_series(rows)
        results[f"{rows:,}"][job.name] = run_job(job, [table.to_pandas(), table], None)
    show("Functions by rows", results)


def shapes():
    _load_kernels()
    show(
        "Functions on odd shapes",
        {name: time_functions(frame, y, forms=1) for name, frame, y in odd_shapes()},
    )


PEER_SCRIPT = """
import sys, pandas as pd, lightgbm
source, model, out = sys.argv[1:]
table = pd.read_csv(source) if source.endswith(".csv") else pd.read_sql_table("data", source)
X = table.drop(columns=["y", "score"]).astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
if out == "fit":
    booster = lightgbm.LGBMClassifier(n_estimators=50, max_depth=6, num_leaves=64, verbose=-1)
    booster.fit(X, table["y"]).booster_.save_model(model)
else:
    table.assign(prediction=lightgbm.Booster(model_file=model).predict(X)).to_csv(out, index=False)
"""


def time_commands(folder, data, series, peer_source):
    """`data` and `series` are the command line's words for two tables."""
    model, out, target = folder / "model", folder / "out.csv", (*data, "--target", "y")
    inputs = (*target, "--drop", "score")
    script = partial(command, sys.executable, "-c", PEER_SCRIPT, peer_source, folder / "peer")
    commands = {
        "check": ("check", *inputs),
        "rules": ("rules", *inputs),
        "compare": ("compare", *inputs),
        "fit, 10 trees": ("fit", *inputs, "--model", "forest", "--trees", 10, "-o", model),
        "fit, 50 rounds": ("fit", *inputs, "--model", "boosting", "--trees", 50, "-o", model),
        "predict": ("predict", model, *data, "-o", out),
        "evaluate": ("evaluate", model, *data),
        "explain": ("explain", model, *data, "--row", 1),
        "audit": ("audit", *target, "--group", "text0", "--score", "score", "--threshold", 0.5),
        "export": ("export", model, "--format", "json"),
        "export to ONNX": ("export", model, "--format", "onnx", "-o", folder / "model.onnx"),
        "fit, scorecard": ("fit", *inputs, "--model", "scorecard", "-o", model),
        "predict with reasons": ("predict", model, *data, "--reasons", 3, "-o", out),
        "forecast": ("forecast", *series, "--target", "y", "--time", "t", "--series", "s", "--horizon", 12),
    }
    peers = {"fit, 50 rounds": [script("fit")], "predict": [script(out)]}
    results = {}
    for name, words in commands.items():
        ours, *theirs = race(command(*HORNBEAM, *words), *peers.get(name, ()), patience=1)
        results[name] = ours, theirs[0] / ours if theirs else ""
    return results


def sources():
    results = {}
    with tempfile.TemporaryDirectory() as parent, server_if_installed() as url:
        folder = Path(parent)
        for rows in SIZES:
            frame, y = invented(rows)
            tables = {
                "data": frame.with_columns(y=y, score=pl.col("x3").rank() / rows),
                "series": invented_series(rows),
            }
            for name, table in tables.items():
                table.write_csv(folder / f"{name}.csv")
            data, series = folder / "data.csv", folder / "series.csv"
            results[f"CSV, {rows:,}"] = time_commands(folder, [data], [series], data)
            if url:
                with psycopg.connect(url) as connection:
                    connection.execute("DROP TABLE IF EXISTS data, series")
                    for name, table in tables.items():
                        upload(connection, name, table)
                words = ([url, "--table", name] for name in tables)
                results[f"PostgreSQL, {rows:,}"] = time_commands(folder, *words, for_sqlalchemy(url))
    show("Commands by source and rows", results)
