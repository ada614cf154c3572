"""Seccomp rules for what namespaces keep from a trial and Landlock does not, or did not in an older kernel.

A call is denied where programs can do without it, and otherwise referred to the warden: see referred.py.
"""

import errno
import os

from . import landlock
from .seccomp import ALLOW, ARCHITECTURES, FAIL, FIRST_ARGUMENT, IF_ANY_BIT, IF_AT_LEAST, IF_EQUAL, LOAD, RETURN, step

# Each call's number on x86-64 and on ARM64, which lacks the older ones.
_Calls = dict[str, tuple[int, int | None]]
_DENIED: _Calls = {
    # The machine's shared memory, semaphores and queues, whose numbers can be guessed.
    **{"shmat": (30, 196), "shmctl": (31, 195), "semop": (65, 193), "semtimedop": (220, 192), "semctl": (66, 191)},
    **{"msgsnd": (69, 189), "msgrcv": (70, 188), "msgctl": (71, 187), "mq_unlink": (241, 181)},
    # A watch tells the names of files in any folder.
    **{"inotify_add_watch": (254, 27), "fanotify_init": (300, 262)},
}
# As on a file system that has neither extended attributes nor a way to reserve space.
_UNSUPPORTED: _Calls = {f"xattr {n}": (188 + n, 5 + n) for n in range(12)} | {"fallocate": (285, 47)}
# As in an older kernel. Programs then use calls that a filter can read.
_ABSENT: _Calls = {"openat2": (437, 437), "fchmodat2": (452, 452), "futimesat": (261, None)}
_FIRST_UNKNOWN = 457
_METADATA: _Calls = {
    **{"chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53)},
    **{"chown": (92, None), "fchown": (93, 55), "lchown": (94, None), "fchownat": (260, 54)},
    **{"utime": (132, None), "utimes": (235, None), "utimensat": (280, 88)},
}
_GROUPS: _Calls = {"setsid": (112, 157), "setpgid": (109, 154)}
_SHARED_MEMORY: _Calls = {"link": (86, None), "linkat": (265, 37), "unlink": (87, 35)}
_MOVES: _Calls = {"rename": (82, None), "renameat": (264, 38), "renameat2": (316, 276)}
_TRUNCATE: _Calls = {"truncate": (76, 45)}
_SIGNALS: _Calls = {
    **{"kill": (62, 129), "tkill": (200, 130), "tgkill": (234, 131)},
    **{"rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240)},
}
_OPEN: _Calls = {"open": (2, None), "openat": (257, 56)}
_OTHERS: _Calls = {
    **{"socket": (41, 198), "socketpair": (53, 199), "bind": (49, 200), "connect": (42, 203)},
    **{"ioctl": (16, 29), "fcntl": (72, 25), "prctl": (157, 167), "pidfd_send_signal": (424, 424)},
}
_REFERRED = _METADATA | _GROUPS | _SHARED_MEMORY | _MOVES | _TRUNCATE | _SIGNALS | _OPEN

_AND = 0x54
_ALLOW, _REFER, _DENY = step(RETURN, ALLOW), step(RETURN, 0x7FC00000), step(RETURN, FAIL | errno.EPERM)
_AF_UNIX, _SOCK_STREAM, _SOCK_SEQPACKET = 1, 1, 5
_SIGNALLING_OR_LASTING = (8, 15, 1024, 1036)  # F_SETOWN, F_SETOWN_EX, F_SETLEASE, F_SET_RW_HINT
_PR_SET_DUMPABLE = 4
# The second byte of an ioctl names its driver. Those of file systems change a file through any descriptor of it.
_TERMINALS_AND_PIPES, _GPUS = (0x54,), (0x46, 0x47, *range(8))


def referred(machine: str) -> dict[int, str]:
    """The names of the calls that may come to the warden."""
    column = ARCHITECTURES[machine][1]
    names = {number: name for name, numbers in _REFERRED.items() if (number := numbers[column]) is not None}
    return names | ({35: "unlinkat"} if column else {})


def rules(machine: str, abi: int, *, gpu: bool) -> bytes:
    """For `seccomp.program`, where Landlock has this version."""
    column = ARCHITECTURES[machine][1]

    def on(calls: _Calls, *steps: bytes) -> bytes:
        numbers = (numbers[column] for numbers in calls.values())
        return _if_among([number for number in numbers if number is not None], b"".join(steps))

    def only(name: str) -> _Calls:
        return {name: (_OTHERS | _OPEN)[name]}

    absent = _fail(errno.ENOSYS)
    # A datagram socket can send to any name, even if it is one of a pair.
    connected_only = [_argument(0), step(IF_EQUAL, _AF_UNIX, 1), _DENY, _argument(1), step(_AND, 0xF)]
    connected_only += [_if_among([_SOCK_STREAM, _SOCK_SEQPACKET], _ALLOW), _DENY]
    drivers = [kind << 8 for kind in (*_TERMINALS_AND_PIPES, *(_GPUS if gpu else ()))]
    parts = [
        step(IF_AT_LEAST, _FIRST_UNKNOWN, 0, 1) + absent,
        on(only("open"), _opening(1, gpu=gpu)),
        on(only("openat"), _opening(2, gpu=gpu)),
        on(only("ioctl"), _argument(1), step(_AND, 0xFF00), _if_among(drivers, _ALLOW), _fail(errno.ENOTTY)),
        on(only("fcntl"), _argument(1), _if_among(list(_SIGNALLING_OR_LASTING), _DENY), _ALLOW),
        on(only("prctl"), _argument(0), _if_among([_PR_SET_DUMPABLE], _DENY), _ALLOW),  # it would hide from the warden
        on(only("socketpair"), *connected_only),
        on(only("socket"), *connected_only) if gpu else on(only("bind"), _DENY),
        on(only("connect"), _fail(errno.ENOENT)),  # as in the native sandbox, where CUDA looks for a daemon in vain
        on(_DENIED, _DENY),
        on(_UNSUPPORTED, _fail(errno.EOPNOTSUPP)),
        on(_ABSENT, absent),
        on(_METADATA | _GROUPS | _SHARED_MEMORY, _REFER),
    ]
    if abi < landlock.MOVES:
        parts.append(on(_MOVES, _REFER))
    if abi < landlock.TRUNCATION:
        parts.append(on(_TRUNCATE, _REFER))
    if abi < landlock.SIGNALS:
        parts += [on(_SIGNALS, _REFER), on(only("pidfd_send_signal"), absent)]
    return b"".join(parts)


def _opening(flags: int, *, gpu: bool) -> bytes:
    """Landlock lets a file be opened for neither reading nor writing, and before version 3 emptied by a reader."""
    unchecked = [os.O_ACCMODE, os.O_ACCMODE | os.O_TRUNC, os.O_RDONLY | os.O_TRUNC]
    as_shared_memory = [_argument(flags), step(IF_ANY_BIT, os.O_EXCL | os.O_NOFOLLOW, 0, 1), _REFER, _ALLOW]
    steps = [_argument(flags), step(_AND, os.O_ACCMODE | os.O_TRUNC), _if_among(unchecked, _fail(errno.EACCES))]
    if gpu:  # with fopen, CUDA names its threads and reads /proc/self, which Landlock allows only in the first process
        steps = [_argument(flags), _if_among([os.O_RDONLY, os.O_WRONLY | os.O_CREAT | os.O_TRUNC], _REFER), *steps]
    return b"".join([*steps, step(IF_ANY_BIT, os.O_RDWR, 1), _ALLOW, *as_shared_memory])


def _if_among(values: list[int], then: bytes) -> bytes:
    tests = [step(IF_EQUAL, value, len(values) - 1 - place) for place, value in enumerate(values[:-1])]
    return b"".join([*tests, step(IF_EQUAL, values[-1], 0, len(then) // 8), then]) if values else b""


def _argument(place: int) -> bytes:
    return step(LOAD, FIRST_ARGUMENT + 8 * place)


def _fail(code: int) -> bytes:
    return step(RETURN, FAIL | code)
