"""How kernels are compiled.

Kernels allocate nothing. That lets Numba's reference counting be switched off, which makes slicing an
array or passing it to a helper free.
"""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from .cache import DiskCache

Compiled = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE_OPTIONS = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}


def kernel(function: Compiled) -> Compiled:
    """Compile a loop that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = DiskCache(f"{function.__module__}.{function.__name__}")
    return dispatcher


def inline(function: Compiled) -> Compiled:
    """Compile a helper that is merged into each kernel that calls it."""
    return numba.njit(**_INLINE_OPTIONS)(function)


def specialise(generic: Compiled, record: type) -> Callable[[Compiled], Compiled]:
    """Make a helper the body of `generic` wherever its first argument is the named tuple `record`.

    The choice is made while compiling, so shared code pays nothing for it.
    """

    def register(function: Compiled) -> Compiled:
        @overload(generic, jit_options=_INLINE_OPTIONS, strict=False)
        def choose(first: Any, *_: Any) -> Compiled | None:
            return function if getattr(first, "instance_class", None) is record else None

        return function

    return register
