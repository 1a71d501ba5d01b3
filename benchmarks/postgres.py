"""A throw-away PostgreSQL server on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import polars as pl

from hornbeam.model.sql import identifier

TYPES = {
    pl.Int64: "bigint",
    pl.Float64: "float8",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}


@contextmanager
def temporary_server(programs, port):
    """Yield the URL. Every user is trusted, but for `guarded`, who needs a password."""
    with tempfile.TemporaryDirectory() as folder:
        as_owner, data = [], Path(folder) / "data"
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "postgres")
            as_owner = ["runuser", "-u", "postgres", "--"]

        def call(name, *words):
            subprocess.run(
                [*as_owner, programs / name, "-D", data, *words],
                check=True,
                cwd=folder,
                stdout=subprocess.DEVNULL,
            )

        call("initdb", "-A", "trust", "-U", "analyst", "-E", "UTF8", "--locale=C", "--no-sync")
        rules = data / "pg_hba.conf"
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        call("pg_ctl", "-w", "-l", data / "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder} -F", "start")
        try:
            yield f"postgresql://analyst@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def server_if_installed():
    """Yield the URL, or None."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with temporary_server(installed[-1], port) if installed else nullcontext() as url:
        yield url


def for_sqlalchemy(url):
    return url.replace(":", "+psycopg:", 1)


def upload(connection, name, frame):
    columns = ", ".join(
        f"{identifier(column)} {TYPES.get(dtype.base_type(), 'text')}"
        for column, dtype in frame.schema.items()
    )
    connection.execute(f"CREATE TABLE {identifier(name)} ({columns})")
    with connection.cursor().copy(f"COPY {identifier(name)} FROM STDIN (FORMAT csv)") as copy:
        copy.write(frame.write_csv(include_header=False))
