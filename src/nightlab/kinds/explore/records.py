"""A world's rows in the ledger.

A *branch* is 0 for the world's archive. An isolated thread writes under its own number, which no other thread reads.
"""

import time
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel

from nightlab.ledger.records import Json
from nightlab.sandbox import SandboxKind

KIND = "explore"
PYTHON = "python"

# A thread is `void` if ledger format 1 refused it because of an unreviewed claim. It neither earns nor costs.
ThreadOutcome = Literal["open", "claim", "refutation", "question", "noise", "refused", "unfinished", "void"]
ClaimStatus = Literal["admitted", "superseded", "demoted", "refused"]
EntryKind = Literal["audit", "verify", "methodology", "challenge", "fate"]


class Origin(BaseModel, frozen=True):
    """A world's `settings`: where it comes from."""

    folder: str | None = None  # the user's, with world.md and perhaps law.py
    from_lab: str | None = None  # the way from the lab to that folder, which still holds when both have moved
    family: str | None = None
    difficulty: int | None = None
    sandbox: SandboxKind = "native"
    sealed: bool = False
    batch: str | None = None  # the population or evaluation that it belongs to
    backup_of: str | None = None


class Secrets(BaseModel, frozen=True):
    """A world's `frozen`. It gives the law away, so no brief, summary or export holds any of it but the text."""

    text: str  # blob: world.md as it began
    seed: str  # of a generated law, of the rivals, and of every draw
    law: str | None = None  # blob: a generated law, or the user's law.py


@dataclass(frozen=True)
class ThreadRow:
    """One explorer's experiments, from a brief to a conclusion."""

    study: str
    number: int
    label: str  # how the run that wants it finds it again
    agent: str
    model: str
    system: str  # blob
    brief: str  # blob
    methodology: int  # its entry; 0 for none
    cohort: str | None = None  # set if the thread is isolated: the id of its group
    sibling: str | None = None  # set if it explores another law of the family: that law's seed
    outcome: ThreadOutcome = "open"
    reason: str = ""
    refuted: int | None = None  # another agent's claim
    closed: float = 0.0  # the credible surprise that its claim explained, from 0 to 10
    created: float = field(default_factory=time.time)

    @property
    def branch(self) -> int:
        return self.number if self.cohort else 0


@dataclass(frozen=True)
class TurnRow:
    """One reply. It is written, with its prediction, before anything runs; `feedback` is set once it is played."""

    study: str
    thread: int
    number: int
    reply: str  # blob
    call: int | None
    move: Json
    seed: int
    observed: Json | None = None
    feedback: str | None = None
    surprise: float | None = None
    created: float = field(default_factory=time.time)


@dataclass(frozen=True)
class ClaimRow:
    """A statement and its check, with what the gate made of them."""

    study: str
    number: int
    branch: int
    thread: int | None  # None for a person's
    agent: str
    statement: str  # the author's words: see `established.py` before showing them
    script: str  # blob: the check
    tools: Json  # name -> blob, as they were: saving a tool again changes no check
    status: ClaimStatus
    reason: str
    reviewed: bool
    evidence: str  # blob: a line for each rival that it rules out, or each observation that it rests on
    worth: float
    successor: int | None = None
    failures: int = 0
    created: float = field(default_factory=time.time)


@dataclass(frozen=True)
class ToolRow:
    """One version of a module that an explorer saved."""

    study: str
    branch: int
    name: str
    source: str  # blob
    agent: str


@dataclass(frozen=True)
class QuestionRow:
    """A question that was left for later threads."""

    study: str
    number: int
    branch: int
    text: str
    agent: str
    claim: int | None = None  # that answers it


@dataclass(frozen=True)
class QueriesRow:
    """Queries whose answers an explorer may have seen."""

    study: str
    number: int
    branch: int
    queries: str  # blob: one a line
    count: int


@dataclass(frozen=True)
class EntryRow:
    """Whatever else happened to a world, such as an audit or a new methodology."""

    study: str
    number: int
    kind: EntryKind
    content: Json
    created: float = field(default_factory=time.time)


class Challenge(BaseModel):
    """The test of a new methodology. It is written, with its share of the error budget, before its first pair."""

    run: str
    text: str
    alpha: float
    pairs: list[tuple[float, float]] = []  # the fitness of the challenger, and of the incumbent
    verdict: Literal["open", "replaced", "kept"] = "open"
