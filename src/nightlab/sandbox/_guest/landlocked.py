"""The helper where there are no namespaces. Its trials confine themselves with Landlock and seccomp.

Whatever would bring the name of a trial's file into the helper's memory, which the next trial inherits, is left to
its parent, the warden.
"""

import contextlib
import dataclasses
import itertools
import os
import resource
import socket
from collections.abc import Iterator
from typing import Any

from . import family, gaps, landlock, linux, seccomp
from .helper import Child, Helper

# To the warden: a trial has this process; it is being ended; its files are to go. From it: they are too many; gone.
BEGUN, ENDING, CLEAN, FULL, CLEANED = b"B", b"E", b"C", b"F", b"."
_ROOM_FOR_OTHERS = 2048  # processes that the user may start elsewhere during a trial


class LandlockHelper(Helper):
    """The helper, as an ordinary process of the machine."""

    def __init__(self, control: socket.socket, settings: dict[str, Any], warden: socket.socket, scratch: str) -> None:
        super().__init__(control, settings)
        self._warden, self._folder = warden, scratch
        machine, gpu = os.uname().machine, settings["gpu"]
        first = gaps.rules(machine, settings["abi"], gpu=gpu)
        self._program = seccomp.program(machine, gpu=gpu, scheduling=False, first=first)
        held = linux.capabilities()
        self._kept = held & linux.CAP_DAC_READ_SEARCH or held
        self.confinement = dataclasses.replace(self.confinement, lock_down=self._lock_down)
        linux.adopt_orphans()

    def _rlimits(self) -> dict[int, int]:
        rlimits = super()._rlimits()
        if not self.settings["own_user"]:
            del rlimits[resource.RLIMIT_NPROC]
        return rlimits

    def _lock_down(self) -> None:
        """In the trial's process."""
        if not self.settings["own_user"]:
            _limit_processes_loosely(self.settings["processes"])
        linux.keep_only(self._kept)
        linux.die_with_parent()
        if not (ruleset := socket.recv_fds(self._line, 1, 1)[1]):
            raise ConnectionError("the warden has gone")
        landlock.restrict_self(ruleset[0])
        listener = linux.install_with_listener(self._program, patient=self.settings["abi"] >= landlock.MOVES)
        socket.send_fds(self._line, [b"."], [listener])

    def _fork(self, scratch: str) -> Child:
        self._line, wardens = socket.socketpair()
        with self._line, wardens:
            child = super()._fork(scratch)
            socket.send_fds(self._warden, [BEGUN + b"%d" % child.pid], [wardens.fileno()])
        return child

    @contextlib.contextmanager
    def _fresh_scratch(self) -> Iterator[str]:
        yield self._folder
        self._warden.send(CLEAN)
        while (word := self._warden.recv(1)) != CLEANED:
            if not word:
                raise ConnectionError("the warden has gone")

    def _processes(self) -> list[str]:
        return [str(process) for process in family.processes_below(os.getpid())]

    def _limit_passed(self, deadline: float) -> bytes | None:
        if any(itertools.islice(family.threads_below(os.getpid()), self.settings["processes"], None)):
            return b"processes"
        with contextlib.suppress(BlockingIOError):
            if self._warden.recv(1, socket.MSG_DONTWAIT) != FULL:
                raise ConnectionError("the warden has gone")
            return b"scratch"
        return super()._limit_passed(deadline)

    def _end_all(self, child: Child | None) -> None:
        if child:
            child.link.close()
            with contextlib.suppress(ConnectionError):
                self._warden.send(ENDING)
            family.end_all()


def _limit_processes_loosely(processes: int) -> None:
    """The kernel counts all of a user's. So this only holds a fork bomb until the helper has counted the trial's."""
    with open("/proc/loadavg", "rb", 0) as file:
        limit = int(file.read().split()[3].partition(b"/")[2]) + processes + _ROOM_FOR_OTHERS
    if (hard := resource.getrlimit(resource.RLIMIT_NPROC)[1]) == resource.RLIM_INFINITY or limit < hard:
        resource.setrlimit(resource.RLIMIT_NPROC, (limit, limit))
