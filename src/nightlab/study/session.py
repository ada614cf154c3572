"""The one way to hold, time and end a study of any kind."""

import contextlib
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from filelock import Timeout

from nightlab.errors import NightlabError
from nightlab.ledger import Ledger
from nightlab.ledger.records import StudyStatus
from nightlab.providers import AllowanceSpent, NoRoute


class Waiting(Exception):
    """The study can go no further until someone acts. It stays open."""


class Ending(NamedTuple):
    """Why a study asks for nothing more. One that is `stopped` can be resumed."""

    status: StudyStatus
    message: str = ""


TIME_IS_UP = Ending("finished", "its time is up")
TRIALS_ARE_SPENT = Ending("finished", "its trials are spent")
FINISHED_EARLY = Ending("finished", "`finish` ended it")


@contextlib.contextmanager
def holding(ledger: Ledger, name: str, *, wait: bool) -> Iterator[None]:
    """Hold the lock that keeps a study to one process. Read the study's state only after taking it."""
    ledger.study(name)
    try:
        lock = ledger.lock(name).acquire(timeout=-1 if wait else 1)
    except Timeout:
        raise NightlabError(f"Study {name} is running in another process. See `nightlab show {name}`.") from None
    with lock:
        yield


def status_of(ledger: Ledger, name: str) -> StudyStatus:
    """A study that says it is running, while no process holds it, was killed."""
    status = ledger.study(name).status
    return "interrupted" if status == "running" and not ledger.is_locked(name) else status


class Session:
    """One process's work on a study: its clock and its status."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self.ledger, self.name = ledger, name
        self.deadline = math.inf  # in seconds of running time, over all resumes
        self.on_the_clock = True  # work that is no part of the search neither uses its hours nor is bound by them
        self._began = time.monotonic() - ledger.study(name).elapsed

    def elapsed(self) -> float:
        """Seconds of running time, over all resumes."""
        return time.monotonic() - self._began

    def seconds_left(self) -> float:
        """Until the deadline."""
        return self.deadline - self.elapsed() if self.on_the_clock else math.inf

    def save_time(self) -> None:
        """Record the time used so far."""
        if self.on_the_clock:
            self.ledger.studies.update({"elapsed": self.elapsed()}, name=self.name)

    def set_status(self, status: StudyStatus, message: str = "") -> None:
        """Record the status, with the reason for it."""
        self.save_time()
        self.ledger.studies.update({"status": status, "message": message}, name=self.name)

    def ending_for(self, error: AllowanceSpent | NoRoute) -> Ending:
        """How a study ends when its models can give no more."""
        if isinstance(error, AllowanceSpent):
            return Ending("finished", f"its allowance is used up: {error}")
        return TIME_IS_UP if self.seconds_left() <= 0 else Ending("stopped", f"no model can answer: {error}")

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """However the work inside breaks off, the status says so. Work that comes to its end sets the status itself."""
        self.set_status("running")
        try:
            yield
        except Waiting as waiting:
            self.set_status("open", str(waiting))
        except KeyboardInterrupt:
            self.set_status("interrupted")
            raise
        except NightlabError as error:
            self.set_status("stopped", str(error))
            raise
        except (AllowanceSpent, NoRoute) as error:
            self.set_status("stopped", str(error))
            raise NightlabError(f"Study {self.name} has stopped: {error}.") from error
