"""Capacitated vehicle routing, scored by its total distance and by its longest route."""

from pathlib import Path
from typing import Any

from nightlab import Reference, Score
from nightlab.library.formats import cvrp_routes
from nightlab.library.formats.cvrp_instance import Instance, fallback_problem, load, public
from nightlab.library.formats.cvrp_routes import describe_solution, measure, read_solution, routes_of, write_solution
from nightlab.library.formats.tsplib_distances import total
from nightlab.library.formats.tsplib_plane import canvas
from nightlab.library.formats.tsplib_references import listed_in

__all__ = [
    "describe_solution",
    "draw",
    "fallback_problem",
    "load",
    "public",
    "read_solution",
    "reference",
    "score",
    "write_solution",
]


def score(instance: Instance, solution: Any) -> Score:
    lengths, notes = measure(instance, solution)
    return Score(total(lengths), notes, {"longest_route": max(lengths)})


def reference(path: Path) -> Reference | None:
    """The best-known distance, however long its longest route is."""
    return listed_in(Path(__file__).with_name("best_known.csv"), path, load)


def draw(instance: Instance, solution: Any, axes: Any) -> None:
    cvrp_routes.draw(instance, solution, axes)
    length, route = max(zip(measure(instance, solution)[0], routes_of(instance, solution), strict=True))
    places = canvas(instance, axes)[[0, *route, 0]]
    axes.plot(*places.T, color="black", linewidth=6, alpha=0.2, zorder=0, label=f"longest route: {length}")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
