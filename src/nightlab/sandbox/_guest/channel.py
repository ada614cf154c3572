"""How values cross the sandbox's wall: JSON, followed by the raw bytes of any arrays.

The solver's side writes into a *mailbox*, a file that the driver reads once the trial is dead. Solutions go
into two slots in turn, and a header names the last complete one, so a kill at any moment leaves a whole
solution. Whatever is read from a mailbox may have been forged.

On the way in, an array may instead be given by its place in a file, to be mapped: see sandbox/packing.py.
"""

import json
import math
import mmap
import os
import re
import struct
from collections.abc import Callable
from typing import Any

MAX_JSON = 8 << 20
MAX_SOLUTION = 64 << 20
MAX_TEXT = 4000
LARGE = 1 << 20  # from so many bytes on, an instance is mapped and not read

_LENGTH = struct.Struct("<Q")
_HEADER = struct.Struct("<QQ")  # slot, length
_ERROR_AT = _HEADER.size
_PROFILE_AT = _ERROR_AT + MAX_TEXT
_SLOTS_AT = _PROFILE_AT + MAX_TEXT
MAILBOX_SIZE = _SLOTS_AT + 2 * MAX_SOLUTION

_ARRAY = "\0array"
_ARRAY_AS_JSON = json.dumps(_ARRAY)
_DTYPES = {"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f2", "<f4", "<f8"}


class ChannelError(ValueError):
    """A value that may not cross, or bytes that are no value."""


def encode(value: object) -> bytes:
    """The bytes that stand for a value. Raises ChannelError for one that may not cross."""
    arrays: list[bytes] = []

    def describe(array: Any) -> list[Any]:
        arrays.append(array.tobytes())
        return [array.dtype.str, array.shape]

    return b"".join([head_of(value, describe), *arrays])


def head_of(value: object, describe: Callable[[Any], list[Any]]) -> bytes:
    """A value's JSON with its length, where each array stands as `describe` says."""

    def plain(item: object) -> object:
        import numpy as np

        if isinstance(item, np.ndarray) and item.dtype.str in _DTYPES:
            return {_ARRAY: describe(item)}
        if isinstance(item, np.generic) and item.dtype.str in _DTYPES:
            return item.item()
        kind = f"an array of {item.dtype}" if isinstance(item, np.ndarray) else f"a {type(item).__name__}"
        raise TypeError(f"it holds {kind}")

    try:
        text = json.dumps(value, default=plain, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise ChannelError(f"only JSON values and numeric NumPy arrays are allowed, but {error}") from None
    return _LENGTH.pack(len(text)) + text


def aligned(position: int) -> int:
    """The next place after this one at which a mapped array may start."""
    return (position | 63) + 1


def has_arrays(data: bytes | mmap.mmap) -> bool:
    """Whether reading these bytes takes NumPy."""
    return bool(len(data) > _LENGTH.size + _LENGTH.unpack_from(data)[0])


def _map_data(path: str) -> Any:
    import numpy as np

    whole = np.memmap(path, mode="r")
    vars(whole)["is_data"] = True  # so that its arrays are referred to again when they are packed
    return whole


def decode(data: bytes | mmap.mmap, *, trusted: bool = False, map_data: Callable[[str], Any] = _map_data) -> Any:
    """The value in `data`. Unless `trusted`, its size is limited and every number must be finite."""
    position = 0
    files: dict[str | None, Any] = {}
    if fileno := getattr(data, "fileno", None):  # pages of its own, which cost nothing until they are written to
        data = mmap.mmap(fileno(), 0, access=mmap.ACCESS_COPY)

    def mapped(dtype: str, shape: list[int], path: str | None, offset: int, strides: list[int] | None) -> object:
        import numpy as np

        if path not in files:
            files[path] = map_data(path) if path else bytearray(data) if isinstance(data, bytes) else data
        return np.ndarray(shape, dtype, files[path], offset if path else aligned(position) + offset, strides)

    def number(text: str) -> float:
        if not math.isfinite(value := float(text)):
            raise ChannelError("it contains NaN or infinity")
        return value

    def array(item: dict[str, Any]) -> object:
        nonlocal position
        if _ARRAY not in item:
            return item
        if trusted and len(item[_ARRAY]) > 2:
            return mapped(*item[_ARRAY])
        import numpy as np

        dtype, shape = item[_ARRAY]
        if dtype not in _DTYPES or len(shape) > 32 or not all(type(n) is int and n >= 0 for n in shape):
            raise ChannelError("it is malformed")
        if math.prod(max(n, 1) for n in shape) > len(data) + MAX_JSON:  # also if empty: (10**9, 0)
            raise ChannelError("it is malformed")
        values = np.frombuffer(data, dtype, math.prod(shape), position).reshape(shape)
        position += values.nbytes
        if not trusted and not np.isfinite(values).all():
            raise ChannelError("it contains NaN or infinity")
        return values != 0 if values.dtype == bool else values.copy()

    try:
        position = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        if position > MAX_JSON and not trusted:
            raise ChannelError(f"it is over {MAX_JSON >> 20} MB as JSON; use NumPy arrays")
        finite = None if trusted else number
        text = data[_LENGTH.size : position].decode()
        if trusted and _ARRAY_AS_JSON not in text:
            return json.loads(text)
        return json.loads(text, object_hook=array, parse_float=finite, parse_constant=finite)
    except ChannelError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError, struct.error):
        raise ChannelError("it is malformed") from None


class Mailbox:
    """The file in which a trial leaves its solution, its error and its profile."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._slot = 0

    def put(self, solution: object) -> None:
        data = encode(solution)
        if len(data) > MAX_SOLUTION:
            raise ChannelError(f"it is over {MAX_SOLUTION >> 20} MB")
        self._slot ^= 1
        os.pwrite(self._fd, data, _SLOTS_AT + self._slot * MAX_SOLUTION)
        os.pwrite(self._fd, _HEADER.pack(self._slot, len(data)), 0)

    def put_error(self, text: str) -> None:
        self._put_text(text, _ERROR_AT)

    def put_profile(self, samples: list[tuple[str, int]]) -> None:
        self._put_text("".join(f"{count} {place}\n" for place, count in samples), _PROFILE_AT)

    def _put_text(self, text: str, position: int) -> None:
        os.pwrite(self._fd, text.encode(errors="replace")[: MAX_TEXT - 1] + b"\0", position)

    def spans(self) -> list[tuple[int, int]]:
        """The position and length of the two parts that a reader needs: the head, and the last solution."""
        slot, length = self._header()
        return [(0, _SLOTS_AT), (_SLOTS_AT + slot * MAX_SOLUTION, length)]

    def _header(self) -> tuple[int, int]:
        slot, length = _HEADER.unpack(os.pread(self._fd, _HEADER.size, 0).ljust(_HEADER.size, b"\0"))
        return slot & 1, min(length, MAX_SOLUTION)

    def has_solution(self) -> bool:
        return self._header()[1] > 0


def error_in(head: bytes) -> str:
    """What the trial said of its failure, in a mailbox's head."""
    return _text(head, _ERROR_AT).strip()


def profile_in(head: bytes) -> dict[str, int]:
    """The trial's milliseconds by place, in a mailbox's head."""
    lines = re.findall(r"(?m)^([0-9]{1,9}) (.{1,120})$", _text(head, _PROFILE_AT))
    return {place: int(count) for count, place in lines}


def _text(head: bytes, position: int) -> str:
    return head[position : position + MAX_TEXT].partition(b"\0")[0].decode(errors="replace")
