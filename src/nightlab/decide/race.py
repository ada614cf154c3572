"""Racing: the fewest dev trials that tell whether a candidate should lead.

A race goes on while the expected loss from deciding now is greater than the price of more trials. The price is what
those trials would gain if they went to new ideas, and it falls when there are trials to spare.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from nightlab.decide.knowledge import Cells, Estimate, Knowledge, Results
from nightlab.decide.pairs import WIN, chance_of, deviation, mean
from nightlab.decide.rules import Rules, Scores

_CLEAR_LOSS = 0.01  # with no noise to speak of, a smaller loss on some instances says nothing of the others
_SELDOM = 0.01  # failures that a leader's rate would give less often than this rule a candidate out
_CLOSE = 2.0  # standard errors


class DevTrials(Protocol):
    """Runs dev trials. Asked for the same trial again, it gives the same score and runs nothing.

    Cell c is dev instance c % n with that instance's seed number c // n.
    """

    def dev(self, wanted: Sequence[tuple[str, int]]) -> Scores:
        """The score of each program on its cell."""

    def beside(self, candidate: str, rival: str, cells: Sequence[int]) -> tuple[Scores, Scores]:
        """Both programs' scores, each cell's two from one kind of machine and, if they are times, taken together."""

    @property
    def comparable(self) -> bool:
        """Whether any two scores can be compared. If not, only those from `beside` can."""


@dataclass(frozen=True)
class Pace:
    """What the budget allows one race."""

    per_idea: float = 1.0  # the trials that are left for each idea to come; 1 where trials are what is scarce
    batch: int = 1  # trials that take no longer than one
    most: float = math.inf  # trials
    asked: int | None = None  # the trials that an agent wants its candidate to have, however the race stands

    @property
    def spare(self) -> bool:
        """Whether trials can go to checks that seldom change anything."""
        return self.per_idea >= 2


@dataclass(frozen=True)
class Race(Results):
    """A race's trials, and what they came to."""

    result: Literal["leads", "trails", "failed"] = "trails"
    gain: float = 0.0  # over the rival, as a merit
    believed: float = 0.0  # the same, with its luck taken out
    close: bool = False  # more trials might have reversed it


def first_cells(candidate: str, instances: int, count: int) -> list[int]:
    """The first cells of a candidate's race. No instance is always the first hurdle."""
    order = random.Random(candidate).sample(range(instances), min(instances, count))
    return [order[place % instances] + place - place % instances for place in range(count)]


def score_start(rules: Rules, trials: DevTrials, start: str, pace: Pace) -> Results:
    """The start program's first trials: each instance once, and enough repeats to see its noise."""
    count = rules.dev_instances
    scores: Cells = {}

    def run(cells: list[int]) -> None:
        cells = [cell for cell in cells if cell not in scores][: int(min(pace.most - len(scores), 1e9))]
        scores.update(zip(cells, trials.dev([(start, cell) for cell in cells]), strict=True))

    repeats = min(count, 10 if pace.spare else 3)
    run([*range(count), *(count + place * count // repeats for place in range(repeats))])
    run([cell + count for cell in range(count) if scores.get(cell, 0.0) is None])
    if count == 1 and len(set(scores.values())) > 1:
        run([*range(4 if pace.spare else 3)])
    return Results(start, start, {}, scores)


def first_round(knowledge: Knowledge, pace: Pace) -> int:
    """How many trials a race begins with."""
    rules = knowledge.scale.rules
    return min(pace.batch, pace.asked or pace.batch, rules.dev_instances if knowledge.steady else rules.dev_cells)


@dataclass
class Racing:
    """One race. It reads the study's knowledge, and changes none of it."""

    knowledge: Knowledge
    trials: DevTrials
    candidate: str
    rival: str
    pace: Pace
    least: int = 1  # trials, for a close call that is told again
    _ours: dict[int, float | None] = field(default_factory=dict)
    _theirs: dict[int, float | None] = field(default_factory=dict)  # only those that are new to the knowledge

    def run(self) -> Race:
        """Run trials in rounds until more would not pay."""
        count = self.knowledge.instances
        cells = first_cells(self.candidate, count, first_round(self.knowledge, self.pace))
        while True:
            self._run(cells)
            estimate = self.knowledge.estimate(self._results)
            if self._fails_more(final=False):
                return self._race("failed", estimate)
            if not (cells := self._affordable(self._next_cells(estimate))):
                break
        if self._fails_more(final=True):
            return self._race("failed", estimate)
        race = self._race("trails", estimate)
        return replace(race, result="leads") if min(race.gain, race.believed) > 0 else race

    def glance(self) -> float | None:
        """The gain over the rival in the first round alone; None if there is no score."""
        self._run(first_cells(self.candidate, self.knowledge.instances, first_round(self.knowledge, self.pace)))
        estimate = self.knowledge.estimate(self._results)
        return estimate and estimate.gain

    @property
    def _results(self) -> Results:
        return Results(self.candidate, self.rival, self._ours, self._theirs, apart=not self.trials.comparable)

    def _race(self, result: Literal["leads", "trails", "failed"], estimate: Estimate | None) -> Race:
        gain = believed = self._rescue()
        if estimate:
            gain, believed = gain + estimate.gain, believed + estimate.effect.mean
        close = bool(estimate and abs(gain) < _CLOSE * estimate.error)
        return Race(**vars(self._results), result=result, gain=gain, believed=believed, close=close)

    def _run(self, cells: list[int]) -> None:
        if self.trials.comparable:
            unknown = self._unknown(cells)
            scores = self.trials.dev([*((self.candidate, c) for c in cells), *((self.rival, c) for c in unknown)])
            self._ours.update(zip(cells, scores, strict=False))
            self._theirs.update(zip(unknown, scores[len(cells) :], strict=True))
        if not self.trials.comparable:  # which those very trials may have shown
            cells = [*dict.fromkeys([*self._ours, *cells])]
            ours, theirs = self.trials.beside(self.candidate, self.rival, cells)
            self._ours, self._theirs = dict(zip(cells, ours, strict=True)), dict(zip(cells, theirs, strict=True))

    def _unknown(self, cells: list[int]) -> list[int]:
        """Those that the rival has to run too."""
        if not self.trials.comparable:
            return cells
        return [cell for cell in cells if not self.knowledge.knows(self.rival, cell)]

    def _affordable(self, cells: list[int]) -> list[int]:
        left = self.pace.most - len(self._ours) - len(self._theirs)
        while cells and len(cells) + len(self._unknown(cells)) > left:
            cells = cells[:-1]
        return cells

    def _next_cells(self, estimate: Estimate | None) -> list[int]:
        done, count = len(self._ours), self.knowledge.instances
        retries = [max(self._cells_on(instance)) + count for instance in self._suspect_instances()]
        if retries or not (wanted := self._wanted(estimate) - done) > 0:
            return retries
        size = min(max(done // 2, 1), wanted)
        size = wanted if self.pace.asked else math.ceil(size / self.pace.batch) * self.pace.batch
        if self.knowledge.steady and done < count:
            size = min(size, count - done)
        return [cell for cell in first_cells(self.candidate, count, done + size) if cell not in self._ours][:size]

    def _wanted(self, estimate: Estimate | None) -> int:
        """How many trials the race should have in all, as things stand."""
        rules, pace, done = self.knowledge.scale.rules, self.pace, len(self._ours)
        count = rules.dev_instances
        if pace.asked:
            return max(pace.asked, self.least)
        if not estimate:
            return count if self.knowledge.steady or not pace.spare else rules.dev_cells
        ahead = estimate.effect.mean + self._rescue() > 0
        if ahead and self._lost() and not self.knowledge.noise.flaky:
            return 3 * rules.dev_cells  # to see whether the rival fails too
        if self.knowledge.steady:
            return self._wanted_without_noise(estimate)
        in_doubt = ahead or estimate.gain > -_CLOSE * estimate.error
        if in_doubt and pace.spare and None in self._rival_scores().values():
            return rules.dev_cells  # to see whether the candidate fails less
        if not any(estimate.differences):
            return max(min(count, int(pace.per_idea)), 2 if pace.spare else 1, self.least)
        wanted = self.least
        if ahead:  # a leader has to have solved more than one instance, and all where that is affordable
            wanted = max(wanted, count if 2 * pace.per_idea >= count else 2)
        elif -_CLEAR_LOSS < estimate.gain < -10 * math.sqrt(self.knowledge.noise.total):
            wanted = max(wanted, count)
        price = self.knowledge.worth() / pace.per_idea**2
        most = min(max(4 * pace.per_idea, rules.dev_cells), 5 * rules.dev_cells)
        pays = done < most and estimate.effect.regret > price * (done + 1)
        return max(wanted, 2 * done if pays else done)

    def _wanted_without_noise(self, estimate: Estimate) -> int:
        """Each instance once, unless it has plainly lost. Scores of 0 and 1 may agree by chance."""
        count, gains = self.knowledge.instances, estimate.differences
        if self.knowledge.pass_or_fail and self.pace.spare and not any(gains):
            return max(count, 4)
        plainly_lost = len(gains) >= 10 and mean(gains) < -3 * deviation(gains) / math.sqrt(len(gains))
        lost_all = len(gains) >= 3 and max(gains) < -_CLEAR_LOSS
        lost = (plainly_lost and mean(gains) < -_CLEAR_LOSS) or (lost_all and not self.pace.spare)
        return 0 if lost else count

    def _rival_scores(self) -> dict[int, float | None]:
        return self.knowledge.scores_of(self.rival) | self._theirs

    def _cells_on(self, instance: int) -> list[int]:
        return [cell for cell in self._ours if cell % self.knowledge.instances == instance]

    def _unsolved(self) -> set[int]:
        """The instances that the rival has tried and never solved."""
        count, scores = self.knowledge.instances, self._rival_scores()
        return {cell % count for cell in scores} - {cell % count for cell in scores if scores[cell] is not None}

    def _lost(self) -> list[int]:
        """The cells on which the candidate failed, where the rival has not."""
        failed = [cell for cell, score in self._ours.items() if score is None]
        if not failed:
            return []
        theirs, unsolved = self._rival_scores(), self._unsolved()
        return [c for c in failed if theirs.get(c, 0.0) is not None and c % self.knowledge.instances not in unsolved]

    def _suspect_instances(self) -> list[int]:
        """Those on which the candidate has only failed so far."""
        instances = sorted({cell % self.knowledge.instances for cell in self._lost()})
        return [i for i in instances if all(self._ours[cell] is None for cell in self._cells_on(i))]

    def _fails_more(self, *, final: bool) -> bool:
        """Failures are compared as rates. Where no leader has failed, one is forgiven only if trials are to spare."""
        if final and all(score is None for score in self._ours.values()):
            return True
        if not (lost := len(self._lost())):
            return False
        noise = self.knowledge.noise
        failed_on = [cell % self.knowledge.instances for cell, score in self._theirs.items() if score is None]
        rival_fails = sum(instance not in self._unsolved() for instance in failed_on)
        flaky = noise.flaky or rival_fails > 0
        if not flaky and (not self.knowledge.may_check(self.pace.spare) or (final and lost > 1)):
            return True
        rate = max(noise.failure_rate, (rival_fails + 0.5) / (len(self._theirs) + 10))
        streaks = [len(self._cells_on(instance)) for instance in self._suspect_instances()]
        always = any(rate**streak < _SELDOM or final for streak in streaks)
        return always or (lost > 2 and chance_of(lost, len(self._ours), rate) < _SELDOM / 5)

    def _rescue(self) -> float:
        """The gain from failing less than the rival: on instances that it cannot solve, or more often than by luck."""
        theirs = self._rival_scores()
        rescued = [c for c, score in self._ours.items() if score is not None and theirs.get(c, 0.0) is None]
        if not rescued:
            return 0.0
        count, lost, unsolved = self.knowledge.instances, len(self._lost()), self._unsolved()
        tried_twice = {cell % count for cell in theirs if cell >= count}
        always = any(cell % count in unsolved & tried_twice for cell in rescued)
        if always or chance_of(len(rescued), len(rescued) + lost) < 0.05:
            return WIN * max(len(rescued) - lost, 0) / len(self._ours)
        return 0.0
