"""What each column of a sheet holds: numbers, dates, categories or free text."""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from nightlab.errors import InputError
from nightlab.library.formats.cell_numbers import decimal_mark, is_missing, looks_numeric, read_number
from nightlab.library.tables.sheet import Sheet, plain

_MOSTLY = 0.9  # of a column's cells are numbers, so the others are slips
_MOST_NUMBERED_CLASSES, _MOST_CLASSES = 10, 1000
_NO_VALUE = re.compile(r"|[-\u2013\u2014?]+|#?n/a|na|nan|null|#[a-z/0]+[!?]")  # "none" is an answer
_PLAIN_NUMBER = re.compile(r"(-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9][0-9]?)?)?")
_CURRENCY = re.compile(r"^(-?)[$€£¥₹]\s*|\s*[$€£¥₹]$")
_CODE = re.compile(r"0\d+|.*[kmb]", re.I)  # such as a postcode or a seat
_DAYS = ("%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m/%d", "%d-%m-%Y", "%d-%b-%Y")
_NAMED_DAYS = ("%Y-%m", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
_DATE_START = re.compile(r"\d{1,4}([-./ ])(\d\d?|[A-Za-z]{3,9})(\1\d|$)|[A-Za-z]{3,9} \d\d?, \d")
_DATE_FORMS = [day + time for day in (*_DAYS, *_NAMED_DAYS) for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p")]


@dataclass(frozen=True)
class Column:
    """One column, with each value spelt in one way: numbers and dates as Python writes them, a gap as nothing."""

    name: str
    kind: Literal["number", "date", "category", "text"]
    cells: list[str]

    @cached_property
    def codes(self) -> Any:
        """For each row a number, which is the same for equal values and follows their order; -1 for a gap."""
        spellings = set(self.cells) - {""}
        values = {cell: float(cell) if self.kind == "number" else plain(cell) for cell in spellings}
        numbers = {value: number for number, value in enumerate(sorted(set(values.values())))}
        return np.array([numbers[values[cell]] if cell else -1 for cell in self.cells])

    @property
    def distinct(self) -> int:
        """How many values it has."""
        return int(self.codes.max(initial=-1)) + 1

    @property
    def numbers(self) -> Any:
        """Of a column of numbers, with NaN for a gap."""
        return np.array([cell or "nan" for cell in self.cells], float)

    def at(self, rows: Sequence[int]) -> Self:
        """With these rows only."""
        return replace(self, cells=[self.cells[row] for row in rows])


def typed(sheet: Sheet, notes: list[str]) -> tuple[Column, list[Column]]:
    """The target, as a `number` or a `category`, and the other columns. What the user should know joins the `notes`."""
    marks = {name: decimal_mark(filter(_is_number, map(_bare, cells[:2000]))) for name, cells in sheet.columns.items()}
    usual = Counter(filter(None, marks.values())).most_common(1)
    columns = {name: _column(sheet, name, usual[0][0] if usual else None, notes) for name in sheet.columns}
    target = columns.pop(sheet.target)
    count = sum(map(bool, target.cells))
    if target.kind == "number":
        are_whole = all(float(cell).is_integer() for cell in set(target.cells) - {""})
        if target.distinct > 2 and not (are_whole and target.distinct <= _MOST_NUMBERED_CLASSES):
            return target, [*columns.values()]
    elif target.kind == "date" or target.distinct > min(_MOST_CLASSES, max(count / 3, 10)):
        raise InputError(
            f"{sheet.path}: '{target.name}' has {target.distinct:,} different values in {count:,} rows, such as "
            f"'{next(filter(None, target.cells))[:40]}'. Name a column of numbers, or of a few classes, as --target."
        )
    return replace(target, kind="category", cells=_in_one_spelling(target.cells)), [*columns.values()]


def _column(sheet: Sheet, name: str, usual_mark: str | None, notes: list[str]) -> Column:
    cells = sheet.columns[name]
    if usual_mark != "," and any(cells) and all(map(_PLAIN_NUMBER.fullmatch, cells)):  # the usual case, made quick
        return Column(name, "number", [cell and _spelt(float(cell)) for cell in cells])
    counts = Counter(cells)
    filled = {cell: count for cell, count in counts.items() if not is_missing(cell)}
    if dates := _dates([cell for cell in cells if cell in filled]):
        return Column(name, "date", [dates.get(cell, "") for cell in cells])
    numeric = {cell: bare for cell in filled if _is_number(bare := _bare(cell))}
    if not filled or sum(filled[cell] for cell in numeric) < _MOSTLY * sum(filled.values()):
        cells = ["" if _NO_VALUE.fullmatch(cell.lower()) else cell for cell in cells]
        words = sum(len(cell.split()) * count for cell, count in filled.items())
        is_prose = len(filled) > 20 and words >= 3 * sum(filled.values())
        return Column(name, "text", cells) if is_prose else Column(name, "category", _in_one_spelling(cells))

    mark, read = decimal_mark(numeric.values()) or usual_mark, {}
    for cell in filled:
        try:
            number = read_number(numeric.get(cell, "no number"), mark)
        except ValueError as error:
            fault = f"line {sheet.lines[cells.index(cell)]}: '{cell[:40]}' in '{name}' {error}"
            if name == sheet.target or "thousands" in str(error):
                raise InputError(f"{sheet.path}, {fault}. Write it as a plain number, such as 1234.5.") from error
            if not any(f"' in '{name}' " in note for note in notes):
                notes.append(f"On {fault}. Such cells count as missing.")
        else:
            read[cell] = "" if number is None else _spelt(number)
    return Column(name, "number", [read.get(cell, "") for cell in cells])


def _spelt(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")  # the sum has no negative zero


def _bare(cell: str) -> str:
    """Without a currency sign, and with a minus for an accountant's brackets."""
    cell = cell.removeprefix("'")
    if cell.startswith("(") and cell.endswith(")"):
        cell = f"-{cell[1:-1]}"
    return _CURRENCY.sub(r"\1", cell)


def _is_number(cell: str) -> bool:
    return looks_numeric(cell) and not _CODE.fullmatch(cell) and not re.fullmatch(r"\d\d?\.\d\d?\.\d+", cell)


def _dates(cells: list[str]) -> dict[str, str] | None:
    """Each cell in ISO 8601, if all are dates. Where day and month could be swapped, the rows' order must tell."""
    if not cells or not _DATE_START.match(cells[0]) or _is_number(cells[0]):
        return None
    readings = []
    for form in (None, *_DATE_FORMS):
        with contextlib.suppress(ValueError):
            read = {
                cell: datetime.strptime(cell, form) if form else datetime.fromisoformat(cell) for cell in set(cells)
            }
            readings.append({cell: date.replace(tzinfo=None).isoformat(" ", "seconds") for cell, date in read.items()})
    if any(dates != readings[0] for dates in readings):
        steps = [
            np.abs(np.diff(np.array([dates[cell] for cell in cells], "datetime64[s]"))).sum() for dates in readings
        ]
        ordered = [dates for dates, total in zip(readings, steps, strict=True) if total <= 1.5 * min(steps)]
        readings = ordered if len(ordered) == 1 else []
    return readings[0] if readings else None


def _in_one_spelling(cells: list[str]) -> list[str]:
    """Values that differ in letter case or spacing alone take the commonest form."""
    counts, forms = Counter(cells), dict[str, str]()
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        forms.setdefault(plain(cell), " ".join(cell.split()))
    spelt = {cell: forms[plain(cell)] for cell in counts}
    return [spelt[cell] for cell in cells]
