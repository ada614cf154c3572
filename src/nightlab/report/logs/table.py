"""From a log's text to its header and rows of cells."""

import contextlib
import csv
import re
from dataclasses import dataclass, field

from nightlab.library.formats.cell_numbers import is_missing, looks_numeric
from nightlab.report.logs.columns import CRASH, DISCARD, KEEP, key, known_names, place_of, status_of

MAX_COLUMNS = 200
TOO_WIDE = f"the log has over {MAX_COLUMNS} columns. Keep those that you need"
_SEPARATORS = "\t;,| "
_TOTALS = r"(grand_|sub)?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|std(ev)?"
_HEADER_WITHIN = 30  # lines with text
_CELL_LINES = 20  # the most that one quoted cell may span


@dataclass
class Table:
    """A log's cells, as text."""

    header: list[str]
    separator: str = ""
    rows: dict[int, list[str]] = field(default_factory=dict)  # by line number; a row may lack its last cells
    skipped: list[int] = field(default_factory=list)  # lines among the rows that are no experiments
    notes: list[str] = field(default_factory=list)
    metric: str | None = None  # where the log says which column is the score
    direction: str = ""  # and which way that is better


def read_table(lines: list[str], metric: str | None) -> Table:
    """Raises ValueError."""
    at, table = _header(lines, metric)
    header, keys = table.header, [key(name) for name in table.header]
    while at < len(lines):
        number, separator = at + 1, table.separator
        cells, at = _record(lines, at, separator, len(header))
        is_rule = all(re.fullmatch(r"\s*(:?[-=]+:?\s*)?", cell) for cell in cells)
        if is_rule or re.match(r"\s*#(?!\d+\s*$)", cells[0]) or [key(cell) for cell in cells[: len(keys)]] == keys:
            continue
        words = cells[0].split()
        has_figure = any(re.fullmatch(r"-?\d+\.\d+", word) for word in words[: len(header)])
        if len(cells) == 1 and has_figure and len(words) >= max(len(header) - 1, 2):  # its tabs were typed as spaces
            cells, separator = words, " "
        elif _is_remark(cells, header):
            table.skipped.append(number)
            continue
        table.rows[number] = [_plain(cell) for cell in _fitted(cells, header, separator, number)]
    return table


def _header(lines: list[str], metric: str | None) -> tuple[int, Table]:
    """Of the first lines, the one that names the most columns that we know. A title may stand above it."""
    found = []
    for at in [at for at, line in enumerate(lines) if line.strip()][:_HEADER_WITHIN]:
        for separator in _SEPARATORS:
            cells = [_plain(cell) for cell in _record([lines[at][:20_000].lstrip("# ")], 0, separator, 0)[0]]
            known, fewest = known_names(cells, metric), 2 if separator == " " else 1
            if len(cells) > 1 and known >= fewest and not any(re.fullmatch(r"[-+]?\d*[.,]?\d+", c) for c in cells):
                found.append(((separator != " ", known), at + 1, Table(cells, separator)))
    if not found:
        example = "commit, val_loss, status, description"
        raise ValueError(f"no header was found. The first line should hold only the columns' names, as in: {example}")
    _, at, table = max(found, key=lambda item: item[0])
    while not table.header[-1]:
        table.header.pop()
    if len(table.header) > MAX_COLUMNS:
        raise ValueError(TOO_WIDE)
    return at, table


def _record(lines: list[str], at: int, separator: str, width: int) -> tuple[list[str], int]:
    """The cells that begin on a line, and the next line to read.

    Agents append to a log with `echo`, so a quotation mark is often just text, and must not swallow later rows.
    """
    if separator == " ":
        return lines[at].split() or [""], at + 1
    line = lines[at].strip().removeprefix("|") if separator == "|" else lines[at]
    following = lines[at + 1 : at + _CELL_LINES]
    texts = (text + "\n" for text in [line, *following])
    reader = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=True)
    with contextlib.suppress(csv.Error):
        cells, spanned = next(reader), following[: reader.line_num - 1]
        if '"' in line and all(text.partition('"')[0].count(separator) < max(width - 2, 1) for text in spanned):
            return cells, at + reader.line_num
    return line.split(separator), at + 1


def _is_remark(cells: list[str], header: list[str]) -> bool:
    """Whether it is a line of prose, or a spreadsheet's row of units or totals."""
    filled = {place: cell.strip() for place, cell in enumerate(cells) if cell.strip()}
    if list(filled) == [0]:
        return len(cells) == 1 or " " in filled[0]
    commit = place_of("commit", header)
    is_total = re.fullmatch(_TOTALS, key(filled[min(filled)]))
    is_units = commit is not None and commit not in filled and not any(map(looks_numeric, filled.values()))
    return place_of("status", header) not in filled and bool(is_total or is_units)


def _fitted(cells: list[str], header: list[str], separator: str, number: int) -> list[str]:
    """With no more cells than the header has: an unquoted description may hold the separator."""
    while len(cells) > len(header) and not cells[-1].strip():
        cells.pop()
    if len(cells) <= len(header):
        return cells
    if _holds_another_row(cells, header, separator):
        raise ValueError(f"line {number}: it holds two rows, as if one was appended with no newline. Break the line")
    if (start := place_of("description", header)) is None:
        advice = "Name every column, and quote text that holds the separator"
        raise ValueError(f"line {number}: {len(cells)} cells under {len(header)} column names. {advice}")
    end = start + len(cells) - len(header) + 1
    return [*cells[:start], separator.join(cells[start:end]), *cells[end:]]


def _holds_another_row(cells: list[str], header: list[str], separator: str) -> bool:
    """Whether figures and a status come again, in the header's order. A second row's first cell is not looked at."""
    status, width = place_of("status", header), len(header)
    labels = (0, status, place_of("commit", header), place_of("description", header))
    figures = [place for place in range(width) if place not in labels and looks_numeric(cells[place].strip())]
    if not status and (separator == " " or not figures):
        return False  # there is nothing to tell a row from a description by
    for start in range(max(width - 2, 1), len(cells) - max([*figures, status or 0])):
        row = [cell.strip() for cell in cells[start : start + width]]
        has_status = not status or (" " not in row[status] and status_of(row[status]) in (KEEP, DISCARD, CRASH))
        has_figures = all(looks_numeric(row[place]) or is_missing(row[place]) for place in figures)
        if has_status and has_figures:
            return True
    return False


def _plain(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula."""
    return re.sub(r"^'(?=[-=+@])", "", cell.strip())
