"""The parent of a `LandlockHelper`. It does for each trial what mounts and namespaces otherwise would.

It makes the trial's Landlock rules, answers its referred calls, and measures and empties its scratch folder. When the
helper ends, however that comes about, it kills what is left. No trial is forked from it, so it may know their files.
"""

import contextlib
import fcntl
import gc
import json
import os
import resource
import select
import socket
import sys
import time
from typing import Any

from . import FIRST_USER, USERS, family, landlock, linux, referred, scratch, trial
from .helper import most_files
from .landlocked import BEGUN, CLEAN, CLEANED, FULL, LandlockHelper

_DEVICES = ("null", "zero", "full", "random", "urandom")
# Not all of /proc/self, which also lists the machine's connections and mounts.
_ABOUT_ITSELF = ("maps", "mem", "status", "stat", "statm", "cmdline", "environ")
_WATCH_SECONDS = 0.05
_KILLED = (ConnectionError, FileNotFoundError, ProcessLookupError)  # a process, before it had its job
_REST = 50  # times as long as measuring the scratch folder took, so that it does not disturb a timing
_TRIALS_A_RULESET = 16  # each adds rules, and copies all


class Warden:
    """Serves one helper."""

    def __init__(self, link: socket.socket, helper: int, folder: str, settings: dict[str, Any], plan: Any) -> None:
        self._link, self._helper, self._folder, self._settings, self._plan = link, helper, folder, settings, plan
        self._ruleset, self._uses = self._rules(), 0
        self._trial = contextlib.ExitStack()
        self._listener: int | None = None
        self._next_measure = 0.0

    def _rules(self) -> landlock.Ruleset:
        ruleset = landlock.Ruleset(self._settings["abi"])
        for path in self._plan["readable"]:
            ruleset.allow_reading(path, self._plan["covered"])
        for path in (*(f"/dev/{name}" for name in _DEVICES), *self._plan["devices"]):
            ruleset.allow(path, landlock.READ_AND_WRITE)
        ruleset.allow(self._folder, landlock.EVERYTHING)
        return ruleset

    def serve(self) -> None:
        """Until the helper has gone."""
        while True:
            waiting = select.poll()
            for fd in (self._link.fileno(), self._listener):
                if fd is not None:
                    waiting.register(fd, select.POLLIN)
            seconds = max(self._next_measure - time.monotonic(), 0)
            ready = dict(waiting.poll(None if self._listener is None else 1000 * seconds))
            if self._link.fileno() in ready:
                if not self._obey():
                    return
            elif self._listener is not None and not seconds:
                self._measure()
            elif self._listener in ready and ready[self._listener] & select.POLLIN:
                referred.answer(self._listener, self._folder, self._helper)
            elif ready:  # the trial has no process left
                self.end_trial()

    def _obey(self) -> bool:
        word, fds, _, _ = socket.recv_fds(self._link, 32, 1)
        self.end_trial()
        if word.startswith(BEGUN):
            with socket.socket(fileno=fds[0]) as line, contextlib.suppress(*_KILLED):
                self._begin(int(word[1:]), line)
        elif word == CLEAN:
            os.chmod(self._folder, 0o700)
            scratch.empty(self._folder)
            os.utime(self._folder)
            self._link.send(CLEANED)
        return bool(word)

    def _begin(self, pid: int, line: socket.socket) -> None:
        if (uses := self._uses + 1) > _TRIALS_A_RULESET:
            os.close(self._ruleset.fd)
            self._ruleset, uses = self._rules(), 1
        self._uses = uses
        for name in ("", *_ABOUT_ITSELF):
            # A rule is about an inode, which /proc makes anew unless it is held.
            self._trial.callback(os.close, os.open(path := f"/proc/{pid}/{name}", os.O_PATH))
            self._ruleset.allow(path, landlock.READ if name else landlock.LIST)
        socket.send_fds(line, [b"."], [self._ruleset.fd])
        for self._listener in socket.recv_fds(line, 1, 1)[1]:
            self._trial.callback(os.close, self._listener)
        self._next_measure = time.monotonic() + _WATCH_SECONDS

    def end_trial(self) -> None:
        """From here on its referred calls fail."""
        self._listener = None
        self._trial.close()

    def _measure(self) -> None:
        began, limits = time.process_time(), (self._settings["scratch_mb"] << 20, most_files(self._settings))
        over = scratch.is_over(self._folder, family.processes_below(self._helper), *limits)
        self._next_measure = time.monotonic() + max(_WATCH_SECONDS, _REST * (time.process_time() - began))
        if over:
            self._link.send(FULL)


def _give_up_privileges() -> bool:
    """No process limit binds root, so it becomes a user of its own, who can still read its files. Says if it did."""
    held, changed = linux.capabilities(), False
    if os.geteuid() == 0:
        with contextlib.suppress(OSError):
            linux.become(FIRST_USER + int.from_bytes(os.urandom(4)) % USERS)
            changed = True
    linux.keep_only(held & (linux.CAP_DAC_OVERRIDE | linux.CAP_DAC_READ_SEARCH) if changed else 0)
    linux.set_dumpable(True)
    if os.geteuid() == 0 and not _has_a_process_limit():
        sys.exit("root may not change its user here, and nothing limits root's processes: run as an ordinary user")
    return changed


def _has_a_process_limit() -> bool:
    """Root of a namespace has."""
    limits = resource.getrlimit(resource.RLIMIT_NPROC)
    resource.setrlimit(resource.RLIMIT_NPROC, (0, limits[1]))
    try:
        os.waitpid(os.fork() or os._exit(0), 0)
    except BlockingIOError:
        return True
    finally:
        resource.setrlimit(resource.RLIMIT_NPROC, limits)
    return False


def _remove_all(top: str) -> None:
    family.end_all()
    with contextlib.suppress(FileNotFoundError):
        scratch.empty(top)
        os.rmdir(top)


def main() -> None:
    """Start the helper, and serve it until it has gone."""
    control, settings = socket.socket(fileno=int(sys.argv[1])), json.loads(sys.argv[2])
    if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
        sys.exit("/proc does not list a process's children")
    with open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # short of memory, the kernel ends a trial before anything of the user's
    os.umask(0o022)
    settings["own_user"] = _give_up_privileges()
    linux.adopt_orphans()
    while os.dup(0) < 9:  # see the helper's own `main`
        pass
    top = f"{settings['temporary']}/nightlab-{os.urandom(8).hex()}"
    os.mkdir(top, 0o700)  # out of the trial's reach, so that it cannot open its folder to other users
    fcntl.flock(os.open(top, os.O_RDONLY), fcntl.LOCK_EX)  # a folder that is not locked has been abandoned
    os.mkdir(folder := f"{top}/scratch")
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not (helper := os.fork()):
        ours.close()
        if theirs.recv(1):  # the warden has read its plan, which names what is hidden
            served = LandlockHelper(control, settings, theirs, folder)
            trial.prepare()
            gc.freeze()
            try:
                served.serve()
            except ConnectionError:  # the warden may have been killed
                _remove_all(top)
                raise
        return
    try:
        theirs.close()
        with control, control.makefile("rb") as lines:
            warden = Warden(ours, helper, folder, settings, json.loads(lines.readline()))
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        with contextlib.suppress(ConnectionError):
            ours.send(b".")
            warden.serve()
        warden.end_trial()
        ours.close()
        os.waitpid(helper, 0)  # it may still be saying why it ends
    finally:
        _remove_all(top)
