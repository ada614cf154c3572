"""The gate for rewards that are trained on: a check earns only as far as it predicts whole answers to new questions.

To rule out rivals, a loose bound or a table of known answers can be enough. So a check also meets fresh questions with
wrong answers, one in each run. A question is *pinned* if the check fails for each of its wrong answers. Its place among
the run's questions is drawn beforehand, so a check gains nothing by picking those that it happens to know, or by asking
many and testing few.
"""

import difflib
import functools
import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from nightlab.kinds.explore.gate import mutants
from nightlab.kinds.explore.gate.admission import ClaimGate, GateVerdict
from nightlab.kinds.explore.gate.passing import GateRefusal, PassedCheck
from nightlab.kinds.explore.law import Law, Oracle, OracleReply, digest, spelled
from nightlab.kinds.explore.scripts import Script, question_draws

LEAST_REWARD = 0.25
QUESTIONS = 16


class ExactGate(ClaimGate):
    """A `ClaimGate` in which a claim's worth is multiplied by the share of questions that it pins."""

    _pinned = 0.0

    def claim(self, statement: str, script: Script, supersedes: Sequence[int] = ()) -> GateVerdict:
        # The questions follow from the check, so that a policy cannot learn those of one world by heart.
        self._draws = random.Random(f"{self._draws.getrandbits(64)}/{digest(spelled(script.files))}")
        verdict = super().claim(statement, script, supersedes)
        if not verdict.admitted:
            return verdict
        reason = f"it predicts the whole answer to {self._pinned:.0%} of new questions, and {verdict.reason}"
        if (worth := self._pinned * verdict.worth) < LEAST_REWARD:
            return GateVerdict(False, f"the check says too little: {reason}")
        return replace(verdict, worth=worth, reason=reason)

    def _evidence(self, passed: PassedCheck) -> set[str]:
        if not all(ran.fair for ran in passed.runs.values()):
            raise GateRefusal("the check asks queries of its own. It may ask only those that question() gave it")
        self._pinned = pinned_share(passed)
        if self._pinned < LEAST_REWARD:
            raise GateRefusal(
                f"the check says too little: it predicts the whole answer to {self._pinned:.0%} of new questions"
            )
        return super()._evidence(passed)


def pinned_share(passed: PassedCheck) -> float:
    """Of `QUESTIONS` fresh ones. Most checks that say little are found out by each one's first wrong answer."""
    questions = list(itertools.islice(_questions(passed), QUESTIONS))
    for part in (slice(1), slice(1, None)):
        runs = {name: run for question in questions for name, run in [*question.items()][part]}
        missed = {name for name, ran in mutants.run_under(passed, runs).items() if not (ran.failed and ran.fair)}
        questions = [question for question in questions if missed.isdisjoint(question)]
    return len(questions) / QUESTIONS


def _questions(passed: PassedCheck) -> Iterator[dict[str, tuple[Oracle, int]]]:
    """For each, the runs in which it gets a wrong answer."""
    law, places = passed.runner.law, max(min(len(ran.asked) for ran in passed.runs.values()), 1)
    assert law
    for _ in range(4 * QUESTIONS):
        draws = question_draws(seed := passed.draws.getrandbits(31))
        question = [law.question(draws) for _ in range(passed.draws.randint(1, places))][-1]
        if wrong := _wrong_answers(law, question, passed.draws):
            yield {f"{seed}/{n}": (_but_for(law, question, answer), seed) for n, answer in enumerate(wrong)}


def _wrong_answers(law: Law, question: str, draws: random.Random) -> list[Any]:
    """From the rivals, so each has the right form: the two nearest (of a number, one on each side), and any other."""
    truth = law.answer(question)[1]
    answers = (answer for answered, answer in (rival.answer(question) for rival in law.rivals.values()) if answered)
    wrong = [*{spelled(answer): answer for answer in answers if _is_wrong(law, truth, answer)}.values()]
    if isinstance(truth, int | float):
        sides = [answer for answer in wrong if answer < truth], [answer for answer in wrong if answer > truth]
        nearest = [min(side, key=lambda answer: abs(answer - truth)) for side in sides if side]
    else:
        nearest = sorted(wrong, key=functools.partial(_unlikeness, spelled(truth)))[:2]
    others = [answer for answer in wrong if answer not in nearest]
    return nearest + draws.sample(others, min(len(others), 1))


def _is_wrong(law: Law, truth: Any, answer: Any) -> bool:
    """A noisy answer and a prediction of it may each be off by the tolerance, so a wrong one is off by twice that."""
    return not law.rules.agree(truth, (truth + answer) / 2 if isinstance(truth, float) else answer)


def _unlikeness(truth: str, answer: Any) -> float:
    text = spelled(answer)
    if len(text) == len(truth):
        return sum(map(str.__ne__, text, truth)) / len(truth)
    return 1 - difflib.SequenceMatcher(None, truth, text).ratio()


def _but_for(law: Law, question: str, answer: Any) -> Oracle:
    def reply(query: str) -> OracleReply:
        return (True, answer) if query == question else law.answer(query)

    return Oracle(reply, law.question)
