"""All that an explorer is shown. The words here give the protocol; only world.md speaks of the world.

Nothing in this file may read the world's name, its secrets, or its audit and verify entries.
"""

from collections.abc import Sequence

from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.established import archive_text, bare_check, without_unreviewed
from nightlab.kinds.explore.law import Law
from nightlab.kinds.explore.records import ClaimRow, TurnRow
from nightlab.kinds.explore.scripts import CHECK_QUERIES, CHECK_SECONDS, STEP_QUERIES, STEP_SECONDS
from nightlab.proposers.replies import answer_of, fenced, one_line
from nightlab.providers import Prompt

MAX_STEPS = 8
PREDICTOR = "predictor"
_MOST_TOOLS, _MOST_QUESTIONS, _MOST_THREADS, _TOOL_CHARACTERS = 40, 10, 5, 8000

_EXPERIMENT = f"""\
An experiment, which runs for up to {STEP_SECONDS:g} s with Python, NumPy and SciPy:

PREDICTION: what you expect
CONFIDENCE: from 0 to 100, the chance that your assertions all hold or, with none, that the prediction does
ASSERT: optional, one a line: an expression about `result` (that variable of the program) or `output` (what it printed)
```python
the program
```"""

_TOOLS = """\
Any reply may also save tools. Later programs, that reply's included, get one with `from tools import NAME`:

TOOL: NAME
```python
the module
```"""

_PROTOCOL = f"""\
You explore a world, to find laws of it that are true and new. A thread has up to {MAX_STEPS} experiments and then \
ends. Each of your replies is exactly one of the moves below.

{_EXPERIMENT}

A claim, after at least two experiments that ran to their end. It ends the thread:

CLAIM: a general statement about the world, which stands on its own
SUPERSEDES: optional, the numbers of claims that it implies
ANSWERS: optional, the numbers of open questions
```python
a check: it tests the whole statement with `assert`, within {CHECK_SECONDS:g} s, and would fail if that were false
```

Other ways to end the thread:

QUESTION: what is still open, with whatever the next thread needs to know
NOISE: why there was nothing to find
REFUTE: the number of a claim; then a block with a program that asserts a counterexample to it, and passes

{_TOOLS}

A claim earns what its check adds to the archive. Its statement enters only if a judge reviews it; otherwise the check \
enters alone. A refusal, noise, and a claim that later proves false count against you. Surprise earns nothing by \
itself."""

_ORACLE = f"""\
The world answers through `from oracle import query`: {STEP_QUERIES} queries an experiment, {CHECK_QUERIES} a check. \
A check is credited only for what it predicts about queries that were never asked, so draw them at random; `random` \
is seeded for you. It must fail in worlds with another law."""

_QUESTIONS = f"""\
`from oracle import question` gives a random query. A check that asks only such queries earns five times as much as \
one that makes up its own. Keep your best model of the world as the tool `{PREDICTOR}`, whose \
`predict(q)` returns the answer that you expect, without the oracle."""

EPISODE_PROTOCOL = f"""\
Find the hidden law of a world. You have up to {MAX_STEPS} experiments and one claim. Each of your replies is exactly \
one of these two moves.

{_EXPERIMENT}

The claim, after at least two different experiments that asked the oracle. It ends the episode:

CLAIM: the law, in a sentence
```python
from oracle import query, question
for _ in range(50):
    q = question()
    assert query(q) == the answer that you work out from q
```

{_TOOLS}

`query(q)` is the world's answer, and `question()` gives a random q. An experiment may ask {STEP_QUERIES} queries of \
any kind. The claim's check may ask only those that `question()` gave it, and has {CHECK_SECONDS:g} s. It must \
judge each question by itself: in some runs, all the questions are the same.

Only the check is scored, not the sentence. It earns up to 1, by the share of new questions whose whole answer it \
predicts. A check that fails, or that predicts less than a quarter of them, costs 0.25, as does any other ending."""


def protocol(law: Law | None) -> str:
    """A thread's system message: the moves, and how this world is observed."""
    return "\n\n".join([_PROTOCOL, *([_ORACLE] if law else []), *([_QUESTIONS] if law and law.rules.question else [])])


def opening(view: Archive, methodology: str, challenge: ClaimRow | None) -> str:
    """A thread's first message. `challenge` is another agent's claim, for it to try to refute."""
    questions = view.open_questions()[-_MOST_QUESTIONS:]
    threads = [] if view.sibling else view.threads.latest(_MOST_THREADS, study=view.name, cohort=None)
    faults = [f"- {one_line(t.reason)}" for t in threads if t.outcome in ("refused", "noise")]
    task = "Begin a thread with an experiment."
    if challenge:
        check = fenced(bare_check(view, challenge), "python")
        task += f" Another agent made claim {challenge.number}: try to refute it, or else go your own way. Its check:"
        task += f"\n{check}"
    sections = {
        "The world": view.text(),
        "Your methodology": methodology,
        "Claims in the archive": archive_text(view) or "None yet.",
        "Tools": _tools(view),
        "Open questions": "\n".join(f"{question.number}. {question.text}" for question in questions),
        "Recent threads that came to nothing": "\n".join(faults),
        "Your task": task,
    }
    return "\n\n".join(f"## {title}\n{text}" for title, text in sections.items() if text)


def _tools(view: Archive) -> str:
    room, shown = _TOOL_CHARACTERS, []
    for name, blob in sorted(view.toolbox().items(), key=lambda tool: tool[0] != PREDICTOR)[:_MOST_TOOLS]:
        source = view.ledger.text(blob)
        if len(source) > room:
            source = "\n".join(line[:120] for line in source.split("\n") if line.startswith(("def ", "class ")))[:400]
        room -= len(source)
        shown.append(f"{name}\n{fenced(source, 'python')}")
    return "\n".join(shown)


def conversation(archive: Archive, brief: str, turns: Sequence[TurnRow]) -> list[tuple[str, str]]:
    """Roles and texts, from the brief to the feedback on the last turn."""
    messages = [("user", without_unreviewed(archive, archive.ledger.text(brief)))]
    for turn in turns:
        messages += [("assistant", archive.ledger.text(turn.reply)), ("user", turn.feedback or "")]
    return messages


def prompt(archive: Archive, system: str, brief: str, turns: Sequence[TurnRow]) -> Prompt:
    """The thread so far as one user message, which is what every provider takes."""
    (_, first), *later = conversation(archive, brief, turns)
    titles = {"assistant": "Your reply", "user": "The lab's answer"}
    sections = [
        f"## {titles[role]}\n{(answer_of(text) if role == 'assistant' else text)[:30_000]}" for role, text in later
    ]
    return Prompt(archive.ledger.text(system), "\n\n".join([first, *sections]))
