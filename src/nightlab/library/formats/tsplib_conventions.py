"""Where a TSPLIB file means something other than its EDGE_WEIGHT_TYPE says.

The CMT, Golden and tai instances say EUC_2D, and their published costs are of unrounded edges. And people write
decimal degrees under GEO, which is defined for degrees and minutes. With time windows, published costs are of edges
that are cut to one decimal, as in the 12th DIMACS challenge.
"""

import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from nightlab.library.formats.tsplib_file import Entries, Numbers

COST = r"(\d{1,15}(?:\.\d{1,20})?)(?![\d,]?\d|\.\d)"
_LABELLED_COST = re.compile(
    rf"(?i)\b(?:cost|value|length|distance|optim(?:al|um)|opt|best|known|bks|solution|tour)\s*(?:[:=]|is|of)?\s*{COST}"
)
_STRAY_MINUTES = 0.02  # the share of a degrees.minutes file's numbers that may have 60 minutes or more, by mistake


class Convention(NamedTuple):
    """How a file's coordinates become distances."""

    unrounded: bool = False
    decimal_degrees: bool = False
    stated_cost: str | None = None  # the unrounded cost in its comment, as written
    undecided: bool = False  # its edges are rounded unless a solution's stated cost shows otherwise
    tenths: bool = False  # each edge is cut to one decimal


def convention_of(entries: Entries, kind: str, points: Numbers | None) -> Convention:
    """What the comment and the coordinates show. Where they show nothing, TSPLIB's rule holds."""
    if points is None:
        return Convention()
    comment = entries.comment.lower()
    asked = bool(re.search(r"\b(unrounded|not rounded|no rounding)\b", comment))
    if kind == "GEO":
        decimal = _in_decimal_degrees(points, comment)
        return Convention(unrounded=asked or decimal, decimal_degrees=decimal)
    if not kind.startswith("EUC"):
        return Convention(unrounded=asked)
    if "TIME_WINDOW_SECTION" in entries:
        return Convention(unrounded=asked, tenths=not asked)
    cost = stated_cost(comment)
    # No round trip is shorter than the way to its farthest node and back, so a smaller number is something else.
    if cost and float(cost) + last_digit(cost) < 2 * np.linalg.norm(points - points[0], axis=1).max():
        cost = None
    if cost and not float(cost).is_integer():
        return Convention(unrounded=True, stated_cost=cost)
    return Convention(unrounded=asked, undecided=not (asked or cost) and "." in entries["NODE_COORD_SECTION"].text)


def stated_cost(comment: str) -> str | None:
    """The cost in a comment such as `585.43`, `(Taillard) 1618.36` or `No of trucks: 5, Optimal value: 784`."""
    for line in comment.splitlines():
        alone = re.fullmatch(rf"[\s(]*{COST}[\s)]*", re.sub(r"\([^()]*[^\W\d][^()]*\)", "", line))
        if found := alone or _LABELLED_COST.search(line):
            return found[1]
    return None


def last_digit(number: str) -> float:
    """The unit of a number's last written digit: 0.01 for 585.43."""
    return float(10.0 ** int(Decimal(number).as_tuple().exponent))


def _in_decimal_degrees(points: Numbers, comment: str) -> bool:
    for node in np.flatnonzero((np.abs(points) > [90, 360]).any(axis=1))[:1]:
        raise ValueError(
            f"node {node + 1} lies at {points[node, 0]:g}, {points[node, 1]:g}. With GEO, a row has the latitude "
            "(-90 to 90) and then the longitude. Swap the columns, or for points in a plane write EUC_2D."
        )
    if "decimal degrees" in comment:
        return True
    if "degrees.minutes" in comment:
        return False
    minutes = np.round(np.abs(points) % 1 * 100, 6)
    return bool((minutes >= 60).mean() > _STRAY_MINUTES or (minutes % 1).any())
