"""The system calls that a trial makes through its warden. See seccomp_unotify(2).

A trial can change a path in its memory after the warden has read it. So the warden makes such a call itself, on a
handle that it has found to lie in the scratch folder. It lets the trial's own call go on only where it has judged
plain numbers, or where Landlock still decides.
"""

import contextlib
import errno
import fcntl
import os
import re
import struct

from . import family, gaps, linux

_RECEIVE, _SEND, _ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
_NOTIFICATION = struct.Struct("=QIIiIQ6q")
_AT_FDCWD, _NO_FOLLOW, _FOLLOW, _EMPTY_PATH = -100, 0x100, 0x400, 0x1000
_LONGEST_PATH = 4096
_GO_ON = None
_MACHINE = os.uname().machine
_NAMES = gaps.referred(_MACHINE)
_UTIMENSAT, _RENAMEAT2 = (280, 316) if _MACHINE == "x86_64" else (88, 276)
_SHARED_MEMORY = re.compile(rb"/dev/shm/([^/]+)")
_THREAD_NAME = re.compile(rb"/proc/self/task/[0-9]+/comm")
_ABOUT_ITSELF = re.compile(rb"/proc/self(/(?:maps|status|stat|statm|cmdline))")


def answer(listener: int, scratch: str, helper: int) -> None:
    """Take one call, and carry it out, refuse it or let it go on."""
    received = bytearray(_NOTIFICATION.size)
    with contextlib.suppress(FileNotFoundError):  # the caller was killed, or interrupted
        fcntl.ioctl(listener, _RECEIVE, received)
        ticket, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(received)
        result: int | None = 0
        error = 0
        try:
            with _Call(listener, ticket, thread, os.fsencode(scratch), helper) as call:
                result = call.make(_NAMES[number], *arguments)
        except OSError as failure:
            error = failure.errno or errno.EPERM
        except (OverflowError, ValueError):
            error = errno.EINVAL
        fcntl.ioctl(listener, _SEND, struct.pack("=QqiI", ticket, result or 0, -error, result is _GO_ON))


class _Call(contextlib.ExitStack):
    """One call of a thread that waits for its answer. It holds the handles that answering takes."""

    def __init__(self, listener: int, ticket: int, thread: int, scratch: bytes, helper: int) -> None:
        super().__init__()
        self._listener, self._ticket, self._scratch, self._helper = listener, ticket, scratch, helper
        self._caller = b"/proc/%d" % thread

    def make(self, name: str, a: int, b: int, c: int, d: int, e: int, _: int) -> int | None:
        """Its result, given its arguments."""
        match name:
            case "setsid" | "setpgid":  # referred only so that none is made once the trial is being ended
                return _GO_ON
            case "kill" | "tkill" | "tgkill" | "rt_sigqueueinfo" | "rt_tgsigqueueinfo":
                self._require_own_process(_int(a))
                return _GO_ON
            case "open":
                return self._open(a, _int(b))
            case "openat":
                return self._open(b, _int(c))
            case "unlink" | "unlinkat":
                if not (path := self._shared_memory(a if name == "unlink" else b)):
                    return _GO_ON
                os.unlink(path)
            case "link" | "rename":
                return self._move(name, _AT_FDCWD, a, _AT_FDCWD, b, 0)
            case "linkat" | "renameat" | "renameat2":
                return self._move(name, a, b, c, d, 0 if name == "renameat" else _int(e))
            case "truncate":
                os.truncate(self._file(_AT_FDCWD, a), b)
            case "chmod":
                os.chmod(self._file(_AT_FDCWD, a), b & 0o1777)
            case "fchmod":
                os.chmod(self._file(a, None), b & 0o1777)
            case "fchmodat":
                os.chmod(self._file(a, b), c & 0o1777)
            case "chown" | "lchown":
                os.chown(self._file(_AT_FDCWD, a, _NO_FOLLOW if name == "lchown" else 0), _int(b), _int(c))
            case "fchown":
                os.chown(self._file(a, None), _int(b), _int(c))
            case "fchownat":
                os.chown(self._file(a, b, e), _int(c), _int(d))
            case "utimensat":
                times = self._read(c, 32) if c else None
                linux.system_call(_UTIMENSAT, _AT_FDCWD, self._file(a, b or None, d), times, 0)
            case "utime":
                os.utime(self._file(_AT_FDCWD, a), struct.unpack("2q", self._read(b, 16)) if b else None)
            case "utimes":
                os.utime(self._file(_AT_FDCWD, a), struct.unpack("q8xq8x", self._read(b, 32)) if b else None)
        return 0

    def _require_own_process(self, target: int) -> None:
        """Or group. A group lies within one session, and the trial's sessions hold only its own processes."""
        if target > 0 and not family.is_below(target, self._helper):
            raise PermissionError(errno.EPERM, "")
        if target < 0 and not any(_group_of(one) == -target for one in family.processes_below(self._helper)):
            raise ProcessLookupError(errno.ESRCH, "")

    def _open(self, address: int, flags: int) -> int | None:
        if flags & os.O_RDWR and (path := self._shared_memory(address)):
            wanted = flags & (os.O_CREAT | os.O_EXCL | os.O_TRUNC)
            fd = self._hold(os.open(path, wanted | os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600))
        elif _THREAD_NAME.fullmatch(asked := self._path(address)):
            fd = self._hold(os.open(os.devnull, os.O_RDWR))
        elif flags == os.O_RDONLY and (own := _ABOUT_ITSELF.fullmatch(asked)):
            fd = self._hold(os.open(self._caller + own[1], os.O_RDONLY))
        else:
            return _GO_ON
        request = bytearray(struct.pack("=Q4I", self._ticket, 0, fd, 0, flags & os.O_CLOEXEC))
        return int(fcntl.ioctl(self._listener, _ADD_FD, request))

    def _move(self, name: str, folder: int, address: int, new_folder: int, new_address: int, flags: int) -> int | None:
        """Before version 2, Landlock lets no file be linked or moved into another folder."""
        is_link = name.startswith("link")
        if is_link and flags:
            old: bytes | None = self._file(folder, address, (0 if flags & _FOLLOW else _NO_FOLLOW) | flags)
        else:
            old = self._entry(folder, address)
        if not old or not (new := self._entry(new_folder, new_address)):
            return _GO_ON
        if is_link:
            os.link(old, new, src_dir_fd=self._listener, follow_symlinks=bool(flags))  # any descriptor gives linkat
            return 0
        return linux.system_call(_RENAMEAT2, _AT_FDCWD, old, _AT_FDCWD, new, flags)

    def _shared_memory(self, address: int) -> bytes | None:
        """/dev/shm is the whole machine's, so the trial's semaphores and shared memory go into its scratch folder."""
        found = _SHARED_MEMORY.fullmatch(self._path(address))
        return self._scratch + b"/" + found[1] if found else None

    def _entry(self, folder: int, address: int) -> bytes | None:
        """A safe path to a name, if its folder is the trial's."""
        if path := self._shared_memory(address):
            return path
        parent, name = os.path.split(self._path(address).rstrip(b"/"))
        handle = self._handle(folder, parent or b".", 0)
        return handle + b"/" + name if name not in (b"", b".", b"..") and self._is_own(handle) else None

    def _file(self, folder: int, address: int | None, flags: int = 0) -> bytes:
        """A safe path to a file of the trial's. With no address, to that of the descriptor."""
        path = b"" if address is None else self._path(address)
        if not path and address is not None and not flags & _EMPTY_PATH:
            raise FileNotFoundError(errno.ENOENT, "")
        handle = self._handle(folder, path, os.O_NOFOLLOW if path and flags & _NO_FOLLOW else 0)
        if not self._is_own(handle):
            raise PermissionError(errno.EPERM, "")
        return handle

    def _handle(self, folder: int, path: bytes, flags: int) -> bytes:
        if path.startswith(b"/proc/self/"):
            path = self._caller + path.removeprefix(b"/proc/self")
        if not path.startswith(b"/"):
            start = b"/cwd" if _int(folder) == _AT_FDCWD else b"/fd/%d" % _int(folder)
            path = self._caller + start + (b"/" + path if path else b"")
        return b"/proc/self/fd/%d" % self._hold(os.open(path, os.O_PATH | flags))

    def _is_own(self, handle: bytes) -> bool:
        return (os.readlink(handle) + b"/").startswith(self._scratch + b"/")

    def _path(self, address: int) -> bytes:
        path, end, _ = self._read(address, _LONGEST_PATH, whole=False).partition(b"\0")
        if not end:
            raise OSError(errno.ENAMETOOLONG, "")
        return path

    def _read(self, address: int, length: int, *, whole: bool = True) -> bytes:
        data = os.pread(self._hold(os.open(self._caller + b"/mem", os.O_RDONLY)), length, address)
        if whole and len(data) < length:
            raise OSError(errno.EFAULT, "")
        return data

    def _hold(self, fd: int) -> int:
        self.callback(os.close, fd)
        return fd


def _int(register: int) -> int:
    """The kernel reads only its lower half."""
    return (register + (1 << 31)) % (1 << 32) - (1 << 31)


def _group_of(process: int) -> int | None:
    try:
        return os.getpgid(process)
    except ProcessLookupError:
        return None
