"""A verdict for each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..metrics.statistics import ranks
from ..problem.definition import RANDOM_ROWS, Problem, SampleSize
from ..problem.large_sources import define_whole_or_sample
from ..support.errors import HornbeamError, count_of, quote
from ..support.interface import option
from ..support.progress import notify
from ..support.results import with_notices
from ..support.threads import in_order, thread_count
from ..tables.reading.names import resolve_name, resolve_names
from .entities import find_entity
from .identifiers import clock_remark, id_evidence
from .leaks import find_leak, shares_information
from .profile import Profile, profile_of
from .suspects import find_suspects
from .verdicts import Check, ColumnCheck, Screening, Verdict

SAMPLE = SampleSize(most_rows=30_000, most_cells=4_000_000, fewest_rows=2000, rare_rows=300, most_growth=10)
ROWS_WORTH_THREADS = 20_000
MOST_REASONS_SHOWN = 4


@with_notices
def check_columns(data: Any, target: str, **options: Any) -> Check:
    """Say of each column whether it is an ID, a leak, a suspect, a constant or fine, and why.

    `data` is a frame, a path or a database URL. The options are `task`, `positive` and those of `read_table`.
    """
    problem, large = define_whole_or_sample(data, target, **options)
    if large:
        notify(f"Checked a sample of {count_of(problem.rows, 'row')}, drawn from all {large.rows:,}.")
    return check(problem)


def check(problem: Problem) -> Check:
    sample = problem.sample(SAMPLE.rows_for(problem))
    actual = problem.actual[sample]
    actual_ranks = ranks(actual)
    threads = thread_count() if problem.rows > ROWS_WORTH_THREADS else 1
    profiles = list(
        in_order(lambda name: profile_of(problem, name, sample), problem.inputs, threads, "Checking columns")
    )
    found = _find_unusable(problem, profiles, actual, actual_ranks)
    entity = find_entity(problem)
    if entity and entity.column in problem.inputs:
        verdict = found[entity.column][0] if entity.column in found else "entity"
        if verdict != "leak":
            found[entity.column] = verdict, entity.evidence
    usable = [profile for profile in profiles if profile.name not in found]
    suspects, strengths = find_suspects(usable, problem.target, actual, actual_ranks)
    found |= {name: ("ok", evidence) for name, evidence in strengths.items()}
    found |= {name: ("suspect", evidence) for name, evidence in suspects.items()}
    columns = []
    for profile in profiles:
        verdict, evidence = found[profile.name]
        columns.append(
            ColumnCheck(profile.name, profile.column.kind, profile.missing, verdict, f"{evidence}.")
        )
    return Check(problem.target.name, problem.rows, len(sample), columns, entity)


def _find_unusable(
    problem: Problem, profiles: list[Profile], actual: np.ndarray, actual_ranks: np.ndarray
) -> dict[str, tuple[Verdict, str]]:
    """The constants, IDs and leaks by name, each with its evidence."""
    found: dict[str, tuple[Verdict, str]] = {}
    marks: dict[str, np.ndarray] = {}
    for profile in profiles:
        name = profile.name
        if profile.is_constant:
            state = "is missing" if profile.missing else "has the same value"
            found[name] = "constant", f"It {state} in every row"
            continue
        leak = find_leak(profile, problem.target, actual, actual_ranks)
        if leak and leak.mark is not None:  # even an ID leaks if only one outcome has it
            marks[name] = leak.mark
            found[name] = "leak", leak.evidence
        elif evidence := id_evidence(profile, problem.rows, name in problem.table.keys, actual_ranks):
            others = [each for each in profiles if each is not profile]
            found[name] = "id", evidence + clock_remark(profile, others, actual_ranks)
        elif leak:
            found[name] = "leak", leak.evidence
    for profile in profiles:
        if profile.name in found:
            continue
        twins = (name for name, mark in marks.items() if shares_information(profile, mark))
        if twin := next(twins, None):
            found[profile.name] = "leak", f"It says the same as whether {quote(twin)}, a leak, is filled in"
    return found


def screen(
    problem: Problem, keep: Sequence[str] = (), split_by: str | None = None
) -> tuple[Problem, Screening]:
    """Leave out the IDs, leaks and constants, but for those in `keep`, and settle how rows are split.

    They are split by `split_by`, else by the column that marks repeated entities; "none" asks for random rows.
    """
    result = check(problem)
    names = problem.table.frame.columns
    unusable = {"id", "leak", "constant"}
    if split_by:
        split_by = None if split_by == RANDOM_ROWS else resolve_name(split_by, names)
    elif result.entity:
        split_by = result.entity.column
        unusable.add("entity")  # no held-out row would have a key that training saw
        notify(
            f"{quote(split_by)} marks {result.entity.count:,} repeated entities, so whole ones are held out. "
            f"Pass {option('split_by', RANDOM_ROWS)} for random rows."
        )
    kept = resolve_names(keep, names)
    left_out = [column for column in result.columns if column.verdict in unusable and column.name not in kept]
    for column in result.columns:
        if column.name in kept and column.verdict in ("id", "leak"):
            looks = "an ID" if column.verdict == "id" else "a leak"
            notify(f"{quote(column.name)} was kept as asked, though it looks like {looks}. {column.evidence}")
    if len(left_out) == len(problem.inputs):
        only = _only_input(left_out)
        left_out.remove(only)
        notify(f"{quote(only.name)} is the only input, so it stays. {only.evidence}")
    unwanted = {column.name for column in left_out}
    inputs = [name for name in problem.inputs if name not in unwanted]
    # The advice about a suspect is to drop it, which a lone input cannot take.
    suspects = result.suspects if len(inputs) > 1 else []
    return problem.with_inputs(inputs).split(split_by), Screening(left_out, suspects)


def _only_input(columns: list[ColumnCheck]) -> ColumnCheck:
    """A table of one input and a target can only be asking how the one depends on the other."""
    varying = [column for column in columns if column.verdict != "constant"]
    if len(varying) == 1 and varying[0].kind != "category":
        return varying[0]
    reasons = " ".join(f"{quote(column.name)}: {column.evidence}" for column in columns[:MOST_REASONS_SHOWN])
    raise HornbeamError(
        f"Every column is an ID, a leak or a constant. {reasons} "
        f"Pass {option('keep')} with a column's name to use it anyway."
    )
