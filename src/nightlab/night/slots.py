"""A night's plan: its slots, each with its share of the minutes and units."""

from typing import Any, Literal

from pydantic import BaseModel

from nightlab.config.nights import NightConfig, Share, SlotConfig
from nightlab.providers.config import is_route
from nightlab.report.claims import Standing, weaknesses
from nightlab.sandbox import SandboxKind

SlotKindName = Literal["improve", "retrospective", "validation", "explore", "hypothesis"]

_TRACK: dict[str, Any] = {"minutes": 180, "units": 40, "retrospective": Share(minutes=30, units=5)}
_DEFAULT = NightConfig(
    slots=[
        SlotConfig(problem="cvrp", **_TRACK),
        SlotConfig(problem="miplib_heur", **_TRACK),
        SlotConfig(problem="pglib_opf", validation=True, minutes=30),
    ]
)


def with_slots(night: NightConfig) -> NightConfig:
    """The night whose slots are planned: the user's, or the default one if that names none."""
    return _DEFAULT if night.slots is None else night


class Slot(BaseModel):
    """One piece of a night's work."""

    kind: SlotKindName
    name: str
    source: str  # the problem, the world or the hypothesis file
    minutes: float
    units: float
    model: list[str] = []  # these two as its command gets them, beside nightlab.toml
    routing: str | None = None
    proposers: list[str] = []  # and these two as they then come out
    policy: str | None = None
    most_candidates: int | None = None
    most_trials: int | None = None
    time_limit: float | None = None
    problem: str | None = None  # that a hypothesis is tested on
    digest: str | None = None  # of a hypothesis file
    model_free: bool = False  # a hypothesis that names its treatment calls no model
    missions: list[str] = []
    place: int | None = None  # of this night among the track's nights of the comparison, from 0
    arm: str | None = None  # one of the compared models, or `paired`
    missing: str | None = None  # what it cannot run without
    skipped: str | None = None  # why it has nothing to do

    @property
    def has_model(self) -> bool:
        """Whether it can spend anything."""
        return not self.model_free and any(map(is_route, self.proposers))

    @property
    def title(self) -> str:
        return f"{self.name} ({self.kind})"


class SlotResult(BaseModel):
    """What a slot has come to, in numbers."""

    units: float = 0.0
    reserved: float = 0.0  # the part of `units` that is held for calls in flight, or whose cost is unknown
    units_by_role: dict[str, float] = {}
    model_calls: int = 0
    errors: dict[str, int] = {}  # calls that were not answered, by the kind of error
    fallbacks: int = 0  # calls that went to another model than the one asked for
    complete_routing: bool = True  # the journal says how every call ended, and each proposer has answered
    started_from: str = ""  # which program, and why
    candidates: int = 0
    trials: int = 0
    hunt: str | None = None  # what a hunt has come to
    standing: Standing | None = None
    candidate: str | None = None  # the champion, else the leader
    gain: float | None = None  # the champion's measured gain, else the leader's on dev
    relative: bool = True  # the gain is a share of the start program's score, and not in the score's units
    interval: tuple[float, float] | None = None  # a champion's only
    rescued_pairs: int = 0  # that the champion solved and the start program failed; they are not in the gain
    sandboxed: bool = True
    self_reported: bool = False
    score: float | None = None  # of a validation: the dev mean, its gap to the references, and its failures
    gap: float | None = None
    failed_trials: int = 0
    verdict: str | None = None  # of a hypothesis
    tested: str | None = None  # the statement that the verdict is about
    claims: int = 0  # that a world admitted
    notes: int = 0  # of the user's, that reached its briefs

    @property
    def errors_text(self) -> str:
        """As in `quota 2, auth 1`."""
        return ", ".join(f"{kind} {count}" for kind, count in self.errors.items())

    @property
    def weaknesses(self) -> list[Standing]:
        """What keeps its scores from being evidence."""
        return weaknesses(self.self_reported, self.sandboxed)


class Plan(BaseModel):
    """A night's slots, and the settings that they share."""

    minutes: float
    units: float
    slots: list[Slot]
    compare: list[str] = []
    overrides: list[str] = []  # how the user made this night differ from the configured one
    shortened: str = ""  # what a mission that was put first has taken from the other slots, in words
    disabled: list[str] = []  # missions that are left out
    missing: list[str] = []
    sandbox: SandboxKind = "native"
    workers: int | None = None
    cluster: str | None = None
