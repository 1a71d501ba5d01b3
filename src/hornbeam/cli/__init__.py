"""The command line: arguments and printing, with no logic of its own."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import TextIO

from ..support.errors import HornbeamError, hide_passwords, printable
from ..support.interface import command_line
from ..support.shortage import address_space_limit, is_for_want_of_memory
from .supervision import supervise

USER_ERROR, INTERRUPTED, BROKEN_PIPE = 2, 130, 141
SIGNALLED = 128


def main() -> None:
    # Importing makes many objects and no garbage, and NumPy's BLAS threads would only compete with the kernels.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout, sys.stderr = _buffered(sys.stdout), sys.stderr or _buffered(None)
    sys.stdin = sys.stdin or Path(os.devnull).open()  # noqa: SIM115
    limit = address_space_limit()
    status = run(sys.argv[1:]) if limit is None else _run_within(limit)
    if status:  # output that could not be written must not fail again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # the process is ending, so a last collection would only delay it
    sys.exit(status)


def _run_within(limit: int) -> int:
    fault = (
        f"Out of memory: `ulimit -v` allows {limit / 1e9:,.1f} GB. Raise it, or use fewer rows or columns."
    )
    if (status := supervise()) is not None:
        if -status in (signal.SIGABRT, signal.SIGSEGV, signal.SIGTRAP):
            return _fail(fault)
        return status if status >= 0 else SIGNALLED - status
    try:
        return run(sys.argv[1:])
    except BaseException as error:
        if not is_for_want_of_memory(error):
            raise
        return _fail(fault)


def _buffered(stream: TextIO | None) -> TextIO:
    """An unbuffered stream may write only a part without an error, and a closed one is None."""
    if stream is None:
        return Path(os.devnull).open("w")
    return open(stream.fileno(), "w", encoding=stream.encoding, closefd=False)


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status. A user's mistake is one message, and no traceback."""
    import typer

    from .commands import app
    from .terminal import showing_progress

    try:
        with command_line(), showing_progress():
            command = typer.main.get_command(app)
            status = command.main(arguments or ["--help"], "hornbeam", standalone_mode=False)
        sys.stdout.flush()
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        topic = f"hornbeam {arguments[0]}" if context and context.parent else "hornbeam"
        return _fail(f"{error.format_message()} See `{topic} --help`.")
    except HornbeamError as error:
        return _fail(str(error))
    except OSError as error:
        if error.filename:
            return _fail(f'"{error.filename}": {error.strerror}.')
        return _fail(f"{error.strerror or error}.")
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or columns, or a machine with more memory.")
    return status or 0


def _fail(message: str) -> int:
    print(f"Error: {printable(hide_passwords(message))}", file=sys.stderr)
    return USER_ERROR
