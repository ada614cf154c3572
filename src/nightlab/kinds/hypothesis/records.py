"""What the ledger holds of a hypothesis study beyond its search. Each field is set once, when its stage is reached."""

import json
from dataclasses import dataclass, field

from nightlab.errors import InputError
from nightlab.files import sha256
from nightlab.ledger import Ledger
from nightlab.ledger.records import Json

KIND = "hypothesis"
CONSENT = "waiting for consent"
START_ANEW = "Fix that, and run the hypothesis again as a new study."  # in a message, where no resume can help


@dataclass(frozen=True)
class HypothesisRow:
    """The stages that a hypothesis study has reached."""

    study: str
    path: str
    text: str  # blob: the file
    options: Json  # consent, the judge, and the time limit that was asked for
    terms: Json | None = None
    lock: str | None = None  # SHA-256 of the terms
    question: Json | None = None  # that an agent is to answer next: its key, and its prompt as a blob
    answers: Json = field(default_factory=dict)  # key -> blob
    baseline: str | None = None  # the null hypothesis with the best settings found
    baseline_settings: int = 0  # how many the tuner has had for it
    ending: str | None = None  # of the search
    finalist: str | None = None  # from here on the test data is open
    evidence: str | None = None  # blob, with the verdict


class Entry:
    """A hypothesis study's own row, read afresh each time."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self.ledger, self.name = ledger, name
        self.table = ledger.table("hypotheses", HypothesisRow)

    @property
    def row(self) -> HypothesisRow:
        kind = self.ledger.study(self.name).kind
        if not (row := self.table.first(study=self.name)):
            raise InputError(f"{self.name} is not a hypothesis study, but of the kind '{kind}'.")
        return row

    def update(self, **changes: object) -> None:
        self.table.update(changes, study=self.name)


def digest(value: object) -> str:
    """The SHA-256 of a value, as JSON with sorted keys."""
    return sha256(json.dumps(value, sort_keys=True))
