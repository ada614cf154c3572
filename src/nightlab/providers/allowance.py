"""The allowance. The journal of calls is its only account, so it adds up after any crash."""

import threading
from dataclasses import replace

from nightlab.ledger import CallRow, Ledger
from nightlab.providers.prices import PROBE, ROUNDING, Quote, Tariff
from nightlab.providers.provider import Prompt


class AllowanceSpent(Exception):
    """What is left of the budget does not cover the most that the next call could cost."""


class Allowance:
    """A study's budget, less what its calls have cost and the most that those in flight can."""

    def __init__(self, ledger: Ledger, study: str, budget: float | None) -> None:
        self._ledger = ledger
        self._study = study
        self.budget = budget
        self._settled = threading.Condition()
        self._open: dict[int, float] = {}  # calls in flight -> units held for them beyond those in the journal

    def reserve(self, call: CallRow, prompt: Prompt, tariff: Tariff) -> tuple[CallRow, Quote] | None:
        """Journal a call with its reservation.

        Where calls in flight hold what it needs for a full reply, wait until one has ended and give None: ask again.
        """
        with self._settled:
            left = self._left()
            quote = tariff.quote(call.role, prompt, left)
            fits = left is None or quote.units <= left + ROUNDING
            if self._open and (quote.reduced or not fits):
                self._settled.wait()
                return None
            if not fits and not tariff.is_free:
                why = "" if tariff.can_cap else ", whose replies cannot be capped,"
                advice = "" if tariff.is_listed else "; its price is not known, so state it in [models.prices]"
                raise AllowanceSpent(
                    f"{left:.2f} of {self.budget:g} units are left, and a call to {call.route}{why} "
                    f"can cost {quote.units:.2f}{advice}"
                )
            units = 0.0 if tariff.is_free else quote.units
            if quote.probe:
                call = replace(call, role=PROBE, prompt=self._ledger.put_text(str(quote.probe)), used=True)
            with self._ledger.transaction(durable=units > 0):
                number = self._ledger.spent(self._study)[0] + 1
                call = self._ledger.calls.add(replace(call, number=number, units=units))
            if quote.units:
                self._open[number] = quote.units - units
        return call, quote

    def _left(self) -> float | None:
        if self.budget is None:
            return None
        return max(self.budget - self._ledger.spent(self._study)[1] - sum(self._open.values()), 0.0)

    def release(self, call: CallRow) -> None:
        """The call has ended, and the journal has whatever is known of its cost."""
        with self._settled:
            self._open.pop(call.number, None)
            self._settled.notify_all()
