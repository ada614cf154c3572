"""A script that runs a command, and leaves no process of it behind, however nightlab ends.

Arguments: LIFELINE FOLDER COMMAND... The lifeline is the read end of a pipe that only nightlab can write to.
It closes when nightlab gives the call up, and also when nightlab is killed. The folder is then removed; else it
is nightlab's to read. SIGTERM is passed on to the command.
"""

import contextlib
import ctypes
import glob
import os
import shutil
import signal
import sys
import threading

CANNOT_START = 127
_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int, folder: str, command: list[str]) -> int:
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":  # a process that leaves the group and loses its parent becomes our child
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = os.posix_spawn(command[0], command, os.environ, setpgroup=0, setsigdef=[signal.SIGPIPE])
    except OSError as error:
        print(error, file=sys.stderr)
        return CANNOT_START
    signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
    given_up = threading.Event()

    def watch() -> None:
        os.read(lifeline, 1)
        given_up.set()
        _kill(-child)

    threading.Thread(target=watch, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _kill(-child)
    while orphans := _children():
        for orphan in orphans:
            _kill(orphan)
            os.waitpid(orphan, 0)
    if given_up.is_set():
        shutil.rmtree(folder, ignore_errors=True)
    return status if status >= 0 else 128 - status


def _kill(target: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)


def _children() -> list[int]:
    """None are found where there is no /proc."""
    found = []
    for path in glob.glob("/proc/[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError), open(path, "rb") as stat:  # it may have just ended
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(path.split("/")[2]))
    return found


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))
