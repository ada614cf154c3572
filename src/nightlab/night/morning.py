"""The morning report: numbers and bookmarks. Nothing that a model, a provider or a solver wrote is in it."""

import shlex
import time
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from nightlab.config.nights import NightConfig
from nightlab.errors import InputError
from nightlab.ledger.ledger import lab_folder
from nightlab.night.atlas.snapshot import AtlasSnapshot, snapshot_state
from nightlab.night.attention import stopped_studies
from nightlab.night.kinds import KINDS
from nightlab.night.past import schedule_drift, settle_past
from nightlab.night.records import Diary, NightRow, NightStatus
from nightlab.night.summary import Night, SlotSummary, summarise_night
from nightlab.night.window import Window, clock_text
from nightlab.report.stops import Stop
from nightlab.report.wording import counted

_SILENCE = 120.0  # seconds without a heartbeat that are worth a word
_MOST_STOPPED = 10
_WORDS = {
    "running": "is still running, so this report is partial",
    "paused": "is paused, so this report is partial",
    "interrupted": "was interrupted, so this report is partial",
    "finished": "finished",
    "partial": "is partial",
    "no_work": "had no work",
    "failed": "failed",
    "missed": "was missed",
}

Kind = Literal[
    "champion",
    "leader",
    "verdict",
    "claims",
    "hunt",
    "failure",
    "missing",
    "resume",
    "mark",
    "night",
    "atlas",
    "config",
]


class Bookmark(BaseModel):
    """Something that the user should look at or do."""

    kind: Kind
    text: str
    study: str | None = None
    candidate: str | None = None
    number: int | None = None  # of a marked candidate
    slot: int | None = None  # the number of the night's slot that it is about
    stopped: bool = False  # it says why a study stands still
    command: str | None = None  # the next step


class MorningReport(BaseModel):
    """What a night came to, and what waits for the user."""

    status: NightStatus | Literal["missing"]
    headline: str
    night: Night | None = None  # None if it is missing
    paused: bool = False
    bookmarks: list[Bookmark] = []
    atlas: AtlasSnapshot | None = None
    created: float


def morning_report(
    diary: Diary | None,
    config: NightConfig,
    id: str | None,
    *,
    scheduled: bool = False,
    config_error: str | None = None,
) -> MorningReport:
    """Of the named night, else of the latest since the last window opened; with `scheduled`, a scheduled one first."""
    now = time.time()
    if config_error and diary and (schedule := diary.switch("schedule")):
        config = NightConfig(start=schedule["start"][:5], minutes=schedule["minutes"])
    window = _last_due(diary, config, now)
    missing = f"The night is missing: none has run since {clock_text(window.opens)}."
    report = MorningReport(status="missing", headline=missing, created=now)
    if config_error:
        text = f"No night can start until this is fixed: {config_error}"
        report.bookmarks.append(Bookmark(kind="config", text=text, command="nightlab night plan"))
    if diary:
        settle_past(diary)
    row, others = _choose(diary.history() if diary else [], window, id, scheduled)
    if not diary:
        return report
    stops = stopped_studies(diary)
    if row:
        report.night = night = summarise_night(diary, row)
        report.status, report.headline = night.status, _headline(night, now)
        report.bookmarks += _of_night(night, stops)
    told = {mark.study for mark in report.bookmarks if mark.stopped}
    report.bookmarks += _of_stops({name: stop for name, stop in stops.items() if name not in told})
    report.paused, report.atlas = bool(diary.switch("paused")), snapshot_state(diary.ledger)
    report.bookmarks += _of_lab(diary, config, others, report.atlas)
    for mark in report.bookmarks:
        if mark.command and mark.command.startswith("nightlab") and diary.ledger.folder != lab_folder():
            mark.command += f" --lab {shlex.quote(str(diary.ledger.folder))}"  # whole, since a report is read elsewhere
    return report


def _choose(
    history: list[NightRow], window: Window, id: str | None, scheduled: bool
) -> tuple[NightRow | None, list[NightRow]]:
    """The night to report on, and others that deserve a bookmark."""
    if id:
        if named := [row for row in history if row.id == id]:
            return named[0], []
        names = ", ".join(row.id for row in history[-10:]) or "none"
        raise InputError(f"There is no night '{id}' in this lab. The latest nights: {names}.")
    if not (recent := [row for row in history if row.id == window.id or row.heartbeat >= window.opens]):
        return None, history[-1:]
    *others, last = sorted(recent, key=lambda row: scheduled and row.scheduled)
    return last, others


def _last_due(diary: Diary | None, config: NightConfig, now: float) -> Window:
    """The last window that has closed, or the open one if a scheduler should have started its night by now."""
    window = Window.latest(now, config.start, config.minutes)
    since = ((diary and diary.switch("schedule")) or {}).get("since", now)
    return window if window.closes <= now or since <= window.opens <= now - _SILENCE else window.shifted(-1)


def spent_text(units: float, reserved: float, budget: float | None = None) -> str:
    """What is known to be spent, apart from what is only reserved."""
    allowance = "" if budget is None else f" of {budget:g}"
    held = f" and {reserved:.2f} reserved" if reserved else ""
    return f"{max(units - reserved, 0):.2f}{allowance} units spent{held}"


def _headline(night: Night, now: float) -> str:
    text = f"Night {night.id} {_WORDS[night.status]}"
    if any(slot.study for slot in night.slots):
        confirmed = sum(slot.standing == "confirmed" for slot in night.slots)
        parts = [counted(confirmed, "confirmed gain")] if confirmed else []
        if verdicts := sum(bool(slot.verdict) for slot in night.slots):
            parts.append(counted(verdicts, "verdict"))
        if hunts := sum(bool(slot.hunt) for slot in night.slots):
            parts.append(counted(hunts, "hunt"))
        if failed := sum(slot.status == "failed" for slot in night.slots):
            parts.append(f"{counted(failed, 'slot')} failed")
        text += f": {', '.join(parts) or 'nothing confirmed'}, {spent_text(night.units, night.reserved, night.budget)}"
    silent = night.status == "running" and now - night.heartbeat > _SILENCE
    return f"{text}. {f'No heartbeat since {clock_text(night.heartbeat)}.' if silent else night.note}".strip()


def _of_night(night: Night, stops: dict[str, Stop]) -> Iterator[Bookmark]:
    if night.resumable:
        text = f"The night can go on until {clock_text(night.deadline)}."
        yield Bookmark(kind="resume", text=text, command="nightlab night run --resume")
    for slot in night.slots:
        yield from _of_slot(slot, stops.get(slot.study or ""))


def _of_slot(slot: SlotSummary, stop: Stop | None) -> Iterator[Bookmark]:
    def about(kind: Kind, text: str, verb: str) -> Bookmark:
        command = f"nightlab {verb} {shlex.quote(slot.study or '')}"
        candidate = slot.candidate if kind in ("champion", "leader") else None
        text = f"{slot.name}: {text}"
        return Bookmark(kind=kind, text=text, study=slot.study, candidate=candidate, slot=slot.number, command=command)

    caveat = "".join(f", {weakness}" for weakness in slot.weaknesses)
    tested = f" Tested: {slot.tested}" if slot.tested else ""
    if slot.interval:
        yield about("champion", f"review the new champion {slot.candidate}{caveat}.{tested}", "show")
    elif slot.candidate:
        yield about("leader", f"{slot.candidate} leads on dev, and is not confirmed.", "show")
    if slot.verdict and not slot.interval:
        yield about("verdict", f"the verdict is {slot.verdict}{caveat}.{tested}", "show")
    if slot.hunt:
        yield about("hunt", f"{slot.hunt.rstrip('.')}.", "show")
    if slot.claims:
        yield about("claims", f"read the {counted(slot.claims, 'new claim')}.", "show")
    if slot.failed_trials:
        yield about("failure", f"the champion failed {counted(slot.failed_trials, 'trial')} of validation.", "show")
    if slot.status == "missing":
        yield Bookmark(kind="missing", text=f"{slot.name} did not run. {slot.note}", slot=slot.number)
    elif slot.status == "failed" and stop:
        yield _stopped("failure", f"{slot.title} failed, and its log is {slot.log}.", slot.study, stop, slot.number)
    elif slot.status == "failed":
        text, command = f"{slot.title} failed. {slot.note}", f"tail {shlex.quote(slot.log)}" if slot.log else None
        yield Bookmark(kind="failure", text=text, slot=slot.number, command=command)
    elif slot.status in ("partial", "interrupted") and stop and KINDS[slot.kind].owns_study:
        yield _stopped("resume", f"{slot.name}: its study is not finished.", slot.study, stop, slot.number)


def _stopped(kind: Kind, opening: str, study: str | None, stop: Stop, slot: int | None = None) -> Bookmark:
    text = f"{opening} {stop.cause} {stop.advice}"
    return Bookmark(kind=kind, text=text, study=study, slot=slot, stopped=True, command=next(iter(stop.commands), None))


def _of_stops(stops: dict[str, Stop]) -> Iterator[Bookmark]:
    for name, stop in list(stops.items())[:_MOST_STOPPED]:
        yield _stopped("resume", f"Study {name} is not finished.", name, stop)
    if older := list(stops)[_MOST_STOPPED:]:
        yield Bookmark(kind="resume", stopped=True, text=f"Older studies that are not finished: {', '.join(older)}.")


def _of_lab(
    diary: Diary, config: NightConfig, others: list[NightRow], atlas: AtlasSnapshot | None
) -> Iterator[Bookmark]:
    for row in others:
        text = f"Night {row.id} {_WORDS[summarise_night(diary, row).status].partition(',')[0]}."
        yield Bookmark(kind="night", text=text, command=f"nightlab night report {row.id}")
    if diary.switch("paused"):
        yield Bookmark(kind="resume", text="Nights are paused: none will start.", command="nightlab night continue")
    if drift := schedule_drift(diary, config):
        yield Bookmark(kind="missing", text=drift, command="nightlab night schedule --apply")
    for mark in diary.marks.all(open=True):
        what = f"{mark.study} #{mark.number} ({mark.candidate})" if mark.candidate else mark.study
        text, command = f"Marked for review: {what}. {mark.note}".strip(), f"nightlab show {mark.study}"
        yield Bookmark(
            kind="mark", text=text, study=mark.study, candidate=mark.candidate, number=mark.number, command=command
        )
    if atlas and atlas.stale:
        yield Bookmark(kind="atlas", text="The atlas is stale: its last refresh failed.", command="nightlab atlas list")
