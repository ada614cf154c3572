"""The cells of a CSV file, however a spreadsheet saved it."""

import contextlib
import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import read_text
from nightlab.library.formats.cell_numbers import looks_numeric

MAX_BYTES = 256 << 20
NOT_CSV = (".xls", ".xlsx", ".xlsm", ".ods", ".numbers", ".parquet", ".feather")
_SEPARATORS = "\t;,|"
_HEADER_WITHIN, _TOTALS_WITHIN = 50, 3  # rows with text
_TOTALS = re.compile(r"((grand |sub)?totals?|sum|mean|average|summe|gesamt):?")


@dataclass(frozen=True)
class Sheet:
    """A table's cells by column, as text."""

    path: Path
    target: str  # as the header spells it
    columns: dict[str, list[str]]
    lines: list[int]  # of each row in the file


def plain(text: str) -> str:
    """Without the differences of letter case and spacing."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def read_sheet(path: Path, target: str | None) -> Sheet:
    """The header is the first row that names the target. Titles, empty rows and totals are passed over."""
    if path.suffix.lower() in NOT_CSV:
        raise InputError(f"{path}: this is not a CSV file. Save the table as CSV, and name that file.")
    text = unicodedata.normalize("NFC", read_text(path, MAX_BYTES)).replace("\xa0", " ").replace("\0", "")
    csv.field_size_limit(MAX_BYTES)
    separator, first, header = _header(path, text, target or "")
    names = _names(header)
    wanted = [name for name, cell in zip(names, header, strict=True) if target and plain(cell) == plain(target)]
    wanted = [name for name in wanted if header[names.index(name)] == target] or wanted
    if not wanted:
        listed = ", ".join(names[:30]) + (", ..." if len(names) > 30 else "")
        missing = f"no column is called '{target}'" if target else "which column is to be predicted?"
        raise InputError(f"{path}: {missing}{'.' if target else ''} Give --target one of: {listed[:600]}")
    if len(wanted) > 1:
        raise InputError(f"{path}: {len(wanted)} columns are called '{target}'. Rename all but one.")

    rows, headings = {}, [*map(plain, header)]
    try:
        for line, cells in _records(text, separator):
            if line <= first or (plain(cells[0]) == headings[0] and [*map(plain, cells)] == headings):
                continue
            if any(cells[len(names) :]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {len(names)} column names. Name every column, "
                    f"and put quotation marks around cells that hold {separator!r}."
                )
            if len(cells) > 1:  # else it is a remark
                rows[line] = (cells + [""] * len(names))[: len(names)]
    except csv.Error as error:
        raise InputError(f"{path}, {error}. Close each quotation mark, and double those inside a cell.") from error
    for line in [*rows][-_TOTALS_WITHIN:]:
        place, cell = next((place, cell) for place, cell in enumerate(rows[line]) if cell)
        if _TOTALS.fullmatch(plain(cell)) and sum(row[place] == cell for row in rows.values()) == 1:
            del rows[line]
    columns = {name: [row[place] for row in rows.values()] for place, name in enumerate(names)}
    return Sheet(path, wanted[0], columns, [*rows])


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that has text, with the line on which it begins."""
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: {error}") from error


def _header(path: Path, text: str, target: str) -> tuple[str, int, list[str]]:
    """The separator, the line and the cells of the first row with the most names; of those with the target, if any."""
    best, most = None, (False, 0)
    for separator in _SEPARATORS:
        with contextlib.suppress(csv.Error):  # quotation marks need not pair up under a wrong separator
            for line, cells in itertools.islice(_records(text[: 4 << 20], separator), _HEADER_WITHIN):
                has_target = any(cell and plain(cell) == plain(target) for cell in cells)
                rank = has_target, sum(bool(cell) and not looks_numeric(cell) for cell in cells)
                if sum(map(bool, cells)) > 1 and rank > most:
                    best, most = (separator, line, cells), rank
    if not best:
        raise InputError(
            f"{path}: no header was found. The first line should name two or more columns, with commas, semicolons "
            "or tabs between them."
        )
    return best


def _names(header: list[str]) -> list[str]:
    """Each on one line, and none twice."""
    names, seen = [], Counter[str]()
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.split()) or f"column {place}"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} (column {place})")
    return names
