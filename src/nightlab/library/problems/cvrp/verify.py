"""Capacitated vehicle routing: VRPLIB instances in, CVRPLIB solutions out."""

from pathlib import Path
from typing import Any

from nightlab import Reference, Score
from nightlab.library.formats.cvrp_instance import Instance, fallback_problem, load, public
from nightlab.library.formats.cvrp_routes import describe_solution, draw, measure, read_solution, write_solution
from nightlab.library.formats.tsplib_costs import plain_solution
from nightlab.library.formats.tsplib_distances import total
from nightlab.library.formats.tsplib_references import listed_in

__all__ = [
    "describe_solution",
    "draw",
    "fallback_problem",
    "load",
    "plain_solution",
    "public",
    "read_solution",
    "reference",
    "score",
    "write_solution",
]


def score(instance: Instance, solution: Any) -> Score:
    lengths, notes = measure(instance, solution)
    return Score(total(lengths), notes)


def reference(path: Path) -> Reference | None:
    return listed_in(Path(__file__).with_name("best_known.csv"), path, load)
