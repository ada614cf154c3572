"""A helper that is a process of this machine: in new namespaces, or unconfined."""

import contextlib
import dataclasses
import json
import os
import platform
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from nightlab.errors import SandboxError
from nightlab.sandbox import gpus
from nightlab.sandbox._guest import channel
from nightlab.sandbox._guest.line import MAX_QUESTION, DriverLine
from nightlab.sandbox.job import OUTPUT_KEPT, Limits, Remains, Request, Respond
from nightlab.sandbox.packing import Packed, PackedFile
from nightlab.sandbox.view import DATA, PYTHON, View

_NOBODY = 65534
_HOW_TO_GET_ONE = (
    "nightlab's own sandbox needs Linux 5.14 or later on x86-64 or ARM64, with unprivileged user namespaces. "
    "On Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0. In a container: start it with "
    "--security-opt seccomp=unconfined --security-opt systempaths=unconfined. On macOS or Windows: use "
    "--sandbox docker or --sandbox podman (see `nightlab image --help`), or WSL 2. For code that you trust, "
    "--sandbox none runs without one and marks the evidence."
)


class Process:
    """The driver's end of one helper process."""

    def __init__(self, limits: Limits, cores: Sequence[int], view: View, gpu: int | None, *, confined: bool) -> None:
        if confined and (sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64")):
            raise SandboxError(f"The native sandbox does not work on this system. {_HOW_TO_GET_ONE}")
        if not hasattr(os, "fork"):
            raise SandboxError("--sandbox none does not work on Windows. Use --sandbox docker or podman, or WSL 2.")
        if not hasattr(os, "sched_setaffinity"):
            cores = ()
        self._ready = False
        self._control, theirs = socket.socketpair()
        self._answers = self._control.makefile("rb")
        self._log = _memory_file()
        chosen = {**dataclasses.asdict(limits), "confined": confined, "cores": list(cores), "gpu": gpu is not None}
        if overlay := view.overlay:
            chosen["overlay"] = {"place": overlay.place, "held": overlay.held, "visible": view.visible()}
        settings = json.dumps(chosen, default=str)
        variables = view.environment(limits.threads)
        if not confined:
            variables |= gpus.variables(gpu)
        if gpu is not None and (driver := gpus.driver_folder()):
            folder = variables["TRITON_LIBCUDA_PATH"] = gpus.LIBRARIES if confined else str(driver)
            variables["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, [variables.get("LD_LIBRARY_PATH"), folder]))
        here, fd = str(Path(__file__).parent), str(theirs.fileno())
        with theirs:
            self._process = subprocess.Popen(
                _command(here, "jail", fd) if confined else _command(here, "helper", fd, settings),
                env=variables,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the driver, and a trial gets no terminal
            )
        if confined:
            try:
                self._finish_jail(view, fd, settings, gpu)
            except BaseException:
                self.close()
                raise

    def _finish_jail(self, view: View, fd: str, settings: str, gpu: int | None) -> None:
        from nightlab.sandbox._guest.jail import GUEST_HOME, WORK

        self._answer()
        try:
            _map_user(self._process.pid)
        except OSError as error:
            raise SandboxError(f"The sandbox did not start ({error}). {_HOW_TO_GET_ONE}") from error
        command = _command(GUEST_HOME, "helper", fd, settings)
        placed = {f"{DATA}/{name}": str(folder) for name, folder in view.data.items()}
        placed |= {} if gpu is None else {"/sys": "/sys", **gpus.device_files(gpu), **gpus.libraries()}
        if overlay := view.overlay:
            placed |= {f"{WORK}/tree": str(overlay.tree), f"{WORK}/layers": str(overlay.layers)}
        plan: dict[str, object] = {"visible": view.visible(), "covered": view.covered(), "placed": placed}
        plan |= {"command": command, "gpu": gpu is not None, "place": overlay and str(overlay.place)}
        self._control.sendall(json.dumps(plan).encode() + b"\n")

    def run(self, request: Request, respond: Respond | None) -> Remains:
        if not self._ready:
            self._answer()
            self._ready = True
        with (
            _memory_file(request.job) as job,
            _file_with(request.instance) as instance,
            _memory_file() as mailbox,
            _memory_file() as output,
            _answering(respond) if respond else contextlib.nullcontext() as line,
        ):
            fds = [file.fileno() for file in (job, instance, mailbox, output, line) if file]
            with contextlib.suppress(BrokenPipeError):  # reported by the missing answer
                socket.send_fds(self._control, [request.order], fds)
            ending, printed = self._answer(), _tail(output)
            if ending["end"] == "fault":
                raise SandboxError(f"A trial could not be confined:\n{printed}\n{_HOW_TO_GET_ONE}")
            killer = signal.strsignal(-ending["status"]) if ending["status"] < 0 else None
            box = mailbox.fileno()
            head, solution = (os.pread(box, length, position) for position, length in channel.Mailbox(box).spans())
            return Remains(**ending, killer=killer, output=printed, head=head, solution=solution)

    def _answer(self) -> dict[str, Any]:
        with contextlib.suppress(ConnectionError):
            if line := self._answers.readline():
                return dict(json.loads(line))
        self._process.wait()
        cause = _tail(self._log).strip().rpartition("\n")[2] or f"exit status {self._process.returncode}"
        if self._ready:
            raise SandboxError(f"The sandbox stopped ({cause}).")
        raise SandboxError(f"The sandbox did not start ({cause}). {_HOW_TO_GET_ONE}")

    def stop(self) -> None:
        _hang_up(self._control)

    def close(self) -> None:
        self.stop()
        self._process.wait()
        for resource in (self._answers, self._control, self._log):
            resource.close()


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
