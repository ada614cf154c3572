"""A problem whose trials take no time, and ways to run studies on it."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path
from unittest import mock

from nightlab.ledger import Ledger
from tests.support.commands import cli as cli
from tests.support.model_server import ModelServer

# The score is the instance's size times the effort handed in, which may be at most 2.
VERIFY = """
import json
from nightlab import Infeasible, Score

def load(path):
    return json.loads(path.read_text())

def public(instance):
    return {"size": instance["size"]}

def score(instance, solution):
    if not isinstance(solution, int | float) or solution > 2:
        raise Infeasible("an effort is a number up to 2")
    return Score(instance["size"] * solution, f"note on {instance['tag']}")
"""
SIZES = {"dev": (100, 200, 300, 400), "confirm": (7001, 7002, 7003, 7004), "sealed": (9001,)}


def solver(body, header=""):
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"{textwrap.dedent(header).strip()}\n\ndef solve(instance, seed, time_limit):\n{body}\n".lstrip()


def reply(body, idea="an idea", header=""):
    return f"IDEA: {idea}\n```python\n{solver(body, header)}```\n"


def toy_problem(start=None, verify=VERIFY, toml="", folder="toy", sizes=SIZES, direction="max", time_limit=5.0):
    folder = Path(folder).resolve()
    for split, numbers in sizes.items():
        (folder / split).mkdir(parents=True)
        for size in numbers:
            (folder / split / f"{split}_case{size}.json").write_text(json.dumps({"size": size, "tag": f"tag{size}"}))
    splits = "".join(f'{split} = ["{split}/*.json"]\n' for split in sizes)
    head = f'name = "toy"\ndirection = "{direction}"\ntime_limit = {time_limit}\n'
    (folder / "problem.toml").write_text(f"{head}{toml}\n[instances]\n{splits}")
    (folder / "program.md").write_text("Hand in the greatest effort.")
    (folder / "solver.py").write_text(start or solver("return 1.0"))
    (folder / "verify.py").write_text(verify)
    return folder


def configure(models="", search=""):
    Path("nightlab.toml").write_text(f"[models]\n{models}\n[search]\n{search}\n")


@contextlib.contextmanager
def serving(script):
    """A scripted model that answers to every `openai:` name."""
    with ModelServer(script) as server, mock.patch.dict(os.environ, OPENAI_BASE_URL=server.url):
        yield server


def run_replies(problem, replies, **options):
    """A study of these replies, one at a time. Gives its summary and the briefs that were sent."""
    import nightlab

    configure("in_flight = 1", "tune = 0")
    with serving(replies) as server:
        summary = nightlab.run(problem, **{"model": "openai:scripted", "candidates": len(replies)} | options)
    return summary, [request["messages"][-1]["content"] for request in server.requests]


def statuses(summary):
    return [candidate.status for candidate in summary.candidates]


def start_cli(*arguments):
    command = [sys.executable, "-m", "nightlab", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def rows(table, **equal):
    if not Ledger.exists():
        return []
    with Ledger() as ledger:
        return getattr(ledger, table).all(**equal)


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def descendants(pid):
    parents = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(status.parent.name)] = int(status.read_text().rpartition(")")[2].split()[1])
    found = {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
