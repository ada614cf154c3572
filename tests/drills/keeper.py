"""Runs one nightlab command in a process of its own, strikes it with a fault, and sees what it leaves running.

A fault strikes at a *step*: a statement that writes to the ledger, a change to a file, a new process or a new
connection. Counting steps, not seconds, spreads faults over the whole of a study however busy the machine is.
"""

import contextlib
import ctypes
import mmap
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import time
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

from tests.support.toy import descendants

DISK = "disk"  # in a drill's folder: where the lab lies, and what a small disk replaces
_DISK_BYTES = 64 << 20
_SECONDS_TO_FINISH, _SECONDS_TO_VANISH = 600.0, 30.0
_EVENTS = {"open", "os.rename", "os.mkdir", "os.remove", "subprocess.Popen", "socket.connect"}
_SET_CHILD_SUBREAPER, _NEW_USER_AND_MOUNTS = 36, 0x10020000

# Commands are forked from a process that has done their imports, which would otherwise take most of a drill's time.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *(
            "nightlab.cli.app",
            "nightlab.api.studies",
            "nightlab.api.worlds",
            "nightlab.proposers.sampling",
            "scipy.stats",
        ),
        *(
            "nightlab.providers.openai_api",
            "nightlab.providers.ollama_api",
            "httpx2",
            "genai_prices.data",
        ),
        *("matplotlib.figure", "matplotlib.backends.backend_agg", "pytest"),
    ]
)


@dataclass(frozen=True)
class Kill:
    """`kill -9`, so many seconds after a step is reached; with none, just before it is taken."""

    step: int
    delay: float = 0.0
    only: str = ""  # counts just the steps whose description has this in it


@dataclass(frozen=True)
class Fill:
    """The lab is on a small disk, which something else fills just before a step, but for `room` bytes."""

    step: int
    room: int = 0
    only: str = ""


class _Tally(ctypes.Structure):
    _fields_ = (("steps", ctypes.c_long), ("struck", ctypes.c_double), ("connected", ctypes.c_double))


@dataclass(frozen=True)
class Ended:
    """Times are on the monotonic clock, and 0 for never."""

    arguments: tuple[str, ...]
    pid: int
    status: int
    out: str
    err: str
    steps: int
    struck: float
    connected: float  # for the first time
    ended: float
    cpu: float  # seconds, with all that it started
    left: int  # processes that outlived it

    @property
    def killed(self) -> bool:
        return self.status == -signal.SIGKILL and bool(self.struck)


def run(folder, arguments, variables=(), fault=None, patience=_SECONDS_TO_VANISH):
    """`patience` is how long the command's processes may take to vanish after it."""
    ours, theirs = _FORKS.Pipe()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NIGHTLAB_", "OPENAI_"))}
    environment |= {"NIGHTLAB_LAB": f"{folder}/{DISK}/lab", "NIGHTLAB_CACHE": f"{folder}/cache", **dict(variables)}
    order = Path(folder), tuple(map(str, arguments)), environment, fault, patience
    keeper = _FORKS.Process(target=_keep, args=(theirs, *order))
    with ours:
        with theirs:
            keeper.start()
        ended = ours.recv()
    keeper.join()
    return ended


def _keep(report, folder, arguments, environment, fault, patience):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    _libc("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # whatever loses its parent becomes this process's child
    tally, (reached, reach) = _Tally.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Tally))), os.pipe()
    with (
        _small_disk(folder / DISK) if isinstance(fault, Fill) else contextlib.nullcontext(),
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        details = arguments, fault, tally, reach, out.fileno(), err.fileno()
        driver = multiprocessing.get_context("fork").Process(target=_drive, args=details)
        driver.start()
        ready = wait([reached, driver.sentinel], _SECONDS_TO_FINISH)
        if reached in ready:
            time.sleep(fault.delay)
            driver.kill()
            tally.struck = time.monotonic()
        elif not ready:
            driver.kill()
        driver.join()
        times, left = (tally.struck, tally.connected, time.monotonic()), _outliving(patience)
        out.seek(0), err.seek(0)
        cpu = sum(os.times()[2:4])
        texts = out.read(), err.read()
    report.send(Ended(arguments, driver.pid, driver.exitcode, *texts, tally.steps, *times, cpu, left))


def _drive(arguments, fault, tally, reach, out, err):
    from nightlab.cli.app import main

    os.dup2(out, 1)
    os.dup2(err, 2)
    connect = sqlite3.connect

    def step(description):
        if tally.struck or (fault and fault.only not in description):
            return
        tally.steps += 1
        if not fault or tally.steps < fault.step:
            return
        tally.struck = time.monotonic()
        if isinstance(fault, Fill):
            _fill(fault.room)
        elif fault.delay:
            os.write(reach, b".")
        else:
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, details):
        if event == "socket.connect" and not tally.connected:
            tally.connected = time.monotonic()
        if event in _EVENTS and (event != "open" or details[2] & (os.O_WRONLY | os.O_RDWR)):
            step(f"{event} {details[0]}")

    def traced(*details, **options):
        connection = connect(*details, **options)
        connection.set_trace_callback(lambda sql: sql.startswith("SELECT") or step(sql))
        return connection

    sqlite3.connect = traced
    sys.addaudithook(audit)
    sys.argv = ["nightlab", *arguments]
    main()


def _outliving(patience):
    """How many processes are still there after so many seconds. They are this process's own, and it ends them."""
    deadline, left = time.monotonic() + patience, set()
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.005)
            for pid in descendants(os.getpid()) if time.monotonic() > deadline else ():
                left.add(pid)
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    return len(left)


@contextlib.contextmanager
def _small_disk(folder):
    """The folder's files move to a tmpfs that only this process and its children see, and afterwards back."""
    user, group, kept = os.geteuid(), os.getegid(), folder.with_suffix(".kept")
    _libc("unshare", _NEW_USER_AND_MOUNTS)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    folder.rename(kept)
    folder.mkdir()
    _libc("mount", b"tmpfs", bytes(folder), b"tmpfs", 0, b"size=%d" % _DISK_BYTES)
    shutil.copytree(kept, folder, dirs_exist_ok=True)
    shutil.rmtree(kept)
    yield
    (folder / "ballast").unlink(missing_ok=True)
    shutil.copytree(folder, kept)
    _libc("umount", bytes(folder))
    kept.rename(folder)


def _fill(room):
    assert shutil.disk_usage(DISK).total == _DISK_BYTES, "only the small disk may be filled"
    with Path(DISK, "ballast").open("wb") as ballast, contextlib.suppress(OSError):
        while (free := shutil.disk_usage(DISK).free) > room:  # other threads write meanwhile
            os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, min(free - room, 1 << 20))


def _libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
