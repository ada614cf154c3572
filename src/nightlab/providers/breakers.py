"""Which routes are off or resting, and why."""

import math
import time

from nightlab.ledger import Ledger
from nightlab.providers.config import family_of
from nightlab.providers.provider import LONGEST_WAIT, ModelError, Overage

QUOTA_REST = 60 * 60
OVERLOAD_REST = 20 * 60
TRANSIENT = ("overload", "timeout", "garbage")
_MOST_BLOCKED = 8
# It is also how the journal's rows of overage are found.
_OVERAGE = "{} bills usage credits beyond the plan; `allow_overage = true` under [models] in nightlab.toml allows that"


class Breakers:
    """Keeps calls from a route, or a whole family, until a stated time."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[float, str]] = {}  # route or family -> until when, and why
        self._blocked: dict[str, int] = {}  # route -> how many of its last replies were filtered at no cost

    def trip(self, route: str, error: ModelError) -> float:
        """Open the breaker that this error calls for, and give the time until which it stays open."""
        rest = math.inf
        if error.kind == "quota":
            # A stated wait of zero must not turn into a busy loop.
            rest = QUOTA_REST if error.reset_after is None else max(error.reset_after, 1.0)
        elif error.kind in TRANSIENT:
            rest = OVERLOAD_REST
        until = time.time() + rest
        self.hold(family_of(route) if error.kind in ("auth", "missing") else route, until, f"{error.kind}: {error}")
        return until

    def stop_overage(self, route: str, overage: Overage) -> tuple[float, str]:
        """Hold whatever would be billed on top of the plan. Gives until when and why, for the journal."""
        name = family_of(route) if overage.whole_plan else route
        until = time.time() + min(overage.seconds or LONGEST_WAIT, LONGEST_WAIT)
        self.hold(name, until, _OVERAGE.format(name))
        return until, _OVERAGE.format(name)

    def recall_overage(self, route: str, ledger: Ledger) -> None:
        """Overage in any study of the lab holds for this one too: finding out again would be billed."""
        for name in (route, family_of(route)):
            why = _OVERAGE.format(name)
            self.hold(name, ledger.calls.value("max(rest_until)", message=why) or 0.0, why)

    def count_reply(self, route: str, *, blocked: bool) -> None:
        """Rest a route whose replies are all filtered at no cost, since no budget would end that."""
        self._blocked[route] = self._blocked.get(route, 0) + 1 if blocked else 0
        if self._blocked[route] >= _MOST_BLOCKED:
            self.hold(route, time.time() + OVERLOAD_REST, f"{_MOST_BLOCKED} briefs in a row were filtered")

    def hold(self, name: str, until: float, why: str) -> None:
        """Keep calls from a route or a family. A longer hold stays."""
        self._open[name] = max((until, why), self._open.get(name, (0.0, "")))

    def _state(self, route: str) -> tuple[float, str]:
        return max(self._open.get(name, (0.0, "")) for name in (route, family_of(route)))

    def seconds_until_ready(self, route: str) -> float:
        """Zero for a route that may be called, and infinite for one that is off."""
        return max(self._state(route)[0] - time.time(), 0.0)

    def explain(self, *routes: str) -> str:
        """Why each of the routes cannot be called."""
        reasons = []
        for route in routes:
            until, why = self._state(route)
            state = (
                "is off" if math.isinf(until) else time.strftime("is paused until %d %b %H:%M", time.localtime(until))
            )
            reasons.append(f"{route} {state} ({why})")
        return "; ".join(reasons)
