"""From what the user asked for to a new study in the ledger."""

import fnmatch
import re
import secrets
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from pydantic import ValidationError

from nightlab.config import Config
from nightlab.decide import Rules, Standing
from nightlab.decide.plan import Prospect, least_cost
from nightlab.decide.terms import alpha_of
from nightlab.errors import InputError, field_errors
from nightlab.execute import checked_cluster, most_workers
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Problem
from nightlab.proposers.contract import is_outside, open_proposers
from nightlab.providers import costs_money, plan_routing
from nightlab.providers.addresses import with_addresses
from nightlab.sandbox import SandboxKind, pinned
from nightlab.study.history import ChosenProgram, chosen_program
from nightlab.study.hunt_setup import NONE, HuntSetup, hunt_of, with_instances_inside
from nightlab.study.inputs import dev_instances, freeze
from nightlab.study.settings import Settings
from nightlab.study.study import KIND, State

DEFAULT_CANDIDATES = 50  # unless something else is sure to end the study

Names = str | Sequence[str] | None


class Options(TypedDict, total=False):
    """The options of `nightlab run`. Where a list is taken, so is one string, with commas between its items."""

    study: str | None
    model: Names
    candidates: int | None
    hours: float | None
    trials: int | None
    budget: float | None
    workers: int | None
    time_limit: float | None
    seed: int | None
    start: str | Path | None
    instances: Names
    hunt: Names
    polish: str | Path | None
    credit: str | None
    sandbox: SandboxKind
    routing: str | None
    model_chain: Names
    disable_family: Names
    tune: int | None
    metric: str | None
    direction: str | None
    cluster: str | None
    bench: str | None
    test: str | None
    confirm_bench: str | None
    edit: str | Sequence[str] | None
    data: str | Path | Sequence[str | Path] | None


def create_study(problem: Problem, options: Options, config: Config, lab: LabPath) -> str:
    """Check everything that can be checked, then write the study and give its name."""
    wanted, some = items(options.get("hunt")), items(options.get("instances"))
    if some and wanted not in ([], [NONE]):
        raise InputError("--hunt names the instances of a hunt. Leave --instances out.")
    if some and not wanted and (problem.config.hunt or options.get("polish")):
        wanted = _probe(problem, some)
    with hunt_of(problem, wanted, options.get("polish"), options.get("credit"), lab) as hunt:
        return _create(problem, options | {"instances": None} if hunt else options, config, lab, hunt)


def _create(problem: Problem, options: Options, config: Config, lab: LabPath, hunt: HuntSetup | None) -> str:
    settings = settings_for(problem, options, config)
    # An agent waits for each `tell`, and tuning would make that several times as long and rewrite its files.
    if is_outside(settings.routing.proposers) and options.get("tune") is None:
        settings = settings.model_copy(update={"search": settings.search.model_copy(update={"tune": 0})})
    for notice in problem.notices:
        print(f"Note: {notice}", file=sys.stderr)
    start, origin, why = _start(problem, options.get("start"), lab)
    if hunt:
        problem, settings = hunt.problem, settings.model_copy(update={"hunt": hunt.settings})
        if hunt.earlier and not options.get("start"):
            start, origin, why = hunt.earlier[1], f"the leader of study {hunt.earlier[0]}", "this hunt goes on from it"
    settings = settings.model_copy(update={"started_from": f"{origin or 'the start program'}: {why}"})
    if settings.candidates != 0 and not hunt:
        _refuse_too_few_trials(problem, settings)
    if settings.candidates != 0 and not settings.routing.models:
        for proposer in open_proposers(settings.routing.proposers).values():
            proposer.check(start)
    for instance in (*dev_instances(problem, settings.probe), *problem.splits["confirm"]):
        problem.verifier.load(instance.path)  # a bad file should not wait until morning to show
    problem.require_machine(settings.sandbox, settings.cluster)
    with Ledger(lab, create=True) as ledger:
        frozen = freeze(problem, settings.probe, settings.sandbox, ledger)
        frozen = with_instances_inside(frozen, ledger) if hunt else frozen
        front = {start.id: [0.0] * len(frozen.objectives)} if len(frozen.objectives) > 1 else {}
        state = State(Standing(start.id, start.id), front)
        with ledger.transaction():
            name = options.get("study")
            name = ledger.free_name(problem.name) if name is None else name
            ledger.study_folder(name)
            if ledger.studies.first(name=name):
                raise InputError(
                    f"There is a study '{name}' already. Choose another name, or `nightlab resume {name}`."
                )
            ledger.put_program(start.id, start.files)
            ledger.studies.add(
                StudyRow(name, KIND, problem.name, settings.model_dump(), frozen.model_dump(), asdict(state))
            )
            if hunt:
                hunt.store(ledger, name)
    return name


def items(value: Names) -> list[str]:
    """The items of a list option."""
    texts = [value] if isinstance(value, str) else value or ()
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def settings_for(problem: Problem, options: Options, config: Config, known: type = Options) -> Settings:
    """The options, checked and with every default filled in. `known` is the type that lists those there are."""
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)}.")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    names = items(given.get("model")), items(given.get("model_chain"))
    routing = plan_routing(config.models, *names, given.get("routing"), items(given.get("disable_family")))
    cluster = checked_cluster(given.get("cluster"))
    cores = most_workers(1 if cluster else problem.config.threads)
    by_budget = "budget" in given and any(costs_money(route, config.models) for route in routing.models)
    is_bounded = by_budget or "hours" in given or "trials" in given or is_outside(routing.proposers)
    return checked_settings(
        {name: given.get(name) for name in ("hours", "trials", "budget")}
        | {
            "problem": problem.source,
            "metric": problem.metric,
            "direction": problem.config.direction if problem.metric else None,
            "routing": routing,
            "models": with_addresses(config.models),
            "search": config.search.model_dump() | {"tune": given.get("tune", config.search.tune)},
            "candidates": given.get("candidates", None if is_bounded else DEFAULT_CANDIDATES),
            "workers": min(given.get("workers", cores), cores),
            "time_limit": given.get("time_limit", problem.config.time_limit),
            "seed": given.get("seed", secrets.randbits(48)),
            "sandbox": pinned(given.get("sandbox", "auto")),
            "probe": _probe(problem, items(given.get("instances"))),
            "cluster": cluster,
            "asked_workers": given["workers"] if given.get("workers", 0) > 0 else None,
        }
    )


def checked_settings(fields: Mapping[str, object]) -> Settings:
    """A fault is reported under the name of its option."""
    try:
        return Settings.model_validate(fields)
    except ValidationError as error:
        flags = re.sub(
            r"(^|; )(?:search\.)?(\w+):", lambda m: f"{m[1]}--{m[2].replace('_', '-')}:", field_errors(error)
        )
        raise InputError(f"{flags}.") from error


def _refuse_too_few_trials(problem: Problem, settings: Settings) -> None:
    from nightlab.study.budget import least_trials, refuse_trials  # it imports NumPy

    count = len(dev_instances(problem, settings.probe))
    rules = Rules(problem.config.direction, count, problem.config.min_gain)
    test = least_cost(Prospect(rules, len(problem.splits["confirm"]) or count, alpha_of(1)))
    refuse_trials(settings.trials, least_trials(count, 0 if settings.probe else test))


def _probe(problem: Problem, patterns: list[str]) -> list[str]:
    dev, chosen = problem.splits["dev"], set()
    for pattern in patterns:
        found = {i.name for i in dev if any(fnmatch.fnmatch(n, pattern) for n in (i.name, i.path.name))}
        if not (found := found or {i.name for i in dev if i.path.resolve() == Path(pattern).resolve()}):
            names = ", ".join(instance.name for instance in dev[:12])
            raise InputError(f"--instances: '{pattern}' is not a dev instance. Choose from {names}.")
        chosen |= found
    return sorted(chosen)


def _start(problem: Problem, start: str | Path | None, lab: LabPath) -> ChosenProgram:
    chosen = chosen_program(problem, start or "champion", lab)
    if start is None and chosen.origin:
        return ChosenProgram(problem.start, None, f"--start champion would take {chosen.origin}")
    if start == "champion" and not chosen.origin and not problem.editable.tree:  # a night cannot know beforehand
        raise InputError(f"--start champion: the start program is the best known: {chosen.why}. Leave the option out.")
    if chosen.origin:
        otherwise = "The start program needs no compiler: leave --start out."
        problem.require_compilers(chosen.program, chosen.origin, otherwise)
    return chosen
