"""Making a world, and starting one afresh."""

import json
import os
import random
import secrets
from dataclasses import replace
from pathlib import Path

from nightlab.errors import InputError, SandboxError
from nightlab.files import read_text, write_whole
from nightlab.kinds.explore.archive import MAX_TERRITORY, Archive, read_territory
from nightlab.kinds.explore.law import draw_law, users_law
from nightlab.kinds.explore.records import KIND, PYTHON, Origin, Secrets
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.records import SpendingRow
from nightlab.library import worlds
from nightlab.sandbox import SandboxKind, pinned


def new_world(ledger: Ledger, name: str, territory: str, folder: Path | None, sandbox: SandboxKind) -> str:
    """Make a world from a description or from a user's folder, and give its name."""
    if bool(territory.strip()) == bool(folder):
        raise InputError('Describe the territory, as in `world new NAME "sorting"`, or name a folder with --from.')
    if len(territory) > MAX_TERRITORY:
        raise InputError(f"The territory may have {MAX_TERRITORY} characters at most.")
    if name == PYTHON:
        raise InputError(f"'{PYTHON}' is the built-in world. Choose another name.")
    text = read_territory(folder / "world.md") if folder else territory.strip()
    origin = Origin(sandbox=_kept(sandbox))
    if folder:
        folder = folder.resolve()
        from_lab = os.path.relpath(folder, ledger.folder.resolve())
        origin = Origin(folder=str(folder), from_lab=from_lab, sandbox=origin.sandbox)
    return _add(ledger, name, origin, text, secrets.token_hex(16), _users_law(folder) if folder else None)


def _kept(sandbox: SandboxKind) -> SandboxKind:
    """A world can be made where no sandbox works. It is refused when a script is to run."""
    try:
        return pinned(sandbox)
    except SandboxError:
        if sandbox != "auto":
            raise
        return "native"


def ensure_python(ledger: Ledger) -> None:
    """Make the built-in world, if the lab lacks it."""
    with ledger.transaction():
        if not ledger.studies.first(name=PYTHON):
            _add(ledger, PYTHON, Origin(sandbox=_kept("auto")), worlds.PYTHON_WORLD, secrets.token_hex(16), None)


def users_seed(seed: int | str) -> str:
    """A seed as `generate_world` takes it. The prefix keeps it apart from the sealed worlds' seeds."""
    if not str(seed).strip():
        raise InputError("A seed is a number, or any word.")
    return f"world/{str(seed).strip()}"


def family_of(seed: str, named: str | None) -> str:
    """The family that is named, or else the one that the seed draws."""
    return (named or random.Random(f"{seed}/family").choice(worlds.FAMILIES)).strip().lower()


def generate_world(ledger: Ledger, seed: str, origin: Origin) -> str:
    """The same seed and origin give the same world. Its name says nothing of the seed, from which the law follows."""
    family = family_of(seed, origin.family)
    difficulty = 1 if origin.difficulty is None else origin.difficulty
    origin = origin.model_copy(update={"family": family, "difficulty": difficulty, "sandbox": _kept(origin.sandbox)})
    text, law = worlds.family(family).describe(difficulty), json.dumps(draw_law(family, difficulty, seed))
    with ledger.transaction():
        for row in ledger.studies.all(kind=KIND, problem=family):
            if row.frozen["seed"] == seed and Origin.model_validate(row.settings) == origin:
                return row.name
        return _add(ledger, ledger.free_name(family), origin, text, seed, law)


def _users_law(folder: Path) -> str | None:
    file = folder / "law.py"
    if not file.exists():
        return None
    source = read_text(file)
    users_law(file, source, "")
    return source


def _add(ledger: Ledger, name: str, origin: Origin, text: str, seed: str, law: str | None) -> str:
    ledger.study_folder(name)  # refuses a bad name
    frozen = Secrets(text=ledger.put_text(text), seed=seed, law=ledger.put_text(law) if law else None)
    with ledger.transaction():
        if ledger.studies.first(name=name):
            raise InputError(f"There is a study '{name}' already. Choose another name.")
        row = StudyRow(name, KIND, origin.family or name, origin.model_dump(), frozen.model_dump(), {}, "open")
        ledger.studies.add(row)
    Archive(ledger, name).text()  # lays out world.md
    return name


def reset_world(archive: Archive) -> str:
    """Move all that the world has recorded to a backup, which is a world of its own, and give its name."""
    ledger, name = archive.ledger, archive.name
    frozen, text = archive.secrets, archive.text()
    if archive.users_folder:
        law = _users_law(archive.users_folder)
        frozen = frozen.model_copy(update={"law": ledger.put_text(law) if law else None})
    tables = (archive.threads, archive.turns, archive.claims, archive.tools, archive.questions, archive.queries)
    with ledger.transaction():
        row, backup = ledger.study(name), ledger.free_name(f"{name}.backup")
        settings = row.settings | {"backup_of": name, "batch": None}
        ledger.studies.add(replace(row, name=backup, settings=settings, status="finished"))
        for table in (*tables, archive.entries, ledger.calls, ledger.table("spending", SpendingRow)):
            table.update({"study": backup}, study=name)
        fresh = {"frozen": frozen.model_dump(), "state": {}, "status": "open", "message": "", "elapsed": 0.0}
        ledger.studies.update({**fresh}, name=name)
    write_whole(ledger.study_folder(backup) / "world.md", text.encode())
    return backup
