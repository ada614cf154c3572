"""What is to be scheduled, and what each scheduler must be able to do."""

import datetime
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from nightlab.config import Config, config_file
from nightlab.errors import InputError, NightlabError
from nightlab.providers.addresses import provider_environment

SchedulerName = Literal["systemd", "launchd", "windows"]

# A scheduler gives a job none of the shell's variables. Keys are left out: these files are not secret.
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CARRIED = (
    *("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "NIGHTLAB_CACHE", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *(*_PROXIES, *map(str.lower, _PROXIES)),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
    *("CONTAINER_HOST", "CONTAINER_CONNECTION", "CUDA_VISIBLE_DEVICES"),
)
_LAST_HOUR_SKIPPED = 3


@dataclass(frozen=True)
class ScheduledJob:
    """A command, and when a scheduler is to run it."""

    name: str  # night, report or dashboard
    description: str
    command: list[str]
    times: list[datetime.time]  # none for the dashboard, which is always on
    folder: Path
    environment: dict[str, str]
    log: Path


class Scheduler(Protocol):
    """A system's way of running jobs."""

    notes: Sequence[str]

    def files(self, jobs: Sequence[ScheduledJob]) -> dict[Path, bytes]:
        """The files that define these jobs."""

    def installed(self, path: Path) -> bytes | None:
        """What installing this file would replace."""
        return path.read_bytes() if path.exists() else None

    def is_on(self, path: Path) -> bool:
        """Whether the scheduler acts on this file."""

    def switch_on(self, paths: Sequence[Path]) -> None:
        """Make the scheduler read the files anew, and act on these."""

    def switch_off(self, path: Path) -> None:
        """Make it stop acting on this file."""


def secret_variables() -> list[str]:
    """Those that a night would be given, but that hold a password, or a proxy's token in place of a user."""

    def is_secret(name: str, value: str) -> bool:
        if name.upper() in _PROXIES:
            return "@" in value
        return name.endswith("_HOST") and ":" in value.rpartition("@")[0].split("//")[-1]

    return [name for name in _CARRIED if is_secret(name, os.environ.get(name, ""))]


def jobs_for(config: Config, lab: Path) -> list[ScheduledJob]:
    """The night, the morning report and the dashboard, for this folder and lab."""
    file = config_file()
    variables = {name: os.environ.get(name, "").strip() for name in _CARRIED if name not in secret_variables()}
    variables |= provider_environment()
    variables["NIGHTLAB_CONFIG"] = str(file.resolve()) if file else ""
    environment = {name: value for name, value in variables.items() if value}
    if os.environ.get("CUDA_VISIBLE_DEVICES") == "":  # no GPU, where unset is every one
        environment["CUDA_VISIBLE_DEVICES"] = ""
    for text in (str(lab), str(Path.cwd()), sys.executable, *environment.values()):
        if not text.isprintable() or text.endswith(("\\", " ")):
            raise InputError(f"{text!r} cannot be written into a scheduler's file. Use a path with plainer characters.")

    def job(name: str, about: str, words: str, times: list[datetime.time]) -> ScheduledJob:
        command = [sys.executable, "-P", "-m", "nightlab", *words.split(), "--lab", str(lab)]
        return ScheduledJob(name, f"nightlab: {about}", command, times, Path.cwd(), environment, lab / f"{name}.log")

    start = config.night.start
    # On the day that the clocks skip its start, the second try runs the night. On other days it finds it begun.
    again = [start.replace(hour=start.hour + 1)] if start.hour <= _LAST_HOUR_SKIPPED else []
    return [
        job("night", "the night", "night run --scheduled", [start, *again]),
        job("report", "the morning report", "night report --scheduled", [config.night.report_at]),
        job("dashboard", "the dashboard", "dashboard --scheduled", []),
    ]


def config_home() -> Path:
    """The user's folder of settings."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def state_home() -> Path:
    """Where nightlab keeps what belongs to the user and to no lab."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "nightlab")


def control(*command: str, check: bool = True) -> bytes | None:
    """What a scheduler's own command prints; None if it fails, and that is allowed."""
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NightlabError(f"`{command[0]}` could not be run: {error}. Choose another --scheduler.") from error
    if done.returncode and check:
        raise NightlabError(f"`{shlex.join(command)}` failed: {done.stderr.decode(errors='replace').strip()}")
    return None if done.returncode else done.stdout
