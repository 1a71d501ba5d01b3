"""Results on standard output; notices and progress on standard error."""

import io
import json
import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..support import progress
from ..support.errors import quote
from ..support.files import is_standard_output
from .options import Output

PATIENCE = 0.7
"""Seconds of work before a progress bar appears."""


class _Bars:
    def __init__(self) -> None:
        self.display: Any = None
        self.tasks: dict[str, Any] = {}
        self.began = time.monotonic()

    def __call__(self, label: str, done: int, total: int) -> None:
        if done >= total:
            if label in self.tasks:
                self.display.remove_task(self.tasks.pop(label))
            if not self.tasks:
                self.close()
        elif time.monotonic() - self.began > PATIENCE:
            if self.display is None:
                from rich.console import Console
                from rich.progress import Progress

                self.display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                self.display.start()
            if label not in self.tasks:
                self.tasks[label] = self.display.add_task(label)
            self.display.update(self.tasks[label], completed=done, total=total)

    def close(self) -> None:
        if self.display is not None:
            self.display.stop()
        self.display, self.tasks = None, {}


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(message, file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    bars, notices = _Bars(), _Notices()
    token = progress.reporter.set(bars if sys.stderr.isatty() else None)
    progress.logger.addHandler(notices)
    progress.logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        bars.close()
        progress.reporter.reset(token)
        progress.logger.removeHandler(notices)
        progress.logger.setLevel(logging.NOTSET)


def show(result: Any, output: Output) -> None:
    if output.report:
        result.to_html(output.report)
        if is_standard_output(output.report):
            return
        progress.notify(f"Wrote the report to {quote(output.report)}.")
    if output.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        print(replace(result, notices=()) if _streams_are_joined() else result)


def _streams_are_joined() -> bool:
    """Whether the reader of the result has already seen the notices, as they were given."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False
