"""A search for a better program, as the loop sees it: `ask`, `tell` and `evaluate`."""

import collections
import contextlib
import sys
from dataclasses import replace
from functools import cached_property
from typing import Self

from nightlab.decide.race import Pace
from nightlab.failures import FailureKind
from nightlab.ledger import CandidateRow
from nightlab.problem import Problem
from nightlab.proposers import Proposal
from nightlab.proposers.contract import is_model_free
from nightlab.study.asking import NextCandidate
from nightlab.study.budget import Budget
from nightlab.study.cascade import dropped
from nightlab.study.facts import Facts
from nightlab.study.folder import StudyFolder
from nightlab.study.inputs import kept_problem, problem_of
from nightlab.study.learning import RaceLog
from nightlab.study.races import Races
from nightlab.study.session import TIME_IS_UP, TRIALS_ARE_SPENT, Ending
from nightlab.study.settings import SCORE
from nightlab.study.study import Study
from nightlab.study.tool_runs import ToolRuns
from nightlab.study.trials import Trials, open_trials
from nightlab.study.tuning import tune_candidate


class Search:
    """The loop's `OpenStudy` for programs. `ask` needs no lock. Enter it, holding the lock, to open its sandboxes."""

    trials: Trials
    log: RaceLog
    budget: Budget
    races: Races
    tool_runs: ToolRuns
    folder: StudyFolder

    def __init__(self, study: Study) -> None:
        self.study = study
        self.ending: Ending | None = None
        self.promising: collections.deque[CandidateRow] = collections.deque(maxlen=2)  # of models; worth a review
        self.trials_asked: int | None = None  # by the agent whose candidate is raced
        self.one_at_a_time = False  # asking ahead has been seen to waste ideas
        self._crashed: list[CandidateRow] = []  # of models; each gets one repair
        self._started: set[int] = set()  # the waiting candidates whose first trials have been started
        self._resources: contextlib.ExitStack | None = None

    def ask(self, under_way: int = 0) -> NextCandidate | None:
        """The request for the next candidate, or None once the budget has room for no more."""
        self._profile()
        if not self.wants_more(under_way):
            return None
        return NextCandidate(self.study, self.facts, under_way, self._crashed.pop(0) if self._crashed else None)

    def tell(self, proposal: Proposal) -> CandidateRow:
        """Record a proposal, and give any idle workers its first trials."""
        row = self.study.admit(proposal)
        self._look_ahead()
        return row

    def evaluate(self) -> bool:
        """Race the oldest candidate that is waiting. One that the budget has no room for waits for a resume."""
        self._profile()
        row = self.study.ledger.candidates.first(study=self.study.name, status="pending")
        if not row or not (row.number in self._started or self.has_room()):
            return False
        self._look_ahead()
        self.folder.update()
        row = self.decide(row)
        self._started.discard(row.number)
        if row.call is not None and row.failure in (FailureKind.CRASH, FailureKind.BUILD) and row.move != "repair":
            self._crashed.append(row)
        if row.call is not None and (row.led or row.close):
            self.promising.append(row)
        return True

    def decide(self, row: CandidateRow) -> CandidateRow:
        """Settle what becomes of a candidate. A kind of study may add steps of its own."""
        if reason := dropped(self.trials, self.budget, row.id):
            row = self.study.revise(row, status="rejected", reason=reason)
            self.study.announce(row)
            return row
        row, note = tune_candidate(self.races, row)
        return self.races.race(row, self.pace(), note)

    def prepare(self, row: CandidateRow) -> CandidateRow:
        """What is done to a waiting candidate before its first trial starts."""
        return row

    def wants_more(self, under_way: int = 0) -> bool:
        """Whether the budget has room for a further candidate, beside so many that are on their way."""
        left = self.study.candidates_left
        if self.ending or (left is not None and left <= under_way):
            return False
        return not self._resources or (
            self.has_room() and self.budget.for_search() >= under_way + self._unstarted() + 1
        )

    def has_room(self) -> bool:
        """Whether the search may start another trial. If not, it has ended."""
        if self.budget.for_search() >= 1:
            return True
        self.end(TRIALS_ARE_SPENT if self.budget.counted else TIME_IS_UP)
        return False

    def end(self, ending: Ending) -> None:
        """Ask for no more candidates. The first reason stands."""
        self.ending = self.ending or ending

    def pace(self) -> Pace:
        """What the budget allows the race of the oldest candidate that is waiting."""
        return replace(self.budget.pace(max(self.waiting - 1, 0)), asked=self.trials_asked)

    def trials_for_the_end(self) -> int | None:
        """For a kind of study that ends with something else than a test of its leader."""
        return None

    @cached_property
    def problem(self) -> Problem:
        """The problem as the study froze it."""
        return kept_problem(self.study)

    @cached_property
    def facts(self) -> Facts:
        """What its proposers may know."""
        return Facts(self.study, self.problem)

    @property
    def waiting(self) -> int:
        """How many candidates have been told and not yet raced."""
        return int(self.study.ledger.candidates.value("count(*)", study=self.study.name, status="pending"))

    def _profile(self) -> None:
        """A leader is profiled for the briefs to come, where its trials cannot see into it."""
        study = self.study
        if not self._resources or not self.log.begun or is_model_free(study.settings.routing.proposers):
            return
        if not study.frozen.editable.tree:
            compiled = self.problem.build_of(study.program(study.standing.leader))
            if not compiled or study.settings.hunt or not (self.trials_asked or self.pace().spare):
                return
        if self.wants_more() and self.budget.for_search() >= self._unstarted() + 3:
            self.tool_runs.profile_leader()

    def _unstarted(self) -> int:
        return self.waiting - len(self._started)

    def _look_ahead(self) -> None:
        """Start the first trials of as many waiting candidates as it takes to keep the workers busy."""
        if not self._resources or not self.log.begun or (width := self.budget.width()) == 1:
            return
        pace = self.pace()
        for row in self.study.ledger.candidates.all(study=self.study.name, status="pending")[:width]:
            if row.number not in self._started and self.budget.for_search() >= pace.batch:
                row = self.prepare(row)
                if not dropped(self.trials, self.budget, row.id):
                    self.races.start_ahead(row, pace)
                self._started.add(row.number)

    def __enter__(self) -> Self:
        study = self.study
        self.problem = problem = problem_of(study)
        with contextlib.ExitStack() as stack:
            self.folder = stack.enter_context(contextlib.closing(StudyFolder(study)))
            self.trials = trials = stack.enter_context(open_trials(study, problem))
            for instance in (*trials.dev_instances, *trials.confirm):
                trials.runner.load(instance.path)  # now, while they are known to be the files that were frozen
            self.log = RaceLog(study, trials.rules(SCORE))
            self.budget = Budget(study, trials, self.log, self.trials_for_the_end())
            self.races = Races(study, trials, self.log, self.budget)
            self.tool_runs = ToolRuns(study, trials, self.budget)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        assert self._resources
        with self._resources:
            if not isinstance(sys.exception(), OSError):  # a write that failed may have left git's lock file
                self.folder.update()
