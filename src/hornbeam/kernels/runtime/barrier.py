"""Where threads wait for each other inside a kernel: they spin, then give way, then sleep.

The locks are Python's own, through its C API, which needs no GIL and is the same on every system.
"""

import ctypes
import os
import weakref
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import aligned_zeros
from .intrinsics import read_shared
from .jit import inline, kernel

SPINS = 2000
YIELDS = 1000
NAP_MICROSECONDS = 20_000
"""How often a sleeper looks at the stop flag."""
FOR_EVER = -1

_allocate_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_try_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyThread_free_lock", ctypes.pythonapi))


class Barrier(NamedTuple):
    arrivals: np.ndarray  # int64 (1,): over all meetings
    asleep: np.ndarray  # int64 (threads,): whoever clears another thread's flag must release its lock
    locks: np.ndarray  # uintp (threads,): held, except to wake their thread
    stop: np.ndarray  # int64 (1,)


def new_barrier(threads: int, stop: np.ndarray) -> Barrier:
    handles = [_allocate_lock() for _ in range(threads)]
    locks = np.array(handles, np.uintp)
    for handle in handles:
        _try_lock(handle, 0)
        # After Ctrl-C a thread can outlive the fit, so a lock lasts as long as the array that names it.
        weakref.finalize(locks, _free_lock, handle).atexit = False
    return Barrier(aligned_zeros(1, np.int64), aligned_zeros(threads, np.int64), locks, stop)


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(typing: Any, array: Any, position: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            return builder.atomic_rmw(operation, builder.gep(data, [args[1]]), args[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return update


def _c_function(name: str, result: Any, *parameters: Any) -> Any:
    @intrinsic
    def call(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = zip(cgutils.unpack_tuple(builder, args[0]), arguments, parameters, strict=True)
            values = [context.cast(builder, *each) for each in given]
            returned = ir.VoidType() if result == types.void else context.get_value_type(result)
            kind = ir.FunctionType(returned, [value.type for value in values])
            answer = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)
            return context.get_dummy_value() if result == types.void else answer

        return result(arguments), generate

    return call


# Both return the old value, and publish all earlier writes.
add_shared = _atomic("add")
swap_shared = _atomic("xchg")

give_way = _c_function("SwitchToThread" if os.name == "nt" else "sched_yield", types.int32)
acquire = _c_function("PyThread_acquire_lock_timed", types.int32, types.uintp, types.int64, types.int32)
release = _c_function("PyThread_release_lock", types.void, types.uintp)


@inline
def must_wait(barrier: Barrier, complete: int) -> bool:
    return read_shared(barrier.arrivals, 0) < complete and not read_shared(barrier.stop, 0)


@inline
def nap(barrier: Barrier, thread: int, complete: int) -> None:
    lock = barrier.locks[thread]
    swap_shared(barrier.asleep, thread, 1)
    woken = must_wait(barrier, complete) and acquire((lock, NAP_MICROSECONDS, 0)) != 0
    if not woken and not swap_shared(barrier.asleep, thread, 0):
        acquire((lock, FOR_EVER, 0))  # another thread is about to release it


@kernel
def meet(barrier: Barrier, thread: int) -> bool:
    """Wait until every thread is here. False means stop."""
    threads = len(barrier.locks)
    arrived = add_shared(barrier.arrivals, 0, 1) + 1
    complete = (arrived + threads - 1) // threads * threads
    for other in range(threads if arrived == complete else 0):
        if read_shared(barrier.asleep, other) and swap_shared(barrier.asleep, other, 0):
            release((barrier.locks[other],))
    turns = 0
    while must_wait(barrier, complete):
        turns += 1
        if turns > SPINS + YIELDS:
            nap(barrier, thread, complete)
        elif turns > SPINS:  # with more threads than cores, the awaited one may need this core
            give_way(())
    return not read_shared(barrier.stop, 0)
