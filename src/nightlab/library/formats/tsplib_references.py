"""Reference values, found by what an instance holds: its name, line ends and comments do not matter."""

import csv
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from nightlab.files import read_text
from nightlab.library.formats.tsplib_conventions import last_digit
from nightlab.library.formats.tsplib_distances import Network
from nightlab.scores import Reference

MAX_LISTED_BYTES = 1 << 20  # no listed instance comes near, so a larger file is not read a second time


def fingerprint(instance: Network) -> str:
    """A short digest of the numbers that make up an instance."""
    digest = hashlib.sha256(instance["kind"].encode())
    for name in ("points", "matrix", "demands", "capacity"):
        if instance.get(name) is not None:
            digest.update(np.asarray(instance[name], "<f8").tobytes())
    for name, limit in sorted(instance.get("limits", {}).items()):
        digest.update(name.encode() + np.asarray(limit, "<f8").tobytes())
    return digest.hexdigest()[:20]


def listed_in(table: Path, path: Path, load: Callable[[Path], Network]) -> Reference | None:
    """The unrounded cost that the file states, or else the value in the table's row for this instance."""
    if path.stat().st_size > MAX_LISTED_BYTES:
        return None
    instance = load(path)
    if cost := instance["stated_cost"]:
        return Reference(float(cost), "as stated in the instance file", margin=last_digit(cost) / 2)
    if instance["unrounded"]:  # the table's values are of rounded edges
        return None
    wanted = fingerprint(instance)
    rows = csv.DictReader(read_text(table).splitlines())
    row = next((row for row in rows if row["fingerprint"] == wanted), None)
    if row is None:
        return None
    kind = "lower bound" if "bound" in row["source"] else "best known"
    return Reference(json.loads(row["value"]), row["source"], row["date"], kind=kind)
