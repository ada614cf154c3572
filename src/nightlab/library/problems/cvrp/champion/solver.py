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


def sweep(coords: np.ndarray, demands: list[int], capacity: int) -> list[list[int]]:
    """Fill one vehicle after another, going round the depot: something to show at once."""
    x, y = (coords[1:] - coords[0]).T
    routes: list[list[int]] = []
    room = -1
    for customer in (np.argsort(np.arctan2(y, x)) + 1).tolist():
        if demands[customer] > room:
            routes.append([])
            room = capacity
        routes[-1].append(customer)
        room -= demands[customer]
    return routes


def as_routes(stops: np.ndarray) -> list[list[int]]:
    ends = np.flatnonzero(stops == 0).tolist()
    listed = stops.tolist()
    return [listed[after + 1 : end] for after, end in zip([-1, *ends], ends)]


def solve(instance: dict[str, Any], seed: int, time_limit: float) -> Iterator[list[list[int]]]:
    begun = time.monotonic()
    coords, capacity = instance["coords"], instance["capacity"]
    demands = np.ascontiguousarray(instance["demands"], np.int64)
    yield sweep(coords, demands.tolist(), capacity)

    x, y = np.ascontiguousarray((coords - coords[0]).T, np.float32)
    forth = back = instance.get("matrix")
    if forth is not None:
        forth = back = np.ascontiguousarray(forth, np.float32)
        if (forth != forth.T).any():
            back = np.ascontiguousarray(forth.T)
    search = ctypes.CDLL(str(Path(__file__).with_name("search.so"))).search
    search.restype = None
    plans: queue.SimpleQueue[np.ndarray | None] = queue.SimpleQueue()

    def address(array: np.ndarray | None) -> ctypes.c_void_p:
        return ctypes.c_void_p(None if array is None else array.ctypes.data)

    def work() -> None:
        spare = 0.015 + min(0.01 * time_limit, 0.1) + 5e-6 * len(demands)  # for handing in the last plan
        report = REPORT(lambda stops, count: plans.put(np.frombuffer(ctypes.string_at(stops, 4 * count), np.int32)))
        seconds = ctypes.c_double(time_limit - spare - (time.monotonic() - begun))
        nodes = [len(demands), address(x), address(y), address(demands), ctypes.c_int64(capacity)]
        try:
            search(*nodes, address(forth), address(back), ctypes.c_uint64(seed), seconds, report)
        finally:
            plans.put(None)

    threading.Thread(target=work, daemon=True).start()
    while (stops := plans.get()) is not None:
        yield as_routes(stops)
