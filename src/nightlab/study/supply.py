"""A search's proposers, taking turns. Model calls run in the background while trials go on."""

import collections
import contextlib
import importlib
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from nightlab.errors import InputError
from nightlab.problem import Program
from nightlab.proposers import Proposal
from nightlab.proposers.contract import open_proposers
from nightlab.proposers.conversation import Conversation, unfinished
from nightlab.proposers.model import ROLES, ModelProposer, proposal_from
from nightlab.proposers.tools import DevRuns, Toolbox
from nightlab.providers import AllowanceSpent, Models, NoRoute
from nightlab.study.asking import NextCandidate
from nightlab.study.search import Search
from nightlab.study.session import Ending


@contextlib.contextmanager
def open_supply(search: Search, held_back: float = 0.0) -> Iterator["Supply | None"]:
    """A search's own proposers; None where an outside agent proposes. `held_back` units are kept for a later call."""
    study, settings = search.study, search.study.settings
    if study.outside:
        yield None
        return

    def gains() -> dict[str, float]:
        """A leader that failed confirmation earns its route nothing."""
        totals: dict[str, float] = {}
        for status in ("leader", "champion"):
            for row in study.ledger.candidates.all(study=study.name, status=status):
                totals[row.proposer] = totals.get(row.proposer, 0.0) + max(row.step or 0.0, 0.0)
        return totals

    models = Models(
        study.ledger,
        study.name,
        settings.routing,
        settings.models,
        settings.budget and settings.budget - min(held_back, settings.budget / 2),
        seconds_left=lambda: search.budget.search_deadline - study.elapsed(),
        gains=gains,
        say=study.say,
        only_limit=settings.candidates is settings.hours is settings.trials is None,
    )
    with contextlib.closing(Supply(search, models)) as supply:
        try:
            if not search.ending:
                models.preflight()
        except NoRoute as error:
            supply.give_up(error)
        yield supply


class _Errands(DevRuns):
    """Runs that models' threads ask for, and that the driver's one thread carries out."""

    def __init__(self, search: Search, news: threading.Event) -> None:
        self._search, self._news = search, news
        self._waiting: collections.deque[tuple[Callable[[], str], Future[str]]] = collections.deque()
        self._lock, self._closed = threading.Lock(), False

    def command(self, program: Program, command: str) -> str:
        return self._ask(lambda: self._search.tool_runs.command(program, command))

    def trial(self, program: Program, parent: Program) -> str:
        return self._ask(lambda: self._search.tool_runs.trial(program, parent))

    def _ask(self, work: Callable[[], str]) -> str:
        with self._lock:
            if self._closed:
                raise NoRoute("the study has ended")
            self._waiting.append((work, result := Future[str]()))
        self._news.set()
        return result.result()

    def serve(self) -> None:
        for work, result in list(self._waiting):
            try:
                result.set_result(work())
            except InputError as refusal:
                result.set_exception(refusal)
            self._waiting.popleft()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for _, result in self._waiting:
            if not result.done():
                result.set_exception(NoRoute("the study has ended"))


class Supply:
    """The loop's `Proposers` for a search. Close it to end the calls that are still in flight."""

    def __init__(self, search: Search, models: Models) -> None:
        self._search, self.models = search, models
        self._study = study = search.study
        self._routing = study.settings.routing
        self._local = open_proposers(self._routing.proposers)  # these answer at once, in this thread
        self._exhausted: dict[str, str] = {}  # for each of those, the leader for which it had nothing more
        self._threads = ThreadPoolExecutor(study.settings.models.in_flight + 2, "model")
        self._asked: dict[Future[Proposal], bool] = {}  # each with whether no other proposer could take over
        self._reviews: set[Future[Any]] = set()
        self._turn = study.count
        self._answered = False
        unused = study.ledger.calls.all(study=study.name, status="ok", used=False)  # paid for before a resume
        self._ready = [proposal_from(c, study.ledger, study.frozen.editable) for c in unused if c.role in ROLES]
        self._news = threading.Event()  # a call has ended, or a model waits for a run
        self._errands = _Errands(search, self._news)
        self._unfinished = unfinished(study.ledger, study.name)
        chosen = study.settings.search.tools
        self._with_tools = bool(study.frozen.editable.tree) if chosen is None else chosen
        if self._with_tools and self._routing.models:  # while the start program is scored
            self._threads.submit(importlib.import_module, "pydantic_ai.models.function")

    @property
    def under_way(self) -> int:
        return len(self._asked)

    def has_room(self) -> bool:
        search = self._search
        if self._routing.policy == "paired":  # a round starts when the last, with its reviews, is over
            self._start_reviews()
            return not (self._asked or self._reviews or search.waiting)
        # The first call goes alone, so that a wrong key or name costs one attempt.
        in_flight = self._study.settings.models.in_flight if self._answered and not search.one_at_a_time else 1
        if len(self._asked) >= in_flight:
            return False
        if self._whose_turn() in self._local:
            return search.waiting < search.budget.width()
        return search.waiting + len(self._asked) < in_flight + search.budget.width() - 1

    def start(self, ask: NextCandidate) -> None:
        proposers = self._routing.proposers
        if ask.crashed:
            self._call(self._author(ask.crashed.call), ask)
        elif self._routing.policy == "paired":
            for route in proposers[: self._study.candidates_left]:
                self._call(route, ask)
        else:
            name = self._whose_turn()
            self._turn = proposers.index(name) + 1
            if name in self._local:
                self._propose_here(name, ask)
            else:
                self._call(name, ask)

    def arrived(self) -> list[Proposal]:
        self._news.clear()
        self._resume_conversations()
        self._errands.serve()
        for future in [future for future in (*self._asked, *self._reviews) if future.done()]:
            last_hope = self._asked.pop(future, False)
            self._reviews.discard(future)
            try:
                if isinstance(result := future.result(), Proposal):
                    self._ready.append(result)
                self._answered = True
            except AllowanceSpent as error:
                self._search.end(self._study.ending_for(error))
            except NoRoute as error:
                if (
                    last_hope
                    and self._search.has_room()
                    and self._study.elapsed() < self._search.budget.search_deadline
                ):
                    self.give_up(error)
        ready, self._ready = self._ready, []
        return sorted(ready, key=lambda proposal: proposal.call or 0)

    def wait(self) -> bool:
        if not self._asked and not self._reviews:
            return False
        self._study.say(activity="waiting for a model")
        self._news.wait()
        return True

    def give_up(self, error: NoRoute) -> None:
        """Stop the search for want of a model, unless it has all its candidates."""
        left = self._study.candidates_left
        if left is None or left > len(self._ready):
            self._search.end(self._study.ending_for(error))

    def close(self) -> None:
        self.models.close()
        self._errands.close()
        self._threads.shutdown(cancel_futures=True)

    def _propose_here(self, name: str, ask: NextCandidate) -> None:
        if proposal := self._local[name].propose(ask):
            self._ready.append(replace(proposal, proposer=name, parent=proposal.parent or ask.parent.id))
            return
        self._exhausted[name] = self._study.standing.leader
        if all(name in self._local and self._pause(name) for name in self._routing.proposers):
            self._search.end(Ending("finished", f"the {name} has nothing more to try"))

    def _call(self, route: str, ask: NextCandidate) -> None:
        # Where another proposer could take over, a call does not wait for a model that is paused.
        others = [name for name in self._routing.proposers if name != route]
        patient = self._routing.policy == "paired" or all(map(self._pause, others))
        model, brief = self._model(route, patient), ask.brief()  # written here, since the study goes on changing
        if self._with_tools:
            self._asked[self._submit(self._conversation(model, brief.move.parent).begin, brief)] = patient
        else:
            self._asked[self._submit(model.propose, ask)] = patient

    def _resume_conversations(self) -> None:
        """With no model to go on, or no wish for more, each gives what it has. A stopped study keeps them for later."""
        ending, models = self._search.ending, self._routing.models
        while self._unfinished and not (ending and ending.status == "stopped"):
            calls = self._unfinished.pop()
            route = calls[0].requested if calls[0].requested in models or not models else models[0]
            conversation = self._conversation(self._model(route, True), calls[0].purpose["move"]["parent"])
            self._asked[self._submit(conversation.resume, calls, bool(models) and not ending)] = True

    def _model(self, route: str, patient: bool) -> ModelProposer:
        return ModelProposer(route, self.models, self._study.ledger, self._study.frozen.editable, patient)

    def _conversation(self, model: ModelProposer, parent: str) -> Conversation:
        toolbox = Toolbox(self._study.program(parent), model.editable, self._search.problem.included, self._errands)
        return Conversation(model, toolbox, self._study.settings.search.turns)

    def _submit(self, work: Callable[..., Any], *arguments: object) -> Future[Any]:
        future = self._threads.submit(work, *arguments)
        future.add_done_callback(lambda _: self._news.set())
        return future

    def _start_reviews(self) -> None:
        """In a paired study, the other model reviews each promising candidate."""
        while self._search.promising and self._search.has_room():
            row = self._search.promising.popleft()
            reviewer = next(model for model in self._routing.models if model != self._author(row.call))
            call = (self.models.call, "review", reviewer, self._search.facts.review(row), {"candidate": row.id})
            self._reviews.add(self._submit(*call))

    def _author(self, call: int | None) -> str:
        row = self._study.ledger.calls.first(study=self._study.name, number=call)
        assert row
        return row.requested

    def _whose_turn(self) -> str:
        """The next proposer that can work now; failing that, the model that can soonest."""
        proposers, first = self._routing.proposers, self._turn % len(self._routing.proposers)
        pauses = {name: self._pause(name) for name in proposers[first:] + proposers[:first]}
        return min(pauses, key=lambda name: (pauses[name], name in self._local and pauses[name] > 0))

    def _pause(self, name: str) -> float:
        """Seconds until a proposer can work."""
        if name in self._local:
            return math.inf if self._exhausted.get(name) == self._study.standing.leader else 0.0
        return self.models.seconds_until_ready(name)
