"""The gate for rewards that are trained on: a check earns only as far as it predicts whole answers to new questions.

To rule out rivals, a loose bound or a table of known answers can be enough. So here each fresh question gets wrong
answers from a few rivals, and is *pinned* if the check tells them from the true one:

- in runs that have no other question, so that it cannot have told a wrong answer by its odd place among others;
- and once in an ordinary run, at a place that is drawn beforehand, so that it cannot ask many and test few.
"""

import difflib
import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

from nightlab.kinds.explore.gate import mutants
from nightlab.kinds.explore.gate.admission import ClaimGate, GateVerdict
from nightlab.kinds.explore.gate.passing import GateRefusal, PassedCheck
from nightlab.kinds.explore.law import Law, Oracle, digest, spelled
from nightlab.kinds.explore.scripts import Script

LEAST_SHARE = 0.25
QUESTIONS = 16

_Runs = dict[str, tuple[Oracle, int]]  # by name, each with its seed
_TRUE = "/true"  # ends the name of a run that must pass


class ExactGate(ClaimGate):
    """A `ClaimGate` for an empty archive, in which a claim is worth the share of new questions that it pins."""

    def claim(self, statement: str, script: Script, supersedes: Sequence[int] = ()) -> GateVerdict:
        # The questions follow from the check, so that a policy cannot learn those of one world by heart.
        self._draws = random.Random(f"{self._draws.getrandbits(64)}/{digest(spelled(script.files))}")
        return super().claim(statement, script, supersedes)

    def _evidence(self, passed: PassedCheck) -> set[str]:
        if not all(ran.fair for ran in passed.runs.values()):
            raise GateRefusal("the check asks queries of its own. It may ask only those that question() gave it")
        questions = list(itertools.islice(_questions(passed), QUESTIONS))
        for part in (slice(1), slice(1, None)):  # most checks that say little are found out by the first runs
            runs = {name: run for question in questions for name, run in [*question.items()][part]}
            ended = mutants.run_under(passed, runs).items()
            missed = {n for n, ran in ended if not (ran.fair and (ran.passed if n.endswith(_TRUE) else ran.failed))}
            questions = [question for question in questions if missed.isdisjoint(question)]
            if len(questions) < LEAST_SHARE * QUESTIONS:
                few = f"under {LEAST_SHARE:.0%} of new questions"
                raise GateRefusal(f"the check says too little: it predicts the whole answer to {few}")
        return {min(question) for question in questions}

    def _worth(self, evidence: set[str], new: set[str]) -> tuple[float, str]:
        reason = f"it predicts the whole answer to {len(evidence)} of {QUESTIONS} new questions"
        return len(evidence) / QUESTIONS, reason


def _questions(passed: PassedCheck) -> Iterator[_Runs]:
    """For each, the runs that decide whether it is pinned."""
    law, places = passed.runner.law, max(min(len(ran.asked) for ran in passed.runs.values()), 1)
    assert law
    for _ in range(4 * QUESTIONS):
        draws = law.question_draws(seed := passed.draws.getrandbits(31))
        question = [law.question(draws) for _ in range(passed.draws.randint(1, places))][-1]
        if not (wrong := _wrong_answers(law, question, passed.draws)):
            continue
        oracles = {f"{seed}/{number}": _alone(question, answer) for number, answer in enumerate(wrong)}
        oracles[f"{seed}/among others"] = _but_for(law, question, wrong[0])
        oracles[f"{seed}{_TRUE}"] = _alone(question, law.answer(question)[1])
        yield {name: (oracle, seed) for name, oracle in oracles.items()}


def _wrong_answers(law: Law, question: str, draws: random.Random) -> list[Any]:
    """Of the rivals' answers, the two nearest to the truth (of a number, one on each side), and any other."""
    truth = law.answer(question)[1]
    answers = (answer for answered, answer in (rival.answer(question) for rival in law.rivals.values()) if answered)
    wrong = [*{spelled(answer): answer for answer in answers if _is_wrong(law, truth, answer)}.values()]
    if isinstance(truth, int | float):
        sides = [answer for answer in wrong if answer < truth], [answer for answer in wrong if answer > truth]
        nearest = [min(side, key=lambda answer: abs(answer - truth)) for side in sides if side]
    else:
        nearest = sorted(wrong, key=lambda answer: _unlikeness(spelled(truth), spelled(answer)))[:2]
    others = [answer for answer in wrong if answer not in nearest]
    return nearest + draws.sample(others, min(len(others), 1))


def _is_wrong(law: Law, truth: Any, answer: Any) -> bool:
    """A noisy answer and a prediction of it may each be off by the tolerance, so a wrong one is off by twice that."""
    return not law.rules.agree(truth, (truth + answer) / 2 if isinstance(truth, float) else answer)


def _unlikeness(truth: str, answer: str) -> float:
    if len(answer) == len(truth):
        return sum(map(str.__ne__, answer, truth)) / len(truth)
    return 1 - difflib.SequenceMatcher(None, truth, answer).ratio()


def _but_for(law: Law, question: str, answer: Any) -> Oracle:
    return Oracle(lambda query: (True, answer) if query == question else law.answer(query), law.question)


def _alone(question: str, answer: Any) -> Oracle:
    return Oracle(lambda _: (True, answer), lambda _: question)
