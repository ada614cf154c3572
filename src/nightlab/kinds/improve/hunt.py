"""A hunt's search: each candidate runs once, is handed the best solution so far, and leads if it improves on that.

The verifier's word on a solution is final, so there is no race and no test.
"""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from nightlab.decide.pairs import mean
from nightlab.kinds.improve.hunt_facts import HuntFacts
from nightlab.kinds.improve.search import ImproveSearch
from nightlab.ledger import CandidateRow, TrialRow
from nightlab.problem import Instance
from nightlab.sandbox import decode
from nightlab.study.hunt import FindRow, best_find, file_of, finds, hunt_results, result_line
from nightlab.study.races import failure_text
from nightlab.study.settings import SCORE
from nightlab.study.study import DEV, Study
from nightlab.study.trials import Wanted
from nightlab.study.wording import counted

_ROUNDING = 1e-12  # of the best score: a smaller step is the same solution, handed back
_PLAN = "Each candidate runs on every instance from its best solution so far. Nothing is raced or tested."


def search_for(study: Study) -> ImproveSearch:
    """The search that an improve study runs."""
    return HuntSearch(study) if study.settings.hunt else ImproveSearch(study)


class HuntSearch(ImproveSearch):
    """The leader is the program that last improved a best solution. No program has a gain."""

    @cached_property
    def facts(self) -> HuntFacts:
        return HuntFacts(self.study, self.problem)

    def trials_for_the_end(self) -> int:
        return 0

    def __enter__(self) -> Self:
        super().__enter__()
        self.trials.best_so_far = self._best_solution
        return self

    def begin(self) -> None:
        study = self.study
        for instance in self.trials.dev_instances:
            self._verify_again(instance)
            self._write_best(instance)
        for row in study.ledger.candidates.all(study=study.name, status="pending")[:1]:
            self._started.add(row.number)  # a kill may have left finished trials, which count even with no room left
        if not study.state.plan:
            rows = self._run(0, study.standing.start)
            study.save(replace(study.state, plan=_PLAN))
            if failed := next((row for row in rows if row.score is None), None):
                study.say(f"The start program failed: {failure_text(failed)}")
            study.say(result_line(hunt_results(study.ledger, study.name)))

    def prepare(self, row: CandidateRow) -> CandidateRow:
        return row

    def decide(self, row: CandidateRow) -> CandidateRow:
        study = self.study
        rows = self._run(row.number, row.id)
        found = finds(study.ledger).all(study=study.name, candidate=row.number, stale=False)
        scores = self._best_by_instance(rows)
        changes: dict[str, object] = {
            "status": "leader" if found else "rejected",
            "reason": self._reason(found, scores),
        }
        if rows and not scores:
            changes = {"status": "failed", "reason": failure_text(rows[0]), "failure": rows[0].failure}
        if len(scores) == len(study.frozen.dev):
            changes["score"] = mean([trial.score or 0.0 for trial in scores.values()])
        with study.ledger.transaction():
            row = study.revise(row, trials=len(rows), led=bool(found), **changes)
            if found:
                study.save(replace(study.state, standing=replace(study.standing, leaders=(row.id,))))
        study.announce(row)
        return row

    def _run(self, number: int, program: str) -> list[TrialRow]:
        """Its trials, a wave at a time. A wave's finds are recorded before the next begins, or on a resume.

        All trials of one instance are in one wave, so that each was handed the link before its own in the chain.
        """
        study, trials = self.study, self.trials
        instances, workers = trials.dev_instances, max(trials.workers, 1)
        each = 1 if study.settings.trials else max(workers // len(instances), 1)  # an idle core costs nothing
        seeds = trials.fresh_seeds(f"hunt/{number}", each)
        wanted = [Wanted(DEV, program, instance, seed) for instance in instances for seed in seeds]
        done = {(row.instance, row.seed) for row in study.dev_trials(program)}
        rows: list[TrialRow] = []
        size = max(workers, len(seeds)) // len(seeds) * len(seeds)
        for first in range(0, len(wanted), size):
            wave = wanted[first : first + size]
            room = int(min(max(self.budget.for_search(), 0), size))
            wave = [one for one in wave if one.key[2:] in done] + [o for o in wave if o.key[2:] not in done][:room]
            study.say(activity=f"running #{number}" if number else "running the start program")
            rows += (ended := trials.run(wave))
            for trial in self._best_by_instance(ended).values():
                self._keep_if_better(number, trial)
        return rows

    def _best_by_instance(self, rows: list[TrialRow]) -> dict[str, TrialRow]:
        """Of equal ones, that whose solution was stored."""
        sign = self.trials.rules(SCORE).sign
        solved = sorted((row for row in rows if row.score is not None), key=lambda row: bool(row.solution))
        return {row.instance: row for row in sorted(solved, key=lambda row: sign * (row.score or 0.0))}

    def _keep_if_better(self, number: int, trial: TrialRow) -> None:
        ledger, name = self.study.ledger, self.study.name
        if trial.solution is None or trial.score is None or trial.objective is None:  # an earlier one was as good
            return
        best = best_find(ledger, name, trial.instance)
        if best and self.trials.rules(SCORE).sign * (trial.score - best.score) <= _ROUNDING * abs(best.score):
            return
        place = finds(ledger).value("count(*)", study=name, instance=trial.instance) + 1
        scored = (trial.score, trial.objective, trial.solution)
        self._discard_file(best)
        finds(ledger).add(FindRow(name, trial.instance, place, *scored, number, trial.candidate, trial.seed))
        self._write_best(next(one for one in self.trials.dev_instances if one.name == trial.instance))

    def _reason(self, found: list[FindRow], scores: dict[str, TrialRow]) -> str:
        study = self.study
        if not scores:
            return "the study had no time or trials left for it"
        if len(study.frozen.dev) > 1:
            steps = ", ".join(f"{find.instance} to {find.objective:.13g}" for find in found[:3])
            more = f" and {counted(len(found) - 3, 'more instance')}" if len(found) > 3 else ""
            return f"it improved {steps}{more}" if found else "it improved no instance's best solution"
        (trial,) = scores.values()
        chain = finds(study.ledger).latest(2, study=study.name, instance=trial.instance, stale=False)
        if not found and math.isclose(trial.objective or 0.0, chain[-1].objective, rel_tol=2 * _ROUNDING):
            return f"it only matched the best so far, {chain[-1].objective:.13g}"
        if not found:
            return f"{trial.objective:.13g} is no better than the best so far, {chain[-1].objective:.13g}"
        before = f" from {chain[0].objective:.13g}" if len(chain) > 1 else ""
        return f"it improved the best solution{before} to {chain[-1].objective:.13g}"

    def _best_solution(self, instance: str) -> bytes | None:
        best = best_find(self.study.ledger, self.study.name, instance)
        return self.study.ledger.content(best.solution) if best else None

    def _verify_again(self, instance: Instance) -> None:
        """Where an input has changed since, a best solution that no longer earns its score gives way."""
        study = self.study
        while (best := best_find(study.ledger, study.name, instance.name)) and not best.origin:
            if not study.frozen.changes_since(best.created):
                return
            solution = decode(study.ledger.content(best.solution), trusted=True)
            score = self.problem.evaluator.reassess(self.trials.runner.load(instance.path), solution).score
            if score is not None and math.isclose(score, best.score, rel_tol=_ROUNDING):
                return
            self._discard_file(best)
            finds(study.ledger).update({"stale": True}, study=study.name, instance=best.instance, number=best.number)

    def _write_best(self, instance: Instance) -> None:
        """The file is a view of the ledger: it goes before the best solution changes, and is written afterwards."""
        best = best_find(self.study.ledger, self.study.name, instance.name)
        if best and (path := self._file(best)) and not path.exists():
            solution = decode(self.study.ledger.content(best.solution), trusted=True)
            self.problem.verifier.write_solution(self.trials.runner.load(instance.path), solution, path)

    def _discard_file(self, find: FindRow | None) -> None:
        if find and (path := self._file(find)):
            path.unlink(missing_ok=True)

    def _file(self, find: FindRow) -> Path | None:
        assert self.study.settings.hunt
        name = file_of(self.study.settings.hunt, find)
        return self.study.folder / name if name else None
