"""Scores predictions for the rows of one test file. The solver gets those rows without their target."""

import csv
import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from nightlab import Infeasible, Score, read_text

TABLE = json.loads(read_text(Path(__file__).with_name("table.json"), 1 << 26))
LEAST_CHANCE = 1e-6  # so that one sure mistake costs much, and not everything


def load(path: Path) -> dict[str, Any]:
    target, classes, names = TABLE["target"], TABLE["classes"], list(TABLE["columns"])
    csv.field_size_limit(1 << 30)
    rows = list(csv.DictReader(io.StringIO(read_text(path, 1 << 30)), restval=""))
    if not rows or not {target, *names} <= rows[0].keys():
        raise ValueError("an instance has rows with the columns of data/train.csv, and commas between them.")
    if unknown := classes and {row[target] for row in rows} - set(classes):
        raise ValueError(f"'{min(unknown)}' is none of the classes in table.json.")
    labels = np.array([classes.index(row[target]) if classes else float(row[target]) for row in rows])
    writer = csv.writer(test := io.StringIO(), lineterminator="\n")
    writer.writerows([names, *([row[name] for name in names] for row in rows)])
    return {"test": test.getvalue(), "labels": labels}


def public(instance: dict[str, Any]) -> dict[str, Any]:
    return {**TABLE, "test": instance["test"]}


def score(instance: dict[str, Any], solution: object) -> Score:
    labels = instance["labels"]
    shape = (len(labels), len(TABLE["classes"])) if TABLE["classes"] else labels.shape
    try:
        given = np.asarray(solution)
    except ValueError:  # its rows differ in length
        given = np.array(None)
    if given.shape != shape or given.dtype.kind not in "fiu" or not (np.abs(given.astype(float)) < 1e150).all():
        raise Infeasible(f"a solution is an array of numbers with the shape {shape}")
    given = given.astype(float)
    if not TABLE["classes"]:
        errors = given - labels
        return Score(np.sqrt(np.mean(errors**2)), metrics={"mean_absolute_error": np.abs(errors).mean()})
    if given.min() < 0 or np.abs(given.sum(1) - 1).max() > 1e-3:
        raise Infeasible("each row must hold probabilities that add up to 1")
    chances = given[np.arange(len(labels)), labels] / given.sum(1)
    loss = -np.log(chances.clip(LEAST_CHANCE)).mean()
    return Score(loss, metrics={"accuracy": np.mean(given.argmax(1) == labels)})
