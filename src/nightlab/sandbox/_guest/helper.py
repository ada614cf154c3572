"""The warm helper: forks a trial for each request, keeps its clock, and ends all that it started.

It passes descriptors on and never reads an instance, a program or a solution, so a trial inherits no secret.
When confined it is process 1 of its namespace: no trial can signal it, and when it exits, as it does once the
driver's socket closes, the kernel kills whatever is left.
"""

import _socket
import contextlib
import dataclasses
import gc
import importlib
import json
import os
import resource
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from typing import Any

from . import NUMPY, channel, linux, seccomp, trial, workspace
from .jail import SCRATCH

_SETUP_SECONDS = 120.0  # for reading the instance and importing libraries
_WATCH_SECONDS = 0.05
# For a short trial, waking another core costs more than the trial. So the helper shares the trial's cores at first,
# and leaves them long before the trial could make it late for a deadline.
_SHARING_SECONDS, _LEAST_LIMIT_TO_SHARE = 0.01, 0.5
_PAGE = resource.getpagesize()


def grace(time_limit: float) -> float:
    """Extra seconds for a solver that has handed in nothing yet: a loop on the clock ends just after it."""
    return 0.05 + 0.01 * time_limit


def most_files(settings: dict[str, Any]) -> int:
    """In a scratch folder. A repository's builds make many."""
    return 1_000_000 if settings["processes"] >= 2048 else 10_000


class Child:
    """A trial's process. Its job's descriptors go down the link, and the time at which its clock started comes up."""

    def __init__(self, pid: int, link: _socket.socket) -> None:
        self.pid, self.link = pid, link

    def give(self, attached: list[tuple[int, int, bytes]]) -> bool:
        try:
            self.link.sendmsg([b"."], attached)
        except ConnectionError:
            return False
        return True


class Helper:
    """Serves the driver's requests, one trial at a time."""

    def __init__(self, control: socket.socket, settings: dict[str, Any]) -> None:
        self.control = control
        self.confined: bool = settings["confined"]
        self.memory: int = settings["memory_mb"] << 20
        self.output: int = settings["output_mb"] << 20
        self.scratch: int = settings["scratch_mb"] << 20
        self.most_files = most_files(settings)
        self.settings = settings
        self._mounts = workspace.Mounts(settings["overlay"], self.scratch) if settings.get("overlay") else None
        lock_down = None
        if self.confined:
            may_write = bool(self._mounts and self._mounts.is_anothers)
            lock_down = linux.confiner(seccomp.program(os.uname().machine, gpu=settings["gpu"]), may_write=may_write)
        self.confinement = trial.Confinement(self._rlimits(), settings["cores"], lock_down)
        self._alone, self._warmed, self._home = False, False, ""
        self._all_cores = os.sched_getaffinity(0) if settings["cores"] else set()
        self._sharing = False
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def _rlimits(self) -> dict[int, int]:
        rlimits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: max(self.scratch, channel.MAILBOX_SIZE)}
        if self.confined:
            # Its own two processes count too. Address space is only a backstop: libraries reserve much.
            rlimits[resource.RLIMIT_NPROC] = self.settings["processes"] + 2
            rlimits[resource.RLIMIT_NOFILE] = 8192 if self.settings["processes"] >= 2048 else 512
        if self.confined and not self.settings["gpu"]:  # CUDA maps far more than it uses
            mapped = self.settings["mapped_mb"] << 20
            rlimits[resource.RLIMIT_DATA] = self.memory + mapped + _statm("self")[5] * _PAGE
            rlimits[resource.RLIMIT_AS] = 2 * (self.memory + mapped) + (8 << 30)
        for limit, value in rlimits.items():
            if (hard := resource.getrlimit(limit)[1]) != resource.RLIM_INFINITY:
                rlimits[limit] = min(value, hard)
        return rlimits

    def _warm(self, names: list[str]) -> bool:
        """Import what takes seconds, so that a trial need not. A failure is left for the trial to meet."""
        if new := [name for name in names if name not in sys.modules]:
            self._warmed |= new != [NUMPY]
            for name in new:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)
            trial.prepare()
            gc.freeze()
            self.confinement = dataclasses.replace(self.confinement, rlimits=self._rlimits())
        return bool(new)

    def serve(self) -> None:
        self._alone = threading.active_count() == 1
        self.control.sendall(b"{}\n")
        while True:
            with self._fresh_scratch() as scratch:
                if scratch != self._home:
                    self._home = os.environ["HOME"] = os.environ["TMPDIR"] = scratch
                if not self._serve_one(scratch):
                    return

    def _serve_one(self, scratch: str) -> bool:
        # The last trial's processes are all gone, so the next one can be forked while the driver is still thinking.
        self._share_cores(True)
        child = self._fork(scratch) if self._alone else None
        fds: list[int] = []
        mounted = contextlib.ExitStack()
        try:
            request, attached, _, _ = self.control.recvmsg(1024, trial.ROOM_FOR_DESCRIPTORS)
            fds = trial.descriptors(attached)
            if not request:
                return False
            order, _, layers = request.decode().partition("\n")
            time_limit, *warm = order.split()
            if self._mounts and layers:
                mounted.enter_context(self._mounts.of(**json.loads(layers)))
            self._share_cores(float(time_limit) >= _LEAST_LIMIT_TO_SHARE)
            # One that lacks a library, or was killed as it waited, is replaced.
            if self._warm(warm) or not (child and child.give(attached)):
                self._end_all(child)
                child = self._fork(scratch)
                child.give(attached)
            ending = self._watch(child.pid, float(time_limit), child.link.fileno(), channel.Mailbox(fds[2]), fds[3])
        finally:
            self._end_all(child)
            mounted.close()
            for fd in fds:
                os.close(fd)
        self.control.sendall(b'{"end": "%b", "status": %d, "seconds": %a}\n' % ending)
        return True

    def _share_cores(self, sharing: bool) -> None:
        if self._all_cores and sharing != self._sharing:
            self._sharing = sharing
            os.sched_setaffinity(0, self.settings["cores"] if sharing else self._all_cores)

    @contextlib.contextmanager
    def _fresh_scratch(self) -> Iterator[str]:
        if self.confined:
            options = f"size={self.scratch},nr_inodes={self.most_files}"
            linux.mount("tmpfs", SCRATCH, "tmpfs", linux.MS_NOSUID | linux.MS_NODEV, options)
            yield SCRATCH
            linux.detach(SCRATCH)
        else:
            import shutil
            import tempfile

            folder = tempfile.mkdtemp(prefix="nightlab-")
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _fork(self, scratch: str) -> Child:
        ours, theirs = _socket.socketpair()
        # Python's own steps after a fork, are for other threads and for libraries' hooks.
        pid = linux.bare_fork() if self._alone and not self._warmed else os.fork()
        if pid == 0:
            trial.run(self.confinement, scratch, theirs)
        theirs.close()
        return Child(pid, ours)

    def _watch(
        self, pid: int, time_limit: float, clock: int, mailbox: channel.Mailbox, output: int
    ) -> tuple[bytes, int, float]:
        """How the trial ended, its exit status and its seconds."""
        if not self._wait(clock, _SETUP_SECONDS):
            return b"setup", 0, 0.0
        try:
            stamp = os.read(clock, trial.CLOCK.size)
        except ConnectionResetError:  # it died before it had taken its job
            stamp = b""
        if not stamp:
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            return b"fault" if status == trial.NOT_CONFINED else b"exit", status, 0.0
        (start,) = trial.CLOCK.unpack(stamp)
        while True:
            seconds = time.monotonic() - start
            ended, raw_status = os.waitpid(pid, os.WNOHANG)
            allowed = time_limit + (0 if seconds < time_limit or mailbox.has_solution() else grace(time_limit))
            if os.fstat(output).st_size > self.output:
                end = b"output"
            elif ended:
                end = b"exit"
            elif seconds >= allowed:
                end = b"deadline"
            elif self.confined and seconds > _WATCH_SECONDS and (limit := self._limit_passed(start + time_limit)):
                end = limit
            else:
                self._share_cores(self._sharing and seconds < _SHARING_SECONDS)
                pause = _SHARING_SECONDS if self._sharing else _WATCH_SECONDS
                if self._wait(self.child_ended, min(pause, start + allowed - time.monotonic())):
                    os.read(self.child_ended, 4096)
                continue
            return end, os.waitstatus_to_exitcode(raw_status), seconds

    def _wait(self, fd: int, seconds: float) -> bool:
        ready = select.select([fd, self.control.fileno()], [], [], max(seconds, 0))[0]
        if self.control.fileno() in ready:
            sys.exit()  # the driver is silent during a trial, so it has gone
        return bool(ready)

    def _limit_passed(self, deadline: float) -> bytes | None:
        return b"memory" if self._over_memory(deadline) else None

    def _processes(self) -> list[str]:
        return [name for name in os.listdir("/proc") if name.isdigit() and name != "1"]

    def _over_memory(self, deadline: float) -> bool:
        pids = self._processes()
        # Resident size is cheap to read but counts a page once for each process that shares it.
        if sum(map(_resident, pids)) <= self.memory or sum(map(_resident_but_for_files, pids)) <= self.memory:
            return False
        return sum(_share(pid) for pid in pids if time.monotonic() < deadline) > self.memory

    def _end_all(self, child: Child | None) -> None:
        if not child:
            return
        child.link.close()
        everyone = -1 if self.confined and os.getpid() == 1 else -child.pid
        with contextlib.suppress(ProcessLookupError):
            os.kill(everyone, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()


def _statm(pid: str) -> list[int]:
    fd = os.open(f"/proc/{pid}/statm", os.O_RDONLY)  # a file object would double the cost of watching
    try:
        return [int(pages) for pages in os.read(fd, 200).split()]
    finally:
        os.close(fd)


def _resident(pid: str) -> int:
    try:
        return _statm(pid)[1] * _PAGE
    except (FileNotFoundError, ProcessLookupError):
        return 0


def _resident_but_for_files(pid: str) -> int:
    """The pages of mapped files, such as the problem's data, are the system's to drop."""
    return _bytes_in(pid, "status", (b"RssAnon:", b"RssShmem:"))


def _share(pid: str) -> int:
    return _bytes_in(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:"))


def _bytes_in(pid: str, table: str, rows: tuple[bytes, ...]) -> int:
    try:
        with open(f"/proc/{pid}/{table}", "rb") as file:
            sizes = [int(line.split()[1]) << 10 for line in file if line.startswith(rows)]
        return sum(sizes) if sizes else _resident(pid)
    except OSError:
        return _resident(pid)


def main() -> None:
    """Serve trials until the driver has gone."""
    control = socket.socket(fileno=int(sys.argv[1]))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Low descriptors stay taken, so that those of a request lie above the numbers that a trial gives them.
    while os.dup(0) < 9:
        pass
    helper = Helper(control, json.loads(sys.argv[2]))
    trial.prepare()
    gc.freeze()
    helper.serve()
