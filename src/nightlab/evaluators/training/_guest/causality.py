"""Test that no output depends on its own label: replace an input from that label on, and compare the outputs."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import Refused
from .graph import GraphRunner

_FLOPS, _FEWEST_CUTS, _MOST_CUTS = 5e10, 64, 2048
_ROUNDING = 3e-5  # of the outputs' spread
_ROUNDING_OF_LOGITS = 1e-3  # at most: far-out classes that never occur could widen the spread at no cost
_CHANGED_ANSWERS = 3  # rounding may decide a near tie once, but not again and again


def cuts_within_budget(flops: int, positions: int, examples: int) -> int:
    """How many changed examples a network of this cost is run on: two a position, if its test has as many."""
    return int(max(np.clip(_FLOPS / max(flops, 1), _FEWEST_CUTS, _MOST_CUTS), min(2 * positions, examples)))


def require_causal(
    session: GraphRunner, check: dict[str, Any], cuts: int, rng: np.random.Generator, *, logits: bool
) -> None:
    """`check` is a shift between a label and an input, with examples to try it on. `logits` end in classes."""
    label, name = check["label"], check["input"]
    output = session.one(check["inputs"], 0, [label])[0]
    layouts = _layouts(output.shape[1:], check["scored"].shape[1:], check["label_axes"])
    if logits:
        layouts = [sorted(check["label_axes"])]
    if not layouts:
        raise Refused(
            f"look-ahead cannot be ruled out: the labels `{label}` are later parts of the input `{name}`, so that "
            f"output needs one entry for each of their {check['scored'][0].size} positions"
        )
    positions = []
    for axes in layouts:  # several only if, say, there are as many classes as positions
        if (
            position := _leaking_position(session, check, axes, cuts, rng, _ROUNDING_OF_LOGITS if logits else np.inf)
        ) is None:
            return
        positions.append(position)
    raise Refused(
        f"look-ahead: an output depends on the input that is its label, or on a later one. `{label}` at position "
        f"{positions[0]} changes when `{name}` is changed from position {positions[0] + check['offset']} on. "
        "The network must be causal"
    )


def _layouts(shape: Sequence[int], positions: Sequence[int], label_axes: Sequence[int]) -> list[Sequence[int]]:
    """The axes of an output that may be its positions. No axes means that it is flat, position by position."""
    found: list[Sequence[int]] = [
        axes
        for axes in itertools.combinations(range(len(shape)), len(positions))
        if tuple(shape[axis] for axis in axes) == tuple(positions)
    ]
    if not found and len(positions) == 1:  # `score` may drop the last position, whose label is not known
        found = [(axis,) for axis, size in enumerate(shape) if abs(size - positions[0]) == 1]
    if not found and shape and shape[0] % math.prod(positions) == 0:
        found = [()]
    return sorted(found, key=lambda axes: list(axes) != list(label_axes))


def _by_position(example: Any, axes: Sequence[int]) -> Any:
    moved = np.moveaxis(example, axes, range(len(axes)))
    return moved.reshape(math.prod(moved.shape[: len(axes)]), -1)


def _leaking_position(
    session: GraphRunner, check: dict[str, Any], axes: Sequence[int], cuts: int, rng: np.random.Generator, most: float
) -> int | None:
    inputs, name, offset = check["inputs"], check["input"], check["offset"]
    scored = check["scored"].reshape(len(check["scored"]), -1)
    sequences = np.stack([_by_position(example, check["input_axes"]) for example in inputs[name]])
    shape = inputs[name].shape[1:]
    elements = _by_position(np.arange(math.prod(shape)).reshape(shape), check["input_axes"])

    def outputs(example: dict[str, Any]) -> Any:
        values = np.nan_to_num(session.one(example, 0, [check["label"]])[0][0]).astype(float)
        return _by_position(values, axes) if axes else values.reshape(scored.shape[1], -1)

    changed_answers = 0
    for row, own_cuts in itertools.groupby(_cuts(sequences, scored, offset, cuts, rng), key=lambda cut: cut[0]):
        example = {key: values[row : row + 1] for key, values in inputs.items()}
        before = outputs(example)
        tolerance, answers = np.minimum(_ROUNDING * _spread(before), most), _answers(before)
        for _, position in own_cuts:
            cut = position + offset
            donors = np.flatnonzero((sequences[:, cut] != sequences[row, cut]).any(1))
            if not len(donors) or position >= len(before):
                continue
            changed = example[name].copy()
            changed.flat[elements[cut:]] = sequences[rng.choice(donors), cut:]
            after, upto = outputs(example | {name: changed})[: position + 1], slice(position + 1)
            if (scored[row, upto] & (np.abs(after - before[upto]) > tolerance[upto]).any(1)).any():
                return position
            changed_answers += (scored[row, upto] & (_answers(after) != answers[upto])).any()
            if changed_answers >= _CHANGED_ANSWERS:
                return position
    return None


def _cuts(sequences: Any, scored: Any, offset: int, count: int, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Examples and positions to test: each position, then each token as a label and before one, then any."""
    rows, positions = rng.permutation(np.argwhere(scored[:, : sequences.shape[1] - offset])).T
    tokens = np.nan_to_num(sequences) @ rng.random(sequences.shape[2])
    keys = (positions, tokens[rows, positions + offset], tokens[rows, positions + offset - 1])
    firsts = [np.sort(np.unique(key, return_index=True)[1])[: count // 2] for key in keys]
    chosen = list(dict.fromkeys(np.concatenate([*firsts, np.arange(min(count, len(rows)))])))[:count]
    return sorted((int(rows[place]), int(positions[place])) for place in chosen)


def _spread(outputs: Any) -> Any:
    """For each position, a typical gap between outputs. Medians ignore a common offset and masked classes."""
    axis = 1 if outputs.shape[1] > 1 else 0
    gaps = np.abs(outputs - np.median(outputs, axis, keepdims=True))
    gaps[np.abs(outputs) >= 1e4 * max(np.abs(outputs).min(), 1)] = 0
    return np.broadcast_to(np.median(gaps, axis, keepdims=True), (len(outputs), 1))


def _answers(outputs: Any) -> Any:
    return outputs.argmax(1) if outputs.shape[1] > 1 else outputs[:, 0] > 0
