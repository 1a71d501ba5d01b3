"""Full disks, interrupts, closed streams and cold starts. Nothing is lost, and the user gets one message."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest

import hornbeam as hb

resource = pytest.importorskip("resource")

SAVED = Path(__file__).parents[1] / "estimators" / "saved"
MODEL, ROWS = SAVED / "v1-forest.hb", SAVED / "rows.parquet"
OLD = b"an earlier result"
SMALL_KERNEL = """
import logging, sys, numpy as np
from hornbeam.kernels.ranks import keep_distinct
logging.basicConfig(level="INFO")
print(flush=True)
sys.stdin.read()
assert keep_distinct(np.array([1.0, 1.0, 2.0]), np.empty(4), np.empty(4, np.int32)) == (2, 3)
"""


@contextmanager
def room_for(size):
    """Make every write fail that would take a file beyond `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(
            sys, "dont_write_bytecode", True
        ):  # Python would keep a file that is cut short
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def old_file(folder, name):
    (folder / name).write_bytes(OLD)
    return folder / name


def is_untouched(path):
    return path.read_bytes() == OLD and list(path.parent.iterdir()) == [path]


def start(*words, before="", env=None, **streams):
    """Start a command in a process of its own, after the statements `before`."""
    script = f"import os, resource, signal\n{before}\nfrom hornbeam.cli import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script, *map(str, words)],
        env=os.environ | (env or {}),
        stderr=subprocess.PIPE,
        text=True,
        **streams,
    )


@pytest.mark.parametrize("name", ["v1-forest.hb", "v1-thresholds.hb", "v1-forecaster.hb"])
def test_a_full_disk_during_a_save_keeps_the_old_file(tmp_path, name):
    model, path = hb.load(SAVED / name), old_file(tmp_path, "model.hb")
    for size in (0, 100, 3000):
        with pytest.raises(OSError, match=r"model\.hb"), room_for(size):
            model.save(path)
        assert is_untouched(path)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("out.csv", ["predict", MODEL, ROWS, "-o"]),
        ("out.csv.gz", ["predict", MODEL, ROWS, "-o"]),
        ("out.parquet", ["predict", MODEL, ROWS, "-o"]),
        ("out.sql", ["export", MODEL, "--format", "sql", "-o"]),
        ("out.html", ["explain", MODEL, ROWS, "--row", 1, "--report"]),
    ],
)
def test_a_full_disk_during_a_command_keeps_the_old_file_and_names_it(cli, tmp_path, name, words):
    cli(*words, tmp_path / name)  # whatever is cached is written while there is room
    path = old_file(tmp_path, name)
    with room_for(500):
        error = cli(*words, path, status=2).err
    assert is_untouched(path) and name in error and os.strerror(errno.EFBIG) in error


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no device that is always full")
def test_a_disk_that_fills_in_the_middle_of_a_parquet_file_gives_one_message(cli, tmp_path):
    rows = pl.read_parquet(ROWS).sample(5000, with_replacement=True, seed=0)
    rows.with_columns(noise=np.random.default_rng(0).random(5000)).write_parquet(tmp_path / "rows.parquet")
    (path := tmp_path / "out.parquet").symlink_to("/dev/full")
    assert (
        os.strerror(errno.ENOSPC)
        in cli("predict", MODEL, tmp_path / "rows.parquet", "-o", path, status=2).err
    )


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [("predict", MODEL, ROWS), ("export", MODEL)], ids=["predict", "export"])
def test_standard_output_that_is_cut_short_is_an_error(tmp_path, words, unbuffered):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    with (tmp_path / "out").open("wb") as out:
        process = start(*words, before=limit, env={"PYTHONUNBUFFERED": unbuffered}, stdout=out)
        error = process.communicate()[1]
    assert process.returncode == 2 and error.splitlines()[-1].startswith("Error: "), error


def test_a_closed_pipe_ends_a_command_quietly_with_its_own_status():
    reader, writer = os.pipe()
    os.close(reader)
    process = start("predict", MODEL, ROWS, stdout=writer)
    os.close(writer)
    error = process.communicate()[1]
    assert process.returncode == 141 and "Error" not in error


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_command_writes_its_file_without_a_standard_stream(cli, tmp_path, stream):
    closed = f"import sys; sys.{stream} = None"  # as Python sets it when the descriptor is closed
    process = start("export", MODEL, "-o", tmp_path / "out.txt", before=closed)
    assert "Error" not in process.communicate()[1] and process.returncode == 0
    assert (tmp_path / "out.txt").read_text() == cli("export", MODEL).out


def test_a_dash_sends_an_export_to_standard_output(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert cli("export", MODEL, "-o", "-").out == cli("export", MODEL).out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writes", [0, 1, 2, 3, 10, 40])
def test_ctrl_c_during_a_save_keeps_the_old_file(monkeypatch, tmp_path, writes):
    model, path, countdown = hb.load(MODEL), old_file(tmp_path, "model.hb"), iter(range(writes, -9999, -1))
    open_path = Path.open

    def open_to_be_interrupted(*arguments):
        file = open_path(*arguments)
        write = file.write
        file.write = lambda content: (
            write(content) if next(countdown) else signal.default_int_handler(2, None)
        )
        return file

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "open", open_to_be_interrupted)
        model.save(path)
    assert is_untouched(path)


def test_ctrl_c_while_a_command_writes_keeps_the_old_file(tmp_path):
    path = old_file(tmp_path, "out.txt")
    interrupt = (
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGINT)"
    )
    process = start("export", MODEL, "-o", path, before=interrupt)
    error = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in error and is_untouched(path)


def compile_together(cache, count, before=""):
    """Release `count` processes at the same moment to call one kernel, and return what they logged."""
    processes = [
        subprocess.Popen(
            [sys.executable, "-B", "-c", before + SMALL_KERNEL],
            env=os.environ | {"HORNBEAM_CACHE_DIR": str(cache)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        for _ in range(count)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    logs = []
    for process in processes:
        with process:
            logs.append(process.stderr.read())
        assert process.returncode == 0, logs[-1]
    return "".join(logs)


def test_a_full_disk_under_the_kernel_cache_costs_nothing_and_leaves_no_litter(tmp_path):
    compile_together(tmp_path, 1, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))")
    assert not list(tmp_path.glob("*/*"))


def test_two_first_runs_at_once_leave_one_whole_cache(tmp_path):
    cache = tmp_path / "not" / "made" / "yet"
    assert "Compiling" in compile_together(cache, 2)
    assert len(list(cache.glob("*/*"))) == 1
    assert "Compiling" not in compile_together(cache, 1)


def test_an_export_to_standard_output_is_appended_as_utf8_whatever_the_terminal(tmp_path):
    hb.DecisionTreeClassifier().fit(pl.DataFrame({"x": [1, 2]}), ["Łódź", "Kraków"]).save(tmp_path / "m.hb")
    log, words = (
        old_file(tmp_path, "log"),
        ["export", tmp_path / "m.hb", "--format", "sql", "-o", "/dev/stdout"],
    )
    with log.open("ab") as file:
        assert start(*words, env={"PYTHONIOENCODING": "cp1252"}, stdout=file).communicate() == (None, "")
    assert log.read_bytes().startswith(OLD + b"SELECT") and "'Łódź'" in log.read_text("utf-8")


def test_a_model_does_not_go_to_a_file_named_dash(cli, churn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "standard output" in cli("fit", churn, "--target", "churn", "-o", "-", status=2).err
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_running_out_of_address_space_is_a_message_and_no_abort():
    before = """
resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
def grow(arguments):
    import polars
    polars.int_range(2**31, eager=True)
import hornbeam.cli
hornbeam.cli.run = grow
"""
    process = start(before=before, env={"RUST_BACKTRACE": "0"})
    assert (
        process.communicate()[1].splitlines()[-1].startswith("Error: Out of memory")
        and process.returncode == 2
    )
