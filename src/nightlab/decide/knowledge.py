"""All that a study has learned from its races. It follows from their results alone, so a resume rebuilds it."""

import collections
import math
from dataclasses import dataclass
from typing import NamedTuple

from nightlab.decide.belief import Belief, Reading, Spread
from nightlab.decide.ideas import Effect, Ideas, Measured
from nightlab.decide.noise import Noise
from nightlab.decide.pairs import deviation, mean
from nightlab.decide.rules import Rules
from nightlab.decide.scale import Scale, suits_percent

Cells = dict[int, float | None]  # scores by cell; None is a failure

_CANDIDATES_A_CHECK = 25  # where a candidate costs one trial and nothing has ever varied
_FEW_TRIALS = 3
_OUTCOMES = 100
_MOST_DOUBT = 25  # times a trial's variance; where the belief is less sure of a cell, the leader runs it


@dataclass(frozen=True)
class Results:
    """The trials of one race. With no trials of the candidate, they are further ones of a leader."""

    candidate: str
    rival: str
    ours: Cells
    theirs: Cells  # only those that were new to the study's knowledge
    apart: bool = False  # they can be compared with each other, and with no others


class Estimate(NamedTuple):
    """A candidate's gain over its rival, as a merit."""

    gain: float  # as measured
    error: float
    effect: Effect  # as believed, given how ideas tend to do
    differences: list[float]  # from the rival's own trials, where it has them; else the measured gain


class _Comparison(NamedTuple):
    belief: Belief
    merits: dict[int, float]
    spread: Spread
    reading: Reading
    measured: Measured
    effect: Effect


class Knowledge:
    """The scale, the noise, the mix of ideas and the belief about the leader."""

    def __init__(self, rules: Rules, start: Results) -> None:
        """`start` has the start program's first trials, which fix the scale."""
        self.instances = count = rules.dev_instances
        by_instance = [[s for cell, s in start.theirs.items() if cell % count == i] for i in range(count)]
        self.scale = Scale.of(rules, by_instance, suits_percent(rules, by_instance))
        self.noise, self._ideas = Noise(count, self.scale.tie), Ideas()
        self._scores: dict[str, Cells] = {}  # of programs that lead or have led
        self._belief, self._believed = Belief(count), ""
        self._values: set[float] = set()  # the first few different scores
        self._races = self._checks = 0
        # The latest races: the candidate, its rival, and its believed gain if it took the lead.
        self.outcomes: collections.deque[tuple[str, str, float]] = collections.deque(maxlen=_OUTCOMES)
        self.varied = rules.timed  # whether a score is known to depend on more than its program and instance
        self.first_cells = [*start.theirs]
        self._learn_of_leader(start.rival, start.theirs)

    @property
    def steady(self) -> bool:
        """Whether every leader has so far given the same score for the same instance."""
        return not self.noise.total and not self.scale.rules.timed

    @property
    def pass_or_fail(self) -> bool:
        """Whether every score so far is 0 or 1, or 0 or 100."""
        return self._values in ({0}, {0, 1}, {0, 100})

    def scores_of(self, leader: str) -> Cells:
        """Its own dev scores."""
        return self._scores.get(leader, {})

    def knows(self, rival: str, cell: int) -> bool:
        """Whether a candidate's trial on this cell has something to be compared with."""
        if cell in self.scores_of(rival):
            return True
        return rival == self._believed and self._belief.variance(cell) < _MOST_DOUBT * self._spread().trial

    def may_check(self, spare: bool) -> bool:
        """Whether a trial may go to making sure of what has never yet varied."""
        rationed = self.steady and self.instances == 1
        return spare and (not rationed or self._checks <= self._races // _CANDIDATES_A_CHECK)

    def cells_to_check(self, leader: str, defences: int) -> list[int]:
        """Where nothing has varied so far, a leader runs once with another seed, in case it has brought noise.

        With one instance that doubles its cost, so it waits until it has barred an idea, and is rationed.
        """
        cells = self.scores_of(leader)
        due = self.instances > 1 or (defences > 0 and self.may_check(spare=True))
        unchecked = 0 <= max(cells, default=-1) < self.instances
        return [next(iter(cells)) + self.instances] if self.steady and unchecked and due else []

    def worth(self) -> float:
        """About what a trial gains when it goes to a new idea."""
        return self._ideas.worth(math.sqrt(self._spread().trial))

    def estimate(self, results: Results) -> Estimate | None:
        """None if no trial of the candidate's can be compared."""
        differences = [*self._differences(results).values()]
        if not self.noise.total:
            if not differences:
                return None
            return Estimate(mean(differences), 0.0, Effect(mean(differences), 0.0, 0.0), differences)
        if not (found := self._compare(results)):
            return None
        if differences and not any(differences) and len(differences) == len(found.merits):  # it changes nothing
            return Estimate(0.0, 0.0, Effect(0.0, 0.0, 0.0), differences)
        return Estimate(
            found.reading.gain,
            max(found.reading.error, found.measured.error),
            found.effect,
            [*differences, found.reading.gain],
        )

    def learn(self, results: Results, *, leads: bool = False) -> None:
        """Take in a race of a candidate against the leader, or further trials of the leader."""
        self._races += bool(results.ours)
        self._checks += any(cell >= self.instances for cell in results.theirs)
        differences = self._differences(results)
        found = self._compare(results) if self.noise.total else None
        if found or differences:
            gain = found.effect.mean if found else mean([*differences.values()])
            self.outcomes.append((results.candidate, results.rival, max(gain, 0.0) if leads else 0.0))
        if found and (any(differences.values()) or len(differences) < len(found.merits)):
            self._ideas.add(found.measured)
            unevenness = found.belief.unevenness(found.merits, found.spread.trial)
            self.noise.add_unevenness(found.reading.gain, unevenness, len({c % self.instances for c in found.merits}))
            if found.reading.gain > -3 * found.reading.error:
                self.noise.add_differences(differences)
            # Losers hint that a leader with few trials was lucky. Against one with many, ideas have just got worse.
            informs = leads or len(self.scores_of(results.rival)) <= _FEW_TRIALS
            effect = found.effect if informs else Effect(found.reading.gain, found.reading.error**2, 0.0)
            found.belief.absorb(found.merits, found.spread, effect, leads=leads)
            self._belief, self._believed = found.belief, results.candidate if leads else results.rival
        elif self.noise.total and not results.apart:
            self._belief, self._believed = self._belief_in(results), results.rival
        if results.apart:
            self._believed = ""
        self._note_values(results.ours)
        self._learn_of_leader(results.rival, results.theirs, anew=results.apart)
        if leads:
            self._learn_of_leader(results.candidate, results.ours, anew=True)

    def _learn_of_leader(self, id: str, scores: Cells, *, anew: bool = False) -> None:
        self._scores[id] = scores = ({} if anew else self.scores_of(id)) | scores
        self.noise.add_leader(id, {cell: self.scale.merit(cell, score) for cell, score in scores.items()})
        self._note_values(scores)
        self.varied = self.varied or self.noise.total > 0 or self.noise.flaky

    def _note_values(self, scores: Cells) -> None:
        if len(self._values) < 3:
            self._values |= {score for score in scores.values() if score is not None}

    def _merits(self, scores: Cells) -> dict[int, float]:
        merits = {cell: self.scale.merit(cell, score) for cell, score in scores.items()}
        return {cell: merit for cell, merit in merits.items() if merit is not None}

    def _differences(self, results: Results) -> dict[int, float]:
        theirs = self._merits(results.theirs if results.apart else self.scores_of(results.rival) | results.theirs)
        gains = {cell: merit - theirs[cell] for cell, merit in self._merits(results.ours).items() if cell in theirs}
        return {cell: gain if abs(gain) > self.scale.tie else 0.0 for cell, gain in gains.items()}

    def _spread(self) -> Spread:
        return self.noise.spread(self._ideas.spread() ** 2)

    def _spread_in(self, results: Results) -> Spread:
        """A pair that ran side by side may be far steadier than a leader's trials on unequal machines."""
        spread, differences = self._spread(), [*self._differences(results).values()]
        if results.apart and len(differences) > _FEW_TRIALS:
            own = deviation(differences) ** 2 / 2
            if own < spread.trial / 10:
                return spread._replace(trial=max(own, 1e-4 * spread.trial))
        return spread

    def _belief_in(self, results: Results) -> Belief:
        """The belief about the rival, with its new trials taken in."""
        spread, own = self._spread_in(results), self.scores_of(results.rival)
        if results.apart:
            belief, spread, news = Belief(self.instances), spread._replace(seed=math.inf), results.theirs
        else:
            belief = self._belief.copy() if results.rival == self._believed else Belief(self.instances)
            wanted = (*results.ours, *list(own)[:20]) if results.rival != self._believed else results.ours
            news = {cell: own[cell] for cell in wanted if cell in own and cell not in belief} | results.theirs
        for cell, merit in self._merits(news).items():
            belief.observe(cell, merit, spread)
        return belief

    def _compare(self, results: Results) -> _Comparison | None:
        belief, spread = self._belief_in(results), self._spread_in(results)
        if not (merits := {cell: merit for cell, merit in self._merits(results.ours).items() if cell in belief}):
            return None
        floor, share = self.noise.unevenness(spread.trial)
        reading = belief.read(merits, spread._replace(instance=floor))
        # Trials that disagree more than usual are trusted less: a candidate may bring noise of its own.
        degrees = len(merits) - 1
        spread = spread._replace(instance=min(floor + share * reading.gain**2, 1e8 * spread.trial))
        uneven = belief.read(merits, spread)
        error = reading.error * math.sqrt(max(1.0, (uneven.misfit * degrees + 4) / (degrees + 4)))
        unseen = 1 / len({cell % self.instances for cell in merits}) - 1 / self.instances
        measured = Measured(uneven.gain, error, share * unseen)
        effect = self._ideas.effect(measured, math.sqrt(spread.trial))
        return _Comparison(belief, merits, spread, uneven, measured, effect)
