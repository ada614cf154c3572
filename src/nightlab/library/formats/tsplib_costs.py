"""The cost that a solution file states, and what a user should know about how a length was measured."""

import secrets
from collections.abc import Sequence
from typing import Any

import numpy as np

from nightlab.library.formats.tsplib_conventions import last_digit
from nightlab.library.formats.tsplib_distances import Network, edge_lengths

Cycles = Sequence[Sequence[int]]

# Rounding is pointed out if it moves the total, or the edges one by one, by more than these shares.
_TOTAL_MOVED, _EDGES_MOVED = 0.0025, 0.05
# A stated cost can decide how edges are measured, so a solver must not be able to state one. It cannot know this key.
_FROM_A_FILE = secrets.token_hex()


def with_stated_cost(network: Network, solution: object, cycles: Cycles, cost: str | None) -> object:
    """What `read_solution` returns: the solution, with its file's cost attached if that is not its length."""
    if cost is None or not all(0 <= node < network["count"] for cycle in cycles for node in cycle):
        return solution
    return solution if _agrees(cost, network, cycles) else {_FROM_A_FILE: [solution, cost]}


def without_stated_cost(solution: Any) -> tuple[Any, str | None]:
    """The solution itself, and any cost that `with_stated_cost` attached."""
    if isinstance(solution, dict) and _FROM_A_FILE in solution:
        solution, cost = solution[_FROM_A_FILE]
        return solution, cost
    return solution, None


def plain_solution(network: Network, solution: Any) -> Any:
    """A solution from a file as a solver would hand it in, for a hunt that begins with it."""
    return without_stated_cost(solution)[0]


def measured(network: Network, cycles: Cycles, cost: str | None) -> tuple[Network, str]:
    """The network by which to measure a feasible solution, and a note on that."""
    unrounded = network | {"unrounded": True}
    is_unrounded = cost is not None and _agrees(cost, unrounded, cycles)
    if is_unrounded and network["undecided"]:
        return unrounded, f"edges are not rounded, as the solution's stated cost {cost} shows"
    notes = [_reading(network), _rounding(network, cycles, is_unrounded)]
    if is_unrounded:
        notes.append(f"the stated cost {cost} is the unrounded length")
    elif cost is not None and _agrees(cost, network | {"unrounded": False}, cycles):
        notes.append(f"the stated cost {cost} is the length with rounded edges")
    elif cost is not None:
        notes.append(f"the stated cost {cost} is not this solution's length")
    return network, "; ".join(filter(None, notes))


def _reading(network: Network) -> str:
    if network["decimal_degrees"]:
        return "GEO is read as decimal degrees, not TSPLIB's degrees.minutes, and edges as unrounded kilometres"
    if network["kind"] == "GEO":
        return "GEO is read as degrees.minutes; if these are decimal degrees, add 'COMMENT : decimal degrees'"
    if network["stated_cost"]:
        return f"edges are not rounded, as the cost {network['stated_cost']} in the file's comment shows"
    return "edges are not rounded" if network["unrounded"] else ""


def _rounding(network: Network, cycles: Cycles, always: bool) -> str:
    if network["points"] is None or network["unrounded"]:
        return ""
    rounded, exact = _edges(network, cycles), _edges(network | {"unrounded": True}, cycles)
    moved, length = rounded - exact, exact.sum()
    if not always and abs(moved.sum()) <= _TOTAL_MOVED * length and np.abs(moved).sum() <= _EDGES_MOVED * length:
        return "each edge is cut to one decimal" if network["tenths"] else ""
    shown = round(length, 2 if length >= 1 else 6)
    how = "cut to one decimal" if network["tenths"] else f"rounded to a whole number, as {network['kind']} says"
    advice = "to score that, add 'COMMENT : unrounded' to the instance"
    return f"each edge is {how}; unrounded, the length is {shown} ({advice})"


def _edges(network: Network, cycles: Cycles) -> Any:
    return np.concatenate([np.empty(0), *(edge_lengths(network, cycle) for cycle in cycles if cycle)])


def _agrees(cost: str, network: Network, cycles: Cycles) -> bool:
    """Decimals may have been cut off or summed in single precision. A whole number is not taken for a rounded total."""
    margin = 0.0 if "." not in cost else max(last_digit(cost), 1e-6 * float(cost))
    return bool(abs(_edges(network, cycles).sum() - float(cost)) <= margin + 1e-9)
