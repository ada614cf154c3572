"""What the problems of mathematical constructions share: a size as the instance, plain numbers, and dated values."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightlab.files import read_text
from nightlab.library.formats.numeric_text import lines_of, without_title
from nightlab.library.formats.tsplib_conventions import last_digit
from nightlab.scores import Infeasible, Reference

Size = dict[str, int]
Floats = NDArray[np.float64]

LEAST_MARGIN = 1e-10  # by which a score must beat a reference value
_TIMES = r"\s*[xX\N{MULTIPLICATION SIGN}]\s*"


def instance_text(argument: str) -> str | None:
    """An INSTANCE that is a size, such as 11 or 16x2, stands for a file that holds it."""
    return argument + "\n" if re.fullmatch(rf"\s*[-+]?\d[\d.,_eE]*({_TIMES}\d*)*\s*", argument) else None


def read_size(path: Path, allowed: Mapping[str, range], meaning: str) -> Size:
    """The whole numbers of a size, under their names. `meaning` says in words what they are."""
    lines = without_title(lines_of(path))
    parts = re.split(_TIMES, lines[0].text) if len(lines) == 1 else []
    if len(parts) != len(allowed) or not all(re.fullmatch(r"[0-9]{1,30}", part) for part in parts):
        raise ValueError(f"an instance is {meaning}.")
    size = dict(zip(allowed, map(int, parts), strict=True))
    for name, numbers in allowed.items():
        if size[name] not in numbers:
            raise ValueError(f"{name} must be from {numbers[0]} to {numbers[-1]:,}. An instance is {meaning}.")
    return size


def finite_numbers(values: Any, what: str) -> Floats:
    """A list or an array of finite numbers, as doubles. `what` names it in a message."""
    if isinstance(values, np.ndarray):
        plain = values.ndim == 1 and values.dtype.kind in "fiu"
    else:
        plain = isinstance(values, list) and all(_is_number(value) for value in values)
    if not plain:
        raise Infeasible(f"{what} must be a list of numbers, not {values!r:.60}")
    numbers = np.array(values, np.float64)
    if not np.isfinite(numbers).all():
        raise Infeasible(f"{what} must not hold NaN or infinity")
    return numbers


def finite_rows(rows: Any, count: int, width: int, noun: str) -> Floats:
    """Exactly `count` rows of `width` finite numbers, each of which is a `noun`."""
    if not isinstance(rows, list) and getattr(rows, "ndim", 0) != 2:
        raise Infeasible(f"the {noun}s must be a list of {count} rows, each of {width} numbers")
    if len(rows) != count:
        raise Infeasible(f"there are {len(rows)} {noun}s, not {count}")
    table = np.empty((count, width))
    for place, row in enumerate(rows):
        numbers = finite_numbers(row, f"{noun} {place + 1}")
        if len(numbers) != width:
            raise Infeasible(f"{noun} {place + 1} has {len(numbers)} numbers, not {width}")
        table[place] = numbers
    return table


def known_values(table: Path, size: Size) -> dict[str, Reference]:
    """A table's values for this size, by their kind. A row without a size holds for every size.

    A value may have been cut off and not rounded, so its margin is a whole unit of its last digit.
    """
    wanted, found = "x".join(map(str, size.values())), {}
    for row in csv.DictReader(read_text(table).splitlines()):
        if row["size"] in ("", wanted):
            margin = max(last_digit(row["value"]), LEAST_MARGIN)
            found[row["kind"]] = Reference(float(row["value"]), row["source"], row["date"], margin, kind=row["kind"])
    return found


def best_known(verifier: str, size: Size) -> Reference | None:
    """From the best_known.csv that lies beside a verifier's file."""
    return known_values(Path(verifier).with_name("best_known.csv"), size).get("best known")


def _is_number(value: object) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) < 2**1023)
