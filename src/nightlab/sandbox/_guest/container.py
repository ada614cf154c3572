"""The helper as process 1 of a container, where it has no capability and is of the same user as its trials.

So it cannot mount a new scratch folder, and empties the old one; and it shields itself from them by other means.
"""

import contextlib
import dataclasses
import gc
import importlib
import json
import os
import re
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

from . import NUMPY, linux, scratch, seccomp, trial
from .helper import Helper
from .jail import SCRATCH
from .relay import DriverGone, Relay

_WRITABLE = (SCRATCH, "/tmp", "/dev/shm", "/dev/mqueue")


class ContainedHelper(Helper):
    """The helper, within what a container allows."""

    def __init__(self, control: socket.socket, settings: dict[str, Any]) -> None:
        super().__init__(control, settings)
        program = seccomp.program(os.uname().machine, gpu=settings["gpu"], scheduling=False)
        confine = linux.confiner(program, may_read=False)

        def lock_down() -> None:
            linux.set_dumpable(True)  # or its memory could not be measured
            confine()

        self.confinement = dataclasses.replace(self.confinement, lock_down=lock_down)
        self._folders = [folder for folder in _WRITABLE if os.access(folder, os.W_OK)]

    @contextlib.contextmanager
    def _fresh_scratch(self) -> Iterator[str]:
        yield SCRATCH
        # In a process of its own: the names of a trial's files must not stay in the memory that the next inherits.
        if (pid := os.fork()) == 0:
            status = 1
            try:
                for folder in self._folders:
                    scratch.empty(folder)
                status = 0
            finally:
                os._exit(status)
        if os.waitpid(pid, 0)[1]:
            sys.exit("a trial's files could not be removed")

    def _over_memory(self, deadline: float) -> bool:
        """The engine limits each folder by itself, and not the number of files."""
        usage = [os.statvfs(folder) for folder in self._folders]
        size = sum((one.f_blocks - one.f_bfree) * one.f_frsize for one in usage)
        files = sum(one.f_files - one.f_ffree for one in usage)
        return size > self.scratch or files > self.most_files or super()._over_memory(deadline)


def _is_writable(mount: str) -> bool:
    """Anywhere in it, by this user."""
    if not os.access(mount, os.F_OK) or os.statvfs(mount).f_flag & os.ST_RDONLY:
        return False
    inside = (os.path.join(folder, name) for folder, folders, files in os.walk(mount) for name in folders + files)
    return any(os.access(path, os.W_OK) and not os.path.islink(path) for path in (mount, *inside))


def _complaint(cores: list[int]) -> str | None:
    """An engine's own configuration, or the image, can undo what the driver asked for."""
    with open("/proc/self/status") as status, open("/proc/self/mounts", errors="surrogateescape") as table:
        capable = not re.search(r"(?m)^CapPrm:\s*0+$", status.read())
        mounts = {re.sub(r"\\(...)", lambda m: chr(int(m[1], 8)), row.split()[1]) for row in table}
    if os.getpid() != 1 or os.getuid() == 0 or capable:
        return "it has privileges, or is not process 1"
    if not os.statvfs("/").f_flag & os.ST_RDONLY:
        return "its root is writable"
    for mount in sorted(mounts - {"/", *_WRITABLE}):
        if mount.split("/")[1] not in ("proc", "dev", "sys") and _is_writable(mount):
            return f"{mount} is mounted writable, so files could outlast a trial"
    if not set(cores) <= (own := os.sched_getaffinity(0)):
        return f"it was promised cores {cores}, but the engine gives it {sorted(own)}"
    return None


def _relay(relay: Relay) -> None:
    """When process 1 ends, the kernel ends all others, and the engine removes the container."""
    status = 1
    try:
        relay.serve()
    except (DriverGone, BrokenPipeError):
        status = 0
    except OSError:
        traceback.print_exc()
    finally:
        os._exit(status)


def main() -> None:
    """Check the container, and serve trials until the driver has gone."""
    scratch.empty("/tmp")  # of this package, which has been imported from there
    settings = json.loads(sys.argv[1])
    if complaint := _complaint(settings["cores"]):
        sys.exit(complaint)
    with open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # short of memory, the kernel ends a trial before anything of the user's
    linux.set_dumpable(False)
    source, sink = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # a library that prints as it is imported must not write among the frames
    while os.dup(0) < 9:  # see the helper's own `main`
        pass
    importlib.import_module(NUMPY)  # an image that lacks it is at fault, and not the first candidate to need it
    ours, theirs = socket.socketpair()
    helper = ContainedHelper(theirs, settings)
    relay = Relay(ours, source, sink, settings["output_kept"])
    trial.prepare()
    gc.freeze()
    threading.Thread(target=_relay, args=[relay], daemon=True).start()
    helper.serve()
