"""Threads that fail or wait, the limits of a container, and the cache's housekeeping."""

import os
import time

import joblib
import numpy as np
import psutil
import pytest
from samples import numeric

import hornbeam as hb
from hornbeam.kernels.runtime import barrier, cache
from hornbeam.support import memory, threads
from hornbeam.train.boosting import executor


@pytest.fixture
def poisoned_memory():
    """Nothing here has scratch."""


def test_no_thread_passes_a_barrier_early():
    meeting, turns = barrier.new_barrier(4, threads.stop_flag()), np.zeros(4, int)

    def work(thread):
        for turn in range(1, 60):
            if turn % 20 == thread:
                time.sleep(0.03)  # the others fall asleep
            turns[thread] = turn
            assert barrier.meet(meeting, thread) and turns.min() >= turn

    list(threads.in_order(work, range(4), 4, stop=meeting.stop))
    assert meeting.arrivals[0] == 4 * 59 and not meeting.asleep.any()


def test_a_thread_that_waits_long_sleeps_until_it_is_stopped():
    meeting = barrier.new_barrier(2, threads.stop_flag())

    def watch():
        deadline = time.monotonic() + 60
        while not (slept := meeting.asleep[0]) and time.monotonic() < deadline:
            time.sleep(0.001)
        meeting.stop[0] = 1
        return slept

    assert list(threads.in_order(lambda job: job(), [lambda: barrier.meet(meeting, 0), watch], 2)) == [
        False,
        1,
    ]


def test_a_boosting_thread_that_fails_stops_the_others(monkeypatch):
    run_rounds = executor.run_rounds

    def fail_on_the_second(thread, *arguments):
        if thread == 1:
            raise MemoryError("second")
        run_rounds(thread, *arguments)

    monkeypatch.setattr(executor, "run_rounds", fail_on_the_second)
    with pytest.raises(MemoryError, match="second"):
        hb.GradientBoostingRegressor(n_estimators=3, n_jobs=2).fit(*numeric(20_000, 3))


def test_the_first_failure_is_the_one_raised():
    stop = threads.stop_flag()

    def work(item):
        while not item and not stop[0]:
            time.sleep(0.001)
        raise ValueError("cause") if item else InterruptedError

    with pytest.raises(ValueError, match="cause"):
        list(threads.in_order(work, [0, 1], 2, stop=stop))


@pytest.mark.parametrize(("limit", "cores"), [("", 6), ("2", 2), ("3,1", 3), ("64", 6), ("0", 6), ("x", 6)])
def test_the_default_thread_count_keeps_to_its_limits(limit, cores, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.setattr(threads, "_allotted_cores", threads._allotted_cores.__wrapped__)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert [threads.thread_count(n_jobs) for n_jobs in (None, -1, -2, 9)] == [cores, cores, cores - 1, 9]


@pytest.mark.parametrize(
    ("controller", "limit", "use", "cached"),
    [
        ("", "memory.max", "memory.current", "inactive_file"),
        ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ],
)
def test_the_memory_guard_sees_a_containers_limit(controller, limit, use, cached, tmp_path, monkeypatch):
    pod = tmp_path / controller / "pod"
    (pod / "job").mkdir(parents=True)
    (pod / "job" / limit).write_text("max\n")
    (pod / limit).write_text("500000000\n")
    (pod / use).write_text("400000000\n")
    (pod / "memory.stat").write_text(f"anon 7\n{cached} 100000000\n")
    (tmp_path / "own").write_text(f"5:pids:/\n0:{controller}:/pod/job\n")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    memory.require_memory(190_000_000, "It", "")
    with pytest.raises(hb.HornbeamError, match=r"0\.2 GB is free"):
        memory.require_memory(300_000_000, "It", "")


def test_the_memory_guard_sees_a_limit_on_the_address_space(monkeypatch):
    monkeypatch.setattr(memory, "address_space_limit", lambda: psutil.Process().memory_info().vms + 10**8)
    with pytest.raises(hb.HornbeamError, match=r"0\.1 GB is free"):
        memory.require_memory(300_000_000, "It", "")


def test_only_long_unused_kernel_caches_are_removed(tmp_path):
    kernel = "hornbeam.kernels.ranks.transpose.0"
    folders = {"a" * 16: (kernel, 40), "b" * 16: (kernel, 2), "c" * 16: ("thesis", 40), "kept": (kernel, 40)}
    for name, (file, days) in folders.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / file).touch()
        os.utime(tmp_path / name, (time.time() - days * 86_400,) * 2)
    cache.remove_unused(tmp_path)
    assert {folder.name for folder in tmp_path.iterdir()} == set(folders) - {"a" * 16}
