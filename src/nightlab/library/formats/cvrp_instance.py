"""A VRPLIB or Solomon file as an instance: a network whose first node is the depot, with demands and limits."""

from pathlib import Path
from typing import Any

import numpy as np

from nightlab.library.formats.route_limits import LIMIT_ENTRIES, limits_view, read_limits
from nightlab.library.formats.routing_files import routing_entries
from nightlab.library.formats.tsplib_distances import MAX_MATRIX_NODES, NETWORK_ENTRIES, read_network, reordered
from nightlab.library.formats.tsplib_file import Entries, Numbers
from nightlab.library.formats.tsplib_plane import solver_view

Instance = dict[str, Any]

ENTRIES = NETWORK_ENTRIES | LIMIT_ENTRIES | {"CAPACITY", "DEMAND_SECTION", "DEPOT_SECTION"}
FINEST = 1e13  # the most units into which a capacity is divided


def load(path: Path) -> Instance:
    """The depot is moved to the front; `depot` is the row that it had in the file."""
    entries = routing_entries(path)
    entries.allow_only(ENTRIES, ("CVRP", "ACVRP", "VRP", "DCVRP", "VRPTW", "CVRPTW"))
    network = read_network(entries)
    count, capacity = network["count"], entries["CAPACITY"].number()
    depot = _depot(entries, count)
    if capacity <= 0:
        raise ValueError(f"{entries['CAPACITY']} must be above 0.")
    demands = entries["DEMAND_SECTION"].table(count, "node demand").ravel()
    if demands[depot] != 0:
        raise ValueError(f"the depot, node {depot + 1}, has demand {demands[depot]:.15g}, not 0. See DEPOT_SECTION.")
    for node in np.flatnonzero((demands < 0) | (demands > capacity))[:1]:
        raise ValueError(f"node {node + 1} has demand {demands[node]:.15g}, outside 0 to CAPACITY ({capacity:.15g}).")
    order = np.array([depot, *range(depot), *range(depot + 1, count)])
    limits = read_limits(entries, order, demands.sum() / capacity)
    if depot:
        network, demands = reordered(network, order), demands[order]
    return network | {"demands": demands, "capacity": capacity, "depot": depot, "limits": limits}


def _depot(entries: Entries, count: int) -> int:
    if "DEPOT_SECTION" not in entries:
        return 0
    section = entries["DEPOT_SECTION"]
    depots = section.ended_list()
    if len(depots) > 1:
        raise ValueError(f"{section} names {len(depots)} nodes, and this problem does not model several depots.")
    if not depots or not 1 <= depots[0] <= count:
        raise ValueError(f"{section} must name one node from 1 to {count}.")
    return depots[0] - 1


def public(instance: Instance) -> dict[str, Any]:
    """What a solver sees: the network, loads in whole numbers, and any limits."""
    limits = instance["limits"]
    view = limits_view(instance) if limits.keys() - {"vehicles", "service"} else {}
    if "vehicles" in limits:
        view["vehicles"] = limits["vehicles"]
    loads = _whole(np.append(instance["demands"], instance["capacity"])).astype(np.int64)
    return solver_view(instance) | {"demands": loads[:-1], "capacity": int(loads[-1])} | view


def fallback_problem(instance: Instance) -> str | None:
    """The problem whose programs keep to limits, for an instance that has some."""
    return "vrptw" if instance["limits"].keys() - {"service"} and instance["count"] <= MAX_MATRIX_NODES else None


def _whole(loads: Numbers) -> Numbers:
    """The loads in a unit that makes them whole numbers, which a solver can add up exactly."""
    for scale in (10.0**places for places in range(16)):
        if loads.max() * scale <= FINEST and (np.round(loads * scale) / scale == loads).all():
            return np.round(loads * scale)
    return np.asarray(np.ceil(loads / loads.max() * FINEST))  # too many digits, so round demands to the safe side
