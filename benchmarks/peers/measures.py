"""What is measured, in the same way for every tool."""

import random
import time
from dataclasses import dataclass

from benchmarks.peers.running import study
from benchmarks.peers.task import NOISE
from benchmarks.peers.tools import Tool
from tests.support.toy import wait_until

_WARM_UP = 10  # candidates


@dataclass(frozen=True)
class Timing:
    evaluation: float  # seconds
    candidate: float
    cpu: float  # seconds an evaluation, of all the tool's processes
    start_up: float  # until the model is first asked


def timing(tool: Tool, candidates: int, **options: object) -> Timing:
    """On pure noise, so that nightlab's races have the lengths that they have in a real search."""
    with (
        study(tool, lambda _: NOISE, 1, **options) as short,
        study(tool, lambda _: NOISE, candidates, **options) as long,
    ):
        short.run()
        long.run()
        scored, few = long.task.evaluations(), len(short.task.evaluations())
    if len({one.number for one in scored}) != candidates + 1:
        raise RuntimeError(f"{tool.name} did not score each of the {candidates} candidates.")
    first = next(place for place, one in enumerate(scored) if one.number == _WARM_UP + 1)
    seconds = scored[-1].at - scored[first - 1].at
    return Timing(
        seconds / (len(scored) - first),
        seconds / (candidates + 1 - len({one.number for one in scored[:first]})),
        (long.cpu - short.cpu) / (len(scored) - few),
        short.asked[0] - short.began,
    )


def steady_candidate(tool: Tool, candidates: int) -> float:
    """Seconds a candidate where no score depends on its seed, on one instance. One candidate in ten is better."""

    def body(number: int) -> str:
        return f"return [NUMBER, {1 + (number if number % 10 == 0 else -number) / 1e4}, None]"

    with study(tool, body, candidates, start=body(0), instances=1) as made:
        made.run()
        scored = {one.number: one.at for one in reversed(made.task.evaluations())}
    return (scored[candidates] - scored[_WARM_UP]) / (candidates - _WARM_UP)


def on_noise(tool: Tool, seed: int, workers: int) -> tuple[bool, float]:
    """Whether it presents one of 50 equal candidates as better than the start; and its peak memory in MB."""
    with study(tool, lambda _: NOISE, 50, seed=seed, workers=workers) as made:
        made.run(weigh=True)
        return tool.result(made.task).improved, made.peak_mb


def lost_to_a_kill(tool: Tool, seed: int, candidates: int = 10) -> int:
    """Replies that the model gave, less the candidates that the study has once it has been resumed to its end."""
    draws = random.Random(seed)

    def body(number: int) -> str:
        time.sleep(0.2)
        return "import time\ntime.sleep(0.1)\nreturn [NUMBER, 1 - NUMBER / 100, None]"

    with study(tool, body, candidates, careful=True, start="return [0, 1.0, None]") as made:
        with made.started():
            enough = draws.randrange(3, candidates - 2)
            wait_until(lambda: len(made.answered) >= enough)
            time.sleep(draws.uniform(0, 0.3))
            killed = time.time()
        made.run()
        given = sum(not asked < killed < answered for asked, answered in made.answered)
        return given - tool.result(made.task).candidates
