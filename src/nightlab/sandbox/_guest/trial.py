"""One trial, in a process forked from the helper: confine it, wait for the job, call `solve`.

Most of a short trial's cost is the copying of each page of the helper's that it writes to, and merely using a Python
object writes to it. So the usual path keeps to `os`, `_signal` and `_socket`, without the layers above them.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import copy
import os
import random
import resource
import struct
import sys
import time
import traceback
import types
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from . import channel, commands, data_files, imports, jit, workspace
from .line import DriverLine

NOT_CONFINED = 125  # exit status; it means this only before the clock has started
CLOCK = struct.Struct("d")
ROOM_FOR_DESCRIPTORS = _socket.CMSG_SPACE(5 * 4)
_INLINE = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>", "<lambda>"}
_WRITTEN = 10**9  # one date for every file, or Numba would take its cache to be stale
_REHEARSALS = 20
_JOB, _INSTANCE, _MAILBOX, _STARTED, _LINE = range(3, 8)


@dataclass(frozen=True)
class Confinement:
    """The limits that a trial puts on itself before it takes its job."""

    rlimits: dict[int, int]
    cores: list[int]
    lock_down: Callable[[], None] | None


def prepare() -> None:
    """In the helper: use what every trial uses, so that none has to bind symbols and specialise bytecode anew."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    for _ in range(_REHEARSALS):
        value = channel.decode(channel.encode({"source": "import a\ndef b(c): return a.d(c, 1.5)"}), trusted=True)
        compile(_bytes(value["source"]), "", "exec", dont_inherit=True)
        _seed(1)
        for solution in _solutions(1.5):
            channel.Mailbox(nowhere).put(solution)
        sys.stdout.flush()
        os.close(os.dup2(nowhere, os.dup(nowhere), inheritable=False))
        descriptors([(0, 0, bytes(4))])
    os.close(nowhere)


def descriptors(attached: list[tuple[int, int, bytes]]) -> list[int]:
    """Those that came with a message."""
    return memoryview(attached[0][2]).cast("i").tolist() if attached else []


def run(confinement: Confinement, scratch: str, link: _socket.socket) -> NoReturn:
    """The whole life of a trial's process."""
    status = NOT_CONFINED
    try:
        link_fd = link.detach()
        try:
            _confine(confinement, scratch, link_fd)
        finally:  # the reason for a failure belongs in the job's output
            _take_job()
        status = 1
        mailbox = channel.Mailbox(_MAILBOX)
        try:
            _solve(mailbox, scratch)
            status = 0
        except BaseException as error:  # noqa: BLE001 - whatever a candidate raises is its failure
            mailbox.put_error(_describe(error, scratch))
            if isinstance(error, PermissionError):  # the driver tells from this whether it was a socket
                traceback.print_exc(limit=-1)
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:
        traceback.print_exc()
    finally:
        os._exit(status)


def _confine(confinement: Confinement, scratch: str, link: int) -> None:
    _signal.set_wakeup_fd(-1)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    try:
        os.setsid()
        os.chdir(scratch)
        for limit, value in confinement.rlimits.items():
            resource.setrlimit(limit, (value, value))
        if confinement.cores:
            os.sched_setaffinity(0, confinement.cores)
        if confinement.lock_down:
            confinement.lock_down()
    finally:
        os.dup2(link, _STARTED, inheritable=False)
        os.closerange(_JOB, _STARTED)
        os.closerange(_STARTED + 1, 1 << 16)


def _take_job() -> None:
    """Wait for the job, the instance, the mailbox, the output and any line. They get the lowest free numbers."""
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, _STARTED)
    if not (fds := descriptors(link.recvmsg(1, ROOM_FOR_DESCRIPTORS)[1])):
        os._exit(0)  # there will be none
    link.detach()
    job, instance, mailbox, output, *line = fds
    for fd in (job, instance, mailbox):
        os.set_inheritable(fd, False)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    for fd in line:
        os.dup2(fd, _LINE, inheritable=False)
        os.close(fd)


def _read(fd: int, data: Sequence[Sequence[str]] = ()) -> Any:
    size = os.fstat(fd).st_size
    content = data_files.map_privately(fd) if size >= channel.LARGE else os.pread(fd, size, 0)
    os.close(fd)
    return channel.decode(content, trusted=True, map_data=lambda path: data_files.map_data(path, data))


def _solve(mailbox: channel.Mailbox, scratch: str) -> None:
    job = _read(_JOB)
    instance = _read(_INSTANCE, job["data"])
    layout = job["layout"]
    imports.preload(job["imports"], layout["withheld"])  # no file of the candidate exists yet
    if "numba" in job["imports"] and "numba" in sys.modules:
        jit.prepare(scratch)
    if multiprocessing := sys.modules.get("multiprocessing"):
        # A fork server needs a socket. Spawning starts the same fresh process without one.
        multiprocessing.get_context("forkserver").Process = multiprocessing.get_context("spawn").Process
    if job["line"]:
        outside = sys.modules["nightlab_outside"] = types.ModuleType("nightlab_outside")
        vars(outside)["call"] = DriverLine(lambda count: os.read(_LINE, count), lambda data: os.write(_LINE, data)).call
    files = dict(job["files"])
    _write(files)
    data_files.link(job["data"])

    def save_products() -> None:
        mailbox.put(commands.products(files))

    if job["step"] == "shell":
        mailbox.put(workspace.run(job["command"], instance, _start_clock))
        return
    if job["step"] == "build":
        _start_clock()
        commands.build(job["command"])
        save_products()
        return
    imports.complete(layout["packages"])
    if job["command"]:
        commands.write_instance(instance)
        _start_clock()
        imports.put_first(scratch, layout["roots"], ())
        solutions = commands.solutions(job["command"], job["seed"], job["time_limit"])
    else:
        solve = _load_solver(job, mailbox, scratch)
        if job["step"] == "warm_up":
            save_products()
            limit = job["warm_up_limit"]
            jit.warm_up(lambda: _solutions(solve(copy.deepcopy(instance), job["seed"], limit)), limit, save_products)
            return
        solutions = _solutions(solve(instance, job["seed"], job["time_limit"]))
    for solution in solutions:
        if solution is not None:
            mailbox.put(solution)


def _write(files: dict[str, Any]) -> None:
    for name, content in files.items():
        if "/" in name:
            os.makedirs(os.path.dirname(name), exist_ok=True)
        fd, rest = os.open(name, os.O_WRONLY | os.O_CREAT, 0o755), _bytes(content)
        while rest:
            rest = rest[os.write(fd, rest) :]
        os.close(fd)
        os.utime(name, (_WRITTEN, _WRITTEN))


def _bytes(content: Any) -> bytes:
    return content.encode() if isinstance(content, str) else bytes(content)


def _start_clock() -> None:
    """Nothing of the candidate's may have run before this."""
    os.write(_STARTED, CLOCK.pack(time.monotonic()))
    os.close(_STARTED)


def _load_solver(job: dict[str, Any], mailbox: channel.Mailbox, scratch: str) -> Any:
    """Start the clock, run the entry file, and give its `solve`."""
    sys.argv = [job["entry"]]
    name = job["entry"].removesuffix(".py")
    solver = types.ModuleType(name)
    solver.__file__ = f"{scratch}/{job['entry']}"
    code = compile(_bytes(dict(job["files"])[job["entry"]]), solver.__file__, "exec", dont_inherit=True)
    _seed(job["seed"])
    _profile(mailbox, scratch)
    _start_clock()
    imports.put_first(scratch, job["layout"]["roots"], job["layout"]["own"])
    sys.modules[name] = solver
    exec(code, vars(solver))
    return solver.solve


def _seed(seed: int) -> None:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def _profile(mailbox: channel.Mailbox, scratch: str) -> None:
    """Note which of the candidate's lines is running, a hundred times a CPU second. A hint, not evidence."""
    samples: dict[str, int] = {}
    counted = own = time.process_time()  # it has one thread so far

    def sample(_: int, frame: types.FrameType | None) -> None:
        nonlocal counted, own
        while frame and (not frame.f_code.co_filename.startswith(scratch) or frame.f_code.co_name in _INLINE):
            frame = frame.f_back
        # Python runs a handler only between its own steps, so one call may stand for a long one in a library.
        here, everywhere = time.thread_time() - own, time.process_time() - counted
        own, counted = own + here, counted + everywhere
        place = "::(handing in solutions)"
        if frame:
            place = f"{frame.f_code.co_filename[len(scratch) + 1 :]}:{frame.f_lineno}:{frame.f_code.co_name}"
        for where, seconds in ((place, here), ("::(other threads)", everywhere - here)):
            if milliseconds := max(round(1000 * seconds), 0):
                samples[where] = samples.get(where, 0) + milliseconds
        mailbox.put_profile(sorted(samples.items(), key=lambda item: -item[1])[:40])

    _signal.signal(_signal.SIGPROF, sample)
    _signal.siginterrupt(_signal.SIGPROF, False)
    _signal.setitimer(_signal.ITIMER_PROF, 0.01, 0.01)


def _solutions(result: object) -> Iterator[object]:
    if hasattr(result, "send") and isinstance(result, Generator):  # the first is far quicker to ask
        result = yield from result
    yield result


def _describe(error: BaseException, scratch: str) -> str:
    """A line that names the error and its place, then the candidate's own part of the traceback."""
    if isinstance(error, channel.ChannelError):
        return f"the solution cannot leave the sandbox: {error}"
    if isinstance(error, commands.CommandFailed):
        return str(error)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(scratch)][-8:]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    summary = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:500]
    return f"{summary}{place}\n{''.join(traceback.format_list(frames))}".replace(scratch + os.sep, "")
