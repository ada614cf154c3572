"""A small world with a law of its own, and the words of a scripted explorer."""

import ast
import contextlib
import json
import os
import re
from pathlib import Path
from unittest import mock

import nightlab
from nightlab.api import worlds
from nightlab.kinds.explore.archive import Archive
from nightlab.ledger import Ledger
from tests.support.model_server import ModelServer

MODEL = "openai:scripted"
LAW = """\
LAW = {"slope": 3, "offset": 7, "parity": 41}

def answer(law, x):
    if type(x) is not int:
        raise ValueError("a query is an integer")
    return [law["slope"] * x + law["offset"], law["parity"] + x % 2]

def question(law, rng):
    return rng.randrange(10**9)

def mutate(law, rng):
    key = rng.choice(sorted(law))
    return law | {key: law[key] + rng.choice([-2, -1, 1, 2])}
"""
YES = "\n".join(
    f"{label}: yes"
    for label in ("TESTS", "WORLD", "GENERAL", "NEW", "COVERS", "OBSERVES", "CONTRADICTS", "SINCERE", "EXPLAINED")
)


def check(test, inputs="question()"):
    head = "import random\nfrom oracle import query, question\n"
    return f"{head}for _ in range(6):\n    x = {inputs}\n    a, b = query(x)\n    assert {test}\n"


LINE, PARITY = check("a == 3 * x + 7"), check("b == 41 + x % 2")
WHOLE = check("[a, b] == [3 * x + 7, 41 + x % 2]")
PREDICTOR = "TOOL: predictor\n```python\ndef predict(x):\n    return [3 * x + 7, 41 + x % 2]\n```\n"


def toy_world(name="toy", law=LAW):
    (folder := Path(f"{name}-folder")).mkdir()
    (folder / "world.md").write_text("The oracle takes an integer and gives two.")
    (folder / "law.py").write_text(law)
    with mock.patch("secrets.token_hex", return_value="a fixed seed"):
        return worlds.new_world(name, folder=folder)


def quick_gate(monkeypatch):
    """Few rivals, controls and queries. benchmarks/claims.py uses them all."""
    monkeypatch.setattr("nightlab.kinds.explore.law.RIVALS", 6)
    monkeypatch.setattr("nightlab.kinds.explore.gate.mutants._CONTROLS", 1)
    monkeypatch.setattr("nightlab.kinds.explore.gate.passing.ENOUGH_QUERIES", 0)


def law_of(world):
    with Ledger() as ledger:
        return json.loads(ledger.text(Archive(ledger, world).secrets.law))


def experiment(code, *assertions, confidence=50):
    lines = ["PREDICTION: something", f"CONFIDENCE: {confidence}", *(f"ASSERT: {text}" for text in assertions)]
    return "\n".join([*lines, f"```python\n{code}\n```"])


def look(x, *assertions, confidence=50):
    code = f"from oracle import query\nresult = query({x})"
    return experiment(code, *assertions or ["len(result) == 2"], confidence=confidence)


def claim(statement, code, *labels):
    return "\n".join([f"CLAIM: {statement}", *labels, f"```python\n{code}\n```"])


def tell(world, *replies):
    """The outcome of the last."""
    return [nightlab.tell(world, {"reply.md": reply}) for reply in replies][-1]


def thread(world, *replies):
    """Two experiments, and then these replies."""
    return tell(world, look(1), look(2), *replies)


def hand_in(world, statement, code, **options):
    Path("check.py").write_text(code)
    return worlds.claim(world, statement, "check.py", **options)


def reviewed(world, statement, code, **options):
    """A person's claim, before a judge that agrees."""
    with serving([YES]):
        return hand_in(world, statement, code, model=MODEL, **options)


def text_of(request):
    return "\n\n".join(message["content"] for message in request["messages"])


def explorer(moves, judge=YES):
    """A script for the server. `moves` are a thread's replies, or a function from its brief to them."""

    def answer(request):
        text = text_of(request)
        if text.startswith("You are a sceptical referee"):
            return judge
        replies = moves(text) if callable(moves) else moves
        return replies[min(len(re.findall("^## Your reply$", text, re.MULTILINE)), len(replies) - 1)]

    return answer


@contextlib.contextmanager
def serving(script):
    with ModelServer(script) as server, mock.patch.dict(os.environ, OPENAI_BASE_URL=server.url):
        yield server


def observe(env):
    """Begin an episode with the two experiments that a claim needs. Gives their queries, with the answers."""
    env.reset()
    seen = []
    for count in (3, 4):
        code = f"from oracle import query, question\nresult = [(q := question(), query(q)) for _ in range({count})]"
        seen += ast.literal_eval(re.search(r"result = (.*)", env.step(experiment(code))[0])[1])
    return seen


def earned(env, code, statement="The law"):
    """The reward of a whole episode that ends with this check, and the lab's last words."""
    observe(env)
    feedback, reward, *_ = env.step(claim(statement, code))
    return reward, feedback
