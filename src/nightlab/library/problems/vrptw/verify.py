"""Vehicle routing with time windows: VRPLIB or Solomon instances in, CVRPLIB solutions out."""

from pathlib import Path
from typing import Any

from nightlab import Reference, Score
from nightlab.library.formats import cvrp_instance
from nightlab.library.formats.cvrp_instance import Instance
from nightlab.library.formats.cvrp_routes import describe_solution, draw, measure, read_solution, write_solution
from nightlab.library.formats.route_limits import limits_view, require_matrix
from nightlab.library.formats.tsplib_costs import plain_solution
from nightlab.library.formats.tsplib_distances import total
from nightlab.library.formats.tsplib_references import listed_in

__all__ = [
    "describe_solution",
    "draw",
    "load",
    "plain_solution",
    "public",
    "read_solution",
    "reference",
    "score",
    "write_solution",
]


def load(path: Path) -> Instance:
    instance = cvrp_instance.load(path)
    require_matrix(instance["count"])
    return instance


def public(instance: Instance) -> dict[str, Any]:
    """Every limit is there, whether the file sets it or not."""
    view = cvrp_instance.public(instance)
    return view if "windows" in view else view | limits_view(instance)


def score(instance: Instance, solution: Any) -> Score:
    lengths, notes = measure(instance, solution)
    return Score(total(lengths), notes)


def reference(path: Path) -> Reference | None:
    return listed_in(Path(__file__).with_name("best_known.csv"), path, load)
