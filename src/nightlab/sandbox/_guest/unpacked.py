"""A repository in a sandbox that cannot mount one. Its layers come down the line, and a build's goes back up it.

A layer is a tar archive, in which a named pipe stands for a file that is gone. Builds write their own path into
what they make, and the next copy may lie elsewhere. So all copies' paths have one length, a layer begins with a device
that is named as its path was, and unpacking puts the new path in place of that, also in binary files.
"""

import contextlib
import io
import os
import re
import shutil
import sys
from typing import Any

from .line import MAX_QUESTION

_BUFFER = MAX_QUESTION // 2
_LENGTH = 72  # of a copy's path


class _Line(io.RawIOBase):
    """Reading gives the job's layers, one after another. What is written becomes a new one."""

    def __init__(self) -> None:
        self._call = sys.modules["nightlab_outside"].call
        self._unread = io.BytesIO()

    def read(self, size: int = -1) -> bytes:
        if not (part := self._unread.read(size)):
            self._unread = io.BytesIO(self._call(None))
            part = self._unread.read(size)
        return part

    def write(self, content: Any) -> int:
        self._call(sys.modules["numpy"].frombuffer(content, "u1"))
        return len(content)


def _write(path: str, content: bytes, mode: int, date: float) -> None:
    """With fewer calls than tarfile makes, since under Landlock some of them are slow."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, mode & 0o777), "wb") as file:
        file.write(content)
    os.utime(path, (date, date))


class UnpackedTree:
    """A copy for one trial. Each file has its whole path under that of the copy, so that `../` leads where it did."""

    def __init__(self, scratch: str, plan: dict[str, Any]) -> None:
        import tarfile

        self._top = top = built_in = f"{scratch}/tree".ljust(_LENGTH, "_")
        self._moved = "|".join(map(re.escape, plan["moved"]))
        os.makedirs(top + plan["place"])
        with tarfile.open(fileobj=_Line(), mode="r|", bufsize=1 << 16, ignore_zeros=True) as layers:
            layers.extraction_filter = lambda member, _: member  # only this trial is at stake
            for member in layers:
                if member.ischr():
                    built_in = member.name
                    continue
                path = f"{top}/{member.name}"
                if os.path.islink(path) or os.path.isfile(path):
                    os.unlink(path)
                elif not member.isdir():
                    shutil.rmtree(path, ignore_errors=True)
                if member.issym():
                    member.linkname = member.linkname.replace(built_in, top)
                if member.isfile() and (file := layers.extractfile(member)):
                    content = file.read()
                    if built_in != top and len(built_in) == len(top):
                        content = content.replace(built_in.encode(), top.encode())
                    _write(path, content, member.mode, member.mtime)
                elif not member.isfifo():
                    layers.extract(member, top, set_attrs=False)
        for path, target in plan["links"].items():
            for link in (top + path, path):
                with contextlib.suppress(OSError):  # it is there already
                    os.makedirs(os.path.dirname(link), exist_ok=True)
                    os.symlink(target, link)
        self._before = self._stamps() if plan["kept"] else None

    def moved(self, text: str) -> str:
        """With the copy's paths in place of the user's."""
        return re.sub(rf"(?<![\w./~])(?=(?:{self._moved})(?![\w.-]))", lambda _: self._top, text)

    def restored(self, text: str) -> str:
        """With the user's paths again, so that what is printed does not depend on where the copy lies."""
        return text.replace(f"{self._top}/", "/")

    def send_changes(self) -> None:
        """If the job is a build."""
        import tarfile

        if self._before is None:
            return
        now = self._stamps()
        with tarfile.open(fileobj=_Line(), mode="w|", bufsize=_BUFFER) as layer:
            (place := tarfile.TarInfo(self._top)).type = tarfile.CHRTYPE
            layer.addfile(place)
            for name in sorted(self._before.keys() - now.keys()):
                (gone := tarfile.TarInfo(name)).type = tarfile.FIFOTYPE
                layer.addfile(gone)
            for name in now:
                if now[name] != self._before.get(name):
                    layer.add(f"{self._top}/{name}", name, recursive=False)

    def _stamps(self) -> dict[str, tuple[int, ...]]:
        """Folders come before what is in them."""
        paths = (f"{at}/{name}" for at, folders, files in os.walk(self._top) for name in folders + files)
        found = {path[len(self._top) + 1 :]: os.lstat(path) for path in paths}
        return {name: (it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for name, it in found.items()}
