"""Runs search.cpp in a thread, and hands on what it finds."""

import ctypes
import queue
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]
REPORT = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_double))


def layouts(n: int, width: int, given: Rows | None, seed: int, time_limit: float) -> Iterator[tuple[Rows, float]]:
    """Ever better layouts, each as a row for each object and the container's size."""
    search = ctypes.CDLL(str(Path(__file__).with_name("search.so"))).search
    search.restype = None
    found: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    start = None if given is None else (ctypes.c_double * (n * width + 1))(*given.ravel())
    seconds = max(time_limit - 0.03 - min(0.02 * time_limit, 0.3), time_limit / 2)

    def work() -> None:
        report = REPORT(lambda layout: found.put(ctypes.string_at(layout, 8 * (n * width + 1))))
        try:
            search(n, width, start, ctypes.c_uint64(seed), ctypes.c_double(seconds), report)
        finally:
            found.put(None)

    threading.Thread(target=work, daemon=True).start()
    while (layout := found.get()) is not None:
        numbers = np.frombuffer(layout)
        yield numbers[:-1].reshape(n, width), float(numbers[-1])
