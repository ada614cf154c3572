"""What a hunt has found: each instance's best solution, the chain that led to it, and how it stands.

A hunt is an improve study whose result is a solution, and never a program's gain.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, computed_field

from nightlab.ledger import Ledger
from nightlab.ledger.table import Table
from nightlab.scores import Reference
from nightlab.study.settings import HuntSettings
from nightlab.study.wording import counted

BEST = "best"  # in a study's folder


@dataclass(frozen=True)
class FindRow:
    """A solution that was better than all before it on its instance, or the one that the hunt began with."""

    study: str
    instance: str
    number: int
    score: float
    objective: float  # in the file's own units, as a reference value is
    solution: str  # blob, for `sandbox.decode`
    candidate: int | None = None  # its number; 0 is the start program, and None a solution that was given
    program: str | None = None
    seed: int | None = None
    origin: str = ""  # of one that was given: its file or its study
    credit: str = ""  # and whose construction it goes back to, if anyone's
    stale: bool = False  # the verifier has changed, and no longer gives it this score
    created: float = field(default_factory=time.time)


class ChainLink(BaseModel, from_attributes=True):
    """One run that improved on the best solution, which it had been handed."""

    candidate: int
    program: str
    seed: int
    objective: float
    solution: str  # SHA-256, as the program handed it in


class GivenSolution(BaseModel, from_attributes=True):
    """The solution that a hunt began with."""

    origin: str
    credit: str  # empty if it goes back to a hunt from nothing
    objective: float
    solution: str  # SHA-256


class HuntResult(BaseModel):
    """The best solution of one instance."""

    instance: str
    direction: Literal["min", "max"]
    reference: Reference | None
    given: GivenSolution | None
    chain: list[ChainLink]  # oldest first
    file: str | None  # in the study's folder; None if there is no solution, or it is still someone else's

    @computed_field  # type: ignore[prop-decorator]
    @property
    def score(self) -> float | None:
        """In the file's own units."""
        last = self.chain[-1] if self.chain else self.given
        return last.objective if last else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def standing(self) -> Literal["better", "equal", "worse"] | None:
        """Against the reference value, beyond its rounding."""
        if self.score is None or not self.reference:
            return None
        ahead = self.ahead_of(self.reference.value)
        return "equal" if abs(ahead) <= self.reference.margin else "better" if ahead > 0 else "worse"

    @property
    def credit(self) -> str:
        """Whose construction it began with, if anyone's."""
        return self.given.credit if self.given else ""

    def ahead_of(self, value: float) -> float:
        """By how much its score is better."""
        return ((self.score or 0.0) - value) * (1 if self.direction == "max" else -1)


def finds(ledger: Ledger) -> Table[FindRow]:
    """The table of all hunts' chains."""
    return ledger.table("finds", FindRow)


def best_find(ledger: Ledger, study: str, instance: str) -> FindRow | None:
    """The best solution so far."""
    return next(iter(finds(ledger).latest(1, study=study, instance=instance, stale=False)), None)


def file_of(hunt: HuntSettings, find: FindRow) -> str | None:
    """Where a best solution is written. Someone else's construction is not passed off as ours."""
    return None if find.credit else f"{BEST}/{find.instance}{hunt.suffix}"


def hunt_results(ledger: Ledger, study: str) -> list[HuntResult]:
    """In the order of the instances. Empty for a study that is no hunt."""
    row = ledger.study(study)
    if not row.settings.get("hunt"):
        return []
    hunt, chains = HuntSettings.model_validate(row.settings["hunt"]), defaultdict(list)
    for find in finds(ledger).all(study=study, stale=False):
        chains[find.instance].append(find)
    return [
        HuntResult(
            instance=name,
            direction=(reference and reference.direction) or row.frozen["objectives"]["score"],
            reference=reference,
            given=next((GivenSolution.model_validate(find) for find in chains[name] if find.origin), None),
            chain=[ChainLink.model_validate(find) for find in chains[name] if not find.origin],
            file=file_of(hunt, chains[name][-1]) if chains[name] else None,
        )
        for name, reference in hunt.references.items()
    ]


def standing_text(result: HuntResult) -> str:
    """A score, against its dated reference value. That may have been beaten since, so nothing is called a record."""
    if result.score is None:
        return "no feasible solution"
    if not (known := result.reference):
        return f"{result.score:.13g}; there is no reference value"
    noun = "value" if known.kind == "best known" else known.kind
    value = f"the {noun} of {known.date}" if known.date else f"the undated {noun}"
    by = "" if result.standing == "equal" else f" by {abs(result.ahead_of(known.value)):.3g}"
    words = {"better": "better than", "equal": "equal to", "worse": "short of"}[result.standing or "equal"]
    source = ", ".join(filter(None, [f"{known.value:.13g}", known.source]))
    return f"{result.score:.13g}, {words} {value}{by} ({source})"


def result_line(results: Sequence[HuntResult]) -> str:
    """What a hunt has come to, in a sentence without its full stop."""
    credits = sorted({result.credit for result in results} - {""})
    start = f", starting from a construction by {' and '.join(credits)}" if credits else ""
    if credits and not any(result.chain for result in results):
        return f"No improvement on the construction by {' and '.join(credits)}"
    if len(results) == 1:
        return f"Best solution for {results[0].instance}{start}: {standing_text(results[0])}"
    return f"Best solutions of {counted(len(results), 'instance')}{start}: {tally_text(results)}"


def tally_text(results: Sequence[HuntResult]) -> str:
    """How many instances stand where."""
    words = {
        "better": "better than the reference value",
        "equal": "equal to the reference value",
        "worse": "short of the reference value",
        None: "with no reference value",
    }
    solved = [result.standing for result in results if result.score is not None]
    counts = {text: solved.count(standing) for standing, text in words.items()}  # type: ignore[arg-type]
    counts["with no solution"] = len(results) - len(solved)
    return ", ".join(f"{count:,} {text}" for text, count in counts.items() if count)
