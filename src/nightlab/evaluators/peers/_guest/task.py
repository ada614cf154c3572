"""What the harnesses of OpenEvolve's and ShinkaEvolve's tasks share."""

import numbers
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FAULTS = r"(\w+_)?(error|exception)(_message|_msg|_type)?|traceback|timeout|timed_out|failed|failure"
_NO_FAULT = r"(?i)\W*(none|false|no|ok|nan|inf)?\W*|-?\d*\.\d+\S*( \S+)?"  # or a measurement
_FLAGS = ("validity", "valid", "is_valid", "feasible", "runs_successfully", "compile_success")


def prepare() -> str:
    """Make the folder ready for its evaluator, and give the program's path."""
    Path(".bin").mkdir()
    for name in ("python", "python3"):
        Path(".bin", name).symlink_to(sys.executable)
    os.environ["PATH"] = os.pathsep.join([os.path.abspath(".bin"), os.environ["PATH"]])
    for manifest in Path().rglob("Cargo.toml") if shutil.which("cargo") else ():
        lock = ["cargo", "generate-lockfile", "--offline", "--quiet"]  # as a first build by its author would have
        if not manifest.with_name("Cargo.lock").exists() and subprocess.call(lock, cwd=manifest.parent):
            sys.exit(f"its crates have not been fetched. Run `cargo fetch --manifest-path {manifest}` in the task")
    return os.path.abspath(Path("_nightlab_program").read_text())


def answer(metrics: Mapping[object, object], remarks: Mapping[object, object]) -> dict[str, Any]:
    """An evaluator's word as a command's result: its numbers are printed, and all else that it gave are notes."""
    real = {str(k): float(v) for k, v in metrics.items() if isinstance(v, numbers.Real) and not isinstance(v, bool)}
    notes = {str(name): str(value)[:500] for name, value in (*remarks.items(), *metrics.items()) if name not in real}
    text, fault = "; ".join(f"{name}: {note}" for name, note in notes.items()), ""
    # Evaluators catch a program's faults, and report them in these ways beside a score of their own choice.
    scores = [real["combined_score"]] if "combined_score" in real else [real[n] for n in real.keys() - {"error"}]
    if (
        any(re.fullmatch(_FAULTS, name.lower()) and not re.fullmatch(_NO_FAULT, note) for name, note in notes.items())
        or any(real.get(name) == 1 for name in ("timeout", "timed_out", "failed", "crashed"))
        or (real.get("error") and scores and not any(scores))
    ):
        fault = f"the evaluator reported a failure. {text}"
    elif flags := [flag for flag in _FLAGS if notes.get(flag) == "False" or real.get(flag) == 0]:
        fault = f"infeasible: its {flags[0]} is 0. {text}"
    printed = "".join(f"METRIC {name}={value!r}\n" for name, value in real.items())
    return {"status": int(bool(fault)), "stdout": printed, "stderr": " ".join(fault.split())[:1500], "notes": text}
