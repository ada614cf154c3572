"""A process of its own that notes which file each referred call reads, and lets the call go on.

It cannot be a thread, since C code may read while it holds the GIL. It ends when nothing is left that it answers for.
See seccomp_unotify(2).
"""

import contextlib
import fcntl
import json
import os
import select
import socket
import struct
import sys

_RECEIVE, _SEND, _GO_ON = 0xC0502100, 0xC0182101, 1
_NOTIFICATION = struct.Struct("=QIIiIQ6q")


def serve(line: socket.socket, places: dict[int, int]) -> None:
    """`places` says which argument of a call is the file. A byte on the `line` asks for the files since the last."""
    (listener,) = socket.recv_fds(line, 1, 1)[1]
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    waiting.register(line, select.POLLIN)
    files: set[str] = set()
    threads: set[int] = set()
    while True:
        for fd, event in waiting.poll():
            if fd == listener and not event & select.POLLIN:
                return
            if fd == listener:
                _answer(listener, places, files, threads)
            elif not _report(line, files):
                waiting.unregister(line)
            else:
                files, threads = set(), set()


def _answer(listener: int, places: dict[int, int], files: set[str], threads: set[int]) -> None:
    received = bytearray(_NOTIFICATION.size)
    with contextlib.suppress(FileNotFoundError):  # the caller was killed, or interrupted
        fcntl.ioctl(listener, _RECEIVE, received)
        ticket, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
        with contextlib.suppress(OSError):  # it is no open file
            files.add(os.readlink(f"/proc/{thread}/fd/{arguments[places[number]] & 0xFFFFFFFF}"))
            if thread not in threads:  # the kernel has read its program
                threads.add(thread)
                files.add(os.readlink(f"/proc/{thread}/exe"))
        fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", ticket, 0, 0, _GO_ON))


def _report(line: socket.socket, files: set[str]) -> bool:
    """False once the driver has gone. A process that the verifier started may still need answers then."""
    with contextlib.suppress(OSError):
        if line.recv(1):
            line.sendall(json.dumps([name for name in files if name.startswith("/")]).encode() + b"\n")
            return True
    return False


if __name__ == "__main__":
    serve(socket.socket(fileno=0), dict(json.loads(sys.argv[1])))
