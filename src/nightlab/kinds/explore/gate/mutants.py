"""Which rival laws a check rules out.

It rules one out only by what it *predicts*: it must fail under the rival, and again when the rival answers every
query that was already seen as the true law does. A table or a hash of known answers passes that second run.

A known answer can sometimes be had again from a query that only looks new. So most of a rival's worth is kept for a
check that catches it, in both runs, on questions that the lab drew, which nobody can have known.
"""

import functools
import random
from collections.abc import Collection, Mapping

from nightlab.kinds.explore._guest.perturbation import WAYS, distort
from nightlab.kinds.explore.gate.passing import REPEATS, GateRefusal, PassedCheck
from nightlab.kinds.explore.law import Law, Oracle, OracleReply
from nightlab.kinds.explore.scripts import Script, ScriptRun, ScriptRunner

_FAIRLY = "!"  # after a rival's name, in evidence: it was caught on the lab's questions alone
_OWN_QUERIES = 0.2  # of a rival's worth, for catching it in any way
_CONTROLS = 8  # runs in the true world, hidden among each round of rivals


def secret_part(law: Law, seen: set[str]) -> set[str]:
    """Where most questions have been asked, a table predicts as well as a law does, and nothing is held against it."""
    return set() if law.probes and 2 * len(seen & law.probes.keys()) > len(law.probes) else seen


def names(evidence: Collection[str]) -> set[str]:
    """The rivals in some evidence, however they were caught."""
    return {item.removesuffix(_FAIRLY) for item in evidence}


def worth(law: Law, evidence: set[str]) -> float:
    """From 0 to 1. A world's claims share it, so nothing is gained by cutting a law into slices."""
    caught, fairly = (sum(name + mark in evidence for name in law.rivals) for mark in ("", _FAIRLY))
    return (fairly + _OWN_QUERIES * (caught - fairly) if law.rules.question else caught) / len(law.rivals)


def _evidence(name: str, ran: ScriptRun) -> set[str]:
    if not ran.failed:
        return set()
    return {name, name + _FAIRLY} if ran.fair else {name}


def ruled_out(passed: PassedCheck, rivals: Mapping[str, Oracle], seen: Collection[str]) -> set[str]:
    """The evidence against those rivals under which the check fails by what it predicts."""
    law = passed.runner.law
    assert law

    def telling_seed(rival: Oracle) -> int | None:
        for seed, ran in passed.runs.items():
            if any(query not in seen and rival.answer(query) != truth for query, truth in ran.asked.items()):
                return seed
        return None

    seeds = {name: seed for name, rival in rivals.items() if (seed := telling_seed(rival)) is not None}
    first = run_under(passed, {name: (_unseen_only(law, rivals[name], seen), seed) for name, seed in seeds.items()})
    failed = {name: ran for name, ran in first.items() if ran.failed}
    # A run that met no known query would only be repeated.
    again = [name for name, ran in failed.items() if any(query in seen for query in ran.asked)]
    second = failed | run_under(passed, {name: (rivals[name], seeds[name]) for name in again})
    return {item for name, ran in failed.items() for item in _evidence(name, ran) & _evidence(name, second[name])}


def run_under(passed: PassedCheck, runs: Mapping[str, tuple[Oracle, int]]) -> dict[str, ScriptRun]:
    """Run a check with each oracle and its seed, and now and then in the true world.

    One that fails by the clock, by chance or by its process id fails those controls too, and is refused.
    """
    order: list[str | None] = [*runs, *[None] * (_CONTROLS if runs else 0)]
    passed.draws.shuffle(order)
    found = {}
    for name in order:
        rival, seed = runs[name] if name else (None, passed.draws.choice([seed for _, seed in runs.values()]))
        ran = passed.runner.run(passed.script.files, seed, rival=rival)
        if not name and not ran.passed:
            raise GateRefusal("the check is not repeatable: it failed in the true world, on a later run")
        if name:
            found[name] = ran
    return found


def second_look(
    runner: ScriptRunner, script: Script, rivals: Mapping[str, Oracle], seen: Collection[str], draws: random.Random
) -> set[str]:
    """The rivals that a check, already trusted, catches with other seeds. Sampling misses some by luck."""
    assert runner.law
    seeds = [draws.getrandbits(31) for _ in range(REPEATS)]
    found = set[str]()
    for name, rival in rivals.items():
        for seed in seeds:
            if name in found:
                break
            if unseen := _evidence(name, runner.run(script.files, seed, rival=_unseen_only(runner.law, rival, seen))):
                found |= unseen & _evidence(name, runner.run(script.files, seed, rival=rival))
    return found


def distortions(law: Law) -> dict[str, Oracle]:
    """In place of rivals, for a law that cannot be mutated."""

    def distorted(way: str, query: str) -> OracleReply:
        answered, value = law.answer(query)
        return answered, distort(value, way) if answered else value

    return {way: Oracle(functools.partial(distorted, way), law.question) for way in WAYS}


def _unseen_only(law: Law, rival: Oracle, seen: Collection[str]) -> Oracle:
    return Oracle(lambda query: (law.oracle if query in seen else rival).answer(query), rival.question)
