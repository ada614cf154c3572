"""Runs a command as on a machine that denies something: `python denied.py WHAT[,WHAT] COMMAND...`.

`namespaces` is a container's default profile. `mounts` is Ubuntu's AppArmor, which lets a user namespace be made and
denies what is done in it. `landlock` is a kernel without that.
"""

import ctypes
import errno
import os
import struct
import sys

CALLS = {  # on x86-64 and ARM64
    "namespaces": ((272, 97), errno.EPERM),
    "mounts": ((165, 40), errno.EACCES),
    "landlock": ((444, 444), errno.ENOSYS),
}


def denying(what, *command):
    return [sys.executable, "-S", "-P", __file__, what, *command]


def deny(names):
    steps = [(0x20, 0, 0, 0)]
    for numbers, code in map(CALLS.get, names):
        steps += [(0x15, 0, 1, numbers[os.uname().machine != "x86_64"]), (0x06, 0, 0, 0x50000 | code)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl, word = ctypes.CDLL(None).prctl, ctypes.c_long
    assert prctl(38, word(1), word(0), word(0), word(0)) == 0
    assert prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(program)), word(0), word(0)) == 0


if __name__ == "__main__":
    deny(sys.argv[1].split(","))
    os.execvp(sys.argv[2], sys.argv[2:])
