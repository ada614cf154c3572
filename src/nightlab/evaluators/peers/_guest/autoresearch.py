"""Runs an autoresearch train.py as a script."""

import importlib
import json
import os
import random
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
    """As a command's result, with the end of what the script printed."""
    task = json.loads(Path("_nightlab_task.json").read_text())
    os.environ["USER"] = "trial"  # torch.compile names its cache after it
    hub = Path.home() / ".cache" / "huggingface" / "hub"  # where it is anyway, for a script that asks
    os.environ |= {"HF_HOME": str(hub.parent), "HF_HUB_CACHE": str(hub)}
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
    size = os.fstat(1).st_size
    return {"status": 0, "stdout": os.pread(1, size, max(size - (1 << 18), 0)).decode(errors="replace"), "stderr": ""}
