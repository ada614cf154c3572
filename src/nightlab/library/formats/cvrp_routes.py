"""Routes: their rules, their lengths, CVRPLIB's .sol files and their picture.

A solver counts customers from 1, with the depot as 0. A .sol file, and every message, calls node k of the instance
file k - 1. The two agree where the depot is node 1.
"""

import functools
import math
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from vrplib.parse import parse_solution

from nightlab.library.formats.cvrp_instance import Instance
from nightlab.library.formats.route_limits import check_limits, times_of
from nightlab.library.formats.tsplib_conventions import COST
from nightlab.library.formats.tsplib_costs import measured, with_stated_cost, without_stated_cost
from nightlab.library.formats.tsplib_distances import round_trip, total
from nightlab.library.formats.tsplib_file import without_comments
from nightlab.library.formats.tsplib_plane import canvas
from nightlab.scores import Infeasible

MAX_SOLUTION_BYTES = 16 << 20


def in_file(instance: Instance, stop: int) -> int:
    """A solver's number for a node, as a .sol file has it."""
    depot: int = instance["depot"]
    return depot if stop == 0 else stop - (0 < stop <= depot)


def from_file(instance: Instance, number: int) -> int:
    """A .sol file's number for a node, as a solver has it."""
    depot: int = instance["depot"]
    return 0 if number == depot else number + (0 <= number < depot)


def routes_of(instance: Instance, solution: Any) -> list[list[int]]:
    """The routes, once it is certain that they serve every customer exactly once and keep every limit."""
    return _checked(instance, solution)[0]


def _checked(instance: Instance, solution: Any) -> tuple[list[list[int]], Instance, str]:
    """The routes that are not empty, the instance as they are to be measured, and a note on that."""
    solution, cost = without_stated_cost(solution)
    numbered = {number: route for number, route in enumerate(_within_capacity(instance, solution), 1) if route}
    network, note = measured(instance, [[0, *route] for route in numbered.values()], cost)
    check_limits(network, numbered, functools.partial(in_file, instance))
    return [*numbered.values()], network, note


def _within_capacity(instance: Instance, solution: Any) -> list[list[int]]:
    if not isinstance(solution, list | np.ndarray) or getattr(solution, "ndim", 2) != 2:
        raise Infeasible("a solution is a list of routes")
    routes = [route.tolist() if isinstance(route, np.ndarray) else route for route in solution]
    last, depot = instance["count"] - 1, instance["depot"]
    allowed = f"0 to {last} without the depot, {depot}" if depot else f"1 to {last}"
    for number, route in enumerate(routes, 1):
        if not isinstance(route, list):
            raise Infeasible(f"route {number} is not a list of customers")
        for customer in route:
            if type(customer) is not int or not 1 <= customer <= last:
                shown = in_file(instance, customer) if type(customer) is int else customer
                raise Infeasible(f"route {number} has {shown!r:.30}; customers are integers from {allowed}")
    visits = Counter(customer for route in routes for customer in route)
    for customer in range(1, last + 1):
        if visits[customer] != 1:
            raise Infeasible(f"customer {in_file(instance, customer)} is served {visits[customer]} times, not once")
    demands, capacity = instance["demands"].tolist(), instance["capacity"]
    for number, route in enumerate(routes, 1):
        # Decimal demands such as 0.1 + 0.2 may add up to a hair over what they are.
        if (load := math.fsum(demands[customer] for customer in route)) > capacity * (1 + 1e-14):
            raise Infeasible(f"route {number} carries {load:.15g}; the capacity is {capacity:.15g}")
    return routes


def measure(instance: Instance, solution: Any) -> tuple[list[float], str]:
    """The length of each route of a feasible solution, and notes on it."""
    routes, network, note = _checked(instance, solution)
    cycles = [[0, *route] for route in routes]
    full = instance["demands"].sum() / (instance["capacity"] * len(cycles))
    notes = filter(None, [f"{len(cycles)} routes, {full:.0%} full", note])
    return [round_trip(network, cycle) for cycle in cycles], "; ".join(notes)


def describe_solution(instance: Instance, solution: Any) -> str:
    """Two lines for each route: its load, length and times, and then its stops."""
    routes, network, _ = _checked(instance, solution)
    lines = []
    for number, route in enumerate(routes, 1):
        load, length = math.fsum(instance["demands"][route]), round_trip(network, [0, *route])
        facts = f"load {load:.15g} of {instance['capacity']:.15g}, length {_short(length)}"
        stops = [str(in_file(instance, stop)) for stop in route]
        if instance["limits"].keys() & {"windows", "service"}:
            leaves, *starts, back = map(_short, times_of(network, route))
            facts += f", leaves at {leaves}, back at {back}"
            stops = [f"{stop} at {start}" for stop, start in zip(stops, starts, strict=True)]
        lines += [f"Route {number}: {facts}", f"  {', '.join(stops)}"]
    return "\n".join(lines)


def _short(value: float) -> str:
    return f"{round(value, 3):.15g}"


def read_solution(instance: Instance, path: Path) -> object:
    """The routes of a .sol file. Its Cost line is compared with their length, and never taken for it."""
    lines, cost = [], None
    for number, raw in enumerate(without_comments(path, MAX_SOLUTION_BYTES).split("\n"), 1):
        line = " ".join(raw.split()).title()
        if re.match(r"Route ?#? ?\d", line):
            if not re.fullmatch(r"Route[ #\d]+: ?(-?\d{1,18}( |$))*", line):
                raise ValueError(f"line {number}: '{line[:60]}' is not 'Route #1: 5 2 9', with spaces between.")
            lines.append(line)
        elif stated := re.match(rf"(?:Total )?(?:Cost|Distance|Length) ?[:=]? ?{COST}", line):
            cost = stated[1]
    if not lines:
        raise ValueError("no line such as 'Route #1: 5 2 9'; is this a CVRPLIB solution?")
    routes: Any = parse_solution("\n".join(lines))["routes"]
    # Exactly 1 to n - 1 is what a tool writes that first moved the depot to the front, as we do.
    if sorted(stop for route in routes for stop in route) != list(range(1, instance["count"])):
        routes = [[from_file(instance, stop) for stop in route] for route in routes]
    return with_stated_cost(instance, routes, [[0, *route] for route in routes], cost)


def write_solution(instance: Instance, solution: Any, path: Path) -> None:
    """Write a CVRPLIB .sol file."""
    routes = (" ".join(str(in_file(instance, stop)) for stop in route) for route in routes_of(instance, solution))
    lines = [f"Route #{number}: {route}\n" for number, route in enumerate(routes, 1)]
    path.write_text("".join(lines) + f"Cost {total(measure(instance, solution)[0])}\n", "utf-8")


def draw(instance: Instance, solution: Any, axes: Any) -> None:
    """The legs to and from the depot are faint, or they would hide the rest."""
    places, size = canvas(instance, axes), min(1.0, 20 / math.sqrt(instance["count"]))
    for route in routes_of(instance, solution):
        (line,) = axes.plot(*places[route].T, "o-", markersize=3.5 * size, linewidth=1.3 * size)
        legs = places[[route[0], 0, route[-1]]]
        axes.plot(*legs.T, color=line.get_color(), linewidth=0.7 * size, alpha=0.35 * size, zorder=1)
    axes.plot(*places[0], "ks", markersize=8, zorder=4)
