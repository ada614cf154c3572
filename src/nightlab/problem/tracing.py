"""A thread in which the kernel shows every file that is read: by C code, and by the threads and processes it starts.

A seccomp filter cannot be taken off, and passes on to children. So it gets one thread, which runs only verifiers.
"""

import functools
import json
import os
import platform
import queue
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

# A call's numbers on x86-64 and ARM64, and which of its arguments is the file.
_READING = {
    "read": ((0, 63), 0),
    "pread64": ((17, 67), 0),
    "readv": ((19, 65), 0),
    "preadv": ((295, 69), 0),
    "preadv2": ((327, 286), 0),
    "splice": ((275, 76), 0),
    "copy_file_range": ((326, 285), 0),
    "sendfile": ((40, 71), 1),
    "mmap": ((9, 222), 4),
}
_REFER, _MAP_ANONYMOUS = 0x7FC00000, 0x20
_READ_LOG = Path(__file__).with_name("_guest") / "read_log.py"
_STARTING = threading.Lock()


class TracedThread:
    """Runs functions one at a time. Raises OSError where the kernel does not allow that."""

    def __init__(self, kernel: tuple[int, ...]) -> None:
        from nightlab.sandbox._guest import linux  # only Linux can import it

        program, places = _filter(platform.machine())
        self.turn = threading.Lock()  # hold it around `run`
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._line, theirs = socket.socketpair()
        self._reports = self._line.makefile("rb")
        with theirs:
            command = [sys.executable, "-I", "-S", str(_READ_LOG), json.dumps(places)]
            nowhere = subprocess.DEVNULL
            self._log = subprocess.Popen(
                command, stdin=theirs.fileno(), stdout=nowhere, stderr=nowhere, cwd="/", start_new_session=True
            )

        def install() -> None:
            linux.forgo_new_privileges()
            listener = linux.install_with_listener(program, patient=kernel >= (5, 19))
            try:
                socket.send_fds(self._line, [b"."], [listener])
            finally:
                os.close(listener)

        self._thread = threading.Thread(target=self._serve, name="verifier", daemon=True)
        self._thread.start()
        if error := self._finished(install).exception():
            self._log.kill()
            self._log.wait()
            raise error

    @property
    def is_current(self) -> bool:
        """Whether the caller runs in it."""
        return threading.current_thread() is self._thread

    def run(self, function: Callable[[], Any]) -> tuple[Future[Any], list[Path]]:
        """What came of the function, and the files that were read meanwhile."""
        outcome = self._finished(function)
        self._line.sendall(b"?")
        return outcome, [*map(Path, json.loads(self._reports.readline()))]

    def _finished(self, function: Callable[[], Any]) -> Future[Any]:
        outcome: Future[Any] = Future()
        self._jobs.put((function, outcome))
        outcome.exception()
        return outcome

    def _serve(self) -> None:
        while True:
            _settle(*self._jobs.get())


def traced_thread() -> TracedThread | None:
    """This process's, or None if there can be none."""
    with _STARTING:
        return _started(os.getpid())


@functools.cache
def _started(_process: int) -> TracedThread | None:
    kernel = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64") or kernel < (5, 8):
        return None
    try:
        return TracedThread(kernel)
    except OSError:  # seccomp is not allowed, or something else already listens to this process
        return None


def _settle(function: Callable[[], Any], outcome: Future[Any]) -> None:
    try:
        outcome.set_result(function())
    except BaseException as error:  # noqa: BLE001 - the caller raises it again
        outcome.set_exception(error)


def _filter(machine: str) -> tuple[bytes, list[tuple[int, int]]]:
    """The seccomp program, and for each call that it refers, the place of the file among the arguments."""
    from nightlab.sandbox._guest import seccomp

    step, (audit, column) = seccomp.step, seccomp.ARCHITECTURES[machine]
    allow, refer = step(seccomp.RETURN, seccomp.ALLOW), step(seccomp.RETURN, _REFER)
    steps = [step(seccomp.LOAD, 4), step(seccomp.IF_EQUAL, audit, 1), allow, step(seccomp.LOAD, 0)]
    for name, (numbers, _) in _READING.items():
        action = [refer]
        if name == "mmap":  # as a rule it only allocates
            flags = step(seccomp.LOAD, seccomp.FIRST_ARGUMENT + 3 * 8)
            action = [flags, step(seccomp.IF_ANY_BIT, _MAP_ANONYMOUS, 0, 1), allow, refer]
        steps += [step(seccomp.IF_EQUAL, numbers[column], 0, len(action)), *action]
    return b"".join([*steps, allow]), [(numbers[column], place) for numbers, place in _READING.values()]
