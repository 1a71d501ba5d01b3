import numpy as np
import pytest


@pytest.fixture(autouse=True, params=[0xFF, 0x41], ids=["nan", "large"])
def poisoned_memory(request, monkeypatch):
    """Fill all memory that is left uninitialised: with NaN and -1, or with large numbers."""
    empty = np.empty

    def poisoned(*arguments, **options):
        array = empty(*arguments, **options)
        if not array.dtype.hasobject:
            array.reshape(-1, order="A").view(np.uint8)[:] = request.param
        return array

    monkeypatch.setattr(np, "empty", poisoned)
