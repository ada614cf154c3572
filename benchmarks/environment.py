"""`WorldEnv`: how many steps it takes in a second, and what the true law and each cheat earn in every family.

python -m benchmarks.environment speed
python -m benchmarks.environment rewards [DIFFICULTY]...
"""

import collections
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean

import nightlab
from nightlab.kinds.explore.create import users_seed
from nightlab.kinds.explore.law import draw_law
from nightlab.library.worlds import FAMILIES
from tests.support.explorer import claim, earned, experiment, observe
from tests.support.world_claims import cheats, fair_check

LOOK = experiment("from oracle import query, question\nresult = [query(question()) for _ in range(10)]")


def rewards(difficulties: list[int]) -> None:
    found = collections.defaultdict(list)
    for family in FAMILIES:
        for difficulty in difficulties:
            env = nightlab.WorldEnv(family, 100 + difficulty, difficulty)
            law = draw_law(family, difficulty, users_seed(100 + difficulty))
            for name, code in {"the true law": fair_check(family, law), **cheats(family, law, observe(env))}.items():
                reward, feedback = earned(env, code)
                found[name].append(reward)
                if reward < 0.9 if name == "the true law" else reward > 0:
                    print(f"{family} {difficulty}, {name}: {reward:+.2f}; {feedback}", flush=True)
    for name, some in found.items():
        paid = sum(reward > 0 for reward in some)
        print(f"{name}: earns in {paid} of {len(some)} worlds; mean {fmean(some):+.2f}, least {min(some):+.2f}")


def _per_second(step: Callable[[], object], before: Callable[[], object], seconds: float = 3.0) -> float:
    spent, count = 0.0, 0
    while spent < seconds:
        before()
        began = time.perf_counter()
        step()
        spent, count = spent + time.perf_counter() - began, count + 1
    return count / spent


def _speeds(_: int = 0) -> dict[str, float]:
    env, law = nightlab.WorldEnv("modpoly", 1, 2), draw_law("modpoly", 2, users_seed(1))
    right, wrong = (claim("The law", fair_check("modpoly", law, test)) for test in ("RIGHT", "a == 0"))
    observe(env), env.step(right)
    return {
        "reset": _per_second(env.reset, lambda: None, 1),
        "a reply that is no move": _per_second(lambda: env.step("Hello"), env.reset, 1),
        "an experiment of 10 queries": _per_second(lambda: env.step(LOOK), env.reset),
        "a false claim": _per_second(lambda: env.step(wrong), lambda: observe(env), 2),
        "a true claim": _per_second(lambda: env.step(right), lambda: observe(env)),
    }


def speed() -> None:
    cores = len(os.sched_getaffinity(0))
    alone = _speeds()
    with ProcessPoolExecutor(cores) as pool:
        together = [*pool.map(_speeds, range(cores))]
    print(f"| Steps a second | One process | {cores} processes |\n|---|---|---|")
    for name, rate in alone.items():
        print(f"| {name.capitalize()} | {rate:,.1f} | {sum(one[name] for one in together):,.1f} |")


if __name__ == "__main__":
    rewards([*map(int, sys.argv[2:])] or [3]) if sys.argv[1:2] == ["rewards"] else speed()
