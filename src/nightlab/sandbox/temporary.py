"""Where Landlock sandboxes keep their scratch folders, which are no mounts."""

import contextlib
import functools
import os
import shutil
import tempfile
import time
from pathlib import Path

from nightlab.sandbox._guest import FIRST_USER, USERS
from nightlab.sandbox.view import View

_SECONDS_TO_LOCK = 60  # that a warden has, from making its folder


def temporary_folder(view: View) -> str | None:
    """One in which programs can run, and that no trial can read."""
    readable = [os.path.realpath(path) for path in view.readable()]
    for place in map(os.path.realpath, (tempfile.gettempdir(), "/var/tmp", "/dev/shm")):
        usable = os.access(place, os.W_OK) and not os.statvfs(place).f_flag & os.ST_NOEXEC
        if usable and not any(f"{place}/".startswith(f"{path}/") for path in readable):
            _remove_abandoned(place)
            return place
    return None


@functools.cache
def _remove_abandoned(place: str) -> None:
    """The folders of this user's sandboxes that were killed whole, as a night kills a slot at its deadline."""
    import fcntl  # not on Windows

    owners = {os.geteuid(), *(() if os.geteuid() else range(FIRST_USER, FIRST_USER + USERS))}
    for folder in Path(place).glob("nightlab-" + 16 * "[0-9a-f]"):
        with contextlib.suppress(OSError, RecursionError), contextlib.ExitStack() as stack:
            stack.callback(os.close, fd := os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
            found = os.fstat(fd)
            if found.st_uid in owners and found.st_mtime < time.time() - _SECONDS_TO_LOCK:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
