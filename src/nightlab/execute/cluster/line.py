"""A job's line to the driver, carried from a node over TCP. What answers on it never leaves the driver."""

import contextlib
import functools
import hmac
import math
import secrets
import selectors
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nightlab.errors import SandboxError
from nightlab.execute.contract import Executor
from nightlab.sandbox import ChannelError, Job, Respond, Run, Sandbox, decode, encode
from nightlab.sandbox._guest.line import DriverLine

_TOKEN = 32  # bytes
_SECONDS = 30.0  # to connect, and for the rest of a message that has begun


class RemoteSandbox:
    """If a job runs again after a loss, `respond.restart()` is called first, where there is such a method."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.stop, self.close = executor.stop, executor.close

    def run(self, job: Job, respond: Respond | None = None) -> Run:
        if respond is None:
            return self._executor.run_one(functools.partial(Sandbox.run, job=job))[0]
        import ray

        host, token = ray.util.get_node_ip_address(), secrets.token_bytes(_TOKEN)
        bell, rung = socket.socketpair()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with rung, socket.create_server((host, 0), family=family) as server, ThreadPoolExecutor(1, "line") as thread:
            served = thread.submit(_serve, server, rung, token, respond)
            try:
                with bell:
                    task = functools.partial(_run_on_line, job, server.getsockname()[:2], token)
                    return self._executor.run_one(task)[0]
            finally:
                served.result()  # what `respond` raised comes before whatever followed from it


def _serve(server: socket.socket, bell: socket.socket, token: bytes, respond: Respond) -> None:
    """Answer the latest caller that knows the token, until the bell. A lost node may never hang up."""
    caller, calls = None, 0
    with server, selectors.DefaultSelector() as selector, contextlib.ExitStack() as accepted:

        def hang_up(line: socket.socket) -> None:
            selector.unregister(line)
            line.close()

        selector.register(bell, selectors.EVENT_READ)
        selector.register(server, selectors.EVENT_READ)
        while (ready := selector.select()[0][0].fileobj) is not bell:
            assert isinstance(ready, socket.socket)
            if ready is server:
                selector.register(_prompt(accepted.enter_context(server.accept()[0]), _SECONDS), selectors.EVENT_READ)
            elif ready is caller:
                if not _answer(ready, respond):
                    hang_up(ready)
                    caller = None
            elif _greets(ready, token):
                if caller:
                    hang_up(caller)
                if calls and (restart := getattr(respond, "restart", None)):
                    restart()
                caller, calls = ready, calls + 1
            else:
                hang_up(ready)


def _greets(line: socket.socket, token: bytes) -> bool:
    with contextlib.suppress(OSError):
        if hmac.compare_digest(line.recv(_TOKEN), token):
            _send(line, None)
            return True
    return False


def _answer(line: socket.socket, respond: Respond) -> bool:
    try:
        question = _receive(line)
    except OSError:
        return False
    except ChannelError:  # nested to the very limit
        question = None
    answer = respond(question)
    with contextlib.suppress(OSError):
        _send(line, answer)
        return True
    return False


def _run_on_line(job: Job, address: tuple[str, int], token: bytes, sandbox: Sandbox) -> Run:
    """On the node."""

    def forward(question: object) -> Any:
        try:
            _send(line, question)
        except ChannelError:  # nested to the very limit
            _send(line, None)
        return _receive(line)

    try:
        with _prompt(socket.create_connection(address, _SECONDS), job.time_limit + _SECONDS) as line:
            line.sendall(token)
            _receive(line)
            return sandbox.run(job, forward)
    except OSError as error:
        raise SandboxError(f"its connection to the driver at {address[0]}:{address[1]} failed ({error})") from error


def _prompt(line: socket.socket, seconds: float) -> socket.socket:
    line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    line.settimeout(seconds)
    return line


def _send(line: socket.socket, value: object) -> None:
    DriverLine(line.recv, line.send).send(encode(value))


def _receive(line: socket.socket) -> Any:
    """A question has already been through the channel's checks, on the node."""
    return decode(DriverLine(line.recv, line.send).receive(math.inf), trusted=True)
