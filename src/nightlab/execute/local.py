"""This machine's cores, with a sandbox pinned to each share of them."""

import contextlib
import functools
import os
import platform
import queue
import re
import socket
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from nightlab.errors import InputError, NightlabError
from nightlab.execute.contract import HERE, Executor, Outcome, Placement, Task, Then
from nightlab.sandbox import Limits, Sandbox, SandboxKind, View, cores_in, gpus
from nightlab.sandbox.cores import usable_cores


def processor() -> str:
    """The name of this machine's processor."""
    with contextlib.suppress(OSError, IndexError):
        return str(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0])
    return platform.machine()


def most_workers(threads: int) -> int:
    """How many trials of so many threads this machine can run at once."""
    if threads > (cores := usable_cores()):
        raise InputError(f"problem.toml: threads: each trial is promised {threads} cores, but there are {cores}.")
    return cores // threads


class LocalExecutor(Executor):
    """Runs tasks in threads, each with a sandbox of its own."""

    def __init__(
        self, kind: SandboxKind, limits: Limits, workers: int | None, view: View, *, gpu: bool = False
    ) -> None:
        """With `gpu`, each worker has one to itself, if the machine has any."""
        count = min(workers or sys.maxsize, most_workers(limits.threads))
        if inside := cores_in(kind):  # an engine's virtual machine may have fewer
            count = min(count, max(inside // limits.threads, 1))
        self._idle: queue.SimpleQueue[Sandbox] = queue.SimpleQueue()
        self._sandboxes: list[Sandbox] = []
        with contextlib.ExitStack() as stack:
            installed = gpus.available() if gpu else []
            cards = claim("gpu", installed, count, stack)
            if installed and not cards:
                advice = "Wait, or set CUDA_VISIBLE_DEVICES= for the CPU."
                raise NightlabError(f"Other nightlab processes hold every GPU. {advice}")
            count = len(cards) or count
            cores = _claim_cores(count * limits.threads, stack)
            for worker in range(count):
                share = cores[worker * limits.threads : (worker + 1) * limits.threads]
                card = cards[worker] if cards else None
                self._sandboxes.append(stack.enter_context(Sandbox(kind, limits, share, view, card)))
                self._idle.put(self._sandboxes[-1])
            self._resources = stack.pop_all()
        self._threads = ThreadPoolExecutor(count, "trial")
        self._ended: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    @property
    def workers(self) -> int:
        return len(self._sandboxes)

    def start(self, tasks: Sequence[Task[Outcome]], placements: Sequence[Placement], then: Then[Outcome]) -> None:
        def ended(place: int, future: Future[Outcome]) -> None:
            self._ended.put(lambda: then(place, future.result(), HERE))

        for place, task in enumerate(tasks):
            self._threads.submit(self._run_one, task).add_done_callback(functools.partial(ended, place))

    def wait(self) -> None:
        self._ended.get()()

    def _run_one(self, task: Task[Outcome]) -> Outcome:
        sandbox = self._idle.get()
        try:
            return task(sandbox)
        finally:
            self._idle.put(sandbox)

    def stop(self) -> None:
        for sandbox in self._sandboxes:
            sandbox.stop()

    def close(self) -> None:
        self.stop()
        self._threads.shutdown(cancel_futures=True)
        self._resources.close()


def claim(kind: str, numbers: Iterable[int], most: int, claims: contextlib.ExitStack) -> list[int]:
    """The first of these cores or GPUs that are free. A claim is a socket name: it dies with its holder."""
    free: list[int] = []
    for number in numbers:
        if len(free) < most:
            with contextlib.suppress(OSError):
                claims.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0nightlab-{kind}-{number}")
                free.append(number)
    return free


def _claim_cores(count: int, claims: contextlib.ExitStack) -> list[int]:
    """Prefer cores that no other nightlab process uses."""
    if sys.platform != "linux":
        return list(range(count))  # only a container is pinned to them
    cores = sorted(os.sched_getaffinity(0))
    free = claim("core", cores, count, claims)
    if len(free) < count:
        print("Warning: another nightlab process is running trials on the same cores.", file=sys.stderr)
    return [*free, *(core for core in cores if core not in free)][:count]
