"""A helper in a container. All that crosses goes through the engine's stdin and stdout; see _guest/relay.py."""

import contextlib
import csv
import dataclasses
import functools
import io
import itertools
import json
import secrets
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

from nightlab.errors import SandboxError
from nightlab.sandbox import gpus
from nightlab.sandbox._guest import FIRST_USER, USERS, channel, frames
from nightlab.sandbox.engine import Engine, last_line
from nightlab.sandbox.job import OUTPUT_KEPT, Limits, Remains, Request, Respond
from nightlab.sandbox.view import DATA, View, fixed_variables

LABEL = "nightlab"
PATIENCE = 300.0  # seconds beyond a time limit: for imports, and for a slow engine
_SECONDS_TO_END = 15.0
_turns = itertools.count(secrets.randbelow(USERS))
# Takes the guest's code from stdin, and starts it without the variables that an engine adds, such as your proxy.
_BOOT = (
    "import json, os, pathlib, sys; sys.version_info < (3, 11) and sys.exit('its python3 is older than 3.11'); "
    "plan = json.loads(sys.stdin.readline()); os.mkdir('/tmp/_guest'); "
    "[pathlib.Path('/tmp/_guest', name).write_text(text, 'utf-8') for name, text in plan['code'].items()]; "
    "os.execve(sys.executable, [sys.executable] + plan['run'], plan['env'])"
)
_MAIN = "import sys; sys.path.append('/tmp'); from _guest.container import main; sys.path.pop(); main()"


class _Broken(Exception):
    """The stream has ended, or holds what no relay sends."""


class Container:
    """The driver's end of one container."""

    def __init__(self, engine: Engine, limits: Limits, cores: Sequence[int], view: View, gpu: int | None) -> None:
        image = engine.image()
        self._engine, self._name = engine, f"nightlab-{secrets.token_hex(8)}"
        self._ready = self._hung = False
        settings = {**dataclasses.asdict(limits), "confined": True, "cores": list(cores), "gpu": gpu is not None}
        self._plan = {
            "code": _guest_code(),
            "run": ["-s", "-P", "-u", "-c", _MAIN, json.dumps(settings | {"output_kept": OUTPUT_KEPT})],
            "env": {"PATH": "/usr/local/bin:/usr/bin:/bin"} | image.variables | fixed_variables(limits.threads),
        }
        options = _options(engine.name, limits, view, gpu)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._client = subprocess.Popen(
            [engine.program, "run", f"--name={self._name}", *options, image.digest, "-I", "-S", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C is for the driver
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # on Windows too
        )
        assert self._client.stdin and self._client.stdout
        self._input, self._output = self._client.stdin, self._client.stdout

    def run(self, request: Request, respond: Respond | None) -> Remains:
        watchdog = threading.Timer(min(1.01 * request.time_limit + PATIENCE, threading.TIMEOUT_MAX), self._give_up)
        watchdog.daemon = True
        watchdog.start()
        try:
            remains = self._exchange(request, respond)
        except _Broken:
            raise self._fault() from None
        finally:
            watchdog.cancel()
        if remains.end == "fault":
            raise SandboxError(f"A trial could not be confined in its container:\n{remains.output}")
        return remains

    def _exchange(self, request: Request, respond: Respond | None) -> Remains:
        if not self._ready:
            self._write(json.dumps(self._plan).encode(), b"\n")
            self._receive(frames.READY)
            self._ready = True
        self._send(frames.ORDER_WITH_LINE if respond else frames.ORDER, request.order)
        self._send(frames.FILE, request.job)
        self._send(frames.FILE, request.instance[:])
        kind, data = self._receive(frames.QUESTION, frames.ENDING)
        while respond and kind == frames.QUESTION:
            try:
                answer = _answer(respond, data)
            except Exception:
                self._send(frames.HANG_UP, b"")
                self._remains(self._receive(frames.ENDING)[1])
                raise
            self._send(frames.ANSWER if answer else frames.HANG_UP, answer)
            kind, data = self._receive(frames.QUESTION, frames.ENDING)
        return self._remains(data)

    def _remains(self, ending: bytes) -> Remains:
        output, head, solution = (self._receive(frames.FILE)[1] for _ in range(3))
        return Remains(**json.loads(ending), output=output.decode(errors="replace"), head=head, solution=solution)

    def _send(self, kind: bytes, data: bytes) -> None:
        self._write(frames.HEADER.pack(kind, len(data)), data)

    def _write(self, *parts: bytes) -> None:
        try:
            self._input.writelines(parts)
            self._input.flush()
        except (OSError, ValueError):  # the second if `stop` has closed it
            raise _Broken from None

    def _receive(self, *kinds: bytes) -> tuple[bytes, bytes]:
        kind, length = frames.HEADER.unpack(self._read(frames.HEADER.size))
        if kind not in kinds or length > channel.MAX_SOLUTION:
            raise _Broken
        return kind, self._read(length)

    def _read(self, length: int) -> bytes:
        if len(data := self._output.read(length)) < length:
            raise _Broken
        return data

    def _give_up(self) -> None:
        self._hung = True
        self._remove()

    def _remove(self) -> None:
        self._client.kill()
        with contextlib.suppress(SandboxError):  # an engine that hangs has been reported, or soon will be
            self._engine.remove(self._name)

    def _end(self) -> None:
        """The container ends with its input, and the engine then removes it. If not, it is made to."""
        self.stop()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._client.wait(_SECONDS_TO_END)
        if self._client.returncode != 0:
            self._remove()
            self._client.wait()

    def _fault(self) -> SandboxError:
        self._end()
        engine = self._engine
        if self._hung:
            return SandboxError(f"The container was removed, because it did not answer. Is {engine.name} overloaded?")
        self._log.seek(0)
        cause = last_line(self._log.read().decode(errors="replace"))
        if self._ready:
            return SandboxError(f"The container stopped ({cause}).")
        return SandboxError(
            f"The container did not start ({cause}). Its image needs Python 3.11 or later as `python3`, NumPy, and no "
            "VOLUME: `nightlab image` builds one. If your `docker` is Podman in disguise, use --sandbox podman."
        )

    def stop(self) -> None:
        with contextlib.suppress(OSError):
            self._input.close()

    def close(self) -> None:
        self._end()
        self._output.close()
        self._log.close()


def _answer(respond: Respond, data: bytes) -> bytes:
    """Nothing, to a trial that talks nonsense."""
    try:
        question = channel.decode(data)
    except channel.ChannelError:
        return b""
    return channel.encode(respond(question))


def _options(engine: str, limits: Limits, view: View, gpu: int | None) -> list[str]:
    """None sets a cgroup limit, which an engine may drop with a mere warning: the helper keeps the limits itself."""
    user, podman = FIRST_USER + next(_turns) % USERS, engine == "podman"
    scratch = f"rw,exec,nosuid,nodev,mode=1777,size={limits.scratch_mb}m" + (",notmpcopyup" if podman else "")
    options = [
        *("--rm", "--interactive", "--pull=never", "--log-driver=none", f"--label={LABEL}"),
        *("--network=none", "--ipc=private", "--hostname=sandbox", "--read-only"),
        *("--cap-drop=ALL", "--security-opt=no-new-privileges", f"--user={user}:{user}"),
        *(f"--tmpfs={folder}:{scratch}" for folder in ("/scratch", "/tmp", "/dev/shm")),
        *("--init=false", "--no-healthcheck", "--workdir=/", "--entrypoint=python3"),
        *(f"--mount={_mount(folder, f'{DATA}/{name}')}" for name, folder in view.data.items()),
        *(f"--mount={_mount(path, path.as_posix())}" for path in view.shown),
    ]
    if podman:
        options += ["--detach-keys="]  # or it would detach at two bytes that any array may hold
        options += ["--read-only-tmpfs=false", "--image-volume=ignore"]  # no further places to write
        options += ["--no-hosts", "--security-opt=mask=/run/secrets"]  # and none of this machine's files
    if gpu is not None:
        card = gpus.variables(gpu)["CUDA_VISIBLE_DEVICES"]
        options.append(f"--device=nvidia.com/gpu={card}" if podman else f"--gpus=device={card}")
    return options


def _mount(source: Path, target: str) -> str:
    fields = io.StringIO()
    csv.writer(fields, lineterminator="").writerow(["type=bind", f"src={source.resolve()}", f"dst={target}", "ro=true"])
    return fields.getvalue()


@functools.cache
def _guest_code() -> dict[str, str]:
    """It is sent each time, so an image needs no nightlab in it, let alone the right version."""
    return {path.name: path.read_text("utf-8") for path in Path(__file__).with_name("_guest").glob("*.py")}
