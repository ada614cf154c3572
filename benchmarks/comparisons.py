"""How often a comparison gives the right verdict: simulated scores through the real pilot, plan and test.

python -m benchmarks.comparisons [STUDIES]
"""

import collections
import math
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import median

from benchmarks.noise import normal, student_t3
from nightlab.decide import Rules, Tester
from nightlab.decide.effect import Effect, Room, find_effect, plan_effect
from nightlab.decide.rules import Scores
from nightlab.phases import Label


def skewed(rng: random.Random) -> float:
    return rng.expovariate(1) - 1


@dataclass(frozen=True)
class Case:
    """A score is `size * (1 + gain + noise * draw)`, to be maximised. The two programs share no luck."""

    gain: float = 0.0  # the treatment's true one
    smallest: Effect = Effect(0.01, relative=True)  # noqa: RUF009
    noise: float = 0.01
    draw: Callable[[random.Random], float] = normal
    instances: int = 1  # their sizes spread from 1 to 1,000
    trials: float = math.inf  # the limit
    pass_rate: float | None = None  # the control's, where a score is 0 or 1
    fails: float = 0.0  # the share of runs of either program


SETTINGS = {
    "One instance, noise 1%": Case(),
    "Ten instances of sizes from 1 to 1,000": Case(instances=10),
    "Noise 0.3%": Case(noise=0.003),
    "Heavy tails (Student t, 3 degrees)": Case(draw=student_t3),
    "Skewed noise (exponential)": Case(draw=skewed),
    "One run in ten fails": Case(fails=0.1),
    "Pass or fail, from 80%; smallest effect 0.15": Case(smallest=Effect(0.15, relative=False), pass_rate=0.8),
    "Too few trials: `--trials 24`": Case(trials=22),
}


class SimulatedPairs:
    def __init__(self, case: Case, seed: int) -> None:
        self.case, self.rng = case, random.Random(seed)
        self.scores: dict[tuple[Label, str], Scores] = {}

    def sweep(self, label: Label, candidates: Sequence[str], later: Sequence[Label] = ()) -> list[Scores]:
        for name in candidates:
            if (label, name) not in self.scores:
                self.scores[label, name] = [self._score(name, place) for place in range(self.case.instances)]
        return [self.scores[label, name] for name in candidates]

    def _score(self, name: str, instance: int) -> float | None:
        case, gain = self.case, self.case.gain if name == "treatment" else 0.0
        if self.rng.random() < case.fails:
            return None
        if case.pass_rate:
            return float(self.rng.random() < case.pass_rate + gain)
        return float(1000 ** (instance / max(case.instances - 1, 1)) * (1 + gain + case.noise * case.draw(self.rng)))

    def affords(self, label: Label, sweeps: int) -> bool:
        return True

    def matched(self, candidate: str, incumbent: str, cells: Sequence[int]) -> tuple[Scores, Scores]:
        raise NotImplementedError("a comparison plans nothing from dev trials")


@dataclass(frozen=True)
class Rates:
    verdicts: dict[str, float]  # the share of the studies with each
    covered: float  # whose interval holds the true gain
    trials: float  # the median


def rates(case: Case, studies: int) -> Rates:
    """Trials are taken to be dear, so a test gets no more pairs than its plan needs."""
    verdicts, covered, trials = collections.Counter[str](), 0, []
    for seed in range(studies):
        tester = Tester(pairs := SimulatedPairs(case, seed), Rules("max", case.instances), "control")
        plan = plan_effect(tester, "treatment", case.smallest, case.instances, lambda: Room(case.trials))
        attempt = tester.attempt(1, "treatment", "control", plan.design)
        assert attempt
        finding, _ = find_effect(tester, attempt, case.smallest)
        verdicts[finding.verdict] += 1
        covered += bool(finding.size and finding.size.interval[0] <= case.gain <= finding.size.interval[1])
        trials.append(len(pairs.scores) * case.instances)
    shares = {name: verdicts[name] / studies for name in ("CONFIRMED", "REFUTED", "INCONCLUSIVE")}
    return Rates(shares, covered / studies, median(trials))


def main(studies: int) -> None:
    print("| Case | No effect: confirmed / refuted | The smallest effect: confirmed / refuted | Covered | Trials |")
    print("|---|---|---|---|---|")
    for name, case in SETTINGS.items():
        both = rates(case, studies), rates(replace(case, gain=case.smallest.size), studies)
        cells = [f"{one.verdicts['CONFIRMED']:.1%} / {one.verdicts['REFUTED']:.1%}" for one in both]
        covered = sum(one.covered for one in both) / 2
        print(f"| {name} | {' | '.join(cells)} | {covered:.1%} | {both[0].trials:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
