"""A world's hidden law, and its rivals: the laws that it might have been. None of this enters a sandbox."""

import contextlib
import hashlib
import json
import random
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nightlab.errors import InputError
from nightlab.files import read_text
from nightlab.kinds.explore.archive import Archive
from nightlab.library import worlds
from nightlab.problem import Program

RIVALS = 64
PROBES = 48
_LEAST_DIFFERENCES = 2  # among the probes: to catch a fainter rival is luck, not knowledge
FAULTS = (TypeError, LookupError, ArithmeticError, AttributeError, AssertionError, RecursionError)

OracleReply = tuple[bool, Any]  # whether the query was answered, and the answer or the complaint


def spelled(query: object) -> str:
    """One text for a query, however its keys were ordered."""
    return json.dumps(query, sort_keys=True, separators=(",", ":"), default=lambda array: array.tolist())


def digest(text: str) -> str:
    """A short name for a text, which stays the same."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True)
class LawFunctions:
    """The functions of a family, or of a user's law.py."""

    answer: Callable[[Any, Any], Any]
    question: Callable[[Any, random.Random], Any] | None
    mutate: Callable[[Any, random.Random], Any] | None
    agree: Callable[[Any, Any], bool]
    stranger: Callable[[random.Random], Any] | None = None  # an unrelated law of the same kind


@dataclass(frozen=True)
class Oracle:
    """A law as a script meets it. Questions may be drawn to suit a law, so each rival draws its own."""

    answer: Callable[[str], OracleReply]  # to a query as `spelled`
    question: Callable[[random.Random], str]


class Law:
    """A world's true law, and the rival laws by which claims are measured."""

    def __init__(self, rules: LawFunctions, law: Any, seed: str) -> None:
        self.rules, self._law, self._seed = rules, spelled(law), seed
        self.oracle = self._oracle(self._law)
        self.answer, self.question = self.oracle.answer, self.oracle.question

    def _oracle(self, text: str) -> Oracle:
        law = json.loads(text)

        def answer(query: str) -> OracleReply:
            try:
                return True, json.loads(spelled(self.rules.answer(law, json.loads(query))))
            except ValueError as error:
                return False, str(error)
            except FAULTS:  # a message that the law's author did not write could quote the law
                return False, "the oracle cannot answer this query"

        def question(draws: random.Random) -> str:
            assert self.rules.question
            with contextlib.suppress(ValueError, *FAULTS):  # a mutant may be one for which no question can be drawn
                return spelled(self.rules.question(json.loads(text), draws))
            return spelled(self.rules.question(json.loads(self._law), draws))

        return Oracle(answer, question)

    def question_draws(self, seed: int) -> random.Random:
        """For the questions of a run. A script knows its seed, and the draws behind a question may tell its answer."""
        return random.Random(f"{self._seed}/questions/{seed}")

    @cached_property
    def probes(self) -> dict[str, OracleReply]:
        draws = random.Random(f"{self._seed}/probes")
        questions = [self.question(draws) for _ in range(PROBES)] if self.rules.question else []
        return {question: self.answer(question) for question in questions}

    @cached_property
    def rivals(self) -> dict[str, Oracle]:
        """Those by which a claim's worth is measured, under names that stay the same."""
        found = {}
        for name, rival in self._others("rivals", 4 * RIVALS):
            differences = (True for query, truth in self.probes.items() if rival.answer(query) != truth)
            if not self.probes or all(next(differences, False) for _ in range(_LEAST_DIFFERENCES)):
                found[name] = rival
            if len(found) == RIVALS:
                break
        return found

    @cached_property
    def reserve(self) -> dict[str, Oracle]:
        """More of them, however faint, for a claim that touches none of the rivals."""
        return {name: law for name, law in self._others("reserve", 2 * RIVALS) if name not in self.rivals}

    def _others(self, purpose: str, tries: int) -> Iterator[tuple[str, Oracle]]:
        """Laws one edit away, several edits away and unrelated, in turn."""
        rules, draws, met = self.rules, random.Random(f"{self._seed}/{purpose}"), {self._law}
        for number in range(tries if rules.mutate else 0):
            assert rules.mutate
            law = json.loads(self._law)
            if number % 3 == 2 and rules.stranger:
                law = rules.stranger(draws)
            else:
                for _ in range(draws.randint(2, 6) if number % 3 else 1):
                    law = rules.mutate(law, draws)
            if (text := spelled(law)) not in met:
                met.add(text)
                yield digest(text), self._oracle(text)


def _family_rules(name: str, difficulty: int) -> LawFunctions:
    family = worlds.family(name)
    return LawFunctions(
        family.answer, family.question, family.mutate, family.agree, lambda d: family.generate(d, difficulty)
    )


def generated_law(family: str, difficulty: int, seed: str) -> Law:
    """The law that a seed draws."""
    return Law(_family_rules(family, difficulty), draw_law(family, difficulty, seed), seed)


def open_law(archive: Archive) -> Law | None:
    """The law that a view of a world observes; None for a world without an oracle."""
    origin, secrets = archive.origin, archive.secrets
    if not secrets.law:
        return None
    if origin.family and origin.difficulty:
        if archive.sibling:
            return generated_law(origin.family, origin.difficulty, archive.sibling)
        rules = _family_rules(origin.family, origin.difficulty)
        return Law(rules, json.loads(archive.ledger.text(secrets.law)), secrets.seed)
    file, kept = (archive.users_folder or archive.folder) / "law.py", archive.ledger.text(secrets.law)
    if file.exists() and Program({file.name: read_text(file)}).fingerprint != Program({file.name: kept}).fingerprint:
        raise InputError(
            f"{file} has changed. Put it back, or start afresh with `nightlab world reset {archive.name}`."
        )
    return users_law(file, kept, secrets.seed)


def users_law(file: Path, source: str, seed: str) -> Law:
    """law.py is trusted, like a verifier. Each of its functions is tried once, so that a bug shows now."""
    module = sys.modules["nightlab_law"] = types.ModuleType("nightlab_law")
    module.__file__, given = str(file), vars(module)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), given)
        if "LAW" not in given or not callable(given.get("answer")):
            raise InputError(f"{file}: it must define LAW, a JSON value, and answer(law, query).")
        agree = given.get("agree") or (lambda truth, predicted: truth == predicted)
        rules = LawFunctions(given["answer"], given.get("question"), given.get("mutate"), agree)
        draws = random.Random(0)
        law = json.loads(json.dumps(given["LAW"]))
        if rules.question:
            answer = json.loads(spelled(rules.answer(law, json.loads(spelled(rules.question(law, draws))))))
            rules.agree(answer, answer)
        found = Law(rules, law, seed)
        if rules.mutate and not found.rivals:
            raise InputError(f"{file}: mutate(law, rng) must return a new law that answers questions differently.")
        return found
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        raise InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error


_SEALED_DIFFICULTY = {"ca": 2, "modpoly": 2, "dfa": 2, "collatz": 2, "vm": 3, "combgame": 3, "auction": 3, "voting": 3}
# A seed that a user gives begins with "world/", so none of these can be named.
SEALED = {f"sealed/{number}": kind for number, kind in enumerate(_SEALED_DIFFICULTY.items())}


def draw_law(family: str, difficulty: int, seed: str) -> Any:
    """A family may hold few laws. One that behaves as a sealed law does is drawn again."""
    rules, draws = _family_rules(family, difficulty), random.Random(f"{seed}/law")
    assert rules.stranger
    twins = [other for other, kind in SEALED.items() if kind[0] == family and seed not in SEALED]
    sealed = [Law(rules, draw_law(*SEALED[other], other), other) for other in twins]
    while True:
        law = rules.stranger(draws)
        answer = Law(rules, law, seed).answer
        if not any(all(answer(query) == truth for query, truth in twin.probes.items()) for twin in sealed):
            return law
