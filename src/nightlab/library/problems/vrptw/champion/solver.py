"""Hands the instance to the search in search.cpp, and yields each plan that it reports."""

import ctypes
import queue
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

REPORT = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int), ctypes.c_int)


def as_routes(stops: list[int]) -> list[list[int]]:
    """Each route is followed by a 0."""
    ends = [place for place, stop in enumerate(stops) if not stop]
    return [stops[after + 1 : end] for after, end in zip([-1, *ends], ends, strict=False)]


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[list[list[int]]]:
    """Ever shorter feasible plans. Until there is one, plans that break a limit."""
    begun, nodes = time.monotonic(), len(instance["demands"])
    yield [[customer] for customer in range(1, nodes)]

    arrays = [np.ascontiguousarray(instance[name], np.float64) for name in ("matrix", "coords", "windows", "service")]
    arrays.append(np.ascontiguousarray(instance["demands"], np.int64))
    limits = [ctypes.c_int64(instance["capacity"]), min(int(instance["vehicles"]), nodes - 1)]
    limits += [ctypes.c_double(instance[name]) for name in ("max_length", "max_length_with_service")]
    search = ctypes.CDLL(str(Path(__file__).with_name("search.so"))).search
    search.restype = None
    plans: queue.SimpleQueue[list[int] | None] = queue.SimpleQueue()

    def work() -> None:
        spare = 0.015 + min(0.01 * time_limit, 0.1) + 5e-6 * nodes  # for handing in the last plan
        report = REPORT(lambda stops, count: plans.put(stops[:count]))
        seconds = ctypes.c_double(time_limit - spare - (time.monotonic() - begun))
        addresses = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        try:
            search(nodes, *addresses, *limits, ctypes.c_uint64(seed), seconds, report)
        finally:
            plans.put(None)

    threading.Thread(target=work, daemon=True).start()
    while (stops := plans.get()) is not None:
        yield as_routes(stops)
