"""Carries out a search's races, and records who leads."""

import math
from dataclasses import replace

from nightlab.decide.knowledge import Results
from nightlab.decide.pairs import mean
from nightlab.decide.race import Pace, Race, Racing, score_start
from nightlab.errors import NightlabError
from nightlab.ledger import CandidateRow, TrialRow
from nightlab.phases import Phase
from nightlab.study.budget import CONTROL_TRIALS, Budget
from nightlab.study.comparing import TrialScores
from nightlab.study.front import Front
from nightlab.study.learning import DevPairs, RaceLog
from nightlab.study.settings import SCORE
from nightlab.study.stopping import EarlyStops
from nightlab.study.study import TIDY, Study
from nightlab.study.trials import Trials
from nightlab.study.wording import counted, gain_text

_RECONSIDERED = 1000  # of the latest candidates
_FOR_CONTROLS = 0.1  # the share of the trials that controls may take during a search that has none to spare


class Races:
    """Scores the start program, races candidates against the leader, and keeps an eye on the leader itself."""

    def __init__(self, study: Study, trials: Trials, log: RaceLog, budget: Budget) -> None:
        self.study, self._trials, self._log, self.budget = study, trials, log, budget
        self._scores, self._stops = TrialScores(trials), EarlyStops(trials, log, budget)
        self.front = Front(study, trials, log) if len(study.frozen.objectives) > 1 else None

    def score_start(self) -> None:
        """Learn what a trial costs and how noisy it is, and say how the budget will be spent."""
        study, start = self.study, self.study.standing.start
        if not self._log.begun:
            study.say(activity="scoring the start program")
            rules = self._trials.rules(SCORE)
            self._scores.dev([(start, cell) for cell in range(min(self._trials.workers, rules.dev_instances + 1))])
            self._require_scores(start, some=False)
            self.budget.require_room()
            pace = replace(self.budget.pace(), most=self._trials.left() + study.trial_count)
            results = score_start(rules, self._scores, start, pace)
            self._require_scores(start, some=True)
            self._log.add(results)
            failures = [*results.theirs.values()].count(None)
            failed = f"; it fails {failures} of {len(results.theirs)} trials" if failures else ""
            study.say(f"start {start}: dev mean {study.dev_mean(start):.8g}{failed}")
        if not study.state.plan and study.settings.candidates != 0:
            study.save(replace(study.state, plan=self.budget.plan_line(), timed=self._trials.rules(SCORE).timed))
            study.say(f"Plan: {study.state.plan}")

    def start_ahead(self, row: CandidateRow, pace: Pace) -> None:
        """Start a candidate's first round, so that its race finds it done."""
        self._trials.start(self._stops.first_trials(row, pace))

    def racing(self, candidate: str, rival: str, pace: Pace, retold: int = 0) -> Racing:
        """A comparison of any two programs. Only `race` learns from one."""
        least = len(self.study.dev_trials(candidate)) * 2 if retold else 1
        return Racing(self._log.knowledge, replace(self._scores, retold=retold), candidate, rival, pace, least)

    def race(self, row: CandidateRow, pace: Pace, note: str = "") -> CandidateRow:
        """Race a candidate against the leader, whose place it takes if it is better."""
        study, leader = self.study, self.study.standing.leader
        study.say(activity=f"racing #{row.number}")
        if stopped := self._stops.stop(row, pace):
            return stopped
        retold = row.number if study.retold(row) else 0
        racing = self.racing(row.id, leader, pace, retold)
        race = self._as_a_clean_up(racing) if row.move == TIDY else racing.run()
        if race.result == "trails" and row.move != TIDY and (checks := self._checks_before_refusing()):
            self._run_leader(checks)  # its lead may have been luck
            leader = study.standing.leader
            race = self.racing(row.id, leader, pace, retold).run()
        row = self.record(row, race, pace, note)
        if row.status == "failed":  # it may have the fault from a leader that has yet to run there
            own = self._log.knowledge.scores_of(leader)
            self._run_leader([cell for cell, score in race.ours.items() if score is None and cell not in own][:1])
        elif self._scores.comparable:
            self._run_leader(self._log.knowledge.cells_to_check(study.standing.leader, study.standing.defences))
        return row

    def _as_a_clean_up(self, racing: Racing) -> Race:
        """It runs on every instance, and leads unless it is clearly worse."""
        race = replace(racing, least=max(racing.least, self._log.knowledge.instances)).run()
        if race.result == "trails" and (race.close or race.gain >= 0):
            return replace(race, result="leads")
        return race

    def reconsider(self) -> None:
        """A leader has failed its test. A candidate that it had turned away races again, if it is clearly ahead now."""
        study = self.study
        rows = study.ledger.candidates.latest(_RECONSIDERED, study=study.name, status="rejected")
        best = max((row for row in rows if not row.led), key=lambda row: row.gain or 0.0, default=None)
        noise = math.sqrt(self._log.knowledge.noise.of(study.standing.leader)) * study.state.unit
        ahead = study.dev_gain(study.standing.leader) + 3 * noise
        if best and (best.gain or 0.0) > ahead and self.budget.for_search() >= 1:
            self.race(best, self.budget.pace())

    def doubt_leader(self) -> bool:
        """A leader whose lead is in doubt races the one before it again, on more trials. True if it falls."""
        study, count = self.study, self._log.knowledge.instances
        leader, before = study.standing.leader, replace(study.standing, falls=0).without_leader().leader
        known = self._log.knowledge.scores_of(leader)
        self._run_leader([cell for cell in range(max(2 * count, 4)) if cell not in known])
        pace = self.budget.pace()
        if study.standing.leader != leader or pace.most < 2 * count or not (row := study.candidate(leader)):
            return study.standing.leader != leader
        racing = replace(self.racing(leader, before, pace), least=len(study.dev_trials(leader)))
        if racing.run().result == "leads":
            return False
        self._depose(row, status="rejected", reason=f"its lead did not hold on further dev trials; {row.reason}")
        return True

    def vet_leader(self) -> bool:
        """Before its test, the leader runs on every dev instance and takes its controls. False if it has fallen."""
        study, count = self.study, self._log.knowledge.instances
        leader = study.standing.leader
        tried = {cell % count for cell in self._log.knowledge.scores_of(leader)}
        self._run_leader([cell for cell in range(count) if cell not in tried], for_the_end=True)
        if study.standing.leader != leader:
            return False
        row = study.candidate(leader)
        assert row
        if (control := self._trials.control(leader)) and control.outcome != "passed":
            self._depose(row, status=control.outcome, reason=f"{control.verdict}: {control.reason}")
            return False
        if self._scores.comparable:
            study.revise(row, **self._totals(row.id, row.gain or 0.0))
        return True

    def _require_scores(self, start: str, *, some: bool) -> None:
        rows = self.study.dev_trials(start)
        failures = [row for row in rows if row.score is None]
        bugs = [row for row in failures if row.status == "verifier_error"]
        if bugs or (some and len(failures) == len(rows)):
            row = (bugs or failures)[0]
            raise NightlabError(
                f"The start program cannot be scored on {row.instance}: {row.reason}\n"
                f"Fix the problem, try it with `nightlab check`, and start a new study."
            )

    def _checks_before_refusing(self) -> list[int]:
        """Where nothing has varied so far, a leader that bars an idea runs again, to see that it is steady too."""
        knowledge, standing = self._log.knowledge, self.study.standing
        if not knowledge.steady or not self._scores.comparable:
            return []
        return knowledge.cells_to_check(standing.leader, standing.defences + 1)

    def _run_leader(self, cells: list[int], *, for_the_end: bool = False) -> None:
        """Further trials of the leader. If it fails where the start program does not, the one before leads."""
        study, knowledge = self.study, self._log.knowledge
        while cells and (for_the_end or self.budget.for_search() >= len(cells)):
            leader, flaky = study.standing.leader, knowledge.noise.flaky
            scores = dict(zip(cells, self._scores.dev([(leader, cell) for cell in cells]), strict=True))
            start = knowledge.scores_of(study.standing.start)
            solved = {cell % knowledge.instances for cell, score in start.items() if score is not None}
            cells = [cell for cell in cells if scores[cell] is None and cell % knowledge.instances in solved][:1]
            if cells and not flaky:  # once may be chance
                again = cells[0] + knowledge.instances
                (scores[again],) = self._scores.dev([(leader, again)])
                cells = cells if scores[again] is None else []
            with study.ledger.transaction():
                self._log.add(Results(leader, leader, {}, scores))
                if not cells or flaky or leader == study.standing.champion or not (row := study.candidate(leader)):
                    return
                failure = self._failure(row.id)
                self._depose(row, status="failed", reason=failure_text(failure), failure=failure.failure)

    def _depose(self, row: CandidateRow, **changes: object) -> None:
        study = self.study
        with study.ledger.transaction():
            row = study.revise(row, **changes)
            study.save(replace(study.state, standing=study.standing.without_leader()))
        study.announce(row)

    def record(self, row: CandidateRow, race: Race, pace: Pace, note: str) -> CandidateRow:
        """Write down how a race ended. A winner takes its controls first."""
        study, state = self.study, self.study.state
        leads, front, failure = race.result == "leads", state.front, None
        unit = self._unit_of(race)
        step = race.gain * unit
        status = "leader" if leads else "rejected"
        reason = f"{gain_text(step, state.relative)} against the leader on {counted(len(race.ours), 'dev trial')}"
        if leads and row.move == TIDY:
            reason += ", which is enough for a clean-up"
        elif self._seems_otherwise(race):
            reason += ", allowing for the luck in the leader's own score"
        elif race.gain > 0 and not leads:
            reason += ", which is more likely luck"
        if race.result == "failed":
            trial = self._failure(row.id)
            status, reason, failure = "failed", failure_text(trial), trial.failure
        elif self.front and row.id in (front := self.front.with_candidate(row.id, pace, leads=leads)) and not leads:
            status, reason = "leader", f"on the Pareto front; {reason}"
        control = self._trials.control(row.id) if status == "leader" and self._controls_fit(pace) else None
        if control and control.outcome != "passed":
            status, reason, leads, front = control.outcome, f"{control.verdict}: {control.reason}", False, state.front
        totals: dict[str, object] = {"trials": len(study.dev_trials(row.id))}
        if status != "failed":
            believed = race.believed * unit if leads else step
            totals = self._totals(row.id, study.dev_gain(race.rival) + believed) | {"step": step}
        reason = f"{reason}; {note}" if note else reason
        with study.ledger.transaction():
            totals |= {"led": leads, "close": race.close and status == "rejected" and not control}
            row = study.revise(row, status=status, reason=reason, failure=failure, **totals)
            study.save(replace(study.state, standing=study.standing.after_race(row.id, leads=leads), front=front))
            self._log.add(race, leads=leads)
        study.announce(row)
        return row

    def _seems_otherwise(self, race: Race) -> bool:
        """Whether the two programs' scores, side by side, point the other way than the race's gain."""
        scale, theirs = self._log.knowledge.scale, self._log.knowledge.scores_of(race.rival) | race.theirs
        pairs = [(scale.merit(cell, score), scale.merit(cell, theirs.get(cell))) for cell, score in race.ours.items()]
        return race.gain * sum(ours - other for ours, other in pairs if ours is not None and other is not None) < 0

    def _unit_of(self, race: Race) -> float:
        """What its merits are multiplied by. A machine's speed drifts, so a time counts against the rival's."""
        scale = self._log.knowledge.scale
        times = [-merit for cell, score in race.theirs.items() if (merit := scale.merit(cell, score))]
        if scale.rules.timed and scale.relative and times:
            return (1 - self.study.dev_gain(race.rival)) / mean(times)
        return self.study.state.unit

    def _totals(self, candidate: str, through_the_leader: float) -> dict[str, object]:
        """Its dev mean and its gain over the start program, which is estimated unless it ran on every instance."""
        study = self.study
        trials = study.dev_trials(candidate)
        whole = len({trial.instance for trial in trials}) == len(study.frozen.dev)
        gain = through_the_leader
        if whole and self._scores.comparable:
            pairs = DevPairs.of(study, self._log.knowledge, candidate, study.standing.start, SCORE)
            gain = pairs.gain * study.state.unit
        return {"trials": len(trials), "score": study.dev_mean(candidate) if whole else None, "gain": gain}

    def _controls_fit(self, pace: Pace) -> bool:
        """Those that are left out now are run before the test."""
        study = self.study
        evaluator = self._trials.problem.evaluator
        if not evaluator.has_controls or self.budget.for_search() < CONTROL_TRIALS:
            return False
        if evaluator.controls_first:
            return True
        controls = f"count(*) FILTER (WHERE label GLOB '{Phase.CONTROL}/*')"
        return pace.spare or study.ledger.trials.value(controls, study=study.name) <= _FOR_CONTROLS * study.trial_count

    def _failure(self, candidate: str) -> TrialRow:
        """For choice, one on an instance that the start program solves."""
        study = self.study
        solved = {trial.instance for trial in study.dev_trials(study.standing.start) if trial.score is not None}
        rows = study.ledger.trials.all(study=study.name, candidate=candidate)
        failures = [trial for trial in rows if trial.phase == Phase.DEV and trial.score is None]
        return max(failures, key=lambda trial: trial.instance in solved)


def failure_text(trial: TrialRow) -> str:
    """Why a trial failed and where, as a candidate's reason."""
    first, _, rest = (trial.reason or "").partition("\n")
    return f"{first} [on {trial.instance}]\n{rest}".strip()
