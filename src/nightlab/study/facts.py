"""What a proposer may know, read from the ledger. Trials enter only through `Study.dev_trials`, and as profiles."""

import functools
from collections import Counter, defaultdict

from nightlab.decide.pairs import mean
from nightlab.ledger import CallRow, CandidateRow, TrialRow
from nightlab.problem import Problem
from nightlab.proposers import brief, parents
from nightlab.proposers.memory import Memory
from nightlab.proposers.parents import Contender, Move
from nightlab.proposers.replies import answer_of
from nightlab.providers import Prompt
from nightlab.study.controls import evaluator_text
from nightlab.study.history import studies_of
from nightlab.study.inputs import Frozen
from nightlab.study.study import Study
from nightlab.study.tool_runs import PROFILE

_REMEMBERED = 300  # candidates of each study
_EARLIER_STUDIES = 10
_CONTENDERS = 40


class Facts:
    def __init__(self, study: Study, problem: Problem) -> None:
        self._study, self._evaluator = study, problem.evaluator
        self._task = brief.Task(
            problem.instructions,
            problem.config,
            study.settings.time_limit,
            problem.contract_in(study.settings.sandbox),
            problem.included,
            problem.editable.globs,
            device=None if study.settings.cluster else study.frozen.environment.get("the device"),
        )
        self._contender = functools.lru_cache(2 * _CONTENDERS)(self._read_contender)  # of those whose race is over
        held_out = {instance.digest for split in ("confirm", "sealed") for instance in problem.splits[split]}
        # What an earlier study learnt from instances that are now held out must stay there.
        self._earlier = [
            row.name
            for row in studies_of(study.ledger, problem)
            if row.name != study.name and not held_out & set(Frozen.model_validate(row.frozen).dev.values())
            if study.settings.hunt or not row.settings.get("hunt")  # it may have had one under another name
        ][-_EARLIER_STUDIES:]

    def next_move(self, ahead: int = 0) -> Move:
        """`ahead` counts the proposals that are already on their way."""
        study, leader = self._study, self._study.standing.leader
        rows = [row for row in self._recent(study.name) if row.move != "tune" or row.led]
        stall = ahead + next((n for n, row in enumerate(reversed(rows)) if row.led), len(rows))
        kind = parents.next_kind(stall)
        members = self._archive(rows) if kind in ("branch", "crossover") else {}
        return parents.choose(kind, len(rows), leader, members)

    def _archive(self, rows: list[CandidateRow]) -> dict[str, str]:
        study, leader, contender = self._study, self._study.standing.leader, self._contender
        ran = [(row.id, row.gain) for row in rows if row.gain is not None and row.id != leader]
        members = parents.archive(self._read_contender(leader, 0.0), [contender(*item) for item in ran[-_CONTENDERS:]])
        return {id: "it is on the Pareto front" for id in study.state.front if id != leader} | members

    def _read_contender(self, id: str, gain: float) -> Contender:
        study, sign = self._study, 1 if self._task.config.direction == "max" else -1
        scores = {r.instance: sign * r.score for r in self._results(study.dev_trials(id)) if r.score is not None}
        return Contender(study.program(id), gain, scores)

    def proposal(self, move: Move, how: str | None = None) -> Prompt:
        partner = self.shown(move.partner) if move.partner else None
        return brief.proposal(self._task, move, self.shown(move.parent), partner, self._memory(), how)

    def review(self, row: CandidateRow) -> Prompt:
        parent = self._study.program(row.parent or row.id)
        return brief.review(self._task, parent, self.shown(row.id), f"{row.status}: {row.reason}")

    def retrospective(self) -> Prompt:
        return brief.retrospective(self._task, self.shown(self._study.standing.leader), self._memory(widen=4))

    def shown(self, id: str) -> brief.Shown:
        row, trials = self._study.candidate(id), self._study.dev_trials(id)
        profile = self._sampled(id) or sum((Counter(trial.profile) for trial in trials), Counter[str]())
        if not profile and row and row.parent and self._study.frozen.editable.tree:  # only a leader has its own
            profile = self._sampled(row.parent)
        failure = next((failure_of(trial) for trial in trials if trial.score is None), "")
        rival, role = self._study.standing.leader, "leader"
        if id == rival and row and row.parent:
            rival, role = row.parent, "parent"
        results = self._results(trials, self._study.dev_trials(rival))
        text = evaluator_text(self._study, self._evaluator, id)
        return brief.Shown(self._study.program(id), row.idea if row else "", results, profile, failure, text, role)

    def _sampled(self, id: str) -> Counter[str]:
        row = self._study.ledger.trials.first(study=self._study.name, candidate=id, label=PROFILE)
        return Counter(row.profile if row else None)

    def _results(self, trials: list[TrialRow], rival: list[TrialRow] | None = None) -> list[brief.InstanceResult]:
        frozen, rivals = self._study.frozen, {(t.instance, t.seed): t for t in rival or ()}
        comparable = all(t.objective == t.score for t in (*trials, *rivals.values()))  # a reference is an objective
        grouped = defaultdict(list)
        for trial in trials:
            grouped[trial.instance].append(trial)
        return [
            brief.InstanceResult(
                name,
                _mean(own),
                _mean([rivals[name, t.seed] for t in own if (name, t.seed) in rivals]),
                frozen.references.get(digest) if comparable else None,
                mean([trial.seconds for trial in own]),
                own[0].notes if own[0].architecture else _notes(own[0]),
                own[0].output.rstrip().rpartition("\n")[2],
            )
            for name, digest in frozen.dev.items()
            if (own := grouped[name])
        ]

    def _recent(self, study: str) -> list[CandidateRow]:
        return self._study.ledger.candidates.latest(_REMEMBERED, study=study)

    def _memory(self, widen: int = 1) -> Memory:
        study = self._study

        def texts(calls: list[CallRow]) -> list[str]:
            answers = (answer_of(study.ledger.text(call.reply)).strip() for call in calls if call.reply)
            return [answer for answer in answers if answer]

        calls = study.ledger.calls
        lessons = [c for name in (*self._earlier, study.name) for c in calls.all(study=name, role="retrospective")]
        return Memory(
            self._recent(study.name),
            [row for name in self._earlier for row in self._recent(name) if row.status != "pending"],
            texts(lessons)[-3:],
            texts(calls.latest(2, study=study.name, role="review", status="ok")),
            study.settings.search.memory_tokens * widen,
        )


def _notes(trial: TrialRow) -> str:
    return "; ".join(filter(None, [trial.notes, *(f"{name} {value:.6g}" for name, value in trial.metrics.items())]))


def _mean(trials: list[TrialRow]) -> float | None:
    scores = [trial.score for trial in trials if trial.score is not None]
    return mean(scores) if scores and len(scores) == len(trials) else None


def failure_of(trial: TrialRow) -> str:
    """Why a trial failed, and what it printed last."""
    output = f"\nThe end of its output:\n{trial.output[-600:]}" if trial.output.strip() else ""
    return f"On {trial.instance}: {trial.reason}{output}"
