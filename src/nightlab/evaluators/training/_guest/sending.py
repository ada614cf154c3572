"""Sends the driver an array of any size while the job runs, in pieces that the line takes."""

from typing import Any

_PIECE = 1 << 19  # bytes


def send(name: str, values: Any) -> Any:
    """The driver's answer to the last piece."""
    from nightlab_outside import call  # only a running job has it

    flat, step = values.ravel(), _PIECE // values.itemsize
    for first in range(0, max(flat.size, 1), step):
        answer = call({"event": "piece", "name": name, "shape": values.shape, "values": flat[first : first + step]})
    return answer
