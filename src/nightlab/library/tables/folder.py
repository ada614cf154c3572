"""`nightlab new DIR --from table.csv --target COLUMN`: the files of the problem."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nightlab.errors import InputError
from nightlab.library.tables.columns import Column, typed
from nightlab.library.tables.sheet import read_sheet
from nightlab.library.tables.splits import LEAST_GROUPS, PARTS, RowSplit, split_rows
from nightlab.problem.scaffold import NewFolder, toml_text

_TEMPLATE = Path(__file__).with_name("template")
_MOST_INSTANCES, _ROWS_AN_INSTANCE = 8, 25
_DESCRIBED = 100  # columns, in program.md


def table_problem(name: str, path: Path, target_name: str | None) -> NewFolder:
    """A problem that is to predict one column of a table from the others."""
    sheet, notes = read_sheet(path, target_name), list[str]()
    target, columns = typed(sheet, notes)
    rows = [row for row, cell in enumerate(target.cells) if cell and any(column.cells[row] for column in columns)]
    if left_out := len(target.cells) - len(rows):
        notes.append(f"Rows with no '{target.name}', or with nothing else, are left out: {left_out:,}.")
    target, columns = target.at(rows), [column.at(rows) for column in columns]
    if len(rows) < LEAST_GROUPS:
        raise InputError(f"{path}: {len(rows)} rows have a '{target.name}'. A test needs at least {LEAST_GROUPS}.")
    if target.distinct < 2:
        raise InputError(f"{path}: '{target.name}' is the same in every row. Name another column as --target.")
    split = split_rows(target, columns, notes)
    if not split.columns:
        raise InputError(" ".join([f"{path}: no column is left to predict '{target.name}' from.", *notes]))
    counts = np.bincount(split.parts, minlength=len(PARTS))
    if split.groups.max() + 1 < LEAST_GROUPS or not counts.all():
        raise InputError(
            f"{path}: only {split.groups.max() + 1} rows differ in more than '{target.name}', which is too few to "
            "test on rows that were not trained on. Add rows or columns."
        )

    classes = sorted(set(target.cells)) if target.kind == "category" else None
    task = {"target": target.name, "classes": classes, "columns": {c.name: c.kind for c in split.columns}}
    what = f"'{target.name}', " + (f"one of {len(classes)} classes" if classes else "a number")
    metric = "log loss" if classes else "RMSE"
    sizes = ", ".join(f"{count:,} {part}" for part, count in zip(PARTS, counts, strict=True))
    files = {file.name: file.read_text("utf-8") for file in _TEMPLATE.glob("*.py")} | _tables(target, split)
    files["table.json"] = json.dumps(task, indent=2, ensure_ascii=False) + "\n"
    files["program.md"] = _instructions(target, split, classes)
    files["problem.toml"] = _SETTINGS.format(
        name=toml_text(name),
        description=toml_text(f"Predict {what}"),
        metric=metric,
        seconds=30 + round(len(rows) * _width(split.columns) * max(len(classes or ()) - 1, 1) / 50_000, -1),
        source=toml_text(path.name),
    )
    summary = f"It predicts {what}, from {len(split.columns)} columns. The score is the {metric}."
    return NewFolder(files, [summary, f"Rows: {sizes}. {split.method}", *notes])


_SETTINGS = """\
name = {name}
description = {description}
score = "{metric}"
direction = "min"
time_limit = {seconds:g}            # seconds a trial
memory_mb = 4096
dev_trials = 8
extra = "tables"             # scikit-learn and pandas
include = ["table.py"]
data = ["data"]              # trials can read it, so it holds the training rows alone

[instances]                  # rows for testing; a trial gets one file, without its target
dev = ["instances/dev/*.csv"]
confirm = ["instances/confirm/*.csv"]
sealed = ["instances/sealed/*.csv"]
source = {source}
"""


def _width(columns: Sequence[Column]) -> int:
    """About how many numbers the start program makes of a row."""
    return sum({"text": 200, "category": min(column.distinct, 30)}.get(column.kind, 1) for column in columns)


def _tables(target: Column, split: RowSplit) -> dict[str, str]:
    """Test rows are shuffled, since their order in the user's file may follow the target."""

    def text_of(rows: Any) -> str:
        writer = csv.writer(file := io.StringIO(), lineterminator="\n")
        writer.writerow(column.name for column in (*split.columns, target))
        writer.writerows(zip(*(column.at(rows.tolist()).cells for column in (*split.columns, target)), strict=True))
        return file.getvalue()

    rng, files = np.random.default_rng(0), {"data/train.csv": text_of(np.flatnonzero(split.parts == 0))}
    for place, part in [*enumerate(PARTS)][1:]:
        rows = rng.permutation(np.flatnonzero(split.parts == place))
        distinct, groups = np.unique(split.groups[rows], return_inverse=True)
        count = min(max(len(distinct) // _ROWS_AN_INSTANCE, 1), _MOST_INSTANCES)
        dealt = rng.permutation(len(distinct))[groups] % count
        files |= {f"instances/{part}/{part}-{n + 1}.csv": text_of(rows[dealt == n]) for n in range(count)}
    return files


def _instructions(target: Column, split: RowSplit, classes: list[str] | None) -> str:
    """It describes the training rows only."""
    rows = np.flatnonzero(split.parts == 0).tolist()
    if classes:
        solution = (
            'an array with a row for each test row and a probability for each of `instance["classes"]`, in that '
            "order. The labels are places in that list. The score is the log loss"
        )
    else:
        solution = "an array with one number for each test row. The score is the root mean squared error"
    lines = [_described(column.at(rows)) for column in (target, *split.columns[:_DESCRIBED])]
    lines += [f"- and {len(split.columns) - _DESCRIBED:,} more"] if len(split.columns) > _DESCRIBED else []
    return (
        f"# Predict {json.dumps(target.name, ensure_ascii=False)}\n\n"
        f"`table.load(instance)` gives the {len(rows):,} training rows as a pandas DataFrame, their labels, and the "
        f"test rows. A solution is {solution}; lower is better. Predict each test row from that row alone.\n\n"
        f"{split.method}\n\nThe target, and then the other columns:\n\n" + "\n".join(lines) + "\n"
    )


def _described(column: Column) -> str:
    filled = [cell for cell in column.cells if cell]
    if column.kind == "number":
        values = f"{np.nanmin(column.numbers):.6g} to {np.nanmax(column.numbers):.6g}"
    else:
        commonest = [cell[:60] for cell, _ in Counter(filled).most_common(5 if column.kind == "category" else 1)]
        values = f"{column.distinct:,} values, such as {json.dumps(commonest, ensure_ascii=False)[1:-1]}"
    missing = f"; {1 - len(filled) / len(column.cells):.1%} missing" if len(filled) < len(column.cells) else ""
    return f"- {json.dumps(column.name[:100], ensure_ascii=False)}: {column.kind}, {values}{missing}"
