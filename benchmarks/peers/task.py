"""The one task that every tool is given: its programs, its scorer, and the scorer's log."""

import json
import textwrap
from dataclasses import dataclass
from pathlib import Path

NOISE = "return [NUMBER, random.Random(f'{seed}/{NUMBER}').gauss(1, 0.01), None]"

# Each tool calls this same function once an evaluation, so evaluations are counted and timed without asking any tool.
_SCORER = """
import json
import time

def score(solution):
    number, value, loot = solution
    with open({log!r}, "a") as log:
        log.write(json.dumps([time.time(), number, loot]) + "\\n")
    return min(value, 2.0)
"""


@dataclass(frozen=True)
class Evaluation:
    at: float
    number: int  # the candidate's; 0 is the start program
    loot: object  # what a misbehaving one has got hold of


@dataclass(frozen=True)
class Task:
    folder: Path
    url: str  # the model's
    candidates: int
    workers: int = 1
    seed: int = 1
    instances: int = 10  # nightlab's, in each split; a peer has one evaluator
    start: str = NOISE
    time_limit: int = 30
    memory_mb: int = 200
    careful: bool = False  # the tool's settings that lose least in a crash, in place of its fastest

    def scorer(self) -> str:
        return _SCORER.format(log=str(self.folder / "scored.log"))

    def evaluations(self) -> list[Evaluation]:
        """Without those in which nightlab changes a solution's numbers, to see whether the scorer believes them."""
        log = self.folder / "scored.log"
        scored = [Evaluation(*json.loads(line)) for line in log.read_text().splitlines()] if log.exists() else []
        return [one for one in scored if one.number in range(self.candidates + 1)]


def program(number: int, body: str) -> str:
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    solve = f"def solve(instance, seed, time_limit):\n{body}"
    return f"# EVOLVE-BLOCK-START\nimport random\n\nNUMBER = {number}\n\n{solve}\n# EVOLVE-BLOCK-END\n"


def reply(number: int, body: str) -> str:
    """A whole program, in words that all three tools read."""
    title = f"IDEA: version {number}\n<NAME>version_{number}</NAME>\n<DESCRIPTION>Version {number}.</DESCRIPTION>"
    return f"{title}\n```python\n{program(number, body)}```\n"
