"""What the ledger holds of nights."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import BaseFileLock, FileLock, Timeout

from nightlab.ledger import Ledger
from nightlab.ledger.records import Json
from nightlab.night.slots import Plan, Slot

NightStatus = Literal["running", "paused", "interrupted", "finished", "partial", "no_work", "failed", "missed"]
SlotStatus = Literal["waiting", "running", "interrupted", "finished", "partial", "failed", "missing", "skipped"]
Switch = Literal["paused", "schedule", "missions", "dismissed"]
OPEN = ("running", "paused", "interrupted")  # nights that can go on until their deadline


@dataclass(frozen=True)
class NightRow:
    """One night."""

    id: str  # the date on which its window opens; DATE-manual-N for one that was started by hand
    scheduled: bool
    began: float
    deadline: float
    heartbeat: float
    plan: Json | None = None  # None if it never started
    config: str | None = None  # blob: nightlab.toml as it was when the night began
    status: NightStatus = "running"
    note: str = ""
    give_way: bool = False  # asked of a manual night by the scheduled one


@dataclass(frozen=True)
class SlotRow:
    """How far one slot of a night has come."""

    night: str
    number: int  # from 1, in the order of the plan
    status: SlotStatus = "waiting"
    note: str = ""  # always nightlab's own words: the morning report carries it
    study: str | None = None
    seconds: float = 0.0  # over all resumes
    shortened: bool = False  # it got less time than the plan gave it
    calls_before: int = 0  # its study's journal up to here belongs to earlier slots
    result: Json | None = None  # there once it has ended, so that later work on the study is not the night's

    @property
    def pending(self) -> bool:
        return self.status in ("waiting", "running", "interrupted")


@dataclass(frozen=True)
class _SwitchRow:
    name: str
    value: Json | None


@dataclass(frozen=True)
class MarkRow:
    """A mark for morning review."""

    study: str
    candidate: str | None
    note: str
    number: int | None = None  # the candidate's; a duplicate shares its id with another
    open: bool = True
    created: float = field(default_factory=time.time)


class Diary:
    """A lab's nights."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.nights = ledger.table("nights", NightRow)
        self.slots = ledger.table("slots", SlotRow)
        self.marks = ledger.table("marks", MarkRow)
        self._switches = ledger.table("switches", _SwitchRow)

    def switch(self, name: Switch) -> Json | None:
        row = self._switches.first(name=name)
        return row.value if row else None

    def set_switch(self, name: Switch, value: Json | None) -> None:
        with self.ledger.transaction():
            if not self._switches.first(name=name):
                self._switches.add(_SwitchRow(name, None))
            self._switches.update({"value": value}, name=name)

    def history(self) -> list[NightRow]:
        return sorted(self.nights.all(), key=lambda night: night.began)

    def slots_of(self, night: NightRow) -> list[tuple[Slot, SlotRow]]:
        """Each slot of its plan, with how far it has come."""
        planned = Plan.model_validate(night.plan).slots if night.plan else []
        return list(zip(planned, self.slots.all(night=night.id), strict=True))

    def folder(self, night: str) -> Path:
        return self.ledger.folder / "nights" / night

    def log(self, slot: SlotRow) -> Path:
        return self.folder(slot.night) / f"slot-{slot.number}.log"

    def lock(self) -> BaseFileLock:
        """Held by the one process that runs a night. The system releases it if that process dies."""
        return FileLock(self.ledger.folder / "night.lock", thread_local=False)

    def is_locked(self) -> bool:
        try:
            with self.lock().acquire(timeout=0.03, poll_interval=0.01):  # another reader may be trying it too
                return False
        except Timeout:
            return True
