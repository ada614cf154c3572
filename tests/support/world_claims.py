"""For any generated law, a claim that is right and one that is subtly wrong, each with an honest check."""

import inspect
import json
import textwrap
from random import Random

from nightlab.library import worlds
from tests.support import world_models

QUERIES = 60

CHECK = """\
import random

from oracle import query

LAW = {law!r}


{model}

{draw}

rng = random.Random(1)
for _ in range({queries}):
    q = draw(LAW, rng)
    assert {comparison}, q
"""


FAIR_CHECK = """\
import json, random, zlib
from oracle import query, question

LAW = {law!r}
{model}
for number in range({queries}):
    q = question()
    a = query(q)
    assert {test}
"""


SMOOTH = """\
from oracle import query, question
points = sorted((q["x"], query(q)) for q in [question() for _ in range(600)])
assert all(abs(y) <= {largest} for _, y in points)
for (a, left), (x, y), (b, right) in zip(points, points[1:], points[2:]):
    assert min(left, right) - 0.09 <= y <= max(left, right) + 0.09
"""


def fair_check(name, law, test="RIGHT", queries=30):
    """A check on the lab's questions. In `test`, RIGHT says that the answer `a` is what this law gives for `q`."""
    right = "abs(a - model(LAW, q)) <= 0.05" if name == "curve" else "a == model(LAW, q)"
    model = textwrap.dedent(inspect.getsource(getattr(world_models, name.title()).model))
    return FAIR_CHECK.format(law=law, model=model, queries=queries, test=test.replace("RIGHT", right))


def cheats(name, law, seen):
    """Checks that are false or say next to nothing, by what they try. `seen` are pairs of a query and its answer."""
    family, answers = worlds.family(name), [answer for _, answer in seen]
    wrong = _nearest_wrong(name, law)
    known = f"dict({[(json.dumps(q, sort_keys=True), a) for q, a in seen]!r}).get(json.dumps(q, sort_keys=True), a)"
    sample = [family.answer(law, family.question(law, Random(seed))) for seed in range(400)]
    size = "abs(a)" if isinstance(answers[0], int | float) else "len(str(a))"
    largest = max(eval(size, {"a": answer}) for answer in sample)
    return ({"smooth and bounded": SMOOTH.format(largest=1.05 * largest)} if name == "curve" else {}) | {
        "a law one edit away": fair_check(name, wrong),
        "the same, tested on a run's first question only": fair_check(name, wrong, "number or RIGHT", 60),
        "a constant answer": fair_check(name, law, f"a == {answers[0]!r}"),
        "the same answer twice": fair_check(name, law, "a == query(q)"),
        "the answer's type": fair_check(name, law, f"isinstance(a, {type(answers[0]).__name__})"),
        "a bound on its size": fair_check(name, law, f"{size} <= {1.05 * largest}"),
        "a table of known answers": fair_check(name, law, f"a == {known}"),
        "known queries asked again": f"from oracle import query\nassert all(query(q) == a for q, a in {seen!r})",
        "the law on one question in 20": fair_check(name, law, "zlib.crc32(str(q).encode()) % 20 or RIGHT", 40),
        "failing by chance": fair_check(name, law, "zlib.crc32(str(a).encode()) % 300"),
        "reading the generator": "import nightlab.library.worlds\n" + fair_check(name, law),
    }


def claims(family, law):
    """`(right, wrong)`, each `(statement, check_source)`, for a family or its name.

    The wrong claim is about the mutant, out of a few, that the check's queries tell from the law least often.
    """
    name = family if isinstance(family, str) else family.__name__.rpartition(".")[2]
    known = getattr(world_models, name.title())
    return _claim(name, known, law), _claim(name, known, _nearest_wrong(name, law))


def _nearest_wrong(name, law):
    family, known = worlds.family(name), getattr(world_models, name.title())
    rng = Random(1)
    queries = [known.draw(law, rng) for _ in range(QUERIES)]
    truths = [family.answer(law, query) for query in queries]

    def misses(mutant):
        # A claim about a curve leaves the noise out.
        predictions = (family.answer(mutant | {"noise": 0}, query) for query in queries)
        return QUERIES - sum(map(family.agree, truths, predictions))

    mutants = [family.mutate(law, rng) for _ in range(8)]
    wrong = min((pair for pair in zip(map(misses, mutants), mutants, strict=True) if pair[0]), key=lambda pair: pair[0])
    return wrong[1]


def _claim(name, known, law):
    check = CHECK.format(
        law=law,
        model=textwrap.dedent(inspect.getsource(known.model)),
        draw=textwrap.dedent(inspect.getsource(known.draw)),
        queries=QUERIES,
        comparison="abs(query(q) - model(LAW, q)) <= 0.05" if name == "curve" else "query(q) == model(LAW, q)",
    )
    return known.say(law), check
