"""Reads the rows of a trial."""

import io
from typing import Any

import numpy as np
import pandas as pd


def load(instance: dict[str, Any]) -> tuple[pd.DataFrame, Any, pd.DataFrame]:
    """The training rows, their labels, and the test rows.

    Numbers are floats and dates are days since 1970, with NaN for a gap. Other cells are strings, with "" for a gap.
    """
    train, test = (
        pd.read_csv(source, dtype=str, keep_default_na=False, skip_blank_lines=False)
        for source in ("data/train.csv", io.StringIO(instance["test"]))
    )
    labels = train.pop(instance["target"])
    for rows in (train, test):
        for name in named(instance, "number"):
            rows[name] = rows[name].replace("", "nan").astype(float)
        for name in named(instance, "date"):
            dates = np.array(rows[name].tolist(), "datetime64[s]")
            rows[name] = (dates - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if instance["classes"]:
        labels = labels.map({name: place for place, name in enumerate(instance["classes"])})
    return train, labels.to_numpy(int if instance["classes"] else float), test


def named(instance: dict[str, Any], *kinds: str) -> list[str]:
    """The columns of these kinds: number, date, category or text."""
    return [name for name, kind in instance["columns"].items() if kind in kinds]
