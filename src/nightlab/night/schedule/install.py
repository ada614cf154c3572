"""Previewing, installing and rolling back. What an install replaces is saved first, outside any lab."""

import contextlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nightlab.config import Config
from nightlab.errors import InputError, NightlabError
from nightlab.files import write_whole
from nightlab.ledger import Ledger
from nightlab.ledger.records import Json
from nightlab.night.past import settle_past
from nightlab.night.records import Diary
from nightlab.night.schedule.jobs import Scheduler, SchedulerName, jobs_for, secret_variables, state_home
from nightlab.night.schedule.launchd import Launchd
from nightlab.night.schedule.systemd import Systemd
from nightlab.night.schedule.windows import TaskScheduler
from nightlab.night.window import Window, clock_text

_SCHEDULERS: dict[str, Callable[[], Scheduler]] = {"systemd": Systemd, "launchd": Launchd, "windows": TaskScheduler}
_MANIFEST = "backup.json"


class ScheduleFile(BaseModel):
    """One of a scheduler's files."""

    path: str
    text: str | None  # None if a rollback removed it
    replaces: bool


class Schedule(BaseModel):
    """What a preview, an install or a rollback came to."""

    scheduler: SchedulerName
    action: Literal["preview", "installed", "unchanged", "rolled back"]
    files: list[ScheduleFile]
    backup: str | None = None
    notes: list[str] = []


class _Backup(BaseModel):
    scheduler: SchedulerName
    lab: Path
    existed: dict[Path, bool]  # their content lies beside the manifest
    on: list[Path]
    switches: dict[Path, Json | None]  # what each lab that the install touches knew of its schedule


def usual_scheduler() -> SchedulerName:
    """WSL stops when no Windows process holds it open, so its own systemd would sleep through the night."""
    return "launchd" if sys.platform == "darwin" else "windows" if "WSL_DISTRO_NAME" in os.environ else "systemd"


def preview(name: SchedulerName, config: Config, lab: Path) -> Schedule:
    """The files that an install would write. It changes nothing."""
    scheduler, night = _SCHEDULERS[name](), config.night
    files = [_shown(path, content, path.exists()) for path, content in scheduler.files(jobs_for(config, lab)).items()]
    window = Window.latest(time.time(), night.start, night.minutes)
    if window.closes > time.time():
        notes = [f"A window is open until {clock_text(window.closes)}, so a night may start at once."]
    else:
        notes = [f"The next night starts {clock_text(window.shifted(1).opens)}."]
    if Window.latest(window.closes - 1, night.report_at, 0).opens > window.opens:
        notes.append(f"The report at {night.report_at:%H:%M} comes before the night's deadline, and may be partial.")
    for variable in secret_variables():
        notes.append(f"{variable} holds a password, so it is not written down. Give it to the night as you give a key.")
    return Schedule(scheduler=name, action="preview", files=files, notes=[*notes, *scheduler.notes])


def install(name: SchedulerName, config: Config, lab: Path) -> Schedule:
    """Back up what is there, write the files and switch them on. A failure puts everything back."""
    scheduler, shown = _SCHEDULERS[name](), preview(name, config, lab)
    files = scheduler.files(jobs_for(config, lab))
    if link := next((path for path in files if path.is_symlink()), None):
        raise InputError(f"{link} is a symbolic link, which an install would break. Remove it, and apply again.")
    old, on = {path: scheduler.installed(path) for path in files}, [path for path in files if scheduler.is_on(path)]
    labs = {lab, *(backup.lab for _, backup in _backups()[-1:] if Ledger.exists(backup.lab))}
    switches = {other: _switch(other) for other in labs}
    wanted = {"start": config.night.start.isoformat(), "minutes": config.night.minutes}
    if old == files and (switches[lab] or {}).items() >= wanted.items():  # a second backup would hide the first
        scheduler.switch_on([path for path in files if path not in on])
        return shown.model_copy(update={"action": "unchanged"})

    folder = state_home() / "schedule" / f"{time.time_ns()}"
    for path, content in old.items():
        if content is not None:
            write_whole(folder / path.name, content)
    existed = {path: content is not None for path, content in old.items()}
    backup = _Backup(scheduler=name, lab=lab, existed=existed, on=on, switches=switches)
    write_whole(folder / _MANIFEST, backup.model_dump_json(indent=2).encode())
    try:
        for other in labs:
            _set_switch(other, wanted | {"since": time.time()} if other == lab else None)
        _put(scheduler, dict(files), list(files))
    except (NightlabError, OSError) as error:
        with contextlib.suppress(NightlabError):  # the scheduler may be what is broken; the files go back regardless
            _restore(folder, backup)
        raise NightlabError(f"{str(error).rstrip('.')}. The files are as they were.") from error
    return shown.model_copy(update={"action": "installed", "backup": str(folder)})


def roll_back() -> Schedule:
    """Undo the last install that has not been undone. What this removes is kept too."""
    if not (backups := _backups()):
        raise NightlabError("There is no install to roll back.")
    folder, backup = backups[-1]
    scheduler = _SCHEDULERS[backup.scheduler]()
    for path in backup.existed:
        if (content := scheduler.installed(path)) is not None:
            write_whole(folder / "rolled-back" / path.name, content)
    _restore(folder, backup)
    files = [_shown(path, path.read_bytes() if was else None, True) for path, was in backup.existed.items()]
    return Schedule(scheduler=backup.scheduler, action="rolled back", files=files, backup=str(folder))


def _restore(folder: Path, backup: _Backup) -> None:
    for lab, switch in backup.switches.items():
        if Ledger.exists(lab):
            _set_switch(lab, switch and switch | {"since": time.time()})
    files = {path: (folder / path.name).read_bytes() if was else None for path, was in backup.existed.items()}
    try:
        _put(_SCHEDULERS[backup.scheduler](), files, backup.on)
    finally:
        (folder / _MANIFEST).rename(folder / "undone.json")


def _put(scheduler: Scheduler, files: dict[Path, bytes | None], on: list[Path]) -> None:
    try:
        for path in filter(scheduler.is_on, files):
            scheduler.switch_off(path)
    finally:
        for path, content in files.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                write_whole(path, content)
    scheduler.switch_on(on)


def _backups() -> list[tuple[Path, _Backup]]:
    manifests = sorted(state_home().glob(f"schedule/*/{_MANIFEST}"))
    return [(file.parent, _Backup.model_validate_json(file.read_bytes())) for file in manifests]


def _switch(lab: Path) -> Json | None:
    with Ledger(lab, create=True) as ledger:
        return Diary(ledger).switch("schedule")


def _set_switch(lab: Path, value: Json | None) -> None:
    with Ledger(lab) as ledger:
        settle_past(diary := Diary(ledger))
        diary.set_switch("schedule", value)


def _shown(path: Path, content: bytes | None, replaces: bool) -> ScheduleFile:
    encoding = "utf-16" if content and content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
    return ScheduleFile(
        path=str(path), text=content.decode(encoding, "replace") if content else None, replaces=replaces
    )
