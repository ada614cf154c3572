"""Reading studies. Nothing here imports what runs one, so these answer at once."""

from typing import Any

from nightlab.api.kinds import kind
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.report.card import StudyCard, card_of


def show(study: str, *, lab: LabPath = None) -> Any:
    """The summary of a study of any kind, as it stands."""
    return kind(study, lab).show(study, lab)


def list_studies(*, lab: LabPath = None) -> list[StudyCard]:
    """The lab's studies, newest first."""
    if not Ledger.exists(lab):
        return []
    with Ledger(lab) as ledger:
        return [card_of(ledger, row) for row in reversed(ledger.studies.all())]
