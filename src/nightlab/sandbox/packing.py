"""Values on their way into a sandbox. Large arrays are not copied for each job: it maps them from a file."""

import mmap
import tempfile
import weakref
from collections.abc import Callable, Collection
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from nightlab.sandbox._guest import channel

_CHUNK = 1 << 22  # numbers, of an array that is not contiguous
_LONGEST_HEADER = 4096
_MOST_FILES = 100  # each takes two of the descriptors that a process may have
_FILES: "weakref.WeakSet[PackedFile]" = weakref.WeakSet()


class PackedFile(mmap.mmap):
    """A large value in a temporary file without a name. It reads as bytes, and a job is given its descriptor."""

    _file: IO[bytes]

    @classmethod
    def of(cls, file: IO[bytes]) -> Self:
        """It takes the file over."""
        packed = cls(file.fileno(), 0, access=mmap.ACCESS_READ)
        packed._file = file
        weakref.finalize(packed, file.close)
        _FILES.add(packed)
        return packed

    def fileno(self) -> int:
        return self._file.fileno()

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (self[:],)  # for a cluster's node


Packed = bytes | PackedFile


class MappedArray(NamedTuple):
    """Where in a file an array lies."""

    path: str
    offset: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    header: int  # bytes at the start of the file that belong to no array

    @property
    def item_size(self) -> int:
        """The bytes of one number, with which a type's name ends: `<f8`."""
        return int(self.dtype[2:])

    @property
    def span(self) -> tuple[int, int]:
        """Its first byte, and the one after its last."""
        steps = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        start = self.offset + sum(step for step in steps if step < 0)
        return start, start + sum(map(abs, steps)) + self.item_size


def pack(value: object, data: Collection[Path] = (), on_mapped: Callable[[MappedArray], None] | None = None) -> Packed:
    """Like `encode`, for `decode(trusted=True)`.

    An array that is mapped from a file under `data`, or that `decode` mapped, is only referred to. `on_mapped` hears
    of each.
    """
    copied: list[tuple[int, Any]] = []
    size, refers = 0, False

    def describe(array: Any) -> list[Any]:
        nonlocal size, refers
        if mapped := _mapped(array, data):
            refers = True
            if on_mapped:
                on_mapped(mapped)
            return [mapped.dtype, mapped.shape, mapped.path, mapped.offset, mapped.strides]
        copied.append((size, array))
        size = channel.aligned(size + array.nbytes)
        return [array.dtype.str, array.shape, None, copied[-1][0], None]

    head = channel.head_of(value, describe)
    if size < channel.LARGE and not refers:
        return channel.encode(value) if copied else head
    start = channel.aligned(len(head))
    if size < channel.LARGE or len(_FILES) >= _MOST_FILES:
        content = bytearray(head.ljust(start + size, b"\0"))
        for offset, array in copied:
            content[start + offset : start + offset + array.nbytes] = array.tobytes()
        return bytes(content)
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the result closes it
    file.write(head)
    for offset, array in copied:
        file.seek(start + offset)
        if array.flags.c_contiguous:
            file.write(array.reshape(-1).view("u1").data)
        else:
            for first in range(0, array.size, _CHUNK):
                file.write(array.flat[first : first + _CHUNK].tobytes())
    file.truncate(start + size)
    file.flush()
    return PackedFile.of(file)


def _mapped(array: Any, data: Collection[Path]) -> MappedArray | None:
    import numpy as np

    whole = array
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    # A private mapping may have been written to, and would then differ from its file.
    if not array.size or not isinstance(whole, np.memmap) or not whole.filename or whole.mode == "c":
        return None
    path = Path(whole.filename).resolve()
    if not hasattr(whole, "is_data") and not any(path.is_relative_to(place) for place in data):
        return None
    offset = whole.offset + array.ctypes.data - whole.ctypes.data
    header = min(whole.offset, _LONGEST_HEADER)
    return MappedArray(str(path), offset, array.dtype.str, array.shape, array.strides, header)
