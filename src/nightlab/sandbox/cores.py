"""How many cores trials may use here."""

import contextlib
import os
import sys
from pathlib import Path


def usable_cores() -> int:
    """Those that this process may run on, within any CPU quota of the container that it is in."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, max(quota // period, 1))
    return cores
