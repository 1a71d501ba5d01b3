"""Where a source is: a file, a pipe, a folder, a pattern or a URL."""

import glob
import io
import os
import re
import sys
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import unquote

from ...support.errors import hide_passwords, quote
from .limits import Unzipped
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
        return cast(BinaryIO, Unzipped(plain(), name_of(location)))

    with plain() as stream:
        return unzipped if stream.read(len(GZIP_MARK)) == GZIP_MARK else plain


def root_of(path: Path) -> Path:
    """A folder, or the last one above a pattern's wildcards."""
    return (
        path if path.is_dir() else Path(*takewhile(lambda part: glob.escape(part) == part, path.parts[:-1]))
    )


def files_of(path: Path) -> list[Path]:
    """The file itself, or those under a folder or that match a pattern, with part.2 before part.10.

    As Spark, Hive and Arrow do, it leaves out whatever starts with "." or "_" below the root.
    """
    if path.is_file():
        return [path]
    pattern = os.path.join(glob.escape(str(path)), "**") if path.is_dir() else str(path)  # noqa: PTH118
    depth = len(root_of(path).parts)
    found = map(Path, glob.iglob(pattern, recursive=True))  # noqa: PTH207
    files = (file for file in found if file.is_file() and not any(map(_is_hidden, file.parts[depth:])))
    return sorted(files, key=lambda file: (_in_natural_order(str(file)), file))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _in_natural_order(text: str) -> list[int | str]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", text))]


def is_read_from(file: Path, source: Source) -> bool:
    """Whether reading `source` would read `file`, under any of its names."""
    location = os.fspath(source)
    if not file.is_file():
        return False
    if location == "-":
        return sys.stdin is sys.__stdin__ and os.path.samestat(os.fstat(0), file.stat())
    is_local = "://" not in location or location.startswith("sqlite://")
    return is_local and any(map(file.samefile, files_of(path_of(location))))
