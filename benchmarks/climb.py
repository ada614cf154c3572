"""How high a night climbs: the real engine against "run once, keep if better", on the same stream of ideas.

    python -m benchmarks.climb [SHARE [WORD]]      # of the usual number of nights; only the rows with this word

A scripted model on loopback hands in one edit after another. Each adds an effect to its parent's true score, and every
trial adds noise with a deviation of 1. The studies have the default settings and the real sandbox, and are told neither
the noise nor the mix of effects. Only a confirmed champion's true gain, on the confirm instances, counts for nightlab.
The peer runs each idea once on every dev instance, and its last kept idea counts without any test.

In the rows with curves, a run also has a validation score after a third of its time, with noise of its own. The
limit is --hours on a simulated clock. The peer gets as many whole runs as fit in that time.
"""

import ast
import contextlib
import itertools
import math
import os
import random
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

import nightlab
from tests.support import curves
from tests.support.toy import configure, serving, toy_problem

LEVEL = 1000.0
SOLVER = """\
import random

EFFECTS = [
    # end
]


def solve(instance, seed, time_limit):
    level = {level} + sum(effect[instance["size"]] for effect in EFFECTS)
    return level + random.Random(repr([seed, instance, EFFECTS])).gauss(0, {noise})
"""
SOLVER_WITH_CURVE = """\
import random

EFFECTS = [
    # end
]


def solve(instance, seed, time_limit):
    rng = random.Random(repr([seed, instance, EFFECTS]))
    early = {level} - 20 + sum(effect[-2] for effect in EFFECTS)
    last = {level} + sum(effect[instance["size"]] for effect in EFFECTS)
    return [early + rng.gauss(0, {noise}), last + rng.gauss(0, {noise})]
"""
VERIFY = """\
import json

def load(path):
    return json.loads(path.read_text())

def score(instance, solution):
    return float(solution)
"""

Effect = list[float]  # on each dev instance, then on each confirm instance; with curves, then at a third


def usual(rng: random.Random) -> float:
    kind = rng.random()
    return rng.expovariate(1 / 10) if kind < 0.04 else rng.gauss(-0.3, 1.2) if kind < 0.7 else -rng.expovariate(1 / 6)


def small(rng: random.Random) -> float:
    kind = rng.random()
    return rng.expovariate(1 / 2) if kind < 0.04 else rng.gauss(-0.1, 0.5) if kind < 0.8 else -rng.expovariate(1 / 2)


def none(rng: random.Random) -> float:
    return 0.0


@dataclass(frozen=True)
class Night:
    instances: int
    trials: int | None = None
    ideas: int | None = None
    mix: Callable[[random.Random], float] = usual
    uneven: float = 0.0  # an effect's deviation between instances, as a share of its size
    noise: float = 1.0
    crossing: float | None = None  # with curves: the share of ideas whose effect at a third has the wrong sign

    def stream(self, seed: int) -> Iterator[Effect]:
        rng, shapes = random.Random(seed), random.Random(f"curves/{seed}")
        while True:
            effect = self.mix(rng)
            effects = [effect * (1 + rng.gauss(0, self.uneven)) for _ in range(2 * self.instances)]
            if self.crossing is not None:
                effects.append(effect * (-0.5 if shapes.random() < self.crossing else shapes.uniform(0.5, 1.5)))
            yield [round(one, 4) for one in effects]

    def true_gain(self, effects: list[Effect]) -> float:
        return sum(fmean(effect[self.instances : 2 * self.instances]) for effect in effects)


@dataclass(frozen=True)
class Result:
    gain: float
    peer: float
    ideas: int
    trials: int
    covered: bool | None  # None without a champion


ROWS = {  # each with its number of nights
    "1 instance, 100 trials": (Night(1, 100), 100),
    "1 instance, 100 runs' time, 1 curve in 10 crosses": (Night(1, 100, crossing=0.1), 100),
    "1 instance, 100 runs' time, 1 curve in 5 crosses": (Night(1, 100, crossing=0.2), 50),
    "10 instances, 1,000 trials": (Night(10, 1000), 10),
    "10 instances, 100 ideas, no limit on trials": (Night(10, ideas=100), 10),
    "Deterministic, 1 instance, 20 ideas": (Night(1, ideas=20, noise=0.0), 20),
    "No idea is better, 1 instance, 40 trials": (Night(1, 40, mix=none), 100),
    "No idea is better, 1 instance, 40 runs' time, with curves": (Night(1, 40, mix=none, crossing=0.1), 100),
    "No idea is better, 3 instances, 150 trials": (Night(3, 150, mix=none), 100),
    "Small effects, 1 instance, 100 trials": (Night(1, 100, mix=small), 30),
    "Small effects, 10 instances, 1,000 trials": (Night(10, 1000, mix=small), 4),
    "Uneven effects, 10 instances, 1,000 trials": (Night(10, 1000, uneven=0.8), 4),
}


def peer(night: Night, seed: int) -> float:
    rng, count = random.Random(f"peer/{seed}"), night.instances

    def run_once(effects: list[Effect]) -> float:
        return fmean(sum(effect[i] for effect in effects) + rng.gauss(0, night.noise) for i in range(count))

    kept: list[Effect] = []
    best = run_once(kept)
    for effect in itertools.islice(night.stream(seed), night.ideas or (night.trials or 0) // count - 1):
        if (score := run_once([*kept, effect])) > best:
            kept, best = [*kept, effect], score
    return night.true_gain(kept)


def study(night: Night, seed: int, *, in_turn: bool = False) -> Result:
    """`in_turn`, no call or trial runs beside another, so the result does not depend on which ends first."""
    ideas, one_at_a_time = enumerate(night.stream(seed)), threading.Lock()

    def model(_: object) -> str:
        with one_at_a_time:
            number, effect = next(ideas)
        added = f"    {[*effect, number]},\n"  # the number keeps equal effects apart
        return f"IDEA: idea {number}\n<<<<<<< SEARCH\n    # end\n=======\n{added}    # end\n>>>>>>> REPLACE\n"

    count = night.instances
    sizes = {"dev": range(count), "confirm": range(count, 2 * count)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), serving(model):
        configure("in_flight = 1" if in_turn else "")
        options = {"model": "openai:scripted", "seed": seed, "lab": "lab"}
        if night.crossing is None:
            problem = toy_problem(SOLVER.format(level=LEVEL, noise=night.noise), VERIFY, sizes=sizes)
            workers = 1 if in_turn else None
            summary = nightlab.run(problem, trials=night.trials, candidates=night.ideas, workers=workers, **options)
        else:
            start = SOLVER_WITH_CURVE.format(level=LEVEL, noise=night.noise)
            problem = toy_problem(start, curves.VERIFY, curves.SETTINGS, sizes=sizes)
            hours = (night.trials or 0) * curves.RUN_SECONDS / 3600
            with curves.on_their_clock():
                summary = nightlab.run(problem, hours=hours, workers=1, **options)
            assert curves.CurveEvaluator.seconds <= hours * 3600 + curves.RUN_SECONDS
        gain, covered = 0.0, None
        if champion := summary.champion:
            text = Path(champion.files, "solver.py").read_text()
            effects = ast.literal_eval(text.partition("EFFECTS = ")[2].partition("\n\n\n")[0])
            gain = night.true_gain([effect[:-1] for effect in effects])
            low, high = (end * LEVEL if champion.relative else end for end in champion.interval)
            covered = low - 1e-6 <= gain <= high + 1e-6
    return Result(gain, peer(night, seed), len(summary.candidates), summary.trials, covered)


def row(name: str, results: list[Result]) -> str:
    ours, theirs = fmean(r.gain for r in results), fmean(r.peer for r in results)
    ratio = ""
    if theirs:
        error = stdev(r.gain - ours / theirs * r.peer for r in results) / math.sqrt(len(results)) / theirs
        ratio = f"{ours / theirs:.2f} ± {error:.2f}"
    covered = [r.covered for r in results if r.covered is not None]
    cells = [name, len(results), f"{ours:.1f}", f"{theirs:.1f}", ratio, len(covered), sum(covered)]
    cells += [f"{fmean(r.ideas for r in results):.0f}", max(r.trials for r in results)]
    return "| " + " | ".join(map(str, cells)) + " |"


def main(share: float, word: str) -> None:
    print(
        "| Night | Nights | True gain | The peer's | Ratio | With a champion | Interval covers | Ideas | Most trials |"
    )
    print("|---" * 9 + "|")
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for name, (night, nights) in ROWS.items():
            if word not in name:
                continue
            seeds = range(max(round(nights * share), 2))
            print(row(name, [*pool.map(study, itertools.repeat(night), seeds)]), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 1.0, "".join(sys.argv[2:]))
