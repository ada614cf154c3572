"""From a log to the table of experiments."""

import contextlib
import os
import re
from dataclasses import replace
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import read_text
from nightlab.library.formats.cell_numbers import decimal_mark, is_missing, looks_numeric, read_number
from nightlab.report.experiments import BETTER, Direction, Experiment, Results, Role
from nightlab.report.logs.columns import (
    CRASH,
    DISCARD,
    KEEP,
    is_cost,
    key,
    metric_place,
    parameter_unit,
    place_of,
    status_of,
)
from nightlab.report.logs.json_lines import is_json_lines, read_json_lines
from nightlab.report.logs.seeds import with_noise
from nightlab.report.logs.table import Table, read_table
from nightlab.scores import direction_of, read_direction

MAX_BYTES = 16 << 20
MAX_ROWS, MAX_LINES = 20_000, 100_000


def read_log(path: str | os.PathLike[str], *, metric: str | None = None, direction: str | None = None) -> Results:
    """The experiments in another tool's log."""
    results = parse_log(read_text(Path(path), MAX_BYTES), os.fspath(path), metric=metric, direction=direction)
    return replace(results, name=Path(path).name)


def parse_log(text: str, name: str, *, metric: str | None = None, direction: str | None = None) -> Results:
    """`name` is what messages and titles call the log."""
    if direction and not read_direction(direction):
        raise InputError(f"--direction must be min or max, not '{direction}'.")
    try:
        table = _table(text.removeprefix("\ufeff"), metric)
        metric, rows = _rows(table, metric or table.metric)
        stated = table.direction if metric == table.metric else ""
        way = read_direction(direction or stated) or _direction(metric, rows)
    except ValueError as error:
        raise InputError(f"{name}: {error}.") from error
    experiments, notes = _with_roles(rows, way)
    notes += table.notes + _note("These lines hold no experiment, and were passed over", table.skipped, "")
    experiments, source = with_noise(experiments, metric)
    return Results(name=name, metric=metric, direction=way, experiments=experiments, noise_source=source, notes=notes)


def _table(text: str, metric: str | None) -> Table:
    too_long = ValueError(f"the log is over the limit of {MAX_ROWS:,} rows, or {MAX_LINES:,} lines. Split it")
    lines = re.split(r"\r\n|\r|\n", text)
    if len(lines) > MAX_LINES:
        raise too_long
    table = read_json_lines(lines) if is_json_lines(lines) else read_table(lines, metric)
    if len(table.rows) > MAX_ROWS:
        raise too_long
    if not table.rows:
        raise ValueError("there are no experiments under the header")
    return table


def _rows(table: Table, metric: str | None) -> tuple[str, list[Experiment]]:
    """The score's name, and each row with its score and status as logged."""
    header = table.header
    names = [n if n and n not in header[:place] else f"{n or 'column'}_{place + 1}" for place, n in enumerate(header)]
    rows = {line: row + [""] * (len(header) - len(row)) for line, row in table.rows.items()}
    cells = list(zip(*rows.values(), strict=True))
    commit = place_of("commit", header)
    numeric = [place for place, column in enumerate(cells) if place != commit and _is_numeric(header[place], column)]
    filled = [place for place in numeric if any(map(looks_numeric, cells[place]))]
    score = metric_place(header, filled or numeric, metric)
    figures = [score, *(place for place in numeric if key(header[place]) != "status")]
    status, description, family = (place_of(job, header, figures) for job in ("status", "description", "family"))
    others = [place for place in range(len(header)) if place not in (commit, score, status, description, family)]

    numbers = [cell for place in numeric for cell in cells[place]]
    usual = decimal_mark(numbers) or ("," if table.separator == ";" and "," in "".join(numbers) else None)
    marks = [decimal_mark(column) or usual for column in cells]
    if len({cell.endswith("%") for cell in cells[score] if looks_numeric(cell) and cell.strip("0.,%")}) > 1:
        raise ValueError(f"only some values of {header[score]} are percentages. Write them all one way")

    experiments: list[Experiment] = []
    for line, row in rows.items():
        texts = {place: "" if place is None else row[place] for place in (commit, status, description, family)}
        logged = status_of(texts[status])
        cut_off = len(table.rows[line]) <= max(score, status or 0)
        shifted = looks_numeric(logged) or any(row[place].lower() in (KEEP, DISCARD) for place in numeric)
        if logged != CRASH and (cut_off or shifted):
            raise ValueError(f"line {line}: the cells do not line up with the header. Fix or remove the line")
        try:
            value = None if CRASH in (logged, status_of(row[score])) else read_number(row[score], marks[score])
        except ValueError as error:
            advice = "Write it as in 1234.5, or set the row's status to crash"
            raise ValueError(f"line {line}: {header[score]} '{row[score]:.40}' {error}. {advice}") from error
        given = [place for place in others if not is_missing(row[place])]
        columns = {names[p]: _value(row[p], marks[p]) if p in numeric else row[p] for p in given}
        counts = (_parameters(names[place], row[place], columns[names[place]]) for place in given)
        experiments.append(
            Experiment(
                number=len(experiments),
                commit=texts[commit],
                parent=None,
                role="rejected",
                status=logged,
                description=texts[description],
                score=value,
                parameters=next(filter(None, counts), None),
                family=None if is_missing(texts[family]) else texts[family],
                columns=columns,
            )
        )
    return names[score], experiments


def _is_numeric(name: str, column: tuple[str, ...]) -> bool:
    """A few typing errors do not make a column of scores into text, for then another would be taken in its place."""
    filled = [cell for cell in column if not is_missing(cell) and status_of(cell) != CRASH]
    if direction_of(key(name)) and not is_cost(name) and key(name) not in ("error", "errors"):
        return not filled or any(cell[:1].isdigit() or looks_numeric(cell) for cell in filled)
    return 2 * sum(map(looks_numeric, filled)) >= len(filled) > 0


def _value(cell: str, mark: str | None) -> float | str:
    with contextlib.suppress(ValueError):
        if (value := read_number(cell, mark)) is not None:
            return value
    return cell


def _parameters(name: str, cell: str, value: float | str) -> int | None:
    if not (unit := parameter_unit(name)) or isinstance(value, str) or value <= 0:
        return None
    count = value if cell[-1].isalpha() else value * unit
    return round(count) if count >= 1000 or count.is_integer() else None  # 11.5 has a unit that is not given


def _direction(metric: str, rows: list[Experiment]) -> Direction:
    ask = "Say which with --direction min or --direction max, or name another column with --metric"
    if not (direction := direction_of(key(metric))):
        raise ValueError(f"the name '{metric}' does not say whether lower or higher is better. {ask}")
    kept = [row.score for row in rows if row.status == KEEP and row.score]
    if len(set(kept)) == len(kept) > 3 and kept == sorted(kept, reverse=direction == "max"):
        raise ValueError(f"by its name {BETTER[direction]} for '{metric}', but each kept row goes the other way. {ask}")
    return direction


def _with_roles(rows: list[Experiment], direction: Direction) -> tuple[list[Experiment], list[str]]:
    """Each row with its role, its parent (the last kept row) and, unless it crashed, its score; and notes on that."""
    sign = 1 if direction == "max" else -1
    later = {row.status for row in rows[1:]} - {CRASH}
    undecided = bool(later) and not later & {KEEP, DISCARD}
    ran = [row for row in rows if row.score]
    costs = [name for name in ran[0].columns if is_cost(name) and all(r.columns.get(name) for r in ran)] if ran else []
    experiments: list[Experiment] = []
    scoreless, parent, first, leading = [], None, 0.0, 0.0
    for row in rows:
        ahead = row.score is not None and (parent is None or sign * row.score > sign * leading)
        used_nothing = bool(costs) and all(row.columns.get(name) == 0 for name in costs)
        # A crash is logged as 0. A true 0 is one that was kept, or that would not have been the best.
        if row.score is None or (row.score == 0 and (used_nothing or (ahead and row.status != KEEP))):
            if row.status != CRASH:
                scoreless.append(row.number)
            experiments.append(replace(row, parent=parent, role="failed", status=CRASH, score=None))
            continue
        kept = ahead if undecided else row.status == KEEP
        role: Role = "start" if parent is None else "leader" if kept else "rejected"
        first = row.score if parent is None else first
        gain = sign * (row.score - first) / abs(first) + 0.0 if abs(first) > 1e-150 else None
        experiments.append(replace(row, parent=parent, role=role, gain=gain))
        if role != "rejected":
            parent, leading = row.number, row.score
    if undecided:
        notes = ["The log does not say which rows were kept, so each new best is taken as kept."]
    else:
        unknown = [row.number for row in experiments if row.role == "rejected" and row.status != DISCARD]
        notes = _note("Taken as not kept, since their status is neither keep nor discard", unknown)
    notes += _note("Counted as crashes, with no score or a crash's 0, though not so marked", scoreless)
    return experiments, notes


def _note(words: str, numbers: list[int], prefix: str = "#") -> list[str]:
    listed = ", ".join(f"{prefix}{number}" for number in numbers[:10])
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return [f"{words}: {listed}{more}."] if numbers else []
