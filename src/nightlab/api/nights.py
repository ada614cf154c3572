"""Planning, running and reading nights."""

import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel

from nightlab.config import Config, load_config
from nightlab.errors import InputError, NightlabError
from nightlab.files import write_whole
from nightlab.ledger import CandidateRow, Ledger
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.night import attention, morning, start
from nightlab.night.comparison import ModelComparison, compare_models
from nightlab.night.morning import MorningReport
from nightlab.night.past import settle_past
from nightlab.night.plan import Overrides, make_plan
from nightlab.night.records import Diary, MarkRow
from nightlab.night.runner import Say
from nightlab.night.schedule import install
from nightlab.night.schedule.install import Schedule
from nightlab.night.schedule.jobs import SchedulerName
from nightlab.night.slots import Plan
from nightlab.night.summary import Night, summarise_night
from nightlab.night.text import markdown
from nightlab.night.window import Window
from nightlab.study.create import items

_MAX_NOTE = 500
_SECONDS_TO_DELIVER = 300


class ReviewMark(BaseModel, from_attributes=True):
    """A study or a candidate that the user wants to look at in the morning."""

    study: str
    candidate: str | None
    number: int | None  # the candidate's
    note: str
    created: float


class NightState(BaseModel):
    """Whether nights are paused, running or scheduled."""

    paused: bool
    running: str | None  # the night's id
    resumable: str | None
    scheduled: bool  # by `night schedule --apply`
    next_start: float  # when the next window opens, in seconds since 1970
    config_error: str | None = None  # why nightlab.toml cannot be read; no night can start until it can


def readable_config() -> tuple[Config, str | None]:
    """nightlab.toml; or the defaults, and why it cannot be read. A typo there must not hide what has happened."""
    try:
        return load_config(), None
    except InputError as error:
        return Config(), str(error)


@contextlib.contextmanager
def reading(lab: LabPath) -> Iterator[Diary | None]:
    """None where there is no lab yet: reading creates none."""
    if not Ledger.exists(lab):
        yield None
        return
    with Ledger(lab) as ledger:
        yield Diary(ledger)


@contextlib.contextmanager
def writing(lab: LabPath) -> Iterator[Diary]:
    """The lab's nights. It creates the lab if there is none."""
    with Ledger(lab, create=True) as ledger:
        yield Diary(ledger)


def plan_night(
    *,
    model: str | Sequence[str] = (),
    routing: str | None = None,
    minutes: float | None = None,
    units: float | None = None,
    lab: LabPath = None,
) -> Plan:
    """What the next night would do, and what it lacks. It spends and writes nothing."""
    overrides = Overrides(model=items(model), routing=routing, minutes=minutes, units=units)
    with reading(lab) as diary:
        return make_plan(load_config(), diary, overrides)


def run_night(
    *,
    resume: bool = False,
    scheduled: bool = False,
    model: str | Sequence[str] = (),
    routing: str | None = None,
    minutes: float | None = None,
    units: float | None = None,
    lab: LabPath = None,
    say: Say = lambda _: None,
) -> MorningReport | None:
    """Run a night until it ends or is paused. None only if `scheduled` finds that no night is due."""
    overrides = Overrides(model=items(model), routing=routing, minutes=minutes, units=units)
    if sum(map(bool, (resume, scheduled, overrides.flags()))) > 1:
        raise InputError("--resume and --scheduled take no other option: the night has its own plan and allowance.")
    if os.name == "nt":
        raise NightlabError("Nights do not run on Windows itself. Use WSL 2.")
    config = load_config()
    with Ledger(lab, create=not resume) as ledger:
        diary = Diary(ledger)
        if scheduled:
            id = start.run_scheduled(diary, config, say)
        else:
            id = start.run_resumed(diary, config, say) if resume else start.run_manual(diary, config, overrides, say)
        if id is None:
            return None
        report = morning.morning_report(diary, config.night, id)
        _save_report(diary, report)
        return report


def night_state(*, lab: LabPath = None) -> NightState:
    """Whether nights are paused, running or scheduled now."""
    config, error = readable_config()
    with reading(lab) as diary:
        recent = [summarise_night(diary, row) for row in diary.history() if row.deadline > time.time()] if diary else []
        return NightState(
            paused=bool(diary and diary.switch("paused")),
            running=next((night.id for night in recent if night.status == "running"), None),
            resumable=next((night.id for night in reversed(recent) if night.resumable), None),
            scheduled=bool(diary and diary.switch("schedule")),
            next_start=Window.latest(time.time(), config.night.start, config.night.minutes).shifted(1).opens,
            config_error=error,
        )


def pause_nights(*, lab: LabPath = None) -> NightState:
    """A running night stops at its checkpoint within moments, and none starts until `continue_nights`."""
    with writing(lab) as diary:
        diary.set_switch("paused", {"since": time.time()})
    return night_state(lab=lab)


def continue_nights(*, lab: LabPath = None) -> NightState:
    """Lift the pause. It starts nothing."""
    with reading(lab) as diary:
        if diary:
            diary.set_switch("paused", None)
    return night_state(lab=lab)


def list_nights(limit: int | None = 60, *, lab: LabPath = None) -> list[Night]:
    """Newest first."""
    with reading(lab) as diary:
        if not diary:
            return []
        settle_past(diary)
        return [summarise_night(diary, row) for row in diary.history()[::-1][:limit]]


def morning_report(night: str | None = None, *, lab: LabPath = None) -> MorningReport:
    """Of the last night, unless one is named."""
    config, error = readable_config()
    with reading(lab) as diary:
        return morning.morning_report(diary, config.night, night, config_error=error)


def send_report(
    night: str | None = None, *, command: Sequence[str] = (), scheduled: bool = False, lab: LabPath = None
) -> MorningReport:
    """Save the report, and hand it to `command` or `report_command`. Only a `scheduled` one may have neither."""
    config, error = readable_config()
    if not (command := command or config.night.report_command) and not scheduled:
        raise InputError(
            error or "There is no command to hand the report to. Use --to, or `report_command` under [night]."
        )
    with writing(lab) as diary:
        report = morning.morning_report(diary, config.night, night, scheduled=scheduled, config_error=error)
        file = _save_report(diary, report)
    if command:
        _hand_over(report, file, command)
    elif error:
        raise InputError(f"The report is in {file.with_suffix('.md')}, but was not sent: {error}")
    return report


def night_trial(*, lab: LabPath = None) -> ModelComparison:
    """The 14-night comparison of the configured models, else of the pair that was compared last."""
    config, nights = load_config(), list_nights(None, lab=lab)
    models = [config.models.resolve(name) for name in config.night.compare]
    return compare_models(nights[::-1], models or next((night.compare for night in nights if night.compare), []))


def schedule_nights(
    scheduler: SchedulerName | None = None, *, apply: bool = False, rollback: bool = False, lab: LabPath = None
) -> Schedule:
    """Preview the jobs for the night, the morning report and the dashboard; install them; or undo the last install."""
    if apply and rollback:
        raise InputError("Give --apply or --rollback, not both.")
    if rollback:
        return install.roll_back()
    action = install.install if apply else install.preview
    return action(scheduler or install.usual_scheduler(), load_config(), lab_folder(lab))


def mark(study: str, candidate: str | int | None = None, note: str = "", *, lab: LabPath = None) -> ReviewMark:
    """Put a study, or a candidate by id or number, among the morning report's bookmarks, until `unmark`."""
    if len(note) > _MAX_NOTE:
        raise InputError(f"A note may have {_MAX_NOTE} characters; this one has {len(note)}.")
    with Ledger(lab) as ledger, ledger.transaction():
        marks, row = Diary(ledger).marks, _candidate(ledger, study, candidate)
        id, number = (row.id, row.number) if row else (None, None)
        marks.update({"open": False}, study=study, number=number)
        return ReviewMark.model_validate(marks.add(MarkRow(study, id, " ".join(note.split()), number)))


def unmark(study: str, candidate: str | int | None = None, *, lab: LabPath = None) -> None:
    """Take a mark away. A study that has none is dismissed."""
    with Ledger(lab) as ledger:
        diary, row = Diary(ledger), _candidate(ledger, study, candidate)
        if not row and not diary.marks.first(study=study, number=None, open=True):
            attention.dismiss(diary, ledger.study(study))
        diary.marks.update({"open": False}, study=study, number=row.number if row else None)


def dismiss(study: str, *, lab: LabPath = None) -> None:
    """Take a study that has stopped, or whose champion waits, off the morning's list until it runs again."""
    with Ledger(lab) as ledger:
        attention.dismiss(Diary(ledger), ledger.study(study))


def _candidate(ledger: Ledger, study: str, given: str | int | None) -> CandidateRow | None:
    """An id names the first candidate that has it, and not a later duplicate."""
    ledger.study(study)
    if given in (None, ""):
        return None
    row = ledger.candidates.first(study=study, id=given) if isinstance(given, str) else None
    if not row and (number := re.fullmatch("#?([0-9]{1,9})", str(given))):
        row = ledger.candidates.first(study=study, number=int(number[1]))
    if not row:
        raise InputError(f"Study {study} has no candidate '{given}'. `nightlab show {study}` lists them.")
    return row


def list_marks(*, lab: LabPath = None) -> list[ReviewMark]:
    """The marks that have not been cleared."""
    with reading(lab) as diary:
        return [ReviewMark.model_validate(row) for row in diary.marks.all(open=True)] if diary else []


def _save_report(diary: Diary, report: MorningReport) -> Path:
    """Gives the JSON file, which has the Markdown beside it."""
    folder = diary.folder(report.night.id if report.night else "missing")
    write_whole(folder / "report.md", markdown(report).encode())
    write_whole(folder / "report.json", report.model_dump_json(indent=2).encode())
    return folder / "report.json"


def _hand_over(report: MorningReport, json_file: Path, command: Sequence[str]) -> None:
    """No shell is involved, and no word of the report becomes an argument."""
    environment = os.environ | {"NIGHTLAB_REPORT_JSON": str(json_file), "NIGHTLAB_NIGHT_STATUS": report.status}
    text, words = markdown(report).encode(), [os.path.expanduser(command[0]), *command[1:]]
    try:
        subprocess.run(
            words, input=text, stdout=sys.__stderr__, env=environment, timeout=_SECONDS_TO_DELIVER, check=True
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        cause = str(error).removeprefix(f"Command '{words}' ").rstrip(".")
        raise NightlabError(
            f"The report is in {json_file.with_suffix('.md')}, but `{command[0]}` did not take it: {cause}."
        ) from error
