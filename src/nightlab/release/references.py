"""A table of current reference values, from a dated file or from an address that the user names."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from nightlab.errors import InputError, NightlabError
from nightlab.files import decode_text, read_text

MAX_BYTES = 4 << 20
_COLUMNS = {
    "instance": ("instance", "name", "n"),
    "value": ("value", "best", "best_known", "objective", "score", "cost"),
    "date": ("date", "as_of"),
    "source": ("source",),
}
_DATE = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class ReferenceRow:
    """One best-known value, as a table lists it."""

    instance: str
    value: float
    rounding: float  # half of the last printed digit
    date: date | None
    source: str


def without_login(address: str) -> str:
    """An address as it may be recorded: no user, password or query."""
    return re.sub(r"(?<=://)[^/]*@", "", address).partition("?")[0]


def read_references(source: str, today: date) -> list[ReferenceRow]:
    """The rows of a file or an address. A fetched row without a date of its own is of today."""
    if urlsplit(source).scheme in ("http", "https"):
        return list(parse(_fetch(source), without_login(source), without_login(source), today))
    return list(parse(read_text(Path(source), MAX_BYTES), source, Path(source).name, None))


def parse(text: str, origin: str, credit: str, when: date | None) -> Iterator[ReferenceRow]:
    """Under a header, the columns that it names. With none, a name and a value on each line, after any `=tag=`."""
    columns: dict[str, int] | None = None
    delimiter, width, found = "", 2, False
    for number, line in enumerate(text.splitlines(), 1):
        place = f"{origin}, line {number}"
        if columns is None:
            delimiter = next((mark for mark in "\t;," if mark in line), "")
        cells = _cells(line, delimiter, place)
        if not any(cells):
            continue
        if line.lstrip().startswith("#") and (columns or not _header(cells)):
            when = when if found else _date(line, place) or when
        elif header := _header(cells):
            columns, width = header, len(cells)
        elif columns is None and not (len(cells) > 1 and _NUMBER.fullmatch(cells[1])):
            if found and len(cells) > 1:
                raise InputError(f"{place}: '{cells[1][:40]}' is not a number.")
            when = when if found else _date(line, place) or when  # a title, or a name with no value
        else:
            if len(cells) > width:
                raise InputError(f"{place}: over {width} columns. Name them in a header, as in instance,value,date.")
            at = columns or {"instance": 0, "value": 1}
            row = {name: cells[index] if index < len(cells) else "" for name, index in at.items()}
            stated = row.get("date", "")
            if stated and not _DATE.search(stated) and not re.fullmatch(r"\d{4}(-\d\d)?", stated):
                raise InputError(f"{place}: write the date '{stated[:40]}' as YYYY-MM-DD.")
            if row["value"]:
                value, found = _number(row["value"], delimiter, place), True
                rounding = 10.0 ** int(value.as_tuple().exponent) / 2
                dated = _date(stated, place) if stated else when
                yield ReferenceRow(row["instance"], float(value), rounding, dated, row.get("source") or credit)
    if not found:
        raise InputError(f"{origin} has no reference value. Give it the columns instance,value,date.")


def _cells(line: str, delimiter: str, place: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) if delimiter else line.split()
    except csv.Error as error:
        raise InputError(f"{place}: {error}.") from error
    cells = [cell.strip().replace("\N{MINUS SIGN}", "-") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells[1:] if cells and re.fullmatch(r"=\w+=", cells[0]) else cells


def _header(cells: list[str]) -> dict[str, int] | None:
    names = [re.sub(r"[\s-]+", "_", cell.lower().lstrip("# ")) for cell in cells]
    found = {
        column: names.index(name)
        for column, known in _COLUMNS.items()
        if (name := next((name for name in known if name in names), None))
    }
    others = [index for index, name in enumerate(names) if name and index not in found.values()]
    if "instance" in found and len(others) == 1:
        found.setdefault("value", others[0])
    return found if {"instance", "value"} <= found.keys() else None


def _number(text: str, delimiter: str, place: str) -> Decimal:
    if not _NUMBER.fullmatch(text) or len(text) > 60:
        raise InputError(f"{place}: '{text[:40]}' is not a plain number. Write it as in 27591 or 2.6359.")
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}[,{'.' * (delimiter == ';')}]\d{{3}}", text):
        raise InputError(f"{place}: '{text}' may be thousands or a fraction. Drop the separator, or add a digit.")
    return Decimal(text.replace(",", "."))


def _date(text: str, place: str) -> date | None:
    if not (found := _DATE.search(text)):
        return None
    try:
        return date(*map(int, found.groups()))
    except ValueError as error:
        raise InputError(f"{place}: {found[0]} is not a date. Write it as YYYY-MM-DD.") from error


def _fetch(url: str) -> str:
    import httpx2

    content, shown = b"", without_login(url)
    try:
        with httpx2.stream("GET", url, follow_redirects=True, timeout=30) as response:
            if not response.is_success:
                raise NightlabError(f"{shown} answered {response.status_code}, so no record is claimed.")
            for chunk in response.iter_bytes():
                if len(content := content + chunk) > MAX_BYTES:
                    raise InputError(f"{shown} is over the limit of {MAX_BYTES >> 20} MB.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise NightlabError(f"{shown} could not be fetched ({error}), so no record is claimed.") from error
    return decode_text(content, shown)
