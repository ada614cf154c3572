"""The system calls that a trial may not make, as a seccomp program."""

import errno
import struct

from .linux import ALL_NAMESPACES

# The audit code of each architecture, and its column in the tables below.
ARCHITECTURES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

DENIED = {
    # The network, and sockets that the namespace does not cover (vsock). socketpair stays allowed.
    "socket": (41, 198),
    "io_uring_setup": (425, 425),
    # More cores than were promised.
    "sched_setaffinity": (203, 122),
    # Memory that no limit counts, and state that would outlive the trial.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Other processes.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    "ioprio_set": (251, 30),
    # New privileges, and parts of the kernel that a solver has no use for.
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "open_by_handle_at": (304, 265),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
# With these a trial could slow down a helper that has no more capabilities than itself, and so the next trial.
SCHEDULING = {
    "setpriority": (141, 140),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
}
GUARDED = {"clone": (56, 220), "clone3": (435, 435), "prlimit64": (302, 261)}

LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, FIRST_ARGUMENT = 0, 4, 16  # offsets in struct seccomp_data
ALLOW, _KILL, FAIL = 0x7FFF0000, 0x80000000, 0x00050000
_X32_CALLS = 0x40000000
_AF_UNIX = 1


def step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    """One instruction of a program."""
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def program(machine: str, *, gpu: bool = False, scheduling: bool = True, first: bytes = b"") -> bytes:
    """CUDA does not start without memory files and Unix sockets, so with a GPU they are allowed.

    `first` are further rules, which come before these.
    """
    audit, column = ARCHITECTURES[machine]
    allow, deny, kill = (step(RETURN, action) for action in (ALLOW, FAIL | errno.EPERM, _KILL))

    def on(numbers: tuple[int, int], *steps: bytes) -> list[bytes]:
        return [step(IF_EQUAL, numbers[column], 0, len(steps)), *steps]

    argument = step(LOAD, FIRST_ARGUMENT)
    steps = [step(LOAD, _ARCHITECTURE), step(IF_EQUAL, audit, 1), kill]
    steps += [step(LOAD, _NUMBER), step(IF_AT_LEAST, _X32_CALLS, 0, 1), kill, first]
    if gpu:
        steps += on(DENIED["memfd_create"], allow)
        steps += on(DENIED["socket"], argument, step(IF_EQUAL, _AF_UNIX, 1), deny, allow)
    for numbers in (DENIED if scheduling else DENIED | SCHEDULING).values():
        steps += on(numbers, deny)
    # A filter cannot read clone3's flags; on ENOSYS the C library uses clone.
    steps += on(GUARDED["clone3"], step(RETURN, FAIL | errno.ENOSYS))
    steps += on(GUARDED["clone"], argument, step(IF_ANY_BIT, ALL_NAMESPACES, 0, 1), deny, allow)
    # Only its own limits (pid 0): the helper's would be inherited by the next trial.
    steps += on(GUARDED["prlimit64"], argument, step(IF_EQUAL, 0, 1), deny, allow)
    return b"".join([*steps, allow])
