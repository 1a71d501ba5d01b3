"""Where a source is: a file, a pipe, a folder, a pattern or a URL."""

import glob
import gzip
import io
import os
import sys
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import unquote

from ...support.errors import hide_passwords, quote
from .text_files import Opener

Source = str | os.PathLike[str]
GZIP_MARK = b"\x1f\x8b"


def name_of(source: Source) -> str:
    return "Standard input" if source == "-" else quote(hide_passwords(os.fspath(source)))


def path_of(location: str) -> Path:
    if location.startswith("sqlite://"):
        location = unquote(location.removeprefix("sqlite://").removeprefix("/"))
    return Path(location).expanduser()


def opener_of(location: str) -> Opener:
    """Opens the bytes from their start each time, unzipped if need be."""
    path = path_of(location)
    piped = None  # a pipe can be read only once, so its bytes are kept
    if location == "-":
        piped = sys.stdin.buffer.read()
    elif not path.is_file():
        piped = path.read_bytes()

    def plain() -> BinaryIO:
        return path.open("rb") if piped is None else io.BytesIO(piped)

    def unzipped() -> BinaryIO:
        return cast(BinaryIO, gzip.open(path if piped is None else plain()))

    with plain() as stream:
        return unzipped if stream.read(len(GZIP_MARK)) == GZIP_MARK else plain


def files_of(path: Path) -> list[str]:
    """The files that a path names: itself, the Parquet files under a folder, or those that match a pattern."""
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix in (".parquet", ".pq") and file.is_file())
        return sorted(str(file) for file in found if not file.name.startswith((".", "_")))
    return [str(path)] if path.is_file() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207


def is_read_from(file: Path, source: Source) -> bool:
    """Whether reading `source` would read `file`, under any of its names."""
    location = os.fspath(source)
    if not file.is_file():
        return False
    if location == "-":
        return sys.stdin is sys.__stdin__ and os.path.samestat(os.fstat(0), file.stat())
    is_local = "://" not in location or location.startswith("sqlite://")
    return is_local and any(map(file.samefile, files_of(path_of(location))))
