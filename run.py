"""Set up a private environment in .venv, then run the example, the tests, the checks or the benchmarks.

Usage: python run.py example | test | lint | benchmark [ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")
# For each task: what to install, and the commands to run. Further arguments go to the last of them.
TASKS = {
    "example": (
        ".",
        [["python", "examples/make_churn.py"], ["hornbeam", "rules", "churn.csv", "--target", "churn"]],
    ),
    "test": (".[all,dev]", [["pytest"]]),
    "lint": (".[all,dev]", [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
    "benchmark": (".[all,dev,peers]", [["python", "-m", "benchmarks"]]),
}


def call(program, *arguments):
    if status := subprocess.call([program, *arguments], cwd=ROOT):
        sys.exit(status)


def install(wanted):
    recipe = (
        wanted.encode() + (ROOT / "requirements.lock").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    )
    done = HOME / f"installed-{hashlib.sha256(recipe).hexdigest()[:12]}"
    if not done.exists():
        print(f"Installing into {HOME} ...", file=sys.stderr)
        call(sys.executable, "-m", "venv", HOME)
        call(
            PROGRAMS / "python",
            "-m",
            "pip",
            "install",
            "-qq",  # errors only
            "--constraint",
            "requirements.lock",
            "--editable",
            wanted,
        )
        done.touch()


def main(task=None, *arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Hornbeam needs Python 3.11 or newer.")
    if task not in TASKS:
        sys.exit(__doc__)
    wanted, commands = TASKS[task]
    install(wanted)
    for program, *words in [*commands[:-1], [*commands[-1], *arguments]]:
        call(PROGRAMS / program, *words)


if __name__ == "__main__":
    main(*sys.argv[1:])
