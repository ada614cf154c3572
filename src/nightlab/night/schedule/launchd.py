"""Launch agents for macOS: launchd.plist(5), launchctl(1)."""

import os
import plistlib
import time
from collections.abc import Sequence
from pathlib import Path

from nightlab.errors import NightlabError
from nightlab.night.schedule.jobs import ScheduledJob, Scheduler, control

_EXIT_SECONDS = 60  # that launchd gives a night to stop
_PAUSE_SECONDS = 0.1


class Launchd(Scheduler):
    """The scheduler of macOS."""

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self.notes = [
            "Agents run while you are logged in and the Mac is awake.",
            "On macOS a night needs Docker or Podman running, with the image that `nightlab image` builds.",
            "A model that needs a key gets it from: launchctl setenv OPENAI_API_KEY ...",
        ]

    def files(self, jobs: Sequence[ScheduledJob]) -> dict[Path, bytes]:
        folder = Path.home() / "Library" / "LaunchAgents"
        return {folder / f"nightlab.{job.name}.plist": plistlib.dumps(_agent(job)) for job in jobs}

    def is_on(self, path: Path) -> bool:
        return control("launchctl", "print", f"{self._domain}/{path.stem}", check=False) is not None

    def switch_on(self, paths: Sequence[Path]) -> None:
        for path in paths:
            control("launchctl", "bootstrap", self._domain, str(path))

    def switch_off(self, path: Path) -> None:
        """`bootout` may return, or fail as in progress, before the job has gone. Until then `bootstrap` fails."""
        control("launchctl", "bootout", f"{self._domain}/{path.stem}", check=False)
        deadline = time.monotonic() + _EXIT_SECONDS + 15
        while self.is_on(path):
            if time.monotonic() > deadline:
                raise NightlabError(f"launchd does not unload {path.stem}. Log out and in, and try again.")
            time.sleep(_PAUSE_SECONDS)


def _agent(job: ScheduledJob) -> dict[str, object]:
    agent: dict[str, object] = {
        "Label": f"nightlab.{job.name}",
        "ProgramArguments": job.command,
        "WorkingDirectory": str(job.folder),
        "EnvironmentVariables": job.environment,
        "StandardOutPath": str(job.log),
        "StandardErrorPath": str(job.log),
        "RunAtLoad": job.name != "report",
    }
    if job.times:
        agent["StartCalendarInterval"] = [{"Hour": at.hour, "Minute": at.minute} for at in job.times]
    else:
        agent["KeepAlive"] = {"SuccessfulExit": False}
    if job.name == "night":  # any other type is throttled, and trials are timed
        agent |= {"ProcessType": "Interactive", "ExitTimeOut": _EXIT_SECONDS}
    return agent
