"""Keeping NumPy's linear algebra on the calling thread.

Its own threads ignore `n_jobs`, spin while ours work, and change the last digits of a result with their number.
"""

import threading
from contextlib import ContextDecorator
from functools import cached_property
from typing import Any


class _SerialAlgebra(ContextDecorator):
    """The limit holds for the whole process, so the first to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0

    @cached_property
    def libraries(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.limit = self.libraries.limit(limits=1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.limit.restore_original_limits()


serial_algebra = _SerialAlgebra()
