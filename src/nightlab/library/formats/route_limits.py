"""What limits routes beside their loads: the fleet, their length, and time windows.

An instance's `limits` has only those that its file sets: `vehicles`, `length` (of travel), `length_with_service`,
and for each node `service` and `windows`. Travel takes as long as its distance. A vehicle that is early waits.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from nightlab.library.formats.tsplib_distances import MAX_MATRIX_NODES, Network, Nodes, edge_lengths
from nightlab.library.formats.tsplib_file import Entries, Numbers
from nightlab.library.formats.tsplib_plane import all_distances
from nightlab.scores import Infeasible

# DISTANCE counts service times too, as in the CMT instances. The other key is PyVRP's, and counts travel only.
_LENGTHS = {"DISTANCE": "length_with_service", "VEHICLES_MAX_DISTANCE": "length"}
LIMIT_ENTRIES = {"VEHICLES", "SERVICE_TIME", "SERVICE_TIME_SECTION", "TIME_WINDOW_SECTION", *_LENGTHS}
NO_LIMIT = 1e18  # for a solver, which cannot be sent infinity
_HAIR = 1 + 1e-12  # decimals such as 0.1 + 0.2 may add up to a hair over what they are


def read_limits(entries: Entries, order: Nodes, full_vehicles: float) -> dict[str, Any]:
    """With the nodes in this order, the depot first. `full_vehicles` is the total demand over the capacity."""
    limits: dict[str, Any] = {}
    if "VEHICLES" in entries and (vehicles := _vehicles(entries, full_vehicles)) < len(order) - 1:
        limits["vehicles"] = vehicles
    for key in _LENGTHS.keys() & entries.keys():
        if (length := entries[key].number()) <= 0:
            raise ValueError(f"{entries[key]} must be above 0. For no limit, delete the line.")
        limits[_LENGTHS[key]] = length
    if (service := _service_times(entries, order)).any():
        limits["service"] = service
    if "TIME_WINDOW_SECTION" in entries:
        windows = entries["TIME_WINDOW_SECTION"].table(len(order), "node opens closes")
        for node in np.flatnonzero((windows[:, 0] < 0) | (windows[:, 0] > windows[:, 1]))[:1]:
            raise ValueError(
                f"{entries['TIME_WINDOW_SECTION']}: node {node + 1} has the window {windows[node, 0]:g} to "
                f"{windows[node, 1]:g}. A window opens at 0 or later, and closes no earlier than it opens."
            )
        limits["windows"] = windows[order]
    if limits.keys() - {"vehicles", "service"}:
        require_matrix(len(order))
    return limits


def require_matrix(count: int) -> None:
    """A solver that keeps to limits is given every distance."""
    if count > MAX_MATRIX_NODES:
        raise ValueError(
            f"there are {count:,} nodes. With time windows or a length limit, and in vrptw, "
            f"there may be {MAX_MATRIX_NODES:,}."
        )


def _vehicles(entries: Entries, full_vehicles: float) -> int:
    entry = entries["VEHICLES"]
    if (vehicles := entry.number()) < 1 or vehicles != int(vehicles):
        raise ValueError(f"{entry} must be a whole number of at least 1. For no limit, delete the line.")
    if vehicles < (needed := math.ceil(full_vehicles / _HAIR)):
        raise ValueError(f"{entry} is {vehicles:g}, but the demands fill at least {needed}. Raise it, or CAPACITY.")
    return int(vehicles)


def _service_times(entries: Entries, order: Nodes) -> Numbers:
    times = np.zeros(len(order))
    given = [entries[name] for name in ("SERVICE_TIME", "SERVICE_TIME_SECTION") if name in entries]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} both give the service times. Keep one.")
    for entry in given:
        if entry.name == "SERVICE_TIME":
            times[1:] = entry.number()
        else:
            times = entry.table(len(order), "node time").ravel()[order]
        if times.min() < 0:
            raise ValueError(f"{entry} has a service time below 0.")
        if times[0]:
            raise ValueError(f"{entry} gives the depot a service time. Set it to 0, and open the depot's window later.")
    return times


def limits_view(instance: Network) -> dict[str, Any]:
    """For a solver: every distance and every limit, set or not. Tenths become whole numbers, which add up exactly."""
    limits, count, scale = instance["limits"], instance["count"], 10 if instance["tenths"] else 1
    matrix = all_distances(instance).astype(float)
    view = {
        "matrix": np.round(scale * matrix) if instance["tenths"] else matrix,
        "service": scale * limits.get("service", np.zeros(count)),
        "windows": scale * limits["windows"] if "windows" in limits else np.tile([0, NO_LIMIT], (count, 1)),
        "vehicles": limits.get("vehicles", count - 1),
    }
    return view | {f"max_{name}": scale * limits[name] if name in limits else NO_LIMIT for name in _LENGTHS.values()}


def times_of(network: Network, route: list[int]) -> list[float]:
    """When a vehicle leaves the depot, starts each service as early as it can, and is back.

    It leaves no earlier than its first stop needs.
    """
    limits, stops = network["limits"], [0, *route, 0]
    opens = limits["windows"][stops, 0].tolist() if "windows" in limits else [0.0] * len(stops)
    service = limits["service"][stops].tolist() if "service" in limits else [0.0] * len(stops)
    legs, times = edge_lengths(network, stops[:-1]).tolist(), [opens[0]]
    for place, leg in enumerate(legs):
        times.append(max(times[-1] + service[place] + leg, opens[place + 1]))
    return [max(times[0], times[1] - legs[0]), *times[1:]]


def check_limits(network: Network, routes: Mapping[int, list[int]], in_file: Callable[[int], int]) -> None:
    """Raise at the first limit that these routes, by their numbers, do not keep."""
    limits = network["limits"]
    for number, route in routes.items() if limits.keys() - {"vehicles", "service"} else ():
        length = math.fsum(edge_lengths(network, [0, *route]).tolist())
        with_service = length + (limits["service"][route].sum() if "service" in limits else 0)
        for name, value in (("length", length), ("length_with_service", with_service)):
            if value > limits.get(name, math.inf) * _HAIR:
                counted = " with its service times" if value > length else ""
                raise Infeasible(f"route {number} has length {value:.12g}{counted}; the limit is {limits[name]:.12g}")
        times = times_of(network, route)[1:] if "windows" in limits else []
        for stop, time in zip(itertools.chain(route, [0]), times, strict=False):
            if time > (closes := limits["windows"][stop, 1]) * _HAIR:
                place = f"customer {in_file(stop)}" if stop else "the depot"
                raise Infeasible(f"route {number} reaches {place} at {time:.12g}; its window closes at {closes:.12g}")
    if len(routes) > limits.get("vehicles", math.inf):
        raise Infeasible(f"there are {len(routes)} routes, and the fleet has {limits['vehicles']} vehicles")
