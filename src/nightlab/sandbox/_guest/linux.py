"""The Linux calls that the standard library lacks."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable

CLONE_NEWNS = 0x00020000
CLONE_NEWCGROUP = 0x02000000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
ALL_NAMESPACES = (
    CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET
)

MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC = 1, 2, 4, 8
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 1 << 1, 1 << 2
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)

_libc = ctypes.CDLL(None, use_errno=True)

_libc_holding_the_gil = ctypes.PyDLL(None, use_errno=True)


@functools.lru_cache(16)  # the scratch folder is mounted and detached for every trial
def _prepared(name: str, *arguments: int | str | bytes | None) -> Callable[[], None]:
    function = getattr(_libc, name)
    converted = [
        ctypes.c_long(a) if isinstance(a, int) else os.fsencode(a) if isinstance(a, str) else a for a in arguments
    ]

    def call() -> None:
        if function(*converted) < 0:
            code = ctypes.get_errno()
            paths = " ".join(a for a in arguments if isinstance(a, str))
            raise OSError(code, f"{name}({paths}): {os.strerror(code)}")

    return call


def _call(name: str, *arguments: int | str | bytes | None) -> None:
    _prepared(name, *arguments)()


def system_call(number: int, *arguments: int | bytes | None) -> int:
    """One that the C library may have no function for."""
    converted = (ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments))
    if (result := int(_libc.syscall(*converted))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def bare_fork() -> int:
    """fork(2) without Python's hooks. Only for a process with one thread, and no library that needs its hook."""
    if (pid := int(_libc_holding_the_gil.fork())) < 0:
        raise OSError(ctypes.get_errno(), f"fork: {os.strerror(ctypes.get_errno())}")
    return pid


def unshare(flags: int) -> None:
    """unshare(2)."""
    _call("unshare", flags)


def mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    """mount(2)."""
    _call("mount", source, target, kind, flags, options)


def detach(target: str) -> None:
    """Unmount, even while the mount is in use."""
    _call("umount2", target, 2)  # MNT_DETACH


def pivot_root(new: str, old: str) -> None:
    """pivot_root(2)."""
    _call("pivot_root", new, old)


def make_read_only(target: str) -> None:
    """Make the mount at `target` and all below it read-only and nosuid, with mount_setattr(2)."""
    attributes = struct.pack("4Q", MS_RDONLY | MS_NOSUID, 0, 0, 0)
    _call("syscall", 442, -100, target, 0x8000, attributes, len(attributes))  # AT_FDCWD, AT_RECURSIVE


def make_writable(target: str) -> None:
    """Undo `make_read_only` for one mount."""
    attributes = struct.pack("4Q", 0, MS_RDONLY, 0, 0)
    _call("syscall", 442, -100, target, 0, attributes, len(attributes))


def set_dumpable(dumpable: bool) -> None:
    """While it is not, other processes of the same user cannot reach this one's memory or files."""
    _call("prctl", 4, int(dumpable), 0, 0, 0)  # PR_SET_DUMPABLE


def adopt_orphans() -> None:
    """Descendants whose parent ends become this process's children."""
    _call("prctl", 36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends."""
    _call("prctl", 1, 9, 0, 0, 0)  # PR_SET_PDEATHSIG, SIGKILL


def capabilities() -> int:
    """This process's, as bits."""
    held = ctypes.create_string_buffer(24)
    _libc.capget(_CAPABILITY_HEADER, held)
    return int(struct.unpack("6I", held)[0])


def become(user: int) -> None:
    """Change the user, and keep the capabilities."""
    try:
        _call("prctl", 28, 4, 0, 0, 0)  # PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP: access(2) then honours them too
    except PermissionError:
        _call("prctl", 8, 1, 0, 0, 0)  # PR_SET_KEEPCAPS
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)


def forgo_new_privileges() -> None:
    """For this thread and all that it starts, setuid bits have no effect. A seccomp filter needs that."""
    _call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS


def keep_only(kept: int) -> None:
    """Give up every other capability, and any way to gain one. These pass on to the programs that it starts."""
    forgo_new_privileges()
    _call("capset", _CAPABILITY_HEADER, struct.pack("6I", kept, kept, kept, 0, 0, 0))
    for number in range(kept.bit_length()):
        if kept >> number & 1:
            _call("prctl", 47, 2, number, 0, 0)  # PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE


def install_with_listener(seccomp: bytes, *, patient: bool) -> int:
    """Install a seccomp program, and give the descriptor on which the calls that it refers arrive.

    With `patient`, which needs Linux 5.19, no signal interrupts a call that is being answered.
    """
    program = ctypes.create_string_buffer(seccomp)
    description = struct.pack("HP", len(seccomp) // 8, ctypes.addressof(program))
    return system_call(317 if os.uname().machine == "x86_64" else 277, 1, 8 | (32 if patient else 0), description)


def confiner(seccomp: bytes, *, may_read: bool = True, may_write: bool = False) -> Callable[[], None]:
    """A function that gives up privileges for good, and installs a seccomp program.

    With `may_read` one capability stays: reading files whose owner is mapped into the namespace. It lets a trial that
    root started, and that runs as nobody, read a Python installed under umask 077. With `may_write` it can
    change root's files too, on the one mount that has any and is not read-only: a repository's.

    The calls are prepared here, once,
    because every page that a forked trial touches must first be copied.
    """
    program, kept = ctypes.create_string_buffer(seccomp), may_read << 2  # CAP_DAC_READ_SEARCH
    kept |= 0b1010 if may_write else 0  # CAP_DAC_OVERRIDE and CAP_FOWNER
    sets = _CAPABILITY_HEADER, struct.pack("6I", kept, kept, 0, 0, 0, 0)
    description = struct.pack("HP", len(seccomp) // 8, ctypes.addressof(program))
    calls = [
        _prepared("prctl", 38, 1, 0, 0, 0),  # PR_SET_NO_NEW_PRIVS
        _prepared("capset", *sets),
        _prepared("prctl", 22, 2, description, 0, 0),  # PR_SET_SECCOMP, SECCOMP_MODE_FILTER
    ]

    def confine(keep_alive: object = program) -> None:
        for call in calls:
            call()

    return confine
