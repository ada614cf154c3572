"""The [night] and [atlas] tables of nightlab.toml."""

import datetime
import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nightlab.problem.config import MAX_TIME_LIMIT
from nightlab.sandbox import SandboxKind

MAX_MINUTES = 23 * 60  # so that two nights never overlap, even on the day that loses an hour


def _clock_time(value: object) -> datetime.time:
    if isinstance(value, datetime.time) and not value.second:
        return value
    if not isinstance(value, str) or not (found := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", value.strip())):
        raise ValueError('write the hour and minute on the 24-hour clock, as in "22:00"')
    return datetime.time(int(found[1]), int(found[2]))


def _one_line(text: str) -> str:
    if not text.strip() or min(text) < " ":
        raise ValueError("it must not be empty, or hold a tab or a line break")
    return text.strip()


def _names(value: object) -> object:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


ClockTime = Annotated[datetime.time, BeforeValidator(_clock_time)]
Names = Annotated[list[str], BeforeValidator(_names)]
Command = Annotated[list[str], BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value)]
Text = Annotated[str, AfterValidator(_one_line)]
Minutes = Annotated[float, Field(gt=0, le=MAX_MINUTES)]
Units = Annotated[float, Field(ge=0)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Share(_Table):
    minutes: Minutes
    units: Units


class SlotConfig(_Table):
    problem: Text | None = None
    world: Text | None = None
    hypothesis: Text | None = None
    validation: bool = False  # score the champion, and propose nothing
    minutes: Minutes | None = None  # slots that name none share what the others leave
    units: Units | None = None
    retrospective: Share | None = None
    model: Names = []
    routing: Text | None = None
    candidates: int | None = Field(default=None, ge=1)
    trials: int | None = Field(default=None, ge=1)
    time_limit: float | None = Field(default=None, gt=0, le=MAX_TIME_LIMIT)

    @property
    def kind(self) -> Literal["improve", "validation", "explore", "hypothesis"]:
        if self.world or self.hypothesis:
            return "explore" if self.world else "hypothesis"
        return "validation" if self.validation else "improve"

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if not (self.problem or self.world or self.hypothesis):
            raise ValueError("name a problem, a world or a hypothesis")
        takes = {
            "improve": {"problem", "units", "retrospective", "model", "routing", "candidates", "trials", "time_limit"},
            "validation": {"problem", "time_limit"},
            "explore": {"world", "units", "model", "candidates"},
            "hypothesis": {"hypothesis", "problem", "units", "model", "candidates", "trials", "time_limit"},
        }[self.kind] | {"minutes", self.kind}
        if others := [name for name in type(self).model_fields if name not in takes and getattr(self, name)]:
            raise ValueError(f"a slot of the kind '{self.kind}' takes no {others[0]}")
        return self


class NightConfig(_Table):
    start: ClockTime = datetime.time(22)
    minutes: Minutes = 480
    units: Units = 90
    report_at: ClockTime = datetime.time(7)
    report_command: Command = []
    compare: Names = []
    alternate: bool = True
    workers: int | None = Field(default=None, ge=1)
    sandbox: SandboxKind = "auto"
    cluster: Text | None = None
    slots: list[SlotConfig] | None = Field(default=None, max_length=50)

    def unassigned(self, measure: Literal["minutes", "units"]) -> float:
        parts = [part for slot in self.slots or () for part in (slot, slot.retrospective) if part]
        return round(float(getattr(self, measure) - sum(getattr(part, measure) or 0 for part in parts)), 9)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if len(self.compare) not in (0, 2):
            raise ValueError('compare takes two models, as in ["fable", "astra"]')
        for measure in ("minutes", "units"):
            if (rest := self.unassigned(measure)) < 0:
                raise ValueError(f"the slots take {-rest:g} {measure} more than the night's {getattr(self, measure):g}")
        if not self.unassigned("minutes") and any(slot.minutes is None for slot in self.slots or ()):
            raise ValueError("a slot names no minutes, and the others leave it none")
        return self


class AtlasConfig(_Table):
    source: Text | None = None
    missions: dict[str, Text] = {}  # a card's id -> a problem
