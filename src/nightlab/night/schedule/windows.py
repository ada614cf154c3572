"""Tasks for Windows Task Scheduler. nightlab needs Linux, so they are made in WSL and start it there."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from nightlab.night.schedule.jobs import ScheduledJob, Scheduler, config_home, control

_NAMESPACE = "http://schemas.microsoft.com/windows/2004/02/mit/task"
_SETTINGS = {
    "MultipleInstancesPolicy": "IgnoreNew",
    "DisallowStartIfOnBatteries": "false",
    "StopIfGoingOnBatteries": "false",
    "StartWhenAvailable": "true",
    "ExecutionTimeLimit": "PT0S",  # none: a night keeps its own deadline
    "Priority": "4",  # normal; the default is a background task's
}


class TaskScheduler(Scheduler):
    """The scheduler of Windows, used from WSL."""

    notes = (
        "Run this in WSL 2. The tasks run while you are logged in to Windows.",
        "A model that needs a key gets it from a Windows variable that WSLENV names.",
    )

    def files(self, jobs: Sequence[ScheduledJob]) -> dict[Path, bytes]:
        return {config_home() / "nightlab" / f"nightlab-{job.name}.xml": _task(job) for job in jobs}

    def installed(self, path: Path) -> bytes | None:
        """Windows keeps its own copy of a task, which the user may have changed there."""
        return control("schtasks.exe", "/Query", "/TN", path.stem, "/XML", check=False)

    def is_on(self, path: Path) -> bool:
        return self.installed(path) is not None

    def switch_on(self, paths: Sequence[Path]) -> None:
        for path in paths:
            seen_from_windows = os.fsdecode(control("wslpath", "-w", str(path)) or b"").strip()
            control("schtasks.exe", "/Create", "/TN", path.stem, "/XML", seen_from_windows, "/F")

    def switch_off(self, path: Path) -> None:
        control("schtasks.exe", "/Delete", "/TN", path.stem, "/F")


def _task(job: ScheduledJob) -> bytes:
    task = ElementTree.Element("Task", version="1.2", xmlns=_NAMESPACE)
    _add(task, {"RegistrationInfo": {"Description": job.description}})
    triggers = ElementTree.SubElement(task, "Triggers")
    # A start with no offset follows the local clock. The dashboard is tried every ten minutes unless it is running:
    # a trigger at logon would need an administrator.
    for time in [*map(str, job.times)] or [""]:
        start: dict[str, object] = {"StartBoundary": f"2026-01-01T{time or '00:00:00'}"}
        repeat = {} if time else {"Repetition": {"Interval": "PT10M", "Duration": "P1D"}}
        _add(triggers, {"CalendarTrigger": start | repeat | {"ScheduleByDay": {"DaysInterval": "1"}}})
    distribution = ["--distribution", name] if (name := os.environ.get("WSL_DISTRO_NAME")) else []
    variables = [f"{name}={value}" for name, value in job.environment.items()]
    logged = ["/bin/sh", "-c", 'exec "$@" >>"$0" 2>&1', str(job.log)]  # Task Scheduler keeps no output
    words = [*distribution, "--cd", str(job.folder), "--exec", *logged, "/usr/bin/env", *variables, *job.command]
    _add(task, {"Principals": {"Principal": {"LogonType": "InteractiveToken"}}})
    _add(task, {"Settings": _SETTINGS | {"WakeToRun": str(job.name == "night").lower()}})
    _add(task, {"Actions": {"Exec": {"Command": "wsl.exe", "Arguments": subprocess.list2cmdline(words)}}})
    ElementTree.indent(task)
    return bytes(ElementTree.tostring(task, encoding="UTF-16"))


def _add(parent: ElementTree.Element, children: Mapping[str, object]) -> None:
    for name, content in children.items():
        child = ElementTree.SubElement(parent, name)
        if isinstance(content, Mapping):
            _add(child, content)
        else:
            child.text = str(content)
