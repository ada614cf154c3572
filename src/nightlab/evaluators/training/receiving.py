"""The driver's end of the arrays that a job sends while it runs: a network's outputs, or a network."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt

Arrays = Mapping[str, Any]
_LOWEST = -1e30  # a log-probability, so that sums of them stay finite


class Piece(BaseModel, frozen=True, arbitrary_types_allowed=True):
    """The next numbers of an array."""

    event: Literal["piece"]
    name: str
    shape: list[NonNegativeInt]
    values: np.ndarray


class Assembly:
    """Puts one array after another together from their pieces."""

    def __init__(self) -> None:
        self._parts: list[Any] = []
        self._size = 0

    def add(self, piece: Piece) -> Any:
        """The array, if this was its last piece; else None."""
        self._parts.append(piece.values.ravel())
        self._size += piece.values.size
        if self._size < (size := math.prod(piece.shape)):
            return None
        parts, self._parts, self._size = self._parts, [], 0
        return (np.concatenate(parts) if len(parts) > 1 else parts[0])[:size].reshape(piece.shape)


def log_likelihoods(logits: Any, labels: Any) -> Any:
    """For each example, the log-probability that its logits give each of several sets of labels.

    `labels` has the axes (example, set, position), and `logits` (example, position, class). A label below zero is
    not scored.
    """
    logits = logits.astype(np.result_type(logits, np.float32), copy=False)
    top = logits.max(2, keepdims=True)
    picked = np.take_along_axis(logits, np.maximum(labels, 0).swapaxes(1, 2).astype(np.intp), 2).astype(float)
    with np.errstate(over="ignore"):
        each = picked - top - np.log(np.exp(logits - top).sum(2, keepdims=True))
    return (np.maximum(each, _LOWEST).swapaxes(1, 2) * (labels >= 0)).sum(2)


class Collector:
    """Takes the outputs of one network after another, a batch at a time, and keeps only what is scored.

    For an output that has `labels`, that is one log-likelihood an example. With `deals`, it is a row: that figure,
    and then those for the labels of other examples, dealt out at random.
    """

    def __init__(self, rows: int, labels: Arrays, deals: int = 0) -> None:
        self.outputs: list[dict[str, Any]] = []  # by network
        self._rows, self._labels, self._deals, self._assembly = rows, labels, deals, Assembly()
        rng = np.random.default_rng(0)
        self._orders = np.column_stack([np.arange(rows), *(rng.permutation(rows) for _ in range(deals))])
        self._received: dict[str, int] = {}  # examples, of all networks so far

    def respond(self, message: object) -> None:
        piece = Piece.model_validate(message)
        if (batch := self._assembly.add(piece)) is None:
            return
        name, count = piece.name, len(batch)
        network, first = divmod(self._received.get(name, 0), self._rows)
        self._received[name] = self._received.get(name, 0) + count
        if name in self._labels:
            labels = self._labels[name][self._orders[first : first + count]].reshape(count, self._deals + 1, -1)
            batch = log_likelihoods(batch.reshape(count, -1, batch.shape[-1]), labels)
            batch = batch if self._deals else batch[:, 0]
        if network == len(self.outputs):
            self.outputs.append({})
        if not first:
            self.outputs[network][name] = np.empty((self._rows, *batch.shape[1:]), batch.dtype)
        self.outputs[network][name][first : first + count] = batch
