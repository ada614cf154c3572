"""One logical call: along the routes, within the allowance, with every physical attempt in the journal."""

import json
import logging
import math
import os
import re
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, Self

from nightlab.files import set_aside
from nightlab.ledger import CallRow, Ledger
from nightlab.providers.addresses import require_same_servers
from nightlab.providers.allowance import Allowance, AllowanceSpent
from nightlab.providers.breakers import TRANSIENT, Breakers
from nightlab.providers.config import ModelsConfig, family_of, name_of, open_provider
from nightlab.providers.prices import ASSUMED, IGNORED_CAP, ORIGINS, PROBE, Quote, Tariff
from nightlab.providers.provider import ModelError, ModelRequest, Prompt, Provider, Reply, Turn
from nightlab.providers.routing import NoRoute, RouteRecord, Routing
from nightlab.providers.waiting import finish, place_in_queue

_LOG = logging.getLogger("nightlab")
_RETRY_PAUSE = 1.0
_WAIT_WITHOUT_DEADLINE = 120.0  # with no --hours, somebody is probably watching
_PREFLIGHT_SECONDS = 60.0
_ROOM_FOR_A_REPLY = 2 << 20  # bytes of disk, held during a call: what has been paid for can then be written down
_MAX_ATTEMPTS_A_ROUTE = 8  # in one call, without the long rest that a stated short wait keeps putting off
_FREE_CALLS = 50
_ABOUT_TOOLS = re.compile(r"\btools?\b|tool.(use|call|choice)|function.call", re.IGNORECASE)
CALLS_TOOLS = "tools"  # the journal's `stop` for a reply that does; it is stored as the JSON of a `Turn`


class TurnRefused(Exception):
    """A model will not go on from its earlier turns, as a rule because they fill its context. It can begin anew."""


def costs_money(route: str, config: ModelsConfig) -> bool:
    """False for a route that may turn out to be free, so that no budget would ever end its study."""
    return not Tariff(route, config, open_provider(family_of(route), config).billing).is_free


class Models:
    """A study's way to its models. `with` runs `preflight` and, at the end, `close`.

    Use it while holding the study's lock. `call` may run in several threads at once.
    """

    def __init__(
        self,
        ledger: Ledger,
        study: str,
        routing: Routing,
        config: ModelsConfig,
        budget: float | None = None,
        *,
        seconds_left: Callable[[], float] = lambda: math.inf,
        gains: Callable[[], Mapping[str, float]] = dict,
        say: Callable[[str], None] = _LOG.warning,
        only_limit: bool = False,
    ) -> None:
        """`budget` covers all of the study's calls. `gains` gives what each route has gained, for the `auto` policy.

        With `only_limit`, nothing but the budget would end the study.
        """
        self._only_limit = only_limit and budget is not None
        self._ledger, self._study, self._routing, self._config = ledger, study, routing, config
        self._seconds_left, self._gains, self._say = seconds_left, gains, say
        self._allowance = Allowance(ledger, study, budget)
        self._breakers = Breakers()
        self._providers: dict[str, Provider] = {}
        self._tariffs: dict[str, Tariff] = {}
        self._shared_starts: dict[tuple[str, str], str] = {}
        self._without_tools: set[str] = set()  # routes that have refused them
        self._slots = threading.Semaphore(config.in_flight)
        self._closed = threading.Event()
        self._routes = list(dict.fromkeys([*routing.models, *routing.chain]))
        require_same_servers(config, set(map(family_of, self._routes)))
        ledger.calls.update({"status": "lost", "message": "the study stopped first"}, study=study, status="open")

    def __enter__(self) -> Self:
        self.preflight()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def preflight(self) -> None:
        """Turn off the families that cannot work, and raise NoRoute if that leaves a proposer with none."""
        for family, route in {family_of(route): route for route in self._routes}.items():
            provider = self._providers[family] = open_provider(family, self._config)
            try:
                if lacking := provider.lacking():
                    raise ModelError("missing", lacking)
                finish(provider.preflight(), _PREFLIGHT_SECONDS, self._closed.is_set)
            except ModelError as error:
                self._breakers.hold(family, math.inf, f"{error.kind}: {error}")
                self._say(self._breakers.explain(route))
        for route in self._routes:
            self._recall(route)
            self._say_what_is_trusted(route)
        for requested in self._routing.models:
            if math.isinf(self.seconds_until_ready(requested)):
                raise NoRoute(self._breakers.explain(*self._order(requested)))
        # A usage limit outlasts a resume, unless nothing else is left: the user may have raised it.
        limits = {c.route: c for c in self._ledger.calls.all(study=self._study, status="quota")}
        resting = {route: call for route, call in limits.items() if (call.rest_until or 0) > time.time()}
        if any(r not in resting and not self._breakers.seconds_until_ready(r) for r in self._routes):
            for route, call in resting.items():
                self._breakers.hold(route, call.rest_until or 0, f"quota: {call.message}")

    def _recall(self, route: str) -> None:
        """What the journal knows of a route's price and overage."""
        tariff = self._tariffs[route] = Tariff(route, self._config, self._providers[family_of(route)].billing)
        if self._allowance.budget is not None:
            for call in self._ledger.calls.each(study=self._study, route=route, status="ok"):
                tariff.learn(call)
        if not self._config.allow_overage:
            self._breakers.recall_overage(route, self._ledger)

    def _say_what_is_trusted(self, route: str) -> None:
        """Before a route's first call. With no budget, nothing rests on the cap."""
        tariff = self._tariffs[route]
        matters = tariff.is_free or self._allowance.budget is not None
        if matters and tariff.taken_on_trust and not self._ledger.calls.first(study=self._study, route=route):
            self._say(f"{route} is on a local server: it {tariff.taken_on_trust}")

    def call(
        self, role: str, requested: str, prompt: Prompt, purpose: dict[str, Any] | None = None, *, patient: bool = True
    ) -> CallRow:
        """The journal's row for the attempt that was answered. Raises NoRoute, AllowanceSpent or TurnRefused.

        A `patient` call waits for a resting model, if the deadline allows. Of a prompt with turns, the journal gets
        only what is new: the last turn's results, as JSON.
        """
        news = json.dumps(list(prompt.turns[-1].results), indent=1) if prompt.turns else str(prompt)
        blank = CallRow(self._study, 0, role, requested, "", purpose or {}, self._ledger.put_text(news), 0.0)
        failures: dict[str, int] = {}
        with self._slots:
            self._require_an_end()
            while True:
                route = self._ready_route(requested, patient)
                sent = self._fitted(prompt, route)
                with set_aside(self._ledger.folder, _ROOM_FOR_A_REPLY) as release_room:
                    try:
                        call = replace(blank, route=route, created=time.time())
                        reserved = self._allowance.reserve(call, sent, self._tariffs[route])
                    except AllowanceSpent as error:
                        self._pass_over(route, requested, error)
                        continue
                    if reserved is None:
                        continue
                    call, quote = reserved
                    try:
                        reply = self._attempt(call, quote.probe or sent, quote)
                        release_room()
                        call = self._keep(call, reply, quote)
                        if call.role != PROBE:
                            return call
                        continue
                    except ModelError as error:
                        release_room()
                        if quote.probe:
                            self._mind_probe(call, error)
                        else:
                            self._mind_tools(call, error, sent, len(prompt.turns))
                        pause = self._fail(call, error, quote, failures)
                    finally:
                        self._allowance.release(call)
                self._closed.wait(pause)

    def _require_an_end(self) -> None:
        """Models whose names have a price may turn out to be free, and then no budget is ever spent."""
        never_ends = self._only_limit and all(self._tariffs[route].is_free for route in self._routing.models)
        if never_ends and self._ledger.spent(self._study)[0] >= _FREE_CALLS:
            raise AllowanceSpent(f"with free models, that is {_FREE_CALLS} calls; for more, give --hours")

    def seconds_until_ready(self, requested: str) -> float:
        """How long until some route could answer a call for this one."""
        return min(map(self._breakers.seconds_until_ready, self._order(requested)))

    def _fitted(self, prompt: Prompt, route: str) -> Prompt:
        """The prompt as this route can take it. Only the model that made a turn can be handed it back as its own."""
        if not prompt.tools or route in self._without_tools or not self._providers[family_of(route)].takes_tools:
            return replace(prompt.retold(), tools=())
        return prompt.retold(max((n for n, turn in enumerate(prompt.turns, 1) if turn.route != route), default=0))

    def _mind_probe(self, call: CallRow, error: ModelError) -> None:
        """A server that refuses so short a reply has read the cap, and may take the brief."""
        if error.kind == "refused" and not error.adjusted:
            self._tariffs[call.route].probed = error.adjusted = True

    def _mind_tools(self, call: CallRow, error: ModelError, sent: Prompt, turns: int) -> None:
        """A failure that is due to the tools or to earlier turns is no reason to rest the route."""
        about_tools = bool(sent.tools and _ABOUT_TOOLS.search(str(error))) and error.kind not in ("quota", "auth")
        if error.adjusted or not (about_tools or error.kind == "refused"):
            return
        if sent.tools and turns <= 1 and (about_tools or turns or "token" not in str(error).lower()):
            self._without_tools.add(call.route)
            self._say(f"{call.route} gets single calls from here on, without tools: {error}")
            error.adjusted = True
        elif turns:
            self._record(call, _failed(error))
            raise TurnRefused(str(error))

    def _others_ready(self, route: str, requested: str) -> list[str]:
        return [r for r in self._order(requested) if r != route and not self._breakers.seconds_until_ready(r)]

    def _pass_over(self, route: str, requested: str, error: AllowanceSpent) -> None:
        """What is too little for a reply that cannot be capped may be enough for another route's."""
        others = [self._tariffs[other] for other in self._others_ready(route, requested)]
        if self._tariffs[route].can_cap or all(tariff.is_free for tariff in others):
            raise error
        self._breakers.hold(route, math.inf, str(error))
        self._say(self._breakers.explain(route))

    def _attempt(self, call: CallRow, prompt: Prompt, quote: Quote) -> Reply:
        max_cost = None if self._allowance.budget is None else quote.units
        unchanged = 0 if prompt.tools else self._unchanged(call, prompt)  # each turn must repeat the last one's words
        request = ModelRequest(name_of(call.route), prompt, quote.max_tokens, max_cost, unchanged)
        provider, end = self._providers[family_of(call.route)], time.monotonic() + max(self._seconds_left(), 1.0)

        def stopped() -> bool:
            return self._closed.is_set() or time.monotonic() > end

        with place_in_queue(provider.billing) as queued:
            return finish(provider.complete(request), self._config.timeout, stopped, queued).believable()

    def _unchanged(self, call: CallRow, prompt: Prompt) -> int:
        """The length of the paragraphs with which this brief and all earlier ones of its kind began."""
        kind = (call.role, prompt.system)
        if kind not in self._shared_starts:
            self._shared_starts[kind] = prompt.user
            return 0
        start = os.path.commonprefix([self._shared_starts[kind], prompt.user])  # noqa: RUF071  (texts, not paths)
        self._shared_starts[kind] = start
        return max(start.rfind("\n\n"), 0)

    def _keep(self, call: CallRow, reply: Reply, quote: Quote) -> CallRow:
        """Put a reply and its cost on the disk, before anything uses it."""
        tariff, text, stop = self._tariffs[call.route], reply.text, str(reply.stop)
        if reply.calls and stop == "end":
            text, stop = json.dumps(asdict(Turn(call.route, text, reply.calls, reply.native)), indent=1), CALLS_TOOLS
        outcome: dict[str, Any] = {
            "status": "ok",
            "reply": self._ledger.put_text(text),
            "stop": stop,
            "actual": reply.model or name_of(call.route),
            "input_tokens": reply.usage.input_tokens if reply.usage else None,
            "output_tokens": reply.usage.output_tokens if reply.usage else None,
        }
        notes = [ORIGINS[reply.origin]] if reply.origin and tariff.notice(reply.origin) else []
        if (cost := tariff.cost(reply)) is not None:
            outcome |= {"units": cost, "priced": True}
        elif reply.usage and self._allowance.budget is not None:
            outcome["units"] = min(tariff.estimate(reply.usage), quote.units)
        else:
            outcome["units"] = quote.units
        if tariff.ignores(quote.max_tokens, reply.usage):
            notes.append(IGNORED_CAP)
        outcome["message"] = "; ".join(notes)
        if reply.overage:
            outcome["rest_until"], outcome["message"] = self._breakers.stop_overage(call.route, reply.overage)
            self._say(self._breakers.explain(call.route))
        if not tariff.is_free:
            self._breakers.count_reply(call.route, blocked=reply.stop == "filtered" and not outcome["units"])
        tariff.learn(replace(call, **outcome), quote.max_tokens)
        if tariff.is_free and quote.reduced and reply.stop == "length":  # by a cap that was not needed: ask again
            outcome |= {"role": PROBE, "used": True}
        self._say_what_is_assumed(call.route, cost)
        return self._record(call, outcome)

    def _say_what_is_assumed(self, route: str, cost: float | None) -> None:
        """Once, where the budget rests on a price that nobody has stated."""
        tariff = self._tariffs[route]
        if cost is not None or self._allowance.budget is None or tariff.is_listed:
            return
        if not self._ledger.calls.first(study=self._study, route=route, status="ok", priced=False):
            dear = f"{ASSUMED.input:g} and {ASSUMED.output:g} dollars for a million tokens read and written"
            self._say(f"{route} has no known price, and counts as {dear}. State its price in [models.prices]")

    def _fail(self, call: CallRow, error: ModelError, quote: Quote, failures: dict[str, int]) -> float:
        """Journal a failed attempt, and rest its route or give the seconds until the next try."""
        outcome = _failed(error)
        if self._closed.is_set():
            self._record(call, outcome | {"status": "lost", "message": "the study stopped first"})
            return 0.0
        about_tokens = error.kind == "refused" and "token" in str(error).lower()
        if error.adjusted or (about_tokens and self._tariffs[call.route].lower_cap(quote.max_tokens)):
            self._record(call, outcome)
            return 0.0
        count = failures[call.route] = failures.get(call.route, 0) + 1
        # A bare 429 is often a passing rate limit, and worth a retry where nothing else could answer.
        alone = not self._others_ready(call.route, call.requested)
        passing = error.kind in TRANSIENT or (error.kind == "quota" and error.reset_after is None and alone)
        if passing and count <= self._config.retries:
            self._record(call, outcome)
            self._say(f"{call.route}: {error}; trying again")
            return min(error.reset_after or _RETRY_PAUSE * 2.0 ** (count - 1), 60, self._seconds_left())
        if count >= _MAX_ATTEMPTS_A_ROUTE:
            error.reset_after = None
        until = self._breakers.trip(call.route, error)
        self._record(call, outcome | {"rest_until": None if math.isinf(until) else until})
        self._say(self._breakers.explain(call.route))
        return 0.0

    def _record(self, call: CallRow, outcome: dict[str, Any]) -> CallRow:
        outcome = outcome | {"seconds": time.time() - call.created}
        with self._ledger.transaction(durable=True):
            self._ledger.calls.update(outcome, study=self._study, number=call.number)
        return replace(call, **outcome)

    def _order(self, requested: str) -> list[str]:
        records = {}
        if self._routing.policy == "auto":
            gains = self._gains()
            for route in self._routes:
                count, units = self._ledger.spent(self._study, route=route)
                if count:
                    records[route] = RouteRecord(count, units, gains.get(route, 0.0))
        return self._routing.order(requested, records)

    def _ready_route(self, requested: str, patient: bool) -> str:
        while not self._closed.is_set() and (left := self._seconds_left()) > 0:
            routes = self._order(requested)
            route = min(routes, key=self._breakers.seconds_until_ready)
            if not (wait := self._breakers.seconds_until_ready(route)):
                return route
            if not patient or wait >= (_WAIT_WITHOUT_DEADLINE if math.isinf(left) else left):
                raise NoRoute(self._breakers.explain(*routes))
            self._say(f"waiting {math.ceil(wait)} s for {route}")
            self._closed.wait(wait)
        raise NoRoute("the study has ended")

    def close(self) -> None:
        """Make every call in flight or waiting end soon."""
        self._closed.set()


def _failed(error: ModelError) -> dict[str, Any]:
    outcome: dict[str, Any] = {"status": error.kind, "message": str(error)}
    if error.cost is not None:  # else it consumes its reservation
        outcome |= {"units": error.cost, "priced": True}
    return outcome
