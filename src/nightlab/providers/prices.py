"""What a route's calls cost: the most before a call, and the real figure after it."""

import bisect
import contextlib
import functools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from nightlab.ledger import CallRow
from nightlab.providers.config import ModelsConfig, TokenPrice, name_of
from nightlab.providers.provider import LONGEST_REPLY, Billing, Origin, Prompt, Reply, Usage

Price = Callable[[Usage], float]

ROUNDING = 1e-9
ASSUMED = TokenPrice(input=150, output=600)  # for a model with no known price: the highest that any has had
PROBE = "probe"  # the journal's role for a call that only shows what a route costs, and whether it keeps to a cap
IGNORED_CAP = "the server did not keep to the cap"  # the journal's message for such a reply
# The journal's messages for the reply that showed who is behind a local address.
ORIGINS: dict[Origin, str] = {"hosted": "a paid service answered", "own": "a server of your own answered"}
_PROBE_PROMPT, _PROBE_CAP = Prompt("Answer.", "Count from 1 to 100."), 16
_MOST_MARKUP = 10.0  # a call that costs more than this over its tokens' price has a fee, not a higher price
_SHORTEST_CAP, _USUAL_CAP = 512, 32_000  # tokens
_CAP_TOLERANCE = 1.1
_FRAME = 300  # tokens that a server or a CLI puts around the prompt
_OPEN_WEIGHTS = re.compile(r"\d(\.\d+)?b(?![a-z])|gguf", re.IGNORECASE)  # such names state their size


@dataclass(frozen=True)
class Quote:
    """The terms of one call."""

    units: float  # the most that it can cost
    max_tokens: int | None
    reduced: bool = False  # its reply could be longer if more of the budget were left
    probe: Prompt | None = None  # to be sent first, in place of the prompt


class Tariff:
    """One route's price, and what its answered calls have shown about it."""

    def __init__(self, route: str, config: ModelsConfig, billing: Billing) -> None:
        self._route, self._config, self._billing = route, config, billing
        self._models = frozenset([name_of(route)])  # the one asked for, and those that have answered in its name
        self._last: dict[str, Usage] = {}  # by role
        self._has_cost = False
        self._origin: Origin | None = None  # of a local server's replies
        self._guess, self._guessed_from = ASSUMED, 0  # a price that is not listed, and that reply's tokens
        self.probed = False
        self._markup = 1.0  # the most by which a cost has exceeded its tokens' price
        self._fee = 0.0  # the highest cost that its tokens do not explain
        self._ceiling = config.max_tokens or _USUAL_CAP
        # xAI does not count thinking against the cap, also behind OpenRouter.
        self.can_cap = billing.can_cap and (billing.local or not name_of(route).startswith("x-ai/"))

    @property
    def is_free(self) -> bool:
        """A local server is taken to be free until it names a priced model, or shows a cost or a paid service."""
        prices = map(self._price, self._models)
        return not self._has_cost and all(p(Usage(1000, 1000)) == 0 if p else self._billing.local for p in prices)

    @property
    def is_listed(self) -> bool:
        """Whether the price is known, and not guessed."""
        return any(map(self._price, self._models))

    @property
    def taken_on_trust(self) -> str | None:
        """What the user must know before the first call to a local server, which no probe may go ahead of."""
        if not self._billing.local or self._billing.free:
            return None
        if not self.is_free:
            return "counts as a paid proxy, and a budget relies on it to pass max_tokens on"
        if self.is_listed:
            return None
        return "counts as free unless a reply shows a paid service. If it is paid, state its price in [models.prices]"

    def notice(self, origin: Origin | None) -> bool:
        """Who has answered for a local server. True if that changes the price. Once paid, a route stays so."""
        if not self._billing.local or origin in (None, self._origin):
            return False
        if origin == "hosted":
            self._billing = replace(self._billing, local=False)
        elif self.is_free or self._has_cost or self._route in self._config.prices:
            return False
        self._origin = origin
        return True

    def quote(self, role: str, prompt: Prompt, left: float | None) -> Quote:
        """The terms of the next call. Where a route's first could cost more than is reserved, those of a probe."""
        if left is None:
            return Quote(self._config.reservation, self._config.max_tokens)
        if self.is_free and (self._last or self._price(name_of(self._route))):
            return Quote(0.0, self._config.max_tokens)
        quote = self._longest(role, prompt, left)
        if self.probed or not self.can_cap:
            return quote
        if self._last:  # a proxy that has shown itself must show that it keeps to a cap, before the budget needs that
            is_due = self._origin == "hosted" and self._worst(prompt.size + _FRAME, LONGEST_REPLY) > left
        else:
            hosted = self._billing.address and not self._billing.local
            is_due = self._billing.is_gateway or bool(not self.is_listed and (hosted or quote.units > left))
        if is_due:
            return Quote(self._worst(_FRAME, _PROBE_CAP), _PROBE_CAP, reduced=True, probe=_PROBE_PROMPT)
        return quote

    def _worst(self, read: int, written: int) -> float:
        prices = [price for model in self._models if (price := self._price(model))] or [_at(self._guess)]
        cost = max(price(Usage(read, written, cache_write_tokens=read)) for price in prices)
        return max(cost * self._markup * self._billing.requests, self._fee)

    def _longest(self, role: str, prompt: Prompt, left: float) -> Quote:
        """The longest reply that `left` units pay for at worst. If that is too short, the shortest worth asking for."""
        last = self._last.get(role, Usage(0, 0))
        # No token is shorter than a byte. But a server may add a long prompt of its own.
        added = self._last.get(PROBE, Usage(0, 0)).input_tokens
        worst = functools.partial(self._worst, max(prompt.size + max(_FRAME, added), last.input_tokens))
        if not self.can_cap:
            return Quote(worst(LONGEST_REPLY), self._config.max_tokens)
        if worst(self._ceiling) <= left:
            return Quote(worst(self._ceiling), self._ceiling)
        shortest = min(max(_SHORTEST_CAP, last.output_tokens), self._ceiling)
        caps = range(shortest, self._ceiling + 1)
        cap = caps[max(bisect.bisect_right(caps, left + ROUNDING, key=worst) - 1, 0)]
        return Quote(worst(cap), cap, reduced=True)

    def cost(self, reply: Reply) -> float | None:
        """What the provider reported, else the price of the tokens. None if nobody knows."""
        if reply.cost is not None:
            return reply.cost
        price = self._price(reply.model) or self._price(name_of(self._route))
        if price and reply.usage:
            return price(reply.usage)
        return 0.0 if self.is_free and not (price and price(Usage(1000, 1000))) else None

    def estimate(self, usage: Usage) -> float:
        """What a budget is charged for a reply that has tokens and no price."""
        return max(self._config.reservation, _at(self._guess)(usage) * self._markup)

    def ignores(self, cap: int | None, usage: Usage | None) -> bool:
        """Whether a reply is longer than its cap allows."""
        if not (cap and usage):
            return False
        return usage.output_tokens > (_CAP_TOLERANCE * cap + _PROBE_CAP) * self._billing.requests

    def learn(self, call: CallRow, max_tokens: int | None = None) -> None:
        """From an answered call. A proxy may add to the price, and a server may not keep to the cap."""
        usage = Usage(call.input_tokens or 0, call.output_tokens or 0)
        self.notice(next((origin for origin, message in ORIGINS.items() if message in call.message), None))
        self.probed = self.probed or call.role == PROBE
        if call.priced and call.units:
            self._origin = None if self._origin == "own" else self._origin
            listed = self._price(call.actual) or self._price(name_of(self._route))
            price = listed or _at(self._guess)
            self._has_cost = True
            if call.units > _MOST_MARKUP * price(usage):
                self._fee = max(self._fee, call.units)
            else:
                self._markup = max(self._markup, call.units / price(usage))
                if not listed:
                    self._narrow_guess(call.units, usage)
        if call.actual and self._price(call.actual):
            self._models |= {call.actual}
        self._last[call.role] = usage
        if IGNORED_CAP in call.message:
            self.can_cap = False
        elif call.stop == "length" and max_tokens == self._ceiling and not self._config.max_tokens:
            self._ceiling = min(2 * self._ceiling, LONGEST_REPLY)

    def _narrow_guess(self, cost: float, usage: Usage) -> None:
        """The highest prices that fit the longest reply's cost, given that reading is never dearer than writing."""
        if usage.output_tokens > self._guessed_from:
            read, written = (1e6 * cost / n for n in (usage.input_tokens + usage.output_tokens, usage.output_tokens))
            self._guess = TokenPrice(input=min(read, ASSUMED.input), output=min(written, ASSUMED.output))
            self._guessed_from = usage.output_tokens

    def lower_cap(self, refused: int | None) -> bool:
        """After a server has refused a cap as more than its model can write. False if that cannot be the cause."""
        if self._config.max_tokens or not refused or refused <= 4 * _SHORTEST_CAP:
            return False
        self._ceiling = 2 ** math.floor(math.log2(refused - 1))
        return True

    def _price(self, model: str | None) -> Price | None:
        if stated := self._config.prices.get(self._route):
            return _at(stated)
        if self._billing.free or self._origin == "own" or self._route.endswith(":free"):
            return _at(TokenPrice(input=0, output=0))
        return _listed(model, self._billing) if model else None


def _at(price: TokenPrice) -> Price:
    return lambda usage: (usage.input_tokens * price.input + usage.output_tokens * price.output) / 1e6


@functools.cache
def _listed(model: str, billing: Billing) -> Price | None:
    """From the table that comes with genai-prices: the price at this address, else the maker's own."""
    if billing.local and _OPEN_WEIGHTS.search(model):
        return None
    import genai_prices  # slow to import; nothing is fetched

    for name, address in ((model, billing.address), (model.rpartition("/")[2], None)):
        with contextlib.suppress(LookupError):
            prices = genai_prices.calc_price(genai_prices.Usage(), name, provider_api_url=address).model_price
            break
    else:
        return None

    def price(usage: Usage) -> float:
        counts = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
        )
        return float(prices.calc_price(counts)["total_price"])

    return price
