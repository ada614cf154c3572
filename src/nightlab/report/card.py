"""A study of any kind at a glance."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from nightlab.decide import Measurement
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.records import KIND as WORLD
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.report.claims import Standing, brief_text, gain_text, weaknesses
from nightlab.report.wording import counted, lab_option, one_line
from nightlab.study.hunt import hunt_results, result_line
from nightlab.study.study import COMPARISON, KIND

_MEASUREMENT = TypeAdapter(Measurement)
_LISTED = 20


@dataclass(frozen=True)
class StudyCard:
    """What lists, pages and the morning report say of a study. No trial is read for it."""

    name: str
    kind: str
    problem: str
    status: str
    message: str
    created: float
    seconds: float
    calls: int
    units: float
    weaknesses: list[Standing]
    reserved: float = 0.0  # the part of `units` that is held for calls in flight, or whose cost is unknown
    relative: bool = True  # its dev gains are shares of the start program's score
    candidates: int = 0
    trials: int = 0
    leader: str | None = None  # if it is not the champion
    champion: str | None = None
    size: Measurement | None = None  # the champion's
    dev_gain: float | None = None  # the leader's
    claims: int | None = None  # that stand in a world
    verdict: str | None = None  # of a hypothesis
    hunt: str | None = None  # what a hunt has come to

    @property
    def live(self) -> bool:
        """Whether it may change."""
        return self.status in ("running", "open")

    @property
    def trust(self) -> Standing:
        """The standing of its dev figures."""
        return self.weaknesses[0] if self.weaknesses else "leader only"

    @property
    def standing(self) -> Standing | None:
        """The standing of its gain, if it has one."""
        if self.size and not self.weaknesses:
            return "confirmed"
        return self.trust if self.size or self.leader else None

    @property
    def confirmed(self) -> bool:
        """A gain or a discovery, on evidence that can bear the word."""
        return not self.weaknesses and (bool(self.size) or self.verdict == "DISCOVERY_CONFIRMED")


def card_of(ledger: Ledger, row: StudyRow) -> StudyCard:
    """The study as it stands."""
    name = row.name
    status = "interrupted" if row.status == "running" and not ledger.is_locked(name) else row.status
    calls, units = ledger.spent(name)
    weak = weaknesses(row.frozen.get("self_reported", False), row.settings.get("sandbox") != "none")
    card = StudyCard(name, row.kind, row.problem, status, row.message, row.created, row.elapsed, calls, units, weak)
    card = replace(card, reserved=ledger.calls.value("total(units)", study=name, priced=False))
    if row.kind == WORLD:
        # From the calls themselves: in a world that an earlier release has reset, the sums still hold the backup's.
        calls, units = (ledger.calls.value(total, study=name) for total in ("count(*)", "total(units)"))
        return replace(card, calls=calls, units=units, claims=len(Archive(ledger, name).standing()))
    candidates, trials = ledger.candidates.value("max(number)", study=name), ledger.trials.value("count(*)", study=name)
    card = replace(card, candidates=candidates or 0, trials=trials)
    card = replace(card, verdict=row.state.get("verdict"))
    if row.kind not in (KIND, COMPARISON):
        return card
    if results := hunt_results(ledger, name):
        return replace(card, hunt=result_line(results))
    sizes = [(a.outcome or {}).get("measurement") for a in ledger.attempts.all(study=name, objective=None)]
    size = next((_MEASUREMENT.validate_python(size) for size in reversed(sizes) if size), None)
    leaders = row.state["standing"]["leaders"]
    leader = ledger.candidates.first(study=name, id=leaders[-1]) if leaders else None
    return replace(
        card,
        leader=leader.id if leader else None,
        champion=row.state["standing"]["champion"] if size else None,
        relative=row.state.get("relative", True),
        size=size,
        dev_gain=leader.gain if leader else None,
    )


def result_text(card: StudyCard) -> str:
    """What the study has come to, in a few words."""
    if card.hunt:
        return card.hunt
    if card.size:
        return f"{brief_text(card.size)}, {card.standing}"
    if card.leader:
        return f"nothing confirmed; {gain_text(card.dev_gain, card.relative)} on dev"
    if card.claims is not None:
        return counted(card.claims, "claim")
    if card.verdict:
        return ", ".join([card.verdict, *card.weaknesses])
    return "nothing confirmed" if card.kind == KIND else "no verdict"


def listing(cards: Sequence[StudyCard], lab: LabPath, whole: bool) -> str:
    """A table of the latest studies, or with `whole` of all."""
    if not cards:
        return "There is no study yet. Try `nightlab demo`, or name your lab with --lab."
    rows = [("Study", "Problem", "Started", "Status", "Result")]
    for card in cards if whole else cards[:_LISTED]:
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(card.created))
        rows.append((card.name, one_line(card.problem, 24), started, card.status, result_text(card)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if older := len(cards) + 1 - len(rows):
        lines.append(f"and {older:,} older: nightlab show --all{lab_option(lab)}")
    return "\n".join(lines)
