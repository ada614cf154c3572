"""A world that this process holds: the engine's session, with the world's law, sandbox and judge."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator
from functools import cached_property

from nightlab.execute import AnySandbox, open_sandbox
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.judge import WorldJudge
from nightlab.kinds.explore.law import Law, digest, open_law
from nightlab.kinds.explore.plan import WorldPlan
from nightlab.kinds.explore.scripts import ScriptRunner
from nightlab.ledger import CallRow, Ledger
from nightlab.providers import Models, Prompt
from nightlab.sandbox import View
from nightlab.study.session import Session, holding

Say = Callable[[str], None] | None


class OpenWorld(Session):
    """What work in a world takes. The sandbox and the models start on first use; without a plan it has no model."""

    def __init__(self, archive: Archive, say: Say, closing: contextlib.ExitStack) -> None:
        super().__init__(archive.ledger, archive.name)
        self.archive, self._closing = archive, closing
        self.say = say or (lambda _: None)
        self.plan: WorldPlan | None = None
        self.halted = False
        self._stops: list[Callable[[], None]] = []
        self._laws: dict[str | None, Law | None] = {}

    def follow(self, plan: WorldPlan) -> None:
        """Take on a plan's models and limits."""
        self.plan = plan
        if plan.hours and not self.halted:
            self.deadline = plan.elapsed_before + plan.hours * 3600

    def law(self, view: Archive) -> Law | None:
        """The law that a view of the world observes."""
        if view.sibling not in self._laws:
            self._laws[view.sibling] = open_law(view)
        return self._laws[view.sibling]

    def runner(self, view: Archive) -> ScriptRunner:
        """What runs scripts against that law."""
        return ScriptRunner(self._sandbox, self.law(view))

    @cached_property
    def _sandbox(self) -> AnySandbox:
        hidden = [folder for folder in (self.ledger.folder, self.archive.users_folder) if folder]
        sandbox = open_sandbox(self.archive.origin.sandbox, View(hidden), self.plan.cluster if self.plan else None)
        self._stops.append(sandbox.stop)
        return self._closing.enter_context(contextlib.closing(sandbox))

    @cached_property
    def _models(self) -> Models:
        plan = self.plan
        assert plan
        budget = None if plan.budget is None else plan.units_before + plan.budget
        models = Models(
            self.ledger,
            self.name,
            plan.routing,
            plan.models,
            budget,
            seconds_left=self.seconds_left,
            say=self.say,
            only_limit=plan.count is None and plan.hours is None and not plan.outside,
        )
        self._stops.append(models.close)
        return self._closing.enter_context(models)

    def call(self, role: str, route: str, prompt: Prompt, key: str) -> CallRow:
        """A reply that was paid for under this role and key is never asked for again."""
        purpose = {"key": key}
        paid = self.ledger.calls.first(study=self.name, status="ok", role=role, purpose=json.dumps(purpose))
        try:
            return paid or self._models.call(role, route, prompt, purpose)
        finally:
            self.save_time()

    def reply(self, role: str, route: str, prompt: Prompt, key: str) -> str:
        """The text of a call that is used at once."""
        call = self.call(role, route, prompt, f"{key}/{digest(str(prompt))}")
        self.ledger.calls.update({"used": True}, study=call.study, number=call.number)
        return self.ledger.text(call.reply or "")

    def judge(self, key: str) -> WorldJudge | None:
        """The plan's judge, if it has one. `key` names what is being judged."""
        route = self.plan and self.plan.judge
        if not route:
            return None
        return WorldJudge(self.archive.text(), lambda role, prompt: self.reply(role, route, prompt, key))

    def halt(self) -> None:
        """From another thread: make whatever is under way end soon."""
        self.halted, self.deadline = True, -math.inf
        for stop in self._stops:
            stop()


@contextlib.contextmanager
def open_world(ledger: Ledger, name: str, say: Say = None, *, wait: bool = False) -> Iterator[OpenWorld]:
    """Hold a world, and close whatever it has started on the way out."""
    with holding(ledger, name, wait=wait), contextlib.ExitStack() as closing:
        yield OpenWorld(Archive(ledger, name), say, closing)


def stored_plan(archive: Archive) -> WorldPlan | None:
    """The plan of the world's latest run."""
    state = archive.ledger.study(archive.name).state
    return WorldPlan.model_validate(state) if state else None
