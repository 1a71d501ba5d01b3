"""Quotes that are part of a cell, in files that were written with no quoting at all."""

from collections import Counter

import numpy as np

UNQUOTED_SEPARATORS = "\t|"


def block_with_quotes_escaped(block: bytes, separator: str, width: int) -> bytes:
    if separator not in UNQUOTED_SEPARATORS or not _has_open_line(block):
        return block
    return "\n".join(with_quotes_escaped(block.decode().split("\n"), separator, width)).encode()


def _has_open_line(block: bytes) -> bool:
    if b'"' not in block:
        return False
    everything = np.frombuffer(block, np.uint8)
    starts = np.append(0, np.flatnonzero(everything == ord("\n")))
    return bool(np.bitwise_xor.reduceat((everything == ord('"')).view(np.uint8), starts).any())


def with_quotes_escaped(lines: list[str], separator: str, width: int | None = None) -> list[str]:
    """If each line that leaves a quote open is a whole row by itself, those quotes are part of their cells."""
    open_ended = [place for place, line in enumerate(lines) if line.count('"') % 2]
    if not open_ended or separator not in UNQUOTED_SEPARATORS:
        return lines
    width = width or Counter(line.count(separator) + 1 for line in lines).most_common(1)[0][0]
    if width < 2 or any(lines[place].count(separator) + 1 != width for place in open_ended):
        return lines
    escaped = list(lines)
    for place in open_ended:
        row = lines[place].rstrip("\r\n")
        cells = (
            '"' + cell.replace('"', '""') + '"' if cell.count('"') % 2 else cell
            for cell in row.split(separator)
        )
        escaped[place] = separator.join(cells) + lines[place][len(row) :]
    return escaped
