"""Other tools' logs, kept in the lab to be looked at. They are no study: no brief, night or release reads them."""

import functools
import itertools
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from nightlab.api.kinds import StrPath
from nightlab.errors import InputError
from nightlab.files import read_text
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.report.claims import Standing
from nightlab.report.experiments import Results
from nightlab.report.logs import MAX_BYTES, parse_log


@dataclass(frozen=True)
class ImportRow:
    name: str
    file: str  # without its folder
    log: str  # blob
    metric: str
    direction: str
    experiments: int
    best: float | None
    created: float = field(default_factory=time.time)


class Imported(BaseModel):
    name: str
    standing: Standing = "imported and unvalidated"
    metric: str
    direction: str
    experiments: int
    best: float | None
    notes: list[str]


def import_log(
    log: StrPath,
    *,
    name: str | None = None,
    metric: str | None = None,
    direction: str | None = None,
    lab: LabPath = None,
) -> Imported:
    """Importing the same log again changes nothing. Another log never takes an earlier one's place."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,79}", name):
        raise InputError(f"--name: '{name}' cannot name a log: use up to 80 letters, digits, '_', '-' and '.'.")
    text = read_text(path := Path(log), MAX_BYTES)
    results = parse_log(text, str(path), metric=metric, direction=direction)
    with Ledger(lab, create=True) as ledger, ledger.transaction():
        imports = ledger.table("imports", ImportRow)
        same = {"log": ledger.put_text(text), "metric": results.metric, "direction": results.direction}
        if not (row := imports.first(**same, **({"name": name} if name else {}))):
            if name and imports.first(name=name):
                raise InputError(f"Another log is imported as '{name}' already. Choose another --name.")
            stem = re.sub(r"[^\w.-]+", "-", path.stem).strip("-.")[:60] or "log"
            names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
            name = name or next(free for free in names if not imports.first(name=free))
            count, best = len(results.experiments), results.best.score if results.best else None
            row = imports.add(ImportRow(name, path.name, same["log"], results.metric, results.direction, count, best))
    return Imported.model_validate(vars(row) | {"notes": results.notes})


def imported(ledger: Ledger) -> list[ImportRow]:
    return ledger.table("imports", ImportRow).all()


def read_import(ledger: Ledger, name: str) -> tuple[ImportRow, Results]:
    if not (row := ledger.table("imports", ImportRow).first(name=name)):
        raise InputError(f"No log is imported as '{name}'.")
    return row, _parsed(ledger.text(row.log), name, row.metric, row.direction)


@functools.lru_cache(4)
def _parsed(text: str, name: str, metric: str, direction: str) -> Results:
    return parse_log(text, name, metric=metric, direction=direction)
