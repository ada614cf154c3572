"""A search's request for its next candidate, as a proposer sees it."""

import random
import zlib

from nightlab.decide.pairs import mean
from nightlab.ledger import CandidateRow
from nightlab.problem import Program
from nightlab.proposers import Brief
from nightlab.proposers.parents import Move
from nightlab.study.facts import Facts
from nightlab.study.settings import SCORE
from nightlab.study.steering import steered
from nightlab.study.study import Study

_HISTORY = 1000  # candidates


class NextCandidate:
    """An `Ask` that works out only what its proposer looks at. With `crashed`, it asks for that candidate's repair."""

    def __init__(self, study: Study, facts: Facts, under_way: int = 0, crashed: CandidateRow | None = None) -> None:
        self._study, self._facts, self._under_way = study, facts, under_way
        self.crashed = crashed
        self.seed = zlib.crc32(f"{study.settings.seed}/{study.count}".encode())
        objectives = list(study.frozen.objectives)
        self._objective = objectives[study.count % len(objectives)]  # each takes its turn
        self._brief: Brief | None = None

    @property
    def parent(self) -> Program:
        study = self._study
        if self._objective == SCORE:
            return study.program(study.standing.leader)
        return study.program(random.Random(self.seed).choice(sorted(study.state.front)))

    def brief(self) -> Brief:
        if not self._brief:
            move = self.move()
            self._brief = Brief(move, steered(self._facts.proposal(move), self._study.ledger, self._study.name))
        return self._brief

    def move(self) -> Move:
        """What the brief asks for."""
        return Move("repair", self.crashed.id) if self.crashed else self._facts.next_move(self._under_way)

    def history(self) -> list[tuple[Program, float | None]]:
        study = self._study
        rows = study.ledger.candidates.latest(_HISTORY, study=study.name)
        gains = {study.standing.start: 0.0} | {row.id: row.gain for row in rows if row.trials}
        if self._objective != SCORE:
            gains = {id: None if gain is None else self._metric_gain(id) for id, gain in gains.items()}
        return [(study.program(id), gain) for id, gain in gains.items()]

    def is_new(self, program: Program) -> bool:
        return not self._study.twin(program)

    def _metric_gain(self, id: str) -> float:
        """Over the start program, on the dev trials that both have solved."""
        study, metric = self._study, self._objective
        start, own = (
            {(t.instance, t.seed): t.metrics[metric] for t in study.dev_trials(name) if t.score is not None}
            for name in (study.standing.start, id)
        )
        changes = [(own[trial] - start[trial]) / (abs(start[trial]) or 1) for trial in own if trial in start]
        return mean(changes or [0.0]) * (1 if study.frozen.objectives[metric] == "max" else -1)
