"""Bits per byte on held-out text. An instance is a file of such text; the training text is train.txt."""

import math
from pathlib import Path
from typing import Any

import numpy as np

WINDOW = 128  # bytes: the longest context that a model is given
TRAINING_TEXT = Path(__file__).with_name("train.txt")


def windows(path: Path, fewest: int) -> dict[str, Any]:
    """The file as rows of bytes, and each byte's successor. Both are views of the file, which is not copied."""
    if (rows := (path.stat().st_size - 1) // WINDOW) < fewest:
        raise ValueError(f"{path.name} is too short: it needs over {fewest * WINDOW:,} bytes of text.")
    text = np.memmap(path, np.uint8, "r")[: rows * WINDOW + 1]
    return {"inputs": {"text": text[:-1].reshape(rows, WINDOW)}, "labels": {"next": text[1:].reshape(rows, WINDOW)}}


def load(path: Path) -> dict[str, Any]:
    return {"train": windows(TRAINING_TEXT, 64), "test": windows(path, 4)}


def score(instance: dict[str, Any], outputs: dict[str, Any]) -> float:
    """`outputs["next"]` is each window's log-likelihood, which nightlab has worked out from the logits."""
    return float(-outputs["next"].sum() / instance["test"]["labels"]["next"].size / math.log(2))
