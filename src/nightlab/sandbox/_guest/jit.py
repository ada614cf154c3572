"""Numba compiles once for each candidate, in a warm-up; trials load the machine code from its cache."""

import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from typing import Any

_ROUNDS = 4


class _TimeIsUp(BaseException):
    pass


def prepare(scratch: str) -> None:
    """Turn the cache on for the candidate's functions, and let Numba load itself before the clock starts."""
    import numba
    from numba.core.dispatcher import Dispatcher

    trivial: Any = numba.njit(lambda: 0)
    trivial()
    construct: Any = Dispatcher.__init__

    def caching(self: Any, *arguments: Any, **options: Any) -> None:
        construct(self, *arguments, **options)
        if self.py_func.__code__.co_filename.startswith(scratch):
            self.enable_caching()

    setattr(Dispatcher, "__init__", caching)  # noqa: B010 - mypy refuses the assignment


def warm_up(solve: Callable[[], Iterator[object]], seconds: float, save: Callable[[], None]) -> None:
    """Solve until a round compiles nothing new: in the first, compiling uses up the solver's own time."""
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.errors import NumbaError

    lock: Any = global_compiler_lock
    saved: list[str] = []

    def keep() -> None:
        if (now := _cached()) != saved:
            saved[:] = now
            save()

    def interrupt(*_: object) -> None:
        if not lock.is_locked():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise _TimeIsUp

    signal.signal(signal.SIGALRM, interrupt)
    for _ in range(_ROUNDS):
        before = _cached()
        try:
            with contextlib.suppress(_TimeIsUp):
                signal.setitimer(signal.ITIMER_REAL, seconds + 0.1, 0.5)
                for _solution in solve():
                    keep()
                signal.setitimer(signal.ITIMER_REAL, 0)
        except NumbaError:
            signal.setitimer(signal.ITIMER_REAL, 0)  # or it could ring while the error is being reported
            raise
        except Exception:  # noqa: BLE001 - the trial on this instance will report it
            signal.setitimer(signal.ITIMER_REAL, 0)
        keep()
        if saved == before:
            break


def _cached() -> list[str]:
    return sorted(name for _, _, names in os.walk(".") for name in names if name.endswith(".nbc"))
