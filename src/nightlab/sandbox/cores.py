"""How many cores trials may use here."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Those that this process may run on, within any CPU quota of the container that it is in."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min([cores, *_quotas()])


def _quotas() -> Iterator[int]:
    """In cores, of its cgroup and those above it, in version 1 or 2. A container may see its own at the top."""
    rows = MEMBERSHIP.read_text(errors="replace").splitlines() if MEMBERSHIP.exists() else []
    for _, controllers, own in (row.split(":", 2) for row in rows):
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for group in (Path(own), *Path(own).parents):
            folder = CGROUPS / ("cpu" if controllers else "") / group.relative_to("/")
            with contextlib.suppress(OSError, ValueError):  # no quota is `max`, or -1
                quota, period = map(int, " ".join((folder / name).read_text() for name in files).split())
                if quota > 0:
                    yield max(quota // period, 1)
