"""What every saved file is: a zip archive of one JSON header and raw little-endian arrays. It holds no pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from ..support.errors import HornbeamError, quote
from ..support.interface import worded
from .validation import require

HEADER = "model.json"
PROBE_BYTES = 16_384
LEAST_SAVING = 0.1
"""Byte planes that shrink by less than this, such as the low bytes of floats, are stored as they are."""


def write_header(archive: zipfile.ZipFile, header: dict[str, Any]) -> None:
    _write(archive, HEADER, json.dumps(header).encode())


def write_array(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    # The same byte of every element goes together: high bytes repeat, and so compress well.
    planes = np.ascontiguousarray(array).view(np.uint8).reshape(-1, array.itemsize)
    for number in range(array.itemsize):
        _write(archive, f"{name}.{number}", planes[:, number].tobytes())


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    probe = content[:PROBE_BYTES]
    worthwhile = len(zlib.compress(probe, 1)) < len(probe) * (1 - LEAST_SAVING)
    method = zipfile.ZIP_DEFLATED if worthwhile else zipfile.ZIP_STORED
    # A ZipInfo has a fixed date, so one model always gives the same bytes.
    archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)


def read_array(archive: zipfile.ZipFile, name: str, dtype: np.dtype | str, length: int) -> np.ndarray:
    parts = [f"{name}.{number}" for number in range(np.dtype(dtype).itemsize)]
    require(all(archive.getinfo(part).file_size == length for part in parts), f"{name} has the wrong length")
    planes = [np.frombuffer(archive.read(part), np.uint8) for part in parts]
    return planes[0] != 0 if dtype == "?" else np.stack(planes, axis=1).view(dtype).reshape(length)


@contextmanager
def opened(
    file: IO[bytes], name: str, formats: dict[str, int]
) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """An archive of one of `formats`, up to its version, and its header. Any failure inside is reported as damage."""
    is_archive = file.read(2) == b"PK"
    try:
        with zipfile.ZipFile(file) as archive:
            header = json.loads(archive.read(HEADER)) if HEADER in archive.namelist() else None
            kind = header.get("format") if isinstance(header, dict) else None
            if header is None or kind not in formats:
                raise _of_another_kind(name, kind)
            newest = formats[header["format"]]
            if header["version"] > newest:
                raise HornbeamError(
                    f"{name} has format version {header['version']}, and this Hornbeam reads up to {newest}. "
                    "Upgrade Hornbeam to open it."
                )
            yield archive, header
    except HornbeamError:
        raise
    except Exception as error:  # damage can surface as almost any error of zipfile, zlib, json or NumPy
        if not is_archive:
            raise _of_another_kind(name, None) from None
        cause = "it is cut short or corrupt" if isinstance(error, zipfile.BadZipFile) else quote(error)
        raise HornbeamError(f"The model {name} is damaged: {cause}. Copy or fit it again.") from None


def _of_another_kind(name: str, kind: object) -> HornbeamError:
    if kind == "hornbeam-forecaster":
        advice = worded(
            command="Use it with `hornbeam forecast DATA --model FILE`", python="Open it with `load`"
        )
        return HornbeamError(f"{name} is a forecaster. {advice}.")
    if kind == "hornbeam-rules":
        return HornbeamError(f"{name} is a list of rules, which only predict, evaluate and export take.")
    maker = worded(command="`hornbeam fit`", python="an estimator's `save`")
    return HornbeamError(f"{name} is not a Hornbeam model. Make one with {maker}.")
