"""Which rows are for training and which for testing, and which columns would give the answer away."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nightlab.library.tables.columns import Column

PARTS = {"train": 0.6, "dev": 0.15, "confirm": 0.15, "sealed": 0.1}
LEAST_GROUPS = 20
_LARGEST_GROUP = 0.2  # of the rows
_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly along any stretch
_IDENTIFIER = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|index|idx|row|nr|no|key|column \d+|unnamed \d+"
    r"|(patient|subject|participant|customer|client|user|speaker|person|account)( (name|number|no|nr|code))?"
)
_TIME = re.compile(r"year|month|week|day|date|time|timestamp|period|step|t")


@dataclass(frozen=True)
class RowSplit:
    """The columns that may be used, and where each row goes."""

    columns: list[Column]
    parts: Any  # for each row, its place in PARTS
    groups: Any  # for each row, a number that it shares with the rows that must stay with it
    method: str  # in a sentence


def split_rows(target: Column, columns: list[Column], notes: list[str]) -> RowSplit:
    """Equal rows, and rows about one thing, stay together. A table in the order of time is tested on its future."""
    clock = next((column for column in columns if _is_clock(column)), None)
    usable, keys = [], []
    for column in (column for column in columns if len(set(column.codes)) > 1):
        if _repeats(column, target):
            notes.append(f"'{column.name}' is left out: it is '{target.name}' in another form.")
        elif column is not clock and _identifies(column):
            notes.append(f"'{column.name}' is left out: it names or numbers the rows.")
            keys += [] if clock else [column]
        else:
            usable.append(replace(column, kind="category") if _is_named_identifier(column) else column)
            keys += [column] if column.kind == "text" else []
    if not usable:
        return RowSplit([], None, None, "")

    groups = np.unique(np.column_stack([column.codes for column in usable]), axis=0, return_inverse=True)[1].ravel()
    together = ["equal rows"]
    for key in keys:
        joined = _joined(groups, key.codes)
        sizes = np.bincount(joined)
        if LEAST_GROUPS <= len(sizes) <= groups.max() and sizes.max() <= _LARGEST_GROUP * len(joined):
            groups = joined
            together.append(f"rows with the same '{key.name}'")
    if clock:
        parts, how = _by_time(clock, groups), f"by '{clock.name}', with the earliest for training"
    else:
        parts, how = _at_random(target, groups), f"at random, with a similar spread of '{target.name}' in each part"
    usable = [column for column in usable if len(set(column.codes[parts == 0])) > 1]
    return RowSplit(usable, parts, groups, f"The rows are split {how}; {' and '.join(together)} stay together.")


def _words(column: Column) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()))


def _is_named_identifier(column: Column) -> bool:
    is_whole = column.kind == "number" and not any("." in cell for cell in column.cells)
    return (is_whole or column.kind == "category") and bool(_IDENTIFIER.fullmatch(_words(column)))


def _identifies(column: Column) -> bool:
    """By its name, or because it counts the rows, or is a code that most rows have to themselves."""
    if column.distinct < LEAST_GROUPS:
        return False
    if _is_named_identifier(column):
        return True
    if column.kind == "number":
        return bool(np.mean(np.abs(np.diff(column.numbers)) == 1) > 0.9) and column.distinct > len(column.cells) / 3
    return column.kind == "category" and column.distinct > 0.4 * len(column.cells)


def _is_clock(column: Column) -> bool:
    """Whether the rows are in its order, be it only within each shop or sensor."""
    if column.kind != "date" and not (column.kind == "number" and _TIME.fullmatch(_words(column))):
        return False
    steps = np.sign(np.diff(column.codes[column.codes >= 0]))
    return column.distinct >= LEAST_GROUPS and bool(abs(steps.sum()) > 0.8 * np.abs(steps).sum())


def _repeats(column: Column, target: Column) -> bool:
    """Whether it is the target under other names for its classes, or in other units."""
    known = column.codes >= 0
    if known.mean() < 0.5:
        return False
    if target.kind == "category":
        pairs = np.unique(np.column_stack([column.codes, target.codes])[known], axis=0)
        return bool(len(pairs) == column.distinct == target.distinct)
    if column.kind != "number" or column.distinct < 3:
        return False
    with np.errstate(all="ignore"):
        same_order = np.array_equal(column.codes, target.codes)
        return bool(same_order or abs(np.corrcoef(column.numbers[known], target.numbers[known])[0, 1]) > 0.99999)


def _joined(groups: Any, codes: Any) -> Any:
    """The groups, where those that share a code have become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    known, first = codes >= 0, groups.max() + 1
    size = first + codes.max() + 1
    links = coo_array((np.ones(known.sum()), (groups[known], first + codes[known])), shape=(size, size))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def _part_at(shares: Any) -> Any:
    return np.searchsorted(np.cumsum([*PARTS.values()])[:-1], shares, "right")


def _by_time(clock: Column, groups: Any) -> Any:
    """No moment is in two parts. A group goes where its last row does, so that nothing late is trained on."""
    times = np.full(groups.max() + 1, -1)
    np.maximum.at(times, groups, clock.codes)
    return _part_at(np.searchsorted(np.sort(times[groups]), times[groups]) / len(groups))


def _at_random(target: Column, groups: Any) -> Any:
    """The groups are lined up by their target, in a seeded order among equals, and dealt out."""
    values = np.full(groups.max() + 1, -1)
    np.maximum.at(values, groups, target.codes)
    order = np.lexsort((np.random.default_rng(0).permutation(len(values)), values))
    parts = _part_at(np.arange(len(values)) * _GOLDEN % 1)
    if target.kind == "category":
        parts[np.unique(values[order], return_index=True)[1]] = 0  # every class is trained on
    return parts[np.argsort(order)][groups]
