"""Runs an autoresearch train.py as a script, and reads its `name: value` lines."""

import contextlib
import importlib
import json
import math
import os
import random
import re
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np


def reseed(seed: int) -> None:
    """These scripts fix their seed, and a lucky one would pass for progress. So the trial's is added to it."""

    def shifted(function: Any) -> Any:
        function(seed)
        return lambda own=0, *rest, **named: function((seed + (own if isinstance(own, int) else 0)) % 2**32)

    random.seed = shifted(random.seed)
    np.random.seed = shifted(np.random.seed)
    torch: Any = sys.modules.get("torch")
    if torch:
        torch.manual_seed = shifted(torch.manual_seed)
        torch.cuda.manual_seed = shifted(torch.cuda.manual_seed)


def solve(instance: None, seed: int, time_limit: float) -> dict[str, Any]:
    """The figures that the script printed."""
    task = json.loads(Path("_nightlab_task.json").read_text())
    os.environ["USER"] = "trial"  # torch.compile names its cache after it
    if task["allowance"]:
        vars(importlib.import_module("prepare"))["TIME_BUDGET"] = time_limit - task["allowance"]
    reseed(seed)
    sys.argv = ["train.py"]
    try:
        runpy.run_path(os.path.abspath("train.py"), run_name="__main__")
    except SystemExit as ending:
        if ending.code:
            raise
    sys.stdout.flush()
    printed = os.pread(1, os.fstat(1).st_size, 0).decode(errors="replace")
    metrics = {}
    for line in printed.splitlines():
        if found := re.fullmatch(r"\s*([A-Za-z_][\w/]{0,60})\s*:\s*(\S+)\s*", line):
            with contextlib.suppress(ValueError):
                metrics[found[1]] = float(found[2])
    finite = {name: value for name, value in metrics.items() if math.isfinite(value)}
    wanted = {task["metric"], *list(finite)[-30:]}
    return {"metrics": {name: value for name, value in finite.items() if name in wanted}, "notes": {}}
