"""Runs a proposer's shell command among the files of a problem that is no repository."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any


def solve(instance: Any, seed: int, time_limit: float) -> dict[str, Any]:
    """The command's exit status and output. It finds the trial's Python as `python`, and the instance in a file."""
    Path("instance.pickle").write_bytes(pickle.dumps(instance))
    with contextlib.suppress(TypeError):  # it has arrays
        Path("instance.json").write_text(instance if isinstance(instance, str) else json.dumps(instance))
    Path(".bin").mkdir()
    for name in ("python", "python3"):
        Path(".bin", name).symlink_to(sys.executable)
    os.environ["PATH"] = os.pathsep.join([os.path.abspath(".bin"), os.environ["PATH"]])
    done = subprocess.run(["/bin/sh", "_nightlab_command.sh"], stdin=subprocess.DEVNULL, capture_output=True)
    stdout, stderr = (printed[-100_000:].decode(errors="replace") for printed in (done.stdout, done.stderr))
    return {"status": done.returncode, "stdout": stdout, "stderr": stderr}
