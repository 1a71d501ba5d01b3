"""Writing a file so that it is either whole or untouched."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_DESCRIPTOR = re.compile(r"/dev/stderr|/(dev|proc/\w+)/fd/\d+")


def is_standard_output(path: str | os.PathLike[str] | None) -> bool:
    return path is not None and os.fspath(path) in ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error. "-" is printed."""
    if is_standard_output(path):
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if _DESCRIPTOR.fullmatch(os.fspath(path)) or (Path(path).exists() and not Path(path).is_file()):
        with Path(path).open("ab") as stream:  # a pipe, a device or an open file must not be replaced
            yield stream
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = os.fspath(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
