"""Bytes as text, and text as blocks of whole rows."""

import codecs
import io
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import IO, Any, BinaryIO

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from ...support.errors import HornbeamError
from ...support.interface import option
from ...support.progress import notify
from .options import LONGEST_CELL

Opener = Callable[[], BinaryIO]

SAMPLE = 2**18
OPENING = 4096
"""This much of a file's start tells what kind of text it holds, if any."""
LONGEST_ROW = 2**26
UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"]
MOST_MESS = 0.05
"""As the detector counts it. With more, ordinary text now and then passes for UTF-16."""
UTF8_MARK = b"\xef\xbb\xbf"


class TextFile:
    def __init__(self, opener: Opener, name: str, encoding: str | None = None) -> None:
        self.opener, self.name = opener, name
        with opener() as stream:
            start = stream.read(SAMPLE)
            self.encoding = codecs.lookup(encoding or _find_encoding(start, stream)).name
        if not _is_text(start[:OPENING].decode(self.encoding, "replace")):
            raise HornbeamError(
                f"{name} is a binary file, not a table that Hornbeam reads. "
                f"Save it as CSV, Excel or Parquet, or pass {option('encoding')} if it is text."
            )
        if not encoding and not self.encoding.startswith("utf"):
            notify(f"Read {name} as Windows-1252. Pass {option('encoding')} if its letters come out wrong.")
        # Whether the bytes can be split as they are: UTF-8, with no line that ends in a lone carriage return.
        self.is_native = self.encoding == "utf-8" and start[:-1].count(b"\r") == start.count(b"\r\n")

    def open(self) -> IO[str]:
        """The text, with every kind of line end as a newline."""
        return io.TextIOWrapper(self.opener(), "utf-8-sig" if self.encoding == "utf-8" else self.encoding)

    def line(self, stream: IO[Any]) -> Any:
        line = stream.readline(LONGEST_ROW)
        if len(line) == LONGEST_ROW:
            raise HornbeamError(f"{self.name} has a line of over {LONGEST_ROW:,} characters, the limit.")
        return line

    def blocks(self, skipped_lines: int, size: int) -> Iterator[bytes]:
        """UTF-8 blocks that end with a line, outside any quoted cell. The last takes in a short remainder."""

        def encoded(part: Any) -> bytes:
            return part if self.is_native else part.encode()

        stream: IO[Any]
        with self.opener() if self.is_native else self.open() as stream:
            for _ in islice(stream, skipped_lines):
                pass
            held = b""
            while block := encoded(stream.read(size)):
                if len(block) >= size and block.isspace():
                    raise HornbeamError(
                        f"{self.name} has over {size:,} blank characters in a row, the limit."
                    )
                parts = [block, encoded(self.line(stream))]
                quotes, extra = count_byte(block, '"') + parts[1].count(b'"'), 0
                while quotes % 2 and extra <= LONGEST_CELL and (line := encoded(self.line(stream))):
                    parts.append(line)
                    quotes, extra = quotes + line.count(b'"'), extra + len(line)
                if len(block) < size // 8 or not held:
                    held = b"".join([held, *parts]).removeprefix(UTF8_MARK)
                else:
                    yield held
                    held = b"".join(parts)
            if held:
                yield held


def count_byte(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`, and without the GIL."""
    if character.encode() not in block:
        return 0
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _find_encoding(sample: bytes, rest: BinaryIO) -> str:
    """From the first part of the file that is not plain ASCII. Other code pages cannot be told apart reliably."""
    while sample.isascii() and (following := rest.read(SAMPLE)):
        sample = following
    if end_of_line := rest.readline(SAMPLE):  # a character must not be cut, in either width
        sample += end_of_line + bytes(len(end_of_line) % 2)
    best = from_bytes(sample, cp_isolation=UNICODE, threshold=MOST_MESS).best()
    return best.encoding if best else "cp1252"


def _is_text(opening: str) -> bool:
    controls = sum(character < " " and character not in "\t\r\n" for character in opening)
    return controls <= len(opening) / 50 + 1


def split_block(block: bytes, schema: Mapping[str, Any], separator: str = ",") -> pl.DataFrame:
    # Polars takes bytes that open as "x^" does for a compressed stream, so those get a line above them.
    is_misleading = block.startswith((b"x", b"("))
    block = b"\n" + block if is_misleading else block
    return pl.read_csv(
        block, has_header=False, separator=separator, schema=schema, skip_lines=int(is_misleading)
    )
