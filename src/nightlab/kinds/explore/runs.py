"""Runs in a world. A run asks for its threads and replies by name, so starting and resuming are the same thing."""

import secrets
from collections.abc import Callable, Sequence

from nightlab.errors import InputError
from nightlab.kinds.explore.audit import audit
from nightlab.kinds.explore.gate.mutants import worth
from nightlab.kinds.explore.methodology import evolve
from nightlab.kinds.explore.plan import ExploreOptions, WorldJob, WorldPlan, checked_plan, with_models
from nightlab.kinds.explore.records import ThreadRow
from nightlab.kinds.explore.thread import Thread, begin
from nightlab.kinds.explore.world import OpenWorld, stored_plan
from nightlab.providers import AllowanceSpent, NoRoute
from nightlab.providers.config import is_route
from nightlab.study.session import TIME_IS_UP

_UNNAMED = "agent"  # an outside agent that asks with no `world run`


def start(world: OpenWorld, plan: WorldPlan) -> None:
    """Begin a run. It takes up what the last one left open, so that no reply is lost: a thread, group or challenge."""
    archive, ledger, name = world.archive, world.ledger, world.name
    archive.require_live()
    world.law(archive)
    last, left_open = stored_plan(archive), archive.threads.all(study=name, outcome="open")
    place = {"number": last.number + 1 if last else 1, "id": secrets.token_hex(6)}
    same_task = last and (last.job, last.agents, last.count) == (plan.job, plan.agents, plan.count)
    if last and same_task and any((thread.cohort or "").startswith(last.id) for thread in left_open):
        place = {"number": last.number, "id": last.id}
    before = ledger.study(name).elapsed, ledger.spent(name)[1]
    plan = plan.model_copy(update=place | {"elapsed_before": before[0], "units_before": before[1]})
    adopted = [thread for thread in left_open if not thread.cohort and is_route(thread.model)]
    with ledger.transaction():
        ledger.studies.update({"state": plan.model_dump(), "status": "running", "message": ""}, name=name)
        if adopted and plan.job == "threads" and plan.count != 0 and not plan.outside:
            _hand_over(world, adopted[0], plan, f"{plan.number}/0")
    resume(world)


def resume(world: OpenWorld) -> None:
    """Go on with the latest run, unless it has ended or is an outside agent's."""
    plan = stored_plan(world.archive)
    if not plan or world.ledger.study(world.name).status in ("finished", "open"):
        return
    if plan.outside:
        world.set_status("open")
        return
    world.follow(plan)
    with world.running():
        try:
            world.set_status("finished", _JOBS[plan.job](world, plan) or "")
        except (AllowanceSpent, NoRoute) as error:
            world.set_status(*world.ending_for(error))


def change(world: OpenWorld, models: Sequence[str], limits: ExploreOptions) -> None:
    """Give the latest run other models or limits. One that a limit has ended can then go on."""
    last = stored_plan(world.archive)
    if not last:
        raise InputError(f"{world.name} has no run to change. Begin one with `nightlab world run {world.name}`.")
    plan = checked_plan(**(last.model_dump() | limits))
    plan = with_models(plan, models) if models else plan
    with world.ledger.transaction():
        world.ledger.studies.update({"state": plan.model_dump()}, name=world.name)
        if limits.keys() & {"hours", "budget"} and world.ledger.study(world.name).status == "finished":
            world.set_status("interrupted")
        for row in world.archive.threads.all(study=world.name, outcome="open"):
            if models and is_route(row.model):
                _hand_over(world, row, plan, row.label)


def _hand_over(world: OpenWorld, row: ThreadRow, plan: WorldPlan, label: str) -> None:
    """To the plan's explorer of the same name, or else to its first."""
    agent = row.agent if row.agent in plan.agents else next(iter(plan.agents))
    changes: dict[str, object] = {"label": label, "agent": agent, "model": plan.agents[agent]}
    world.archive.threads.update(changes, study=world.name, number=row.number)


def finish(world: OpenWorld) -> None:
    """End the latest run. A thread that it leaves open waits for the next."""
    plan = stored_plan(world.archive)
    with world.ledger.transaction():
        if plan and plan.outside:
            world.ledger.studies.update({"state": plan.model_dump() | {"count": 0}}, name=world.name)
        if world.ledger.study(world.name).status != "finished":
            world.set_status("finished", "`finish` ended it")


def why_over(world: OpenWorld) -> str | None:
    """Why the run gets no new thread, or None if it does. One that has had its count of threads needs no reason."""
    plan = world.plan
    if plan and plan.count is not None and len(_threads_of_run(world)) >= plan.count:
        return ""
    if world.seconds_left() <= 0:
        return TIME_IS_UP.message
    if plan and plan.count is None and not plan.outside and mastery(world) == 1:
        return "its claims rule out every mutated world"
    return None


def next_thread(world: OpenWorld) -> Thread | None:
    """The thread that an explorer is to work on, model or outside agent: its open one, or else the next in turn."""
    plan, begun = world.plan, _threads_of_run(world)
    agents = list(plan.agents.items()) if plan else [(_UNNAMED, _UNNAMED)]
    left_open = world.archive.threads.all(study=world.name, outcome="open")
    if plan and not plan.outside:
        own = [row for row in left_open if row in begun]
    else:
        own = [row for row in left_open if not is_route(row.model)]
    if own:
        return Thread(world, own[0])
    if why_over(world) is not None:
        return None
    round_, turn = divmod(len(begun), len(agents))
    agent, route = agents[turn]
    challenge = None
    if plan and plan.judge and len(agents) > 1 and round_ % 2:  # in every second round, another agent's latest claim
        challenge = next((claim for claim in reversed(world.archive.standing()) if claim.agent != agent), None)
    return begin(world, f"{_label_prefix(world)}{len(begun)}", agent, route, challenge=challenge)


def _label_prefix(world: OpenWorld) -> str:
    return f"{world.plan.number if world.plan else 0}/"


def _threads_of_run(world: OpenWorld) -> list[ThreadRow]:
    return [row for row in world.archive.threads.all(study=world.name) if row.label.startswith(_label_prefix(world))]


def _threads(world: OpenWorld, plan: WorldPlan) -> str | None:
    while thread := next_thread(world):
        thread.finish()
    return why_over(world)


def _rollout(world: OpenWorld, plan: WorldPlan) -> None:
    """Every member is begun before any is run, so that all have one brief."""
    archive, (agent, route) = world.archive, next(iter(plan.agents.items()))
    with archive.ledger.transaction():
        group = [
            begin(world, f"{plan.number}/{place}", agent, route, cohort=plan.id) for place in range(plan.count or 0)
        ]
    for thread in group:
        thread.finish()


def mastery(world: OpenWorld) -> float | None:
    """How much of the world's worth its reviewed claims hold; None where no rivals measure it."""
    archive = world.archive
    if not (law := world.law(archive)) or not law.rivals:
        return None
    return worth(law, set().union(*map(archive.evidence, archive.reviewed())))


_JOBS: dict[WorldJob, Callable[[OpenWorld, WorldPlan], str | None]] = {
    "threads": _threads,
    "rollout": _rollout,
    "evolve": evolve,
    "audit": audit,
}
