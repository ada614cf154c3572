"""Steering: the user's notes to a study's proposers. A note stays in every brief until it is withdrawn."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from nightlab.ledger import Ledger
from nightlab.ledger.table import Table
from nightlab.providers import Prompt

_HEADING = "## Notes from the user\nFollow them as far as the rules allow. Where two disagree, the later one holds."


@dataclass(frozen=True)
class SteeringNote:
    """One note. Its times are in seconds since 1970."""

    study: str
    number: int
    text: str
    created: float
    first_shown: float | None = None  # when a brief first carried it
    withdrawn: float | None = None

    @property
    def state(self) -> str:
        """How far it has come, in words."""
        if self.withdrawn:
            return "withdrawn" if self.first_shown else "withdrawn before any brief"
        return "in the briefs" if self.first_shown else "in no brief yet"


def notes_table(ledger: Ledger) -> Table[SteeringNote]:
    """The notes of all studies."""
    return ledger.table("steering", SteeringNote)


def notes_of(ledger: Ledger, study: str) -> list[SteeringNote]:
    """Oldest first, the withdrawn ones too."""
    return notes_table(ledger).all(study=study)


def steered(prompt: Prompt, ledger: Ledger, study: str) -> Prompt:
    """A brief with the study's notes at its end. It records that they were shown."""
    table = notes_table(ledger)
    if not (notes := table.all(study=study, withdrawn=None)):
        return prompt
    for note in notes:
        if not note.first_shown:
            table.update({"first_shown": time.time()}, study=study, number=note.number)
    items = ["- " + note.text.replace("\n", "\n  ") for note in notes]
    return replace(prompt, user="\n".join([prompt.user, "", _HEADING, *items]))


def steering_rows(notes: Sequence[SteeringNote]) -> Iterator[tuple[str, str]]:
    """A row for each note, for the terminal and for reports."""
    for note in notes:
        yield "Steering", f"note {note.number} ({note.state}): {' '.join(note.text.split())}"
