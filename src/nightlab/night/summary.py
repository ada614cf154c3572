"""A night as it stands, from the ledger alone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from nightlab.ledger import CallRow, Ledger
from nightlab.night.design import PAIRED
from nightlab.night.kinds import KINDS
from nightlab.night.records import Diary, NightRow, NightStatus, SlotRow, SlotStatus
from nightlab.night.slots import Plan, Slot, SlotResult
from nightlab.providers.config import name_of
from nightlab.report.card import card_of
from nightlab.study.steering import notes_of

_SNAPSHOT = r"(-\d{4}[\d-]*)?(:latest|\[\w+\])?"  # what providers add to the name of the model that was asked for


class SlotSummary(Slot, SlotResult):
    """`units` are those that count against the allowance, and `minutes` those that it took."""

    number: int
    status: SlotStatus
    note: str
    study: str | None
    planned_minutes: float
    planned_units: float
    shortened: bool
    log: str | None

    @property
    def result_text(self) -> str:
        """Its result in a few words, where that is no gain."""
        return KINDS[self.kind].result_text(self) if self.study and self.status != "failed" else ""


class Night(BaseModel):
    """A night, with what each of its slots has come to."""

    id: str
    scheduled: bool
    status: NightStatus
    note: str
    began: float  # these three in seconds since 1970
    deadline: float
    heartbeat: float  # the last sign of life; for a night that has ended, its end
    resumable: bool
    minutes: float
    planned_minutes: float
    units: float
    reserved: float  # the part of `units` that is held for calls in flight, or whose cost is unknown
    budget: float
    units_by_role: dict[str, float]
    compare: list[str]
    overrides: list[str]
    slots: list[SlotSummary]


def final_status(slots: Sequence[SlotStatus]) -> NightStatus:
    """A night's status once no slot will run any more."""
    tried = set(slots) - {"skipped", "missing", "waiting"}
    if not tried:
        return "no_work"
    if tried == {"failed"}:
        return "failed"
    return "finished" if set(slots) <= {"finished", "skipped"} else "partial"


def summarise_night(diary: Diary, row: NightRow) -> Night:
    """A night whose process has gone is shown as interrupted."""
    plan = Plan.model_validate(row.plan) if row.plan else Plan(minutes=0, units=0, slots=[])
    alive = row.status == "running" and diary.is_locked()
    slots = []
    for slot, own in diary.slots_of(row):
        result = read_result(diary.ledger, slot, own)
        facts = {
            "minutes": own.seconds / 60,
            "planned_minutes": slot.minutes,
            "planned_units": slot.units,
            "status": "interrupted" if own.status == "running" and not alive else own.status,
            "log": str(diary.log(own)) if own.study else None,
        }
        slots.append(SlotSummary.model_validate(vars(slot) | vars(result) | vars(own) | facts))
    if row.status == "running" and not alive:
        row = replace(row, status="interrupted", note="Its process ended without warning.")
    roles = dict.fromkeys(role for slot in slots for role in slot.units_by_role)
    return Night(
        **{
            name: getattr(row, name) for name in ("id", "scheduled", "status", "note", "began", "deadline", "heartbeat")
        },
        resumable=row.status in ("paused", "interrupted"),
        minutes=sum(slot.minutes for slot in slots),
        planned_minutes=plan.minutes,
        units=sum(slot.units for slot in slots),
        reserved=sum(slot.reserved for slot in slots),
        budget=plan.units,
        units_by_role={role: sum(slot.units_by_role.get(role, 0.0) for slot in slots) for role in roles},
        compare=plan.compare,
        overrides=plan.overrides,
        slots=slots,
    )


def read_result(ledger: Ledger, slot: Slot, row: SlotRow) -> SlotResult:
    """As it was fixed when the slot ended, or else as it stands."""
    if row.result is not None:
        return SlotResult.model_validate(row.result)
    if not row.study or not (study := ledger.studies.first(name=row.study)):
        return SlotResult()
    calls = ledger.calls.all(study=study.name)[row.calls_before :]
    result, kind = _spend(slot, calls), KINDS[slot.kind]
    if kind.owns_study:
        card = card_of(ledger, study)
        result.candidates, result.trials = card.candidates, card.trials
        result.sandboxed, result.self_reported = "not sandboxed" not in card.weaknesses, card.trust == "self-reported"
        result.started_from = study.settings.get("started_from", "")
        result.standing, result.relative, result.verdict = card.standing, (card.size or card).relative, card.verdict
        result.hunt = card.hunt
        result.candidate, result.gain = card.champion or card.leader, card.dev_gain
        if size := card.size:
            result.gain, result.interval, result.rescued_pairs = size.gain, size.interval, size.rescued
        result.notes = sum(bool(note.first_shown) for note in notes_of(ledger, study.name))
        kind.add_figures(result, ledger, study.name, calls)
    return result


def _spend(slot: Slot, calls: list[CallRow]) -> SlotResult:
    by_role: dict[str, float] = {}
    for call in calls:
        by_role[call.role] = by_role.get(call.role, 0.0) + call.units
    answered = {call.requested for call in calls if call.status == "ok"}
    expected = set(slot.proposers) if slot.arm == PAIRED else {slot.arm} - {None}
    return SlotResult(
        units=sum(by_role.values()),
        reserved=sum(call.units for call in calls if not call.priced),
        units_by_role=by_role,
        model_calls=len(calls),
        errors=Counter(call.status for call in calls if call.status not in ("ok", "open")),
        fallbacks=sum(map(_fell_back, calls)),
        complete_routing=answered >= expected and not any(call.status in ("open", "lost") for call in calls),
    )


def _fell_back(call: CallRow) -> bool:
    """By nightlab's routing, or by the provider's own choice."""
    asked = re.escape(name_of(call.requested)) + _SNAPSHOT
    return call.route != call.requested or bool(call.actual and not re.fullmatch(asked, call.actual, re.IGNORECASE))
