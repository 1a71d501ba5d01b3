"""Timing rivals in turn, and printing the results as Markdown."""

import os
import statistics
import subprocess
import time

CORES = os.cpu_count()


def race(*runs, repeats=3, patience=20.0):
    """Each run's median seconds. Runs alternate; past `patience` seconds, no further round starts."""
    times, began = [[] for _ in runs], time.perf_counter()
    for _ in range(repeats):
        for run, taken in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            taken.append(time.perf_counter() - start)
        if time.perf_counter() - began > patience:
            break
    return [statistics.median(taken) for taken in times]


def command(*words, **environment):
    """A function that runs a program and returns what it printed."""
    words = list(map(str, words))
    environment = os.environ | environment
    return lambda: subprocess.run(words, env=environment, check=True, capture_output=True, text=True).stdout


def peak_megabytes(python, script):
    """The peak resident memory of a script in a process of its own (Linux)."""
    report = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
    return int(command(python, "-c", script + report)().split()[-1]) / 1024


class Sheet:
    """A table whose columns named "... ratio" end with their geometric mean."""

    def __init__(self, title, *columns):
        self.columns, self.rows = columns, []
        print(f"\n### {title}\n")
        self._print(columns)
        self._print(["---"] * len(columns))

    def add(self, *cells):
        self.rows.append(cells)
        self._print(cells)

    def fill(self, rows):
        for row in rows:
            self.add(*row)
        self.close()

    def close(self):
        means = ["**geometric mean**"]
        for place, name in enumerate(self.columns[1:], 1):
            ratios = [row[place] for row in self.rows if isinstance(row[place], float)]
            means.append(statistics.geometric_mean(ratios) if name.endswith("ratio") and ratios else "")
        if any(means[1:]):
            self._print(means)

    @staticmethod
    def _print(cells):
        texts = [
            (f"{cell:,.0f}" if abs(cell) >= 999.5 else f"{cell:#.3g}".rstrip("."))
            if isinstance(cell, float)
            else str(cell)
            for cell in cells
        ]
        print("| " + " | ".join(texts) + " |", flush=True)
