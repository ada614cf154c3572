"""The `command` evaluator judges runs by itself. This only reads what is run."""

import json
from pathlib import Path
from typing import Any

from nightlab.scores import Infeasible


def load(path: Path) -> Any:
    """A repository's command, and whether it is held out. Another tool's task knows its own instance."""
    return json.loads(path.read_bytes()) if path.suffix == ".json" else None


def score(instance: Any, solution: Any) -> float:
    """There is no solution that could be scored apart from its run."""
    raise Infeasible("its score comes from running its benchmark")
