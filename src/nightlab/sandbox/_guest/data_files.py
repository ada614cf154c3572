"""What a trial reads in place: a large instance, and the problem's data.

Each entry of `data` is its name, its path on the driver's machine, and its path here.
"""

import mmap
import os
from collections.abc import Sequence
from typing import Any


def link(data: Sequence[Sequence[str]]) -> None:
    """Put each entry in the working folder, under its name."""
    for name, _, place in data:
        os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
        os.symlink(place, name)


def map_privately(fd: int) -> mmap.mmap:
    """Later trials get the same file, so no descriptor of it may be left, through which to open it for writing."""
    os.close(duplicate := os.dup(fd))  # the number that `mmap` takes for its own
    try:
        content = mmap.mmap(fd, 0, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError("the instance is larger than that") from error
    nothing, other_end = os.pipe()
    os.dup2(nothing, duplicate, inheritable=False)
    os.close(nothing)
    os.close(other_end)
    return content


def map_data(path: str, data: Sequence[Sequence[str]]) -> Any:
    """The bytes of a data file. What the trial writes to them stays in its own memory."""
    import numpy as np

    real, place = next((real, place) for _, real, place in data if path == real or _is_under(path, real))
    here = place + path[len(real) :].replace("\\", "/")
    try:
        return np.memmap(here, mode="c")
    except OSError:  # the system will not promise so much memory
        return np.memmap(here, mode="r")


def _is_under(path: str, folder: str) -> bool:
    return path.startswith((f"{folder}/", f"{folder}\\"))  # the driver may be on Windows
