"""For a sandbox that cannot mount a repository, each layer is a tar archive. See sandbox/_guest/unpacked.py.

Only sandboxes unpack them, and a job is sent its own alone.
"""

import tarfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from nightlab.files import replacing

ARCHIVE = "files.tar"  # in a layer's folder
_PART = 4 << 20


def in_sandbox(path: Path) -> str:
    """How a sandbox spells an absolute path of this machine."""
    return "/" + "/".join(path.parts[1:])


def write_archive(archive: Path, files: Mapping[Path, Path]) -> None:
    """`files` has each file or folder, by the path at which commands expect it."""
    with replacing(archive) as partial, tarfile.open(partial, "w", format=tarfile.GNU_FORMAT) as tar:
        for place, path in files.items():
            tar.add(path, in_sandbox(place))
            tar.inodes.clear()  # type: ignore[attr-defined]  # files that the lab keeps as one are two again


def parts_without(path: Path, hidden: Sequence[Path]) -> list[Path]:
    """A file or a folder, or those of its parts that are not hidden."""
    if not any(secret.is_relative_to(path) for secret in hidden):
        return [path]
    return [] if path in hidden else [part for inner in sorted(path.iterdir()) for part in parts_without(inner, hidden)]


class LayerLine:
    """The driver's end of one job's line. It sends the archives, and writes what a build sends back to `kept`."""

    def __init__(self, archives: Sequence[Path], kept: Path | None, most_bytes: int) -> None:
        self._parts, self._kept, self._room = _parts_of(archives), kept, most_bytes

    def __call__(self, question: object) -> object:
        if not isinstance(question, np.ndarray):
            return np.frombuffer(next(self._parts, b""), np.uint8)
        self._room -= question.nbytes
        if self._kept and self._room >= 0:
            self._kept.parent.mkdir(exist_ok=True)
            with self._kept.open("ab") as file:
                file.write(question.tobytes())
        return None


def _parts_of(archives: Sequence[Path]) -> Iterator[bytes]:
    for archive in archives:
        with archive.open("rb") as file:
            while part := file.read(_PART):
                yield part
