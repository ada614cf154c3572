"""What an archive is good for, on fresh questions. No explorer ever sees any of this."""

import functools
import json
import random
import re
from collections.abc import Callable
from typing import Any

from nightlab.errors import InputError
from nightlab.kinds.answers import code_blocks
from nightlab.kinds.explore.brief import PREDICTOR
from nightlab.kinds.explore.established import archive_text
from nightlab.kinds.explore.estimates import Audit, Estimate, gain_of, share_of
from nightlab.kinds.explore.law import FAULTS, Law
from nightlab.kinds.explore.plan import WorldPlan
from nightlab.kinds.explore.scripts import SCRIPT, STEP_SECONDS, Script
from nightlab.kinds.explore.world import OpenWorld
from nightlab.proposers.edits import InvalidReply
from nightlab.proposers.replies import answer_of, fenced
from nightlab.providers import Prompt

PREDICTOR_QUESTIONS = 200
_A_RUN = 20  # questions in one run of the predictor, and in one call of a model
_PREDICT = """\
import json
from tools.{tool} import predict
result = []
for q in json.loads({questions!r}):
    try:
        result.append(json.dumps(predict(q), default=lambda array: array.tolist()))
    except Exception:
        result.append("")
"""
_PRINTS = "What does each program print?"
_WRITE = (
    "Write {count} short Python programs, each in a fenced block of its own. Each prints one short line, always the "
    "same, that depends on how this world behaves and is hard to guess."
)

Question = tuple[str, Callable[[str], bool]]  # as it is shown, and whether an answer to it is right


def audit(world: OpenWorld, plan: WorldPlan | None) -> str | None:
    """Record an audit, and say why if it fell short. Without a plan only the predictor is scored."""
    archive = world.archive
    draws = archive.draws("audit", archive.next_number(archive.entries))
    found, ending = Audit(claims=len(archive.standing()), predictor=score_predictor(world, draws)), None
    if not plan and not found.predictor:
        raise InputError(f"{archive.name} has no predictor to score. To audit its claims, name a model with --model.")
    if plan:
        found.model = next(iter(plan.agents.values()))

        def ask(*sections: str) -> str:
            text = "\n\n".join([f"## The world\n{archive.text()}", *sections])
            prompt = Prompt("You answer questions about a world.", text)
            return answer_of(world.reply("audit", found.model or "", prompt, plan.id))

        law, count = world.law(archive), plan.count or 0
        if law and law.rules.question:
            questions = _fresh(law, archive.seen(), count, draws)
        else:
            questions = _written(world, ask(f"## Your task\n{_WRITE.format(count=count)}"))[:count]
        if questions:
            known = f"## What is known of it\n{archive_text(archive) or 'Nothing.'}"
            task = "What does the oracle answer to each query, as JSON?" if law and law.rules.question else _PRINTS
            before = _quiz(lambda text: ask("## What is known of it\nNothing.", text), task, questions)
            after = _quiz(lambda text: ask(known, text), task, questions)
            found.without_archive, found.with_archive = share_of(before), share_of(after)
            found.gain = gain_of(before, after)
        else:
            ending = "there was no usable fresh question"
    archive.enter("audit", found.model_dump())
    return ending


def score_predictor(world: OpenWorld, draws: random.Random) -> Estimate | None:
    """The predictor's accuracy on queries that were never asked. It gets no oracle, and a crash is a wrong answer."""
    archive, law = world.archive, world.law(world.archive)
    tools = archive.sources(archive.toolbox())
    if not law or not law.rules.question or PREDICTOR not in tools:
        return None
    questions, hits = _fresh(law, archive.seen(), PREDICTOR_QUESTIONS, draws), []
    for start in range(0, len(questions), _A_RUN):
        some = questions[start : start + _A_RUN]
        code = _PREDICT.format(tool=PREDICTOR, questions=f"[{','.join(query for query, _ in some)}]")
        ran = world.runner(archive).run(Script(code, tools).files, start, seconds=STEP_SECONDS, queries=0)
        answers = ran.report.listed(len(some)) or [""] * len(some)
        hits += [right(str(answer)) for (_, right), answer in zip(some, answers, strict=True)]
    return share_of(hits) if hits else None


def _fresh(law: Law, seen: set[str], count: int, draws: random.Random) -> list[Question]:
    queries: dict[str, Any] = {}
    for _ in range(10 * count):
        query = law.question(draws)
        answered, truth = law.answer(query)
        if answered and query not in seen:
            queries[query] = truth
        if len(queries) == count:
            break
    return [(query, functools.partial(_agrees, law, truth)) for query, truth in queries.items()]


def _agrees(law: Law, truth: Any, answer: str) -> bool:
    try:
        return bool(law.rules.agree(truth, json.loads(answer)))
    except (ValueError, *FAULTS):
        return False


def _written(world: OpenWorld, reply: str) -> list[Question]:
    """The model wrote these without the archive; the sandbox gives their answers."""
    try:
        programs = code_blocks(reply.split("\n"))
    except InvalidReply:
        return []
    runner, questions = world.runner(world.archive), list[Question]()
    for program in dict.fromkeys(programs):
        first, second = (runner.run({SCRIPT: program}, seed).report for seed in (1, 2))
        line = first.output.strip()
        if first == second and first.end == "passed" and line and "\n" not in line:
            questions.append((f"\n{fenced(program, 'python')}", line.__eq__))
    return questions


def _quiz(ask: Callable[[str], str], task: str, questions: list[Question]) -> list[bool]:
    hits = []
    for start in range(0, len(questions), _A_RUN):
        some = dict(enumerate(questions[start : start + _A_RUN], 1))
        listed = "\n".join(f"Question {number}: {text}" for number, (text, _) in some.items())
        reply = ask(
            f"## Your task\n{task} Give each answer one line, as `ANSWER 1: ...`; guess if you must.\n\n{listed}"
        )
        answers = dict(re.findall(r"(?im)^\W*answer ([0-9]+)[*_ ]*:(?:\*\*)?(.*)", reply))
        hits += [right(answers.get(str(number), "").strip().strip("`")) for number, (_, right) in some.items()]
    return hits
