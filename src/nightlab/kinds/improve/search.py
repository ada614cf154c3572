"""An improve study's search: edits are carried over to the newest leader, and the result is put to the test."""

import math
from dataclasses import replace

from nightlab.kinds.improve.confirmations import Confirmations
from nightlab.ledger import CandidateRow
from nightlab.proposers import Proposal
from nightlab.proposers.rebase import rebased
from nightlab.study.search import Search
from nightlab.study.study import ITSELF
from nightlab.study.wording import gain_text


class ImproveSearch(Search):
    """A search in which each idea builds on all that has led before it."""

    @property
    def confirmations(self) -> Confirmations:
        """Its attempts at confirmation."""
        return Confirmations(self)

    def begin(self) -> None:
        """Score the start program, and end any test that a stop broke off."""
        self.races.score_start()
        self.confirmations.finish_begun()

    def decide(self, row: CandidateRow) -> CandidateRow:
        if row.number in self._started and self._is_outdated(row) and (rejected := self._lost_to_its_parent(row)):
            return rejected
        leader = self.study.standing.leader
        row = super().decide(self.prepare(row))
        if row.move == "branch" and row.call is not None and not self.races.front:
            self._carry_over(row, leader)
        return row

    def _carry_over(self, row: CandidateRow, leader: str) -> None:
        """An edit that improved a runner-up is tried on the program that it raced, too. That takes no model call."""
        study, parent = self.study, row.parent or leader
        # A race against the leader says little of the step from the parent, so spare trials give it the benefit.
        doubt = 1.5 * math.sqrt(self.log.knowledge.noise.total) * study.state.unit if self.pace().spare else 0
        if parent == leader or row.gain is None or row.gain + doubt <= study.dev_gain(parent):
            return
        program = rebased(study.program(parent), study.program(row.id), study.program(leader))
        if program and not study.twin(program) and self.budget.for_search() >= self.waiting + self.pace().batch:
            carried = study.admit(Proposal(program, row.idea, leader, "carry", proposer=ITSELF))
            self.races.race(carried, self.pace(), f"#{row.number} on {leader}")

    def prepare(self, row: CandidateRow) -> CandidateRow:
        """If the leader has changed while an edit was being written, apply the edit to the new leader where it fits."""
        study, leader = self.study, self.study.standing.leader
        if not self._is_outdated(row):
            return row
        program = rebased(study.program(row.parent or leader), study.program(row.id), study.program(leader))
        if not program or study.twin(program):
            self.one_at_a_time = self.one_at_a_time or (not program and self.budget.can_wait_for_models())
            return row
        study.ledger.put_program(program.id, program.files)
        origin = row.untuned or row.fingerprint
        return study.revise(row, id=program.id, fingerprint=program.fingerprint, untuned=origin, parent=leader)

    def _is_outdated(self, row: CandidateRow) -> bool:
        """Whether it was meant as a change to the leader, and that was an earlier one."""
        study = self.study
        if row.move not in ("improve", "tune") or row.parent == study.standing.leader or self.races.front:
            return False
        parent = study.candidate(row.parent or "")
        return (not parent or parent.led) and not study.retold(row)

    def _lost_to_its_parent(self, row: CandidateRow) -> CandidateRow | None:
        """Its first trials ran before the leader changed. If they show no gain over its parent, that settles it."""
        study, leader = self.study, self.study.standing.leader
        behind = self.races.racing(row.id, leader, replace(self.pace(), most=0)).glance()
        if behind is None:
            return None
        gain = study.dev_gain(leader) + behind * study.state.unit
        if (step := gain - study.dev_gain(row.parent or leader)) > 0:
            return None
        reason = f"{gain_text(step, study.state.relative)} against its parent, which no longer leads"
        row = study.revise(
            row, status="rejected", reason=reason, gain=gain, step=step, trials=len(study.dev_trials(row.id))
        )
        study.announce(row)
        return row
