"""Running a provider's coroutine under a time limit, from any thread."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from nightlab.providers.provider import Billing, ModelError

Value = TypeVar("Value")

_QUEUES: defaultdict[str | None, list[object]] = defaultdict(list)  # this process's calls to each local server


@contextlib.contextmanager
def place_in_queue(billing: Billing) -> Iterator[Callable[[], bool]]:
    """Gives whether a call may still be waiting for its turn: a local server often answers one call at a time."""
    queue = _QUEUES[billing.address] if billing.local else []
    queue.append(place := object())
    try:
        yield lambda: queue[0] is not place
    finally:
        queue.remove(place)


def finish(
    work: Awaitable[Value], seconds: float, stopped: Callable[[], bool], queued: Callable[[], bool] = lambda: False
) -> Value:
    """The work's result, or a time-out after `seconds` in which it was not `queued`, or as soon as it is `stopped`."""
    import asyncio  # slow to import

    async def watched() -> Value:
        task, began = asyncio.ensure_future(work), time.monotonic()
        deadline = began + seconds
        while not task.done() and not stopped() and (queued() or time.monotonic() < deadline):
            was_queued = queued()
            await asyncio.wait([task], timeout=0.1)
            if was_queued:
                deadline = time.monotonic() + seconds
        if task.done():
            return task.result()
        task.cancel()
        await asyncio.wait([task])
        raise ModelError("timeout", f"no reply within {time.monotonic() - began:.0f} s")

    # In a thread of its own, since the caller's may already run an event loop, as a notebook's does.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, watched()).result()
