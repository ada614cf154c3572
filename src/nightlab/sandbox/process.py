"""A helper that is a process of this machine: in new namespaces, under Landlock, or unconfined."""

import contextlib
import dataclasses
import functools
import importlib.util
import json
import os
import platform
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from nightlab.errors import SandboxError
from nightlab.sandbox import gpus
from nightlab.sandbox._guest import channel
from nightlab.sandbox._guest.line import MAX_QUESTION, DriverLine
from nightlab.sandbox.job import OUTPUT_KEPT, Limits, Remains, Request, Respond
from nightlab.sandbox.kinds import SandboxKind, landlock_version
from nightlab.sandbox.packing import Packed, PackedFile
from nightlab.sandbox.temporary import temporary_folder
from nightlab.sandbox.view import DATA, PYTHON, View

_NOBODY = 65534
_ADVICE = (
    "Without --sandbox, a new study takes the strongest sandbox that works here; `nightlab doctor` says which. "
    "A study that has begun keeps its own. The native one needs user namespaces, which Ubuntu allows after "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
)


class NotStarted(SandboxError):
    """This machine does not allow the sandbox."""

    def __init__(self, kind: SandboxKind, cause: str) -> None:
        super().__init__(kind, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"The sandbox {self.args[0]} did not start ({self.cause}). {_ADVICE}"


def _require_linux(kind: SandboxKind) -> None:
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise NotStarted(kind, "it needs Linux on x86-64 or ARM64; elsewhere use --sandbox docker or podman, or WSL 2")


def kernels_landlock() -> int:
    """The newest version of Landlock that both this kernel and nightlab know."""
    _require_linux("landlock")
    from nightlab.sandbox._guest import landlock

    try:
        return min(landlock.version(), landlock.NEWEST)
    except OSError as error:
        raise NotStarted("landlock", f"this kernel has no Landlock, or it is switched off: {error.strerror}") from None


def try_namespaces() -> None:
    """Raises unless each step of the native sandbox is allowed. It leaves out the helper, which is the slow part."""
    _require_linux("native")
    with contextlib.closing(_Started("native", ["jail"], View().environment(1))) as jail:
        jail.send_plan({"visible": [], "covered": [], "placed": {}, "command": None, "gpu": False, "place": None})
        jail.answer()


@functools.cache
def _compile_guest() -> None:
    """A sandbox cannot write bytecode, so where the installer made none it would compile its code at every start."""
    folder = Path(__file__).with_name("_guest")
    for source in folder.glob("*.py") if os.access(folder, os.W_OK) else ():
        with contextlib.suppress(OSError):
            compiled = Path(importlib.util.cache_from_source(str(source)))
            if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
                import py_compile

                py_compile.compile(str(source))


class _Started:
    """A process that runs one of the guest's modules, and the socket on which it takes orders."""

    def __init__(self, kind: SandboxKind, words: Sequence[str], variables: dict[str, str]) -> None:
        _compile_guest()
        self.ready, self._kind = False, kind
        self.control, theirs = socket.socketpair()
        self._answers = self.control.makefile("rb")
        self._log = _memory_file()
        self.their_fd = str(theirs.fileno())
        with theirs:
            self._process = subprocess.Popen(
                _command(str(Path(__file__).parent), words[0], self.their_fd, *words[1:]),
                env=variables,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the driver, and a trial gets no terminal
            )

    def send_plan(self, plan: Mapping[str, object]) -> None:
        if self._kind == "native":
            self.answer()
            try:
                _map_user(self._process.pid)
            except OSError as error:
                raise NotStarted(self._kind, str(error)) from error
        with contextlib.suppress(ConnectionError):  # reported by the missing answer
            self.control.sendall(json.dumps(plan).encode() + b"\n")

    def answer(self) -> dict[str, Any]:
        with contextlib.suppress(ConnectionError):
            if line := self._answers.readline():
                return dict(json.loads(line))
        self._process.wait()
        cause = _tail(self._log).strip().rpartition("\n")[2] or f"exit status {self._process.returncode}"
        raise SandboxError(f"The sandbox stopped ({cause}).") if self.ready else NotStarted(self._kind, cause)

    def close(self) -> None:
        _hang_up(self.control)
        self._process.wait()
        for resource in (self._answers, self.control, self._log):
            resource.close()


class Process:
    """The driver's end of one helper process."""

    def __init__(self, kind: SandboxKind, limits: Limits, cores: Sequence[int], view: View, gpu: int | None) -> None:
        self._kind, abi = kind, landlock_version(kind)
        if kind != "none":
            _require_linux(kind)
        if abi and abi > (here := kernels_landlock()):
            raise NotStarted(kind, f"this kernel has only landlock:{here}")
        if not hasattr(os, "fork"):
            raise SandboxError("--sandbox none does not work on Windows. Use --sandbox docker or podman, or WSL 2.")
        chosen = {**dataclasses.asdict(limits), "confined": kind != "none", "gpu": gpu is not None}
        chosen["cores"] = list(cores) if hasattr(os, "sched_setaffinity") else []
        if overlay := view.overlay:
            chosen["overlay"] = {"place": overlay.place, "held": overlay.held, "visible": view.visible()}
        if abi:
            if not (temporary := temporary_folder(view)):
                raise NotStarted(kind, "no temporary folder lets programs run; set TMPDIR to one without noexec")
            chosen |= {"abi": abi, "temporary": temporary}
        settings = json.dumps(chosen, default=str)
        words = ["jail"] if kind == "native" else ["warden" if abi else "helper", settings]
        self._helper = _Started(kind, words, _variables(kind, view.environment(limits.threads), gpu))
        try:
            if kind == "native":
                self._helper.send_plan(_mounts(view, gpu, self._helper.their_fd, settings))
            elif abi:
                self._helper.send_plan(_rules(view, gpu))
        except BaseException:
            self.close()
            raise

    def run(self, request: Request, respond: Respond | None) -> Remains:
        if not self._helper.ready:
            self._helper.answer()
            self._helper.ready = True
        with (
            _memory_file(request.job) as job,
            _file_with(request.instance) as instance,
            _memory_file() as mailbox,
            _memory_file() as output,
            _answering(respond) if respond else contextlib.nullcontext() as line,
        ):
            fds = [file.fileno() for file in (job, instance, mailbox, output, line) if file]
            with contextlib.suppress(BrokenPipeError):  # reported by the missing answer
                socket.send_fds(self._helper.control, [request.order], fds)
            ending, printed = self._helper.answer(), _tail(output)
            if ending["end"] == "fault":
                raise NotStarted(self._kind, "a trial could not be confined: " + printed.strip().rpartition("\n")[2])
            killer = signal.strsignal(-ending["status"]) if ending["status"] < 0 else None
            box = mailbox.fileno()
            head, solution = (os.pread(box, length, position) for position, length in channel.Mailbox(box).spans())
            return Remains(**ending, killer=killer, output=printed, head=head, solution=solution)

    def stop(self) -> None:
        _hang_up(self._helper.control)

    def close(self) -> None:
        self._helper.close()


def _variables(kind: SandboxKind, variables: dict[str, str], gpu: int | None) -> dict[str, str]:
    if kind == "none":
        variables |= gpus.variables(gpu)
    elif gpu is not None:
        variables |= gpus.variables_in_sandbox(gpu)
    if gpu is not None and (driver := gpus.driver_folder()):
        folder = variables["TRITON_LIBCUDA_PATH"] = gpus.LIBRARIES if kind == "native" else str(driver)
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [variables.get("LD_LIBRARY_PATH"), folder]))
    return variables


def _mounts(view: View, gpu: int | None, fd: str, settings: str) -> dict[str, object]:
    """The plan of the native sandbox: see _guest/jail.py."""
    from nightlab.sandbox._guest.jail import GUEST_HOME, WORK

    placed = {f"{DATA}/{name}": str(folder) for name, folder in view.data.items()}
    placed |= {} if gpu is None else {"/sys": "/sys", **gpus.device_files(gpu), **gpus.libraries()}
    if overlay := view.overlay:
        placed |= {f"{WORK}/tree": str(overlay.tree), f"{WORK}/layers": str(overlay.layers)}
    plan: dict[str, object] = {"visible": view.visible(), "covered": view.covered(), "placed": placed}
    command = _command(GUEST_HOME, "helper", fd, settings)
    return plan | {"command": command, "gpu": gpu is not None, "place": overlay and str(overlay.place)}


def _rules(view: View, gpu: int | None) -> dict[str, object]:
    """The plan of a Landlock sandbox: see _guest/warden.py."""
    readable = view.readable() + ([] if gpu is None else [*gpus.FACTS, *gpus.libraries().values()])
    return {
        "readable": sorted(set(map(os.path.realpath, readable))),
        "covered": [os.path.realpath(path) for path in view.covered() if os.path.exists(path)],
        "devices": [] if gpu is None else [os.path.realpath(path) for path in gpus.device_files(gpu).values()],
    }


@contextlib.contextmanager
def _answering(respond: Respond) -> Iterator[socket.socket]:
    """The trial's end of a line on which `respond` answers. A trial that talks nonsense is hung up on."""
    ours, theirs = socket.socketpair()
    line = DriverLine(ours.recv, ours.send)

    def serve() -> None:
        while True:
            try:
                question = channel.decode(line.receive(MAX_QUESTION))
            except (ConnectionError, channel.ChannelError):
                return
            answer = channel.encode(respond(question))
            try:
                line.send(answer)
            except ConnectionError:
                return

    with ours, theirs, ThreadPoolExecutor(1, "line") as thread:
        served = thread.submit(serve)
        served.add_done_callback(lambda _: _hang_up(ours))
        try:
            yield theirs
        finally:
            _hang_up(ours)
        served.result()


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def _command(folder: str, module: str, *arguments: str) -> list[str]:
    code = f"import sys; sys.path.append({folder!r}); from _guest.{module} import main; sys.path.pop(); main()"
    return [PYTHON, "-S", "-P", "-u", "-c", code, *arguments]


def _map_user(pid: int) -> None:
    """Make the user root of the new namespace. Real root becomes nobody: no process limit binds uid 0."""
    Path(f"/proc/{pid}/setgroups").write_text("deny")
    for name, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
        file = Path(f"/proc/{pid}/{name}")
        if os.geteuid() == 0 and own != _NOBODY:
            with contextlib.suppress(PermissionError):  # root of a namespace that has no other user
                file.write_text(f"0 {_NOBODY} 1\n1 {own} 1")
                continue
        file.write_text(f"0 {own} 1")


def _memory_file(content: bytes = b"") -> IO[bytes]:
    in_memory = hasattr(os, "memfd_create")
    file = open(os.memfd_create("nightlab"), "w+b") if in_memory else tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.flush()
    return file


def _file_with(value: Packed) -> contextlib.AbstractContextManager[IO[bytes] | PackedFile]:
    return _memory_file(value) if isinstance(value, bytes) else contextlib.nullcontext(value)


def _tail(file: IO[bytes]) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), OUTPUT_KEPT, max(0, size - OUTPUT_KEPT)).decode(errors="replace")
