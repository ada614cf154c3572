"""Which models may answer a call, and in what order. A *route* is `PROVIDER:NAME`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import BaseModel

from nightlab import registry
from nightlab.errors import InputError
from nightlab.providers.config import ModelsConfig, family_of, is_route

Policy = Literal["scheduled", "ordered", "auto", "paired"]
_DEFAULT_PROPOSER = "tuner"  # nothing is spent until a model is named
_EXPLORATION = 0.7


class NoRoute(Exception):
    """Every model that may answer is off or resting. The message says why, for each."""


@dataclass(frozen=True)
class RouteRecord:
    """What a route has given so far."""

    calls: int
    units: float
    gain: float


class Routing(BaseModel, frozen=True):
    """Who proposes in a study, and which models may answer for one another."""

    proposers: list[str]  # routes, and names of other proposers; they take turns
    chain: list[str] = []  # where a call may fall back to
    policy: Policy = "scheduled"

    @property
    def models(self) -> list[str]:
        """The proposers that are models."""
        return [name for name in self.proposers if is_route(name)]

    def order(self, requested: str, records: Mapping[str, RouteRecord]) -> list[str]:
        """The routes to try for a call, best first."""
        if self.policy == "ordered":
            return self.chain or self.models
        if self.policy == "auto":
            return _by_promise(list(dict.fromkeys([*self.models, *self.chain])), records)
        kin = [route for route in self.chain if family_of(route) == family_of(requested)]
        if self.policy == "paired":  # a half that fell back on the other would be no second opinion
            return list(dict.fromkeys([requested, *(route for route in kin if route not in self.proposers)]))
        return list(dict.fromkeys([requested, *kin, *self.chain]))


def _by_promise(routes: list[str], records: Mapping[str, RouteRecord]) -> list[str]:
    """An upper confidence bound on gain per unit spent, as a share of the best route's."""
    tried = {route: records[route] for route in routes if route in records}
    rates = {route: record.gain / max(record.units, 0.01 * record.calls) for route, record in tried.items()}
    best, calls = max(rates.values(), default=0) or 1, sum(record.calls for record in tried.values())

    def bound(route: str) -> float:
        if route not in tried:
            return math.inf
        return rates[route] / best + _EXPLORATION * math.sqrt(math.log(calls) / tried[route].calls)

    return sorted(routes, key=bound, reverse=True)


def plan_routing(
    config: ModelsConfig,
    models: Sequence[str] = (),
    chain: Sequence[str] = (),
    policy: str | None = None,
    disabled: Sequence[str] = (),
) -> Routing:
    """Combine the flags with nightlab.toml. No model appears that the user has not named in one of them."""
    proposers = list(dict.fromkeys(map(config.resolve, models or (() if chain else config.use))))
    routes = list(dict.fromkeys(map(config.resolve, chain or config.chain)))
    if not all(map(is_route, routes)):
        raise InputError("A chain holds models only; name any other proposer with --model.")
    if not chain and not policy and not set(proposers) & set(routes):
        routes = []  # the file's chain is no fallback for a model outside it
    if not proposers and policy and not routes:
        raise InputError("--routing needs models: name them with --model or --model-chain.")

    off = {family.lower() for family in (*disabled, *config.disable_families)}
    for family in sorted(off):
        if family not in config.families():
            raise InputError(f"'{family}' is not a family of models. Choose from {', '.join(config.families())}.")
    name, only = (policy or config.routing).removesuffix("-only"), None
    narrows = name.lower() not in get_args(Policy) or (name.lower() == "paired" and not routes and len(proposers) < 2)
    if narrows and not policy and (models or chain):
        name = "scheduled"  # the file does not overrule the models of the command line
    is_policy = name.lower() in get_args(Policy)
    if not is_policy and name.lower() in config.families():
        off |= set(config.families()) - {name.lower()}
    elif not is_policy:
        try:
            only = config.resolve(name)
        except InputError:
            policies = ", ".join(get_args(Policy))
            raise InputError(f"'{name}' is not a routing policy: use {policies}, a family or a model.") from None
    if not proposers and not routes:
        return Routing(proposers=[_DEFAULT_PROPOSER])
    if only:
        proposers, routes = list(dict.fromkeys(only if is_route(p) else p for p in proposers or [only])), []

    routes = [route for route in routes if family_of(route) not in off]
    proposers = [route for route in proposers if not is_route(route) or family_of(route) not in off] or routes[:1]
    if not proposers:
        raise InputError("Every model that you named belongs to a family that is disabled.")
    for proposer in proposers:
        if len(proposers) > 1 and not is_route(proposer) and registry.load("proposers", proposer).outside:
            raise InputError(f"--model {proposer} cannot be combined with other proposers.")
    if not any(map(is_route, proposers)):
        return Routing(proposers=proposers)
    if name.lower() == "paired":
        others = sorted(routes, key=lambda route: family_of(route) == family_of(proposers[0]))
        pair = list(dict.fromkeys([*proposers, *others]))[:2]
        if len(pair) < 2 or len(proposers) > 2 or not all(map(is_route, pair)):
            raise InputError("--routing paired needs two models: name both with --model, or give a chain.")
        proposers = pair
    known = name.lower() if is_policy else "scheduled"
    return Routing.model_validate({"proposers": proposers, "chain": routes, "policy": known})
