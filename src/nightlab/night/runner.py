"""Takes a night through its slots. Starting and resuming are the same thing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nightlab.errors import NightlabError
from nightlab.night.child import Child
from nightlab.night.kinds import KINDS, SlotTurn
from nightlab.night.records import Diary, NightRow, NightStatus, SlotRow, SlotStatus
from nightlab.night.slots import Plan, Slot
from nightlab.night.summary import final_status, read_result
from nightlab.night.window import Countdown
from nightlab.report.stops import stop_of
from nightlab.report.wording import duration

_POLL, _HEARTBEAT = 0.25, 2.0
_GRACE = 20.0  # seconds between asking a study to stop and killing it
_OVERRUN, _STARTUP = 1.1, 30.0  # a study plans for its share; it is stopped at this multiple of it, plus seconds
_SHORT = 0.75  # of its planned time
_TIME_UP = "It was stopped when its time ran out."

Say = Callable[[str], None]


class _Halt(Exception):
    def __init__(self, status: NightStatus, note: str) -> None:
        self.status, self.note = status, note


class NightRunner:
    """Use it while holding the lab's lock for nights."""

    def __init__(self, diary: Diary, night: NightRow, say: Say) -> None:
        self._diary, self._ledger, self._night, self._say = diary, diary.ledger, night, say
        self._plan = Plan.model_validate(night.plan)
        self._config = self._ledger.text(night.config or "")
        self._deadline = Countdown(night.deadline)
        self._grace = min(_GRACE, self._plan.minutes * 60 / 40)

    def run(self) -> None:
        self._set("running", "")
        try:
            for slot, row in self._diary.slots_of(self._night):
                if row.pending:
                    self._check_switches()
                    self._fill(slot, row)
        except _Halt as halt:
            self._set(halt.status, halt.note)
        except KeyboardInterrupt:
            self._set("interrupted", "It was told to stop.")
            raise
        else:
            rows = self._diary.slots.all(night=self._night.id)
            late = self._deadline.left() <= self._grace and any(row.pending or row.note == _TIME_UP for row in rows)
            self._set(final_status([row.status for row in rows]), "It reached its deadline." if late else "")

    def _fill(self, slot: Slot, row: SlotRow) -> None:
        kind = KINDS[slot.kind]
        if kind.is_done(self._ledger, row.study, None):  # the night was killed between its end and the checkpoint
            return self._settle(slot, row, "finished")
        seconds, units = self._shares(row.number - 1)
        study = row.study or kind.study(slot, row, self._diary)
        if study is None:
            return self._settle(slot, row, "skipped", "Its study has no candidates to look back on.")
        if seconds <= 0 or self._deadline.left() <= self._grace:
            return self._settle(slot, row, "partial", _TIME_UP) if row.study else None
        calls = row.calls_before if row.study else self._ledger.calls.value("count(*)", study=study)
        shortened = row.shortened or row.seconds + seconds < _SHORT * slot.minutes * 60
        try:
            command = kind.command(SlotTurn(self._ledger, self._plan, slot, study, seconds, units))
        except NightlabError as error:
            return self._settle(slot, row, "missing", str(error))
        row = self._save(row, status="running", study=study, calls_before=calls, shortened=shortened)
        allowance = f" and {units:.4g} units" if slot.has_model else ""
        self._say(f"{slot.title}: study {study}, for up to {duration(seconds)}{allowance}")
        row, exit_status = self._watch(row, command, seconds * _OVERRUN + _STARTUP)
        return self._settle(slot, row, *self._outcome(slot, row, exit_status))

    def _shares(self, place: int) -> tuple[float, float]:
        pairs = self._diary.slots_of(self._night)
        times = [Account(slot.minutes * 60, row.seconds, row.pending) for slot, row in pairs]
        spend = [Account(slot.units, read_result(self._ledger, slot, row).units, row.pending) for slot, row in pairs]
        left = self._deadline.left()
        kept_back = max(left * 0.05, min(left * 0.2, 10))  # to start a study, for one that runs over, and to stop it
        unspent = self._plan.units - sum(account.used for account in spend)
        return share(times, place, left - kept_back), share(spend, place, unspent)

    def _watch(self, row: SlotRow, command: list[str], most: float) -> tuple[SlotRow, int | None]:
        """Run the command to its end, or to the end of its time, which gives no exit status."""
        before, began, beat = row.seconds, time.monotonic(), 0.0
        with Child(command, self._ledger.folder, self._config, self._diary.log(row)) as child:
            try:
                while (status := child.wait(min(_POLL, self._deadline.left()))) is None:
                    if (taken := time.monotonic() - began) > most or self._deadline.left() <= self._grace:
                        break
                    self._check_switches()
                    if taken >= beat:
                        beat, row = taken + _HEARTBEAT, self._save(row, seconds=before + taken)
            finally:
                child.stop(min(self._grace, self._deadline.left()))
                row = self._save(row, status="interrupted", seconds=before + time.monotonic() - began)
        return row, status

    def _check_switches(self) -> None:
        if self._diary.switch("paused"):
            raise _Halt("paused", "")
        if self._diary.nights.value("give_way", id=self._night.id):
            raise _Halt("interrupted", "It gave way to the scheduled night.")

    def _outcome(self, slot: Slot, row: SlotRow, exit_status: int | None) -> tuple[SlotStatus, str]:
        if KINDS[slot.kind].is_done(self._ledger, row.study, exit_status):
            return "finished", ""
        if exit_status is None:
            return "partial", _TIME_UP
        result = read_result(self._ledger, slot, row)
        answered = result.model_calls > sum(result.errors.values())
        # The error itself may quote a model or a solver, so it stays in the slot's log.
        study = self._ledger.studies.first(name=row.study)
        stop = stop_of(self._ledger, study) if study and study.status == "stopped" else None
        calls = f", after failed calls: {result.errors_text}" if result.errors else ""
        note = stop.cause if stop else f"It stopped with exit status {exit_status}{calls}."
        return "partial" if result.candidates or answered else "failed", note

    def _settle(self, slot: Slot, row: SlotRow, status: SlotStatus, note: str = "") -> None:
        self._save(row, status=status, note=note, result=read_result(self._ledger, slot, row).model_dump())
        self._say(f"{slot.title}: {status}. {note}".strip())

    def _save(self, row: SlotRow, **changes: object) -> SlotRow:
        """A checkpoint, which is also a heartbeat."""
        with self._ledger.transaction():
            self._diary.slots.update(changes, night=row.night, number=row.number)
            self._diary.nights.update({"heartbeat": time.time()}, id=row.night)
        return replace(row, **changes)  # type: ignore[arg-type]

    def _set(self, status: NightStatus, note: str) -> None:
        changes = {"status": status, "note": note, "heartbeat": time.time(), "give_way": False}
        self._diary.nights.update(changes, id=self._night.id)


@dataclass(frozen=True)
class Account:
    """One slot's seconds, or its units."""

    planned: float
    used: float
    pending: bool


def share(accounts: Sequence[Account], place: int, left: float) -> float:
    """What the plan still owes the slot, and all that ended slots have left over.

    If the night has less `left` than it owes, the pending slots lose in proportion.
    """
    owed = [max(account.planned - account.used, 0.0) if account.pending else 0.0 for account in accounts]
    if not accounts[place].planned or left <= 0:
        return 0.0
    if left < sum(owed):
        return left * owed[place] / sum(owed)
    passed_on = sum(account.planned - account.used for account in accounts) - sum(owed)
    return owed[place] + min(max(passed_on, 0.0), left - sum(owed))
