"""A trial's processes, where no namespace holds them. They all stay descendants of the process that adopts orphans."""

import contextlib
import os
import signal
from collections.abc import Iterator


def threads_below(ancestor: int) -> Iterator[tuple[int, int]]:
    """Each thread of its descendants, with its process. One that starts or ends meanwhile may be missed."""
    waiting = [child for thread in _threads(ancestor) for child in _children(ancestor, thread)]
    while waiting:
        for thread in _threads(process := waiting.pop()):
            yield process, thread
            waiting += _children(process, thread)


def processes_below(ancestor: int) -> Iterator[int]:
    """Its descendants."""
    return (process for process, thread in threads_below(ancestor) if process == thread)


def is_below(process: int, ancestor: int) -> bool:
    """Whether a process or a thread descends from `ancestor`. Raises ProcessLookupError if there is none."""
    while process > 1:
        try:
            with open(f"/proc/{process}/stat", "rb") as file:
                process = int(file.read().rpartition(b")")[2].split()[1])
        except FileNotFoundError:
            raise ProcessLookupError(3, "") from None
        if process == ancestor:
            return True
    return False


def end_all() -> None:
    """Kill this process's descendants, and wait for them.

    A signal to a process group outruns any fork, and no new group is made without the warden. Every group here but
    this process's own lies in a session that a trial began, so it holds no stranger.
    """
    own, own_group = os.getpid(), os.getpgrp()
    while children := [child for thread in _threads(own) for child in _children(own, thread)]:
        groups = {os.getpgid(child) for child in children} - {own_group}
        for target in (*(-group for group in groups if group > 1), *children):
            with contextlib.suppress(ProcessLookupError):
                os.kill(target, signal.SIGKILL)
        for child in children:
            os.waitpid(child, 0)


def _threads(process: int) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{process}/task")]
    except (FileNotFoundError, ProcessLookupError):
        return []


def _children(process: int, thread: int) -> list[int]:
    try:
        with open(f"/proc/{process}/task/{thread}/children", "rb", 0) as file:
            return [int(word) for word in file.read().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []
