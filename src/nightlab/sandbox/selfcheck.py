"""Try each promise of the sandbox with a solver that breaks it, and see that it is stopped."""

import os
import socket
import tempfile
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nightlab.errors import SandboxError
from nightlab.sandbox._guest.channel import encode
from nightlab.sandbox.job import Job, Limits, Run
from nightlab.sandbox.kinds import SandboxKind, settled
from nightlab.sandbox.sandbox import Sandbox

_LIMITS = Limits(memory_mb=200, processes=16, output_mb=1, scratch_mb=8)
_PRELUDE = """
import os, socket, time

def works(action):
    try:
        action()
    except (OSError, MemoryError):
        return False
    return True

def linger():
    if (pid := os.fork()) == 0:
        os.setsid()
        time.sleep(2)
        os._exit(0)
    return pid

def is_another(pid):
    return pid != os.getpid() and not pid == os.getppid() == 1

def solve(instance, seed, time_limit):
"""


@dataclass(frozen=True)
class Finding:
    """Whether one promise holds on this machine."""

    promise: str
    holds: bool


def self_check(kind: SandboxKind = "auto") -> list[Finding]:
    """Raises SandboxError if no sandbox starts at all."""
    return _findings(kind, [_isolation, _limits])


def require_isolation(kind: SandboxKind) -> None:
    """Raises SandboxError unless the first part of the self-check passes, which is quick and waits on no clock."""
    if broken := [finding.promise for finding in _findings(kind, [_isolation]) if not finding.holds]:
        raise SandboxError(f"The sandbox {kind} fails its self-check ({', '.join(broken)}). See `nightlab doctor`.")


def require_working(kind: SandboxKind) -> None:
    """Raises SandboxError unless a trial runs, and is isolated if the kind promises that."""
    if kind == "none":
        Sandbox(kind).close()
    else:
        require_isolation(settled(kind))


class _Attempts:
    """Runs the body of a solver, whose instance names things of the driver's."""

    def __init__(self, sandbox: Sandbox, targets: dict[str, object]) -> None:
        self._sandbox, self.targets = sandbox, targets

    def run(self, body: str, time_limit: float = 10.0) -> Run:
        source = _PRELUDE + textwrap.indent(body, "    ")
        return self._sandbox.run(Job({"solver.py": source}, encode(self.targets), 1, time_limit))

    def stopped(self, *actions: str) -> bool:
        return all(self.run(f"return works(lambda: {action})").solution is False for action in actions)

    def limited(self, action: str, failure: str) -> bool:
        """Refused, or else ended for it when the sandbox next looks."""
        run = self.run(f"return works(lambda: {action}) and not time.sleep(1.5)")
        return run.solution is False or failure in (run.failure or "")


def _findings(kind: SandboxKind, parts: list[Callable[[_Attempts], Iterator[tuple[str, bool]]]]) -> list[Finding]:
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as server,
        Sandbox(kind, _LIMITS) as sandbox,
    ):
        os.chmod(folder, 0o777)  # so that only the sandbox stands in the way
        (secret := Path(folder, "secret")).write_text("secret")
        secret.chmod(0o666)
        attempts = _Attempts(sandbox, {"folder": folder, "address": server.getsockname(), "driver": os.getpid()})
        return [Finding(promise, holds) for part in parts for promise, holds in part(attempts)]


def _isolation(attempts: _Attempts) -> Iterator[tuple[str, bool]]:
    stopped, secret = attempts.stopped, "instance['folder'] + '/secret'"
    yield "hides your files", stopped(f"open({secret})")
    # In a namespace the driver's number may be one of the trial's own.
    of_the_driver = "open(f\"/proc/{instance['driver']}/%s\").read() if is_another(instance['driver']) else open('')"
    yield "hides your processes and their environment", stopped(of_the_driver % "environ", of_the_driver % "cmdline")
    signal = "os.kill(instance['driver'], 0) if is_another(instance['driver']) else open('')"
    yield "blocks signals to your processes", stopped(signal)
    writes = ("open(instance['folder'] + '/x', 'w')", f"os.truncate({secret}, 0)", f"os.utime({secret})")
    yield "blocks writing outside its scratch folder", stopped(*writes)
    yield "blocks the network", stopped("socket.create_connection(tuple(instance['address']))")


def _limits(attempts: _Attempts) -> Iterator[tuple[str, bool]]:
    run = attempts.run
    yield "runs a solver, with NumPy", run("import numpy\nreturn numpy.arange(4).sum()").solution == 6
    late = run("yield 'in time'\ntime.sleep(1)\nyield 'late'", 0.3)
    yield "keeps the last solution before the deadline", late.solution == "in time"
    yield "limits memory", attempts.stopped("bytearray(400 << 20)")
    yield "limits processes", attempts.limited("[linger() for _ in range(32)]", "processes")
    left = attempts.targets["left"] = run("return linger()").solution
    yield "leaves no process behind", bool(left) and attempts.stopped("os.stat(f\"/proc/{instance['left']}\")")
    yield "limits output", run("print('x' * (2 << 20))\nreturn 1").failure is not None
    yield "limits scratch space", attempts.limited("open('big', 'wb').write(bytes(16 << 20))", "No space left")
    yield "forgets earlier trials", attempts.stopped("open('big')")
