"""Bytes as text, and text as blocks of whole rows."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any, BinaryIO

import numpy as np

from ...support.errors import HornbeamError
from .options import LONGEST_CELL

Opener = Callable[[], BinaryIO]

SAMPLE = 2**18
OPENING = 4096
"""This much of a file's start tells what kind of text it holds, if any."""
LONGEST_ROW = 2**26
UTF8_MARK = b"\xef\xbb\xbf"


class TextFile:
    def __init__(self, opener: Opener, name: str) -> None:
        self.opener, self.name = opener, name
        with opener() as stream:
            start = sample = stream.read(SAMPLE)
            if b"\0" not in start:
                while sample and sample.isascii():
                    sample = stream.read(SAMPLE)
                sample += stream.readline(SAMPLE)
        self.encoding = _find_encoding(start, sample) if sample else "utf_8"
        if not self.encoding or not _is_text(start[:OPENING].decode(self.encoding, "replace")):
            raise HornbeamError(
                f"{name} is a binary file, not a table that Hornbeam reads. Save it as CSV, Excel or Parquet."
            )
        # Whether the bytes can be split as they are: UTF-8, with no line that ends in a lone carriage return.
        self.is_native = self.encoding == "utf_8" and start[:-1].count(b"\r") == start.count(b"\r\n")

    def open(self) -> IO[str]:
        """The text, with every kind of line end as a newline."""
        return io.TextIOWrapper(self.opener(), "utf-8-sig" if self.encoding == "utf_8" else self.encoding)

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


def _find_encoding(start: bytes, sample: bytes) -> str:
    """Empty if none fits. `sample` is the first part of the file that is not plain ASCII."""
    from charset_normalizer import from_bytes

    # Bytes that are valid UTF-8 are UTF-8, however odd the words; only UTF-16 has zero bytes.
    has_zeros = start.count(b"\0") * 20 > len(start)
    candidates = ["utf_16", "utf_16_le", "utf_16_be"] if has_zeros else ["utf_8", "cp1252"]
    fitting = [match.encoding for match in from_bytes(sample, cp_isolation=candidates, threshold=10)]
    return "utf_8" if "utf_8" in fitting else next(iter(fitting), "")


def _is_text(opening: str) -> bool:
    controls = sum(character < " " and character not in "\t\r\n" for character in opening)
    return "\0" not in opening and controls <= len(opening) / 50 + 1
