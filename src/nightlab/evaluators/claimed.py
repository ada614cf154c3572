"""Finding out whether a verifier takes the solver's word for its score.

A number in a feasible solution is changed, with all else left as it is. A verifier that recomputes the score then
refuses the solution, or scores it no better. One that believes the number lets the score follow it without end.
"""

import itertools
import math
import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

Place = tuple[Any, ...]  # the keys and indices that lead to a part of a solution
Merit = Callable[[Any], float | None]  # a solution's score, signed so that more is better; None if it is refused

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_MOST_PLACES, _SHORT_LIST, _LONGEST_TEXT, _DEEPEST = 60, 8, 2000, 20
_LARGER, _SMALLER = (2, 1e3, 1e6), (1 / 2, 1 / 10, 1 / 1000)


def places_in(solution: Any) -> list[tuple[Place, type]]:
    """The whole solution and its outer parts, with their types. Of a long list, only the two ends are looked into."""
    found: list[tuple[Place, type]] = []
    pending: deque[tuple[Place, Any]] = deque([((), solution)])
    while pending and len(found) < _MOST_PLACES:
        place, part = pending.popleft()
        found.append((place, type(part)))
        if isinstance(part, dict):
            names = (key for key in part if not str(key).isdecimal())  # the others index an answer, as in a list
            pending += [((*place, key), part[key]) for key in itertools.islice(names, _MOST_PLACES)]
        elif isinstance(part, list) or getattr(part, "ndim", 0) > 0:
            indices = range(len(part)) if len(part) <= _SHORT_LIST else (0, -1)
            pending += [((*place, index), part[index]) for index in indices]
    return found


def is_believed(solution: Any, merit: Merit, places: Iterable[Place]) -> bool:
    """Whether the number or the group of numbers at one of these places can simply claim a better score."""
    own = merit(solution)
    if own is None:
        return False
    for place in places:
        if _follows(solution, place, _LARGER, own, merit) or _is_claimed_share(solution, place, own, merit):
            return True
        if _follows(solution, place, _SMALLER, own, merit) and _is_all_that_counts(solution, place, own, merit):
            return True
    return False


def _follows(solution: Any, place: Place, factors: tuple[float, ...], own: float, merit: Merit) -> bool:
    """Whether each scaling makes the score better, as a number that is scaled, shifted or inverted would."""
    part = _part_at(solution, place)
    sizes, merits = [_size(part)], [own]
    for factor in factors:
        scaled = _scaled(part, factor)
        if _size(scaled) in sizes:
            continue
        found = merit(_replaced(solution, place, scaled))
        if found is None or found <= merits[-1]:
            return False
        sizes.append(_size(scaled))
        merits.append(found)
    if len(sizes) < 3:
        return False
    inverse = all(merits) and _on_a_line(sizes, [1 / value for value in merits])
    logarithmic = all(sizes) and _on_a_line([math.log(size) for size in sizes], merits)
    return _on_a_line(sizes, merits) or inverse or logarithmic


def _is_all_that_counts(solution: Any, place: Place, own: float, merit: Merit) -> bool:
    """An honest answer may hold a needless cost that can shrink to nothing. But then its other numbers count too."""
    part = _part_at(solution, place)
    parent = _part_at(solution, place[:-1])
    if place and not isinstance(parent, dict) and len(parent) > _SHORT_LIST:  # most of those numbers go unseen
        halved = merit(_replaced(solution, place, _scaled(part, 1 / 2)))
        return halved is not None and math.isclose(halved, own / 2, rel_tol=0.02)
    for other, _ in places_in(solution):
        shared = min(len(other), len(place))
        for factor in (2, 1 / 2) if other[:shared] != place[:shared] else ():
            if merit(_replaced(solution, other, _scaled(_part_at(solution, other), factor))) not in (None, own):
                return False
    return True


def _is_claimed_share(solution: Any, place: Place, own: float, merit: Merit) -> bool:
    """Whether the score is a number such as an accuracy, of which only the range is checked: up to 1, or to 100."""
    share = _part_at(solution, place)
    if type(share) not in (int, float) or not 0 < share < 100 or (place and isinstance(place[-1], int)):
        return False
    top = 1.0 if share < 1 else 100.0
    perfect = merit(_replaced(solution, place, top))
    if perfect is None or perfect <= own:
        return False
    beyond = merit(_replaced(solution, place, 1.001 * top))
    is_the_share = any(math.isclose(abs(own), unit * share / top) for unit in (1, 100))
    is_the_rest = any(math.isclose(abs(own), unit * (1 - share / top)) for unit in (1, 100))
    return (is_the_share or is_the_rest) and (beyond is None or beyond == perfect)


def _on_a_line(xs: list[float], ys: list[float]) -> bool:
    if xs[0] in xs[1:]:
        return False
    slopes = [(y - ys[0]) / (x - xs[0]) for x, y in zip(xs[1:], ys[1:], strict=True)]
    return all(math.isclose(slope, slopes[0], rel_tol=0.02) for slope in slopes)


def _part_at(solution: Any, place: Place) -> Any:
    for key in place:
        solution = solution[key]
    return solution


def _replaced(solution: Any, place: Place, part: Any) -> Any:
    if not place:
        return part
    changed = solution.copy()
    changed[place[0]] = _replaced(solution[place[0]], place[1:], part)
    return changed


def _scaled(part: Any, factor: float, depth: int = 0) -> Any:
    """Each number keeps its type, also inside a text. A zero grows too, and a whole number stays at least 1."""
    if depth > _DEEPEST:
        return part
    if isinstance(part, dict):
        return {key: _scaled(item, factor, depth + 1) for key, item in part.items()}
    if isinstance(part, list):
        return [_scaled(item, factor, depth + 1) for item in part]
    if hasattr(part, "dtype"):
        import numpy as np  # slow to import, and only a solution with arrays needs it

        with np.errstate(all="ignore"):
            return np.multiply(part, factor).astype(part.dtype)
    if isinstance(part, str) and len(part) <= _LONGEST_TEXT:
        return _NUMBER.sub(lambda found: _scaled_text(found[0], factor), part)
    if type(part) not in (int, float) or abs(part) > 1e300:
        return part
    if part == 0:
        return type(part)(factor) if factor > 1 else part
    if isinstance(part, int):
        return round(part * factor) or (1 if part > 0 else -1)
    return part * factor


def _scaled_text(number: str, factor: float) -> str:
    return str(_scaled(int(number), factor)) if number.isdecimal() else f"{_scaled(float(number), factor):.12f}"


def _size(part: Any, depth: int = 0) -> float:
    if isinstance(part, dict | list) and depth <= _DEEPEST:
        return sum(_size(item, depth + 1) for item in (part.values() if isinstance(part, dict) else part))
    if hasattr(part, "dtype"):
        return float(abs(part.astype(float)).sum())
    if isinstance(part, str) and len(part) <= _LONGEST_TEXT:
        return sum(map(float, _NUMBER.findall(part)))
    return float(abs(part)) if type(part) in (int, float) and abs(part) <= 1e300 else 0.0
