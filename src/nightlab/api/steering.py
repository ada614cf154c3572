"""Steering a study of any kind with notes to its proposers."""

import time

from nightlab.errors import InputError
from nightlab.kinds.explore.records import KIND as WORLD
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.proposers.contract import is_model_free
from nightlab.report.wording import printable
from nightlab.study.steering import SteeringNote, notes_of, notes_table
from nightlab.study.study import COMPARISON

MOST_CHARACTERS = 1000
_MOST_NOTES = 10  # in a brief at once


def steer(
    study: str, note: str | None = None, *, withdraw: int | None = None, lab: LabPath = None
) -> list[SteeringNote]:
    """Put a note into a study's briefs from the next one on, or withdraw one by its number. Gives all its notes."""
    with Ledger(lab) as ledger, ledger.transaction():
        row = ledger.study(study)
        if (note is not None or withdraw is not None) and (reason := why_not_steerable(row)):
            raise InputError(f"Study {study} cannot be steered: {reason}")
        if withdraw is not None:
            _withdraw(ledger, study, withdraw)
        if note is not None:
            _add(ledger, study, printable(note).strip())
        return notes_of(ledger, study)


def why_not_steerable(row: StudyRow) -> str | None:
    """Why no proposer would read a note, if none would."""
    if row.kind == WORLD:  # it goes on from run to run
        closed = row.settings.get("sealed") or row.settings.get("backup_of")
        return "it is a sealed world or a backup, which must stay as it is." if closed else None
    if row.status == "finished":
        return "it is finished, so it writes no more briefs."
    if row.kind == COMPARISON:
        return "it tests one fixed change, and asks for no candidates."
    if is_model_free(row.settings["routing"]["proposers"]):
        return f"it has no model or agent to read a note. `nightlab resume {row.name} --model MODEL` gives it one."
    return None


def _add(ledger: Ledger, study: str, text: str) -> None:
    table = notes_table(ledger)
    standing = table.all(study=study, withdrawn=None)
    if not text:
        raise InputError("The note is empty. Write what the proposers should do or leave alone.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A note may have {MOST_CHARACTERS:,} characters; this one has {len(text):,}.")
    if any(note.text == text for note in standing):  # a form that was sent twice
        return
    if len(standing) >= _MOST_NOTES:
        raise InputError(
            f"Study {study} has {_MOST_NOTES} notes in its briefs, which is the limit. "
            f"Withdraw one first: nightlab steer {study} --withdraw {standing[0].number}"
        )
    table.add(SteeringNote(study, table.value("count(*)", study=study) + 1, text, time.time()))


def _withdraw(ledger: Ledger, study: str, number: int) -> None:
    if number not in [note.number for note in notes_of(ledger, study)]:
        raise InputError(f"Study {study} has no note {number}. `nightlab steer {study}` lists its notes.")
    notes_table(ledger).update({"withdrawn": time.time()}, study=study, number=number, withdrawn=None)
