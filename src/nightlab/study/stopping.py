"""Stops a candidate's first trials if their validation score is hopeless after a third of their time."""

import functools
import math

from nightlab.decide.pairs import mean
from nightlab.decide.race import Pace, first_cells, first_round
from nightlab.decide.stopping import Finished, margin
from nightlab.failures import FailureKind
from nightlab.ledger import CandidateRow
from nightlab.problem.evaluator import VALIDATION, StopLine
from nightlab.study.budget import Budget
from nightlab.study.learning import RaceLog
from nightlab.study.trials import Trials, Wanted

_LEFT_TO_FINISH = 10  # every so many candidates, to see how often curves cross


class EarlyStops:
    """It works from the validation curves of dev trials, so it does nothing for an evaluator that measures none."""

    def __init__(self, trials: Trials, log: RaceLog, budget: Budget) -> None:
        self._study, self._trials, self._log, self._budget = trials.study, trials, log, budget
        self._has_curves = trials.problem.evaluator.validates
        self._early_gain = functools.cache(self._early_gain_of)

    def first_trials(self, row: CandidateRow, pace: Pace) -> list[Wanted]:
        """The first round of a candidate's race, each trial with its stop line if there is one."""
        knowledge, leader = self._log.knowledge, self._study.standing.leader
        cells = first_cells(row.id, knowledge.instances, first_round(knowledge, pace))
        wanted = [self._trials.at(row.id, cell, like=leader) for cell in cells]
        # With several objectives, a run that is behind in one may yet join the front.
        if row.number % _LEFT_TO_FINISH == 0 or len(self._study.frozen.objectives) > 1:
            return wanted
        if not self._has_curves or self._study.retold(row):
            return wanted
        return [one._replace(line=self._line(one, cell, pace)) for one, cell in zip(wanted, cells, strict=True)]

    def stop(self, row: CandidateRow, pace: Pace) -> CandidateRow | None:
        """Run a candidate's first round. If that is stopped, reject it. One that is told again runs to the end."""
        study, trials = self._study, self._trials
        if not self._has_curves:
            return None
        if study.retold(row):
            for trial in study.dev_trials(row.id):
                if trial.failure == FailureKind.HOPELESS:
                    trials.set_aside(trial)
            return None
        wanted = self.first_trials(row, pace)
        if any(one.line for one in wanted) or trials.is_running(row.id):
            trials.run(wanted)
        rows = study.dev_trials(row.id)
        if not (stopped := next((trial for trial in rows if trial.failure == FailureKind.HOPELESS), None)):
            return None
        reason = f"{stopped.reason}; if it is proposed again, it runs to the end"
        row = study.revise(row, status="rejected", reason=reason, failure=stopped.failure, trials=len(rows))
        study.announce(row)
        return row

    def _line(self, trial: Wanted, cell: int, pace: Pace) -> StopLine | None:
        knowledge, leader = self._log.knowledge, self._study.standing.leader
        early, last = (self._scores(leader, share).get(trial.instance.name) for share in (StopLine.SHARE, 1.0))
        if early is None or last is None:
            return None
        sign, size = knowledge.scale.rules.sign, knowledge.scale.sizes[cell % knowledge.instances]
        early = sign * min(sign * early, sign * last)  # a leader that got worse, or peaked by luck, bars nobody by that
        gains = ((self._early_gain(candidate, rival), won) for candidate, rival, won in knowledge.outcomes)
        finished = [Finished(gain, won) for gain, won in gains if gain is not None]
        time_is_scarce = self._budget.limited and not self._budget.counted and not pace.spare
        saving = (1 - StopLine.SHARE) * knowledge.worth() if time_is_scarce else 0.0
        allowed = margin(finished, sign * (last - early) / size, math.sqrt(knowledge.noise.total), saving)
        return StopLine(early - sign * allowed * size, early, sign)

    def _early_gain_of(self, candidate: str, rival: str) -> float | None:
        scale, places = self._log.knowledge.scale, {name: place for place, name in enumerate(self._study.frozen.dev)}
        ours, theirs = (self._scores(program, StopLine.SHARE) for program in (candidate, rival))
        gains = [scale.merit(places[name], ours[name] - theirs[name]) or 0.0 for name in ours.keys() & theirs.keys()]
        return mean(gains) if gains else None

    def _scores(self, program: str, share: float) -> dict[str, float]:
        """Its mean validation score on each instance, after this share of its time."""
        found: dict[str, list[float]] = {}
        for trial in self._study.dev_trials(program):
            curve = trial.curve or {}
            for moment, score in zip(*(curve.get(VALIDATION + key, []) for key in ("share", "score")), strict=True):
                if math.isclose(moment, share):
                    found.setdefault(trial.instance, []).append(score)
        return {name: mean(scores) for name, scores in found.items()}
