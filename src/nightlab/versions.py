"""Files as git sees them, and patches between them."""

import base64
import io
import os
import re
import string
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

Files = Mapping[str, bytes]
PLAIN, EXECUTABLE, LINK = 0o100644, 0o100755, 0o120000
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()


class FileVersion(NamedTuple):
    """A file as git sees it. The content of a LINK is its target."""

    mode: int
    content: bytes


def patch(before: Mapping[str, bytes | FileVersion], after: Mapping[str, bytes | FileVersion]) -> bytes:
    """The changes, for `git apply`."""
    lines: list[bytes] = []
    for name in sorted({*before, *after}):
        old, new = (FileVersion(PLAIN, v) if isinstance(v, bytes) else v for v in (before.get(name), after.get(name)))
        if old and new and (old.mode == LINK) != (new.mode == LINK):
            lines += [*_file_patch(name, old, None), *_file_patch(name, None, new)]
        elif old != new:
            lines += _file_patch(name, old, new)
    return b"".join(lines)


def _file_patch(name: str, old: FileVersion | None, new: FileVersion | None) -> Iterator[bytes]:
    from dulwich.objects import Blob  # slow to import
    from dulwich.patch import is_binary, unified_diff

    a, b = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield b"diff --git %b %b\n" % (a, b)
    if not (old and new):
        yield from (b"%b file mode %o\n" % (how, v.mode) for how, v in ((b"deleted", old), (b"new", new)) if v)
    elif old.mode != new.mode:
        yield b"old mode %o\nnew mode %o\n" % (old.mode, new.mode)
    was, now = (version.content if version else b"" for version in (old, new))
    if was == now:
        return
    yield b"index %b..%b\n" % tuple(Blob.from_string(v.content).id if v else b"0" * 40 for v in (old, new))
    if not (is_binary(was) or is_binary(now)):
        lines = (io.BytesIO(content).readlines() for content in (was, now))
        yield from unified_diff(next(lines), next(lines), a if old else b"/dev/null", b if new else b"/dev/null")
        return
    yield b"GIT binary patch\nliteral %d\n" % len(now)
    packed = io.BytesIO(zlib.compress(now))
    while part := packed.read(52):  # a letter gives the length of each line
        yield b"%c%b\n" % (_LENGTHS[len(part) - 1], base64.b85encode(part, pad=True))
    yield b"\n"


def _quoted(path: str) -> bytes:
    raw = os.fsencode(path)
    escaped = re.sub(rb'["\\\x00-\x20]', lambda found: b"\\%03o" % found[0][0], raw)
    return raw if escaped == raw else b'"%b"' % escaped
