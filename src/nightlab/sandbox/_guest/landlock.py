"""Landlock: the files that a process and all that it starts may open. See landlock(7)."""

import os
import stat
import struct

from . import linux

# The versions of the kernel's interface that change what is asked of it here.
MOVES, TRUNCATION, SIGNALS = 2, 3, 6
NEWEST = SIGNALS

_EXECUTE, WRITE_FILE, _READ_FILE, LIST = 1, 2, 4, 8
_MAKE_DEVICES, _REFER, _TRUNCATE = 1 << 6 | 1 << 11, 1 << 13, 1 << 14
READ = _EXECUTE | _READ_FILE | LIST
READ_AND_WRITE = _READ_FILE | WRITE_FILE | _TRUNCATE
EVERYTHING = (2 * _TRUNCATE - 1) & ~_MAKE_DEVICES
_OF_A_FILE = _EXECUTE | READ_AND_WRITE
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446


def version() -> int:
    """Of this kernel's interface. Raises OSError where it has no Landlock."""
    return linux.system_call(_CREATE_RULESET, None, 0, 1)


class Ruleset:
    """All that is not allowed in it is denied."""

    def __init__(self, abi: int) -> None:
        self._known = (_REFER - 1) | (_REFER if abi >= MOVES else 0) | (_TRUNCATE if abi >= TRUNCATION else 0)
        scoped = 0b11 if abi >= SIGNALS else 0  # signals and abstract sockets stay among the trial's own processes
        attributes = struct.pack("3Q", self._known, 0, scoped)
        self.fd = linux.system_call(_CREATE_RULESET, attributes, len(attributes), 0)

    def allow(self, path: str, rights: int) -> None:
        """A file, or a folder with all beneath it. A link gives nothing, and nor does what is out of reach."""
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except (FileNotFoundError, PermissionError):
            return
        try:
            mode = os.fstat(handle).st_mode
            rights &= self._known if stat.S_ISDIR(mode) else self._known & _OF_A_FILE
            if rights and not stat.S_ISLNK(mode):
                linux.system_call(_ADD_RULE, self.fd, 1, struct.pack("=Qi", rights, handle), 0)
        finally:
            os.close(handle)

    def allow_reading(self, path: str, covered: list[str]) -> None:
        """A rule can have no exception, so a folder that holds a covered path is allowed entry by entry."""
        if path in covered:
            return
        if not any(other.startswith(f"{path}/") for other in covered):
            self.allow(path, READ)
            return
        self.allow(path, LIST)
        for name in os.listdir(path):
            self.allow_reading(f"{path}/{name}", covered)


def restrict_self(ruleset: int) -> None:
    """For good."""
    linux.system_call(_RESTRICT_SELF, ruleset, 0)
