"""From nightlab.toml and the nights so far to the next night's plan. It writes, spends and fetches nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nightlab.config import Config
from nightlab.config.nights import MAX_MINUTES, NightConfig
from nightlab.errors import InputError, NightlabError
from nightlab.execute import checked_cluster
from nightlab.night import design
from nightlab.night.atlas.missions import Mission, list_missions
from nightlab.night.kinds import KINDS
from nightlab.night.past import schedule_drift
from nightlab.night.records import Diary
from nightlab.night.slots import Plan, Slot, with_slots
from nightlab.proposers.contract import is_outside
from nightlab.providers import ModelsConfig, Routing, costs_money, open_provider, plan_routing
from nightlab.providers.config import family_of, is_route
from nightlab.sandbox.selfcheck import require_working

Group = list[Slot]  # a study, and its retrospective if it has one


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """The options of `night run` that make one night differ from the configured one."""

    model: Sequence[str] = ()
    routing: str | None = None
    minutes: float | None = None
    units: float | None = None

    def __post_init__(self) -> None:
        if self.minutes is not None and not 0 < self.minutes <= MAX_MINUTES:
            raise InputError(f"--minutes: give a number above 0, up to {MAX_MINUTES}.")
        if self.units is not None and not 0 <= self.units < float("inf"):
            raise InputError("--units: give a number that is 0 or more.")

    def flags(self) -> list[str]:
        values = vars(self) | {"model": ",".join(self.model) or None}
        return [
            f"--{name} {v:g}" if isinstance(v, float) else f"--{name} {v}"
            for name, v in values.items()
            if v is not None
        ]


def make_plan(config: Config, diary: Diary | None, overrides: Overrides) -> Plan:
    """The next night's slots in their order, each with its proposers and with what it lacks."""
    night, missions = config.night, list_missions(config, diary)
    plan = Plan(
        minutes=overrides.minutes or night.minutes,
        units=night.units if overrides.units is None else overrides.units,
        slots=[],
        compare=_compared(config),
        overrides=overrides.flags(),
        disabled=[mission.id for mission in missions if not mission.enabled],
        sandbox=night.sandbox,
        workers=night.workers,
        cluster=checked_cluster(night.cluster),
    )
    earlier = list(_earlier(diary)) if diary else []
    counted = [slots for past, slots in earlier if not past.overrides and past.compare == plan.compare]
    groups = list(_groups(with_slots(night), plan))
    if (first := next((mission for mission in missions if mission.first), None)) is not None:
        plan.overrides.append(f"{first.id} was put first")
        if first.added_share:
            plan.shortened = first.cost_of_first
            groups = _with_track(groups, first.problem, first.added_share, plan)
    for number, (track, *_) in enumerate(filter(_is_track, groups)):
        track.missions = [mission.id for mission in missions if mission.problem == track.source]
        if plan.compare and not (track.model or track.routing or overrides.model or overrides.routing):
            place = sum(any(s.arm and s.source == track.source for s in slots) for slots in counted)
            _enter_comparison(track, number, place, plan.compare, config)
    groups = _in_order(groups, len(counted) if night.alternate else 0, first)
    groups = [group for group in groups if not group[0].missions or set(group[0].missions) - set(plan.disabled)]
    decided = {slot.digest for _, slots in earlier for slot in slots if slot.digest}
    for group in groups:
        plan.missing += _prepare(group, config, diary, overrides, decided)
    plan.slots = [slot for group in groups for slot in group]
    try:
        require_working(plan.sandbox)
    except NightlabError as error:
        plan.missing.append(str(error))
        for slot in plan.slots:
            slot.missing = "No sandbox works here; `nightlab doctor` says why."
    if drift := schedule_drift(diary, night):
        plan.missing.append(f"{drift} Run: nightlab night schedule --apply")
    plan.missing = list(dict.fromkeys(plan.missing))
    return plan


def _compared(config: Config) -> list[str]:
    models = [config.models.resolve(name) for name in config.night.compare]
    if len(set(filter(is_route, models))) != len(models):
        raise InputError("nightlab.toml: night.compare: name two different models.")
    return models


def _earlier(diary: Diary) -> Iterator[tuple[Plan, list[Slot]]]:
    """Earlier nights, each with those of its slots that had their turn. A hypothesis has, once it has a verdict."""
    for night in diary.history():
        begun = [
            slot
            for slot, row in diary.slots_of(night)
            if design.had_turn(night.scheduled, row.study, row.status)
            and (not slot.digest or (row.result or {}).get("verdict"))
        ]
        if begun:
            yield Plan.model_validate(night.plan), begun


def _groups(night: NightConfig, plan: Plan) -> Iterator[Group]:
    """The configured slots, scaled to the plan's minutes and units."""
    slots = night.slots or []
    timeless = sum(slot.minutes is None for slot in slots)
    unfunded = sum(slot.units is None and KINDS[slot.kind].proposes for slot in slots)
    time, money = plan.minutes / night.minutes, plan.units / night.units if night.units else 0.0
    for config in slots:
        minutes = config.minutes or night.unassigned("minutes") / timeless
        units = config.units if KINDS[config.kind].proposes else 0.0
        units = night.unassigned("units") / unfunded if units is None else units
        fields = config.model_dump(include={"model", "routing", "time_limit"}) | KINDS[config.kind].subject(config)
        sizes: dict[str, float | None] = {"minutes": minutes * time, "units": units * money}
        sizes |= {"most_candidates": config.candidates, "most_trials": config.trials}
        slot = Slot.model_validate(fields | sizes | {"kind": config.kind})
        group = [slot]
        if look := config.retrospective:
            minutes, units = look.minutes * time, look.units * money
            group.append(Slot(kind="retrospective", name=slot.name, source=slot.source, minutes=minutes, units=units))
        yield group


def _is_track(group: Group) -> bool:
    return KINDS[group[0].kind].is_track


def _with_track(groups: list[Group], problem: str, part: float, plan: Plan) -> list[Group]:
    """A problem that has no slot gets this part of the night, at the cost of the others."""
    for slot in (slot for group in groups for slot in group):
        slot.minutes, slot.units = slot.minutes * (1 - part), slot.units * (1 - part)
    minutes, units = plan.minutes * part, plan.units * part
    return [*groups, [Slot(kind="improve", name=Path(problem).name, source=problem, minutes=minutes, units=units)]]


def _enter_comparison(track: Slot, number: int, place: int, models: list[str], config: Config) -> None:
    track.place, track.arm = place, design.arm_of(models, number, place)
    if track.arm == design.PAIRED:
        track.model, track.routing = models, design.PAIRED
    else:  # the file's policy must not hand the night to another model
        track.model, track.routing = [track.arm], None if config.models.routing == "scheduled" else "scheduled"


def _in_order(groups: list[Group], turn: int, first: Mission | None) -> list[Group]:
    """The tracks move up by one place each night. Other slots keep theirs."""
    places = [place for place, group in enumerate(groups) if _is_track(group)]
    moved = {place: groups[places[(number + turn) % len(places)]] for number, place in enumerate(places)}
    ordered = [moved.get(place, group) for place, group in enumerate(groups)]
    return sorted(ordered, key=lambda group: not (first and first.id in group[0].missions))


def _prepare(group: Group, config: Config, diary: Diary | None, overrides: Overrides, decided: set[str]) -> list[str]:
    """Settle a group's proposers and whether it can run. Gives what is missing."""
    slot, *looks = group
    routing = _route(slot, config, overrides)
    slot.proposers, slot.policy = routing.proposers, routing.policy
    try:
        KINDS[slot.kind].check(slot, diary.ledger if diary else None, config.night.cluster)
    except NightlabError as error:
        slot.missing = str(error)
    else:
        slot.missing = None if slot.model_free else _lacking_models(slot, routing, config.models)
    if slot.digest in decided and not slot.missing:  # testing it night after night would end in a lucky verdict
        slot.skipped = "It already has a verdict from an earlier night."
    for look in looks:
        look.proposers = routing.models[:1]
        look.skipped = "Its study cannot run." if slot.missing else None if look.proposers else "It needs a model."
    return [f"{slot.name}: {slot.missing}"] if slot.missing else [*filter(None, _lacks(routing, config.models))]


def _route(slot: Slot, config: Config, overrides: Overrides) -> Routing:
    """As the slot's command will."""
    if not KINDS[slot.kind].proposes:
        routing = plan_routing(ModelsConfig(), [])  # whatever the file names, it is given no model
        slot.model = routing.proposers
        return routing
    if overrides.model:
        slot.model, slot.routing = list(overrides.model), None
    elif not slot.model and not config.models.use:
        slot.model = config.night.compare
    if KINDS[slot.kind].is_track:
        slot.routing = overrides.routing or slot.routing
    routing = plan_routing(config.models, slot.model, policy=slot.routing)
    if is_outside(routing.proposers):
        raise InputError("A night cannot wait for an agent. Name a model or the tuner in nightlab.toml.")
    return routing


def _lacking_models(slot: Slot, routing: Routing, config: ModelsConfig) -> str | None:
    """Only where no proposer at all could work."""
    if not routing.models:
        return "It needs a model: name one in nightlab.toml." if KINDS[slot.kind].needs_model else None
    if not slot.units and all(costs_money(route, config) for route in (*routing.models, *routing.chain)):
        return "It uses a model but has no budget. Give it `units` in nightlab.toml."
    lacks = _lacks(routing, config)
    return " ".join(lacks) if routing.models == routing.proposers and all(lacks) else None


def _lacks(routing: Routing, config: ModelsConfig) -> list[str]:
    """For each of its providers, what that lacks, or an empty text."""
    families = dict.fromkeys(map(family_of, (*routing.models, *routing.chain)))
    lacking = {family: open_provider(family, config).lacking() for family in families}
    return [f"{family}: {text}." if text else "" for family, text in lacking.items()]
