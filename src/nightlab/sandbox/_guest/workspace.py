"""A repository in the sandbox: its frozen tree, under the layers that builds left, at the repository's own path.

An editable install points there, and so finds the candidate's code. What a trial writes goes into a layer of its own,
which is thrown away unless the trial is a build.
"""

import contextlib
import hashlib
import os
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import linux
from .jail import SCRATCH, WORK, bind
from .unpacked import UnpackedTree

_OUTPUT_KEPT = 1 << 19
_FLAGS = linux.MS_NOSUID | linux.MS_NODEV


class Mounts:
    """The helper's part. The tree and the other candidates' layers are out of a trial's sight."""

    def __init__(self, plan: dict[str, Any], size: int) -> None:
        self._place, self._held, self._size = plan["place"], plan["held"], f"size={size}"
        covered = tuple(f"{folder}/" for folder in (self._place, "/tmp", SCRATCH))
        self._beneath = {path: os.open(path, os.O_PATH) for path in plan["visible"] if path.startswith(covered)}
        self.is_anothers = os.stat(f"{WORK}/tree").st_uid != 0  # as when root's trials run as nobody

    @contextlib.contextmanager
    def of(self, lower: list[str], upper: str | None, *, held_out: bool) -> Iterator[None]:
        """The tree with these layers, topmost first. With `upper`, what is written is kept as that layer."""
        with contextlib.ExitStack() as mounted:

            def mount(kind: str, target: str, options: str) -> None:
                linux.mount(kind, target, kind, _FLAGS, options)
                mounted.callback(linux.detach, target)

            if not os.path.islink("/tmp"):
                mount("tmpfs", "/tmp", self._size)
            if not upper:
                mount("tmpfs", f"{WORK}/passing", self._size)
            top = f"{WORK}/layers/{upper}" if upper else f"{WORK}/passing"
            for folder in (f"{top}/files", f"{top}/work", self._place):
                os.makedirs(folder, exist_ok=True)
            layers = ":".join([*(f"{WORK}/layers/{name}/files" for name in lower), f"{WORK}/tree"])
            mount("overlay", self._place, f"lowerdir={layers},upperdir={top}/files,workdir={top}/work,userxattr")
            for path, handle in self._beneath.items():
                bind(f"/proc/self/fd/{handle}", path)
            for path in () if held_out else self._held:
                linux.mount(f"{WORK}/empty" if os.path.isdir(path) else "/dev/null", path, None, linux.MS_BIND)
                mounted.callback(linux.detach, path)
            mount("tmpfs", WORK, "size=1")
            yield


def run(command: str, plan: dict[str, Any], start_clock: Callable[[], None]) -> dict[str, object]:
    """The trial's part: make the plan's changes to the tree, and run a shell command there."""
    scratch, place, variables = os.getcwd(), plan["place"], plan["variables"]
    if tree := UnpackedTree(scratch, plan) if "links" in plan else None:
        command, place = tree.moved(command), tree.moved(place)
        variables = {name: tree.moved(value) for name, value in variables.items()}
    os.chdir(place)
    for name, _, _ in plan["changes"]:
        if os.path.isdir(name) and not os.path.islink(name):
            shutil.rmtree(name)
        with contextlib.suppress(OSError):
            os.unlink(name)
            os.removedirs(os.path.dirname(name))
    for name, mode, content in plan["changes"]:
        if mode:
            _write(name, mode, bytes(content))
    variables = {"HOME": scratch, "TMPDIR": scratch, "PWD": place} | variables
    with open(f"{scratch}/.stdout", "w+b") as out, open(f"{scratch}/.stderr", "w+b") as err:
        start_clock()
        shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
        status = subprocess.call([shell, "-c", command], env=variables, stdout=out, stderr=err)
        stdout, stderr, used = _read(out), _read(err), resource.getrusage(resource.RUSAGE_CHILDREN)
    if tree:
        stdout, stderr = tree.restored(stdout), tree.restored(stderr)
    if tree and not status:
        tree.send_changes()
    sys.stdout.write(stdout[-1000:] + stderr[-1000:])
    costs = {"cpu": used.ru_utime + used.ru_stime, "mb": used.ru_maxrss >> (20 if sys.platform == "darwin" else 10)}
    return {"status": status, "stdout": stdout, "stderr": stderr} | costs


def _write(name: str, mode: int, content: bytes) -> None:
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    if mode == 0o120000:
        os.symlink(content, name)
        return
    with open(name, "wb") as file:
        file.write(content)
    os.chmod(name, mode & 0o777)


def _read(file: Any) -> str:
    """The middle of a long output gives way to its hash."""
    file.seek(0)
    content = file.read()
    if len(content) > _OUTPUT_KEPT:
        half = _OUTPUT_KEPT // 2
        middle = hashlib.sha256(content[half:-half]).hexdigest().encode()
        content = b"\n".join([content[:half], middle, content[-half:]])
    return str(content.decode(errors="backslashreplace"))
