import json
import os
import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.tables import FOLDER
from examples import make_churn
from hornbeam.cli import run


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    np.random.seed(0)  # for estimators that are given no random_state


@pytest.fixture(scope="session")
def public():
    """The folder of public tables."""
    if not (FOLDER / "manifest.json").exists():
        pytest.skip("the public tables are not here; set HORNBEAM_TABLES to their folder")
    return FOLDER


@pytest.fixture(scope="session")
def churn(tmp_path_factory):
    path = tmp_path_factory.mktemp("example") / "churn.csv"
    make_churn.write(path, rows=6000)
    return path


@pytest.fixture
def cli(capfd):
    """Run a command in this process, check its status, and return what it printed."""

    def call(*words, status=0):
        capfd.readouterr()
        code = run([str(word) for word in words])
        out, err = capfd.readouterr()
        assert code == status, err
        if status == 2:
            assert out == "" and err.count("Error: ") == 1 and err.splitlines()[-1].startswith("Error: ")
        return SimpleNamespace(
            out=out, err=err, json=json.loads(out) if "--json" in words and not status else None
        )

    return call


@pytest.fixture(scope="session")
def program():
    """Find an outside program, or skip. CI sets HORNBEAM_REQUIRE_PROGRAMS, which makes that a failure."""

    def find(name):
        found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
        if not found:
            (pytest.fail if os.environ.get("HORNBEAM_REQUIRE_PROGRAMS") else pytest.skip)(
                f"{name} is not installed"
            )
        return Path(found)

    return find


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return probe.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def postgres(program, free_port):
    from benchmarks.postgres import temporary_server

    with temporary_server(program("initdb").parent, free_port()) as url:
        yield url


@pytest.fixture
def database(postgres):
    """A connection to an empty database on the test server."""
    import psycopg

    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public; SET jit = off")
        yield connection
