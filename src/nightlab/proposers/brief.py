"""All that a proposer, a reviewer or a retrospective is shown. Only dev facts come into this module."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nightlab.decide.pairs import mean
from nightlab.problem import ENTRY, Program
from nightlab.problem.blocks import fixed_lines
from nightlab.problem.config import ProblemConfig
from nightlab.proposers.memory import Memory, recall
from nightlab.proposers.parents import Move
from nightlab.proposers.replies import fenced, one_line
from nightlab.proposers.tour import hot_functions, listed, tour
from nightlab.providers import Prompt

_MAX_ROWS = 30
_LEAST_PROFILE_MS = 200
_LONGEST_PROGRAM, _LONGEST_PATCH = 120_000, 6000  # characters that are shown whole

_ROLE = (
    "You improve a program, one idea at a time. Each version is run in a sandbox and scored by an independent "
    "verifier, and a gain counts only if it holds on fresh seeds and on instances that you never see."
)
_REPLY = """\
## How to answer
Start with one line: `IDEA: what you change, and why it should help`. Then give either each changed file, whole,
in a fenced code block with its name on the line before, or edits like this, as many as you need:

<<<<<<< SEARCH
whole lines, copied exactly from one place in the parent
=======
the lines that replace them
>>>>>>> REPLACE"""
_MARKS = (
    "Write the structure, and leave the numbers to the tuner: mark constants as `RATE = 0.1  # tune: 0.001..1 log`, "
    '`SIZE = 8  # tune: 2..40` or `MODE = "a"  # tune: a|b|c`.'
)
_ELSEWHERE = "The search has stalled. Look at another part of the code, or try another principle."
_TASKS = {
    "improve": "The parent is the best program so far. Make it better with one idea that has not been tried.",
    "branch": "The parent is not the leader, but {why}. Develop it with one idea, so that it beats the leader.",
    "crossover": "The parent is the leader. The second program is kept because {why}. Bring its strength into the "
    "parent.",
    "fresh": "The search has stalled. Write a whole new program on a different principle from all that was tried.",
    "repair": "The parent crashed. Fix the fault, keep its idea, and change nothing else.",
}


@dataclass(frozen=True)
class Task:
    instructions: str
    config: ProblemConfig
    time_limit: float
    contract: str
    included: Mapping[str, str]
    new_files: Sequence[str]  # globs
    device: str | None = None  # such as "an NVIDIA GPU", where the problem can use one and the machine is known
    raced: bool = True  # programs are compared; in a hunt only their solutions are


@dataclass(frozen=True)
class InstanceResult:
    instance: str
    score: float | None  # the mean over its seeds
    rival: float | None  # the leader's on the same seeds; for the leader itself, its parent's
    reference: float | None
    seconds: float
    notes: str
    printed: str  # the program's last line


@dataclass(frozen=True)
class Shown:
    """A program with its dev results."""

    program: Program
    idea: str
    results: Sequence[InstanceResult]
    profile: Mapping[str, int]  # milliseconds by FILE:LINE:FUNCTION
    failure: str  # the first, with its traceback and output
    network: str = ""  # of a training script: its graph, metrics and learning curve
    rival: str = "leader"  # whose scores stand beside its own


def proposal(
    task: Task,
    move: Move,
    parent: Shown,
    partner: Shown | None,
    memory: Memory,
    how: str | None = None,
    aim: str | None = None,
) -> Prompt:
    sections = _problem(task)
    blocks = any(map(fixed_lines, parent.program.own_texts.values()))
    if move.kind == "repair":  # a cheap call: no results, no memory
        sections += [
            f"## The parent\nIts idea: {parent.idea}",
            *_program(parent),
            *diagnostics(parent)[-1:],
        ]
    else:
        blank = move.kind == "fresh" and list(parent.program.files) == [ENTRY] and not blocks
        code = [] if blank else _program(parent)
        sections += [f"## The parent ({parent.program.id})", *code, *diagnostics(parent)]
        if partner:
            sections += ["## The second program", *_program(partner, brief=True), *diagnostics(partner)]
        sections += recall(memory)
    if move.kind == "fresh" and _is_large(parent.program):
        aim = aim or _ELSEWHERE
    goal = [aim or _TASKS[move.kind].format(why=move.why)]
    goal += ["Change only what lies between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END, and keep the markers."] * blocks
    goal += [_MARKS + " In C, C++ and Rust, write `// tune:`." * bool(task.config.build)]
    return Prompt(_ROLE, "\n\n".join([*sections, "\n".join(["## Your task", *goal]), how or _REPLY]))


def review(task: Task, parent: Program, candidate: Shown, outcome: str) -> Prompt:
    changes = candidate.program.patch_from(parent).decode(errors="replace")
    sections = [
        *_problem(task),
        f"## The candidate\nIts idea: {candidate.idea}\nMeasured: {outcome}",
        *_program(candidate, brief=True),
        *([f"What it changed:\n{fenced(changes, 'diff')}"] if len(changes) < _LONGEST_PATCH else []),
        *diagnostics(candidate),
        "## Your task\nReview this candidate in under 120 words, without code: any bug, wasted time or overfitting "
        "that you see, and the most promising next step.",
    ]
    return Prompt(
        "You review another engineer's program. Your review is advice; measurements decide.",
        "\n\n".join(sections),
    )


def retrospective(task: Task, leader: Shown, memory: Memory) -> Prompt:
    sections = [
        *_problem(task),
        "## The best program",
        *_program(leader, brief=True),
        *diagnostics(leader),
        *recall(memory),
        "## Your task\nWrite the lessons for whoever searches next, in under 200 words and without code: what "
        "helped, what did not and why, and what to try next. Claim only what these measurements show.",
    ]
    return Prompt("You look back on a search for a better program.", "\n\n".join(sections))


def diagnostics(shown: Shown) -> list[str]:
    """Results by instance, where the time went, and the first failure."""
    sections = []
    if results := shown.results:
        columns = {
            "dev instance": [r.instance for r in results],
            "score": ["failed" if r.score is None else _number(r.score) for r in results],
            f"{shown.rival}'s": [_number(r.rival) for r in results] if any(r.rival != r.score for r in results) else [],
            "reference": [_number(r.reference) for r in results],
            "from reference": [_from_reference(r) for r in results],
            "seconds": [f"{r.seconds:.2f}" for r in results],
            "notes": [one_line(r.notes, 200).replace("|", "/") for r in results],
            "last line printed": [one_line(r.printed, 300).replace("|", "/") for r in results],
        }
        columns = {title: cells[:_MAX_ROWS] for title, cells in columns.items() if any(cells)}
        rows = [list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True)]
        more = [f"(and {len(results) - _MAX_ROWS} more)"] * (len(results) > _MAX_ROWS)
        sections.append("\n".join([*(f"| {' | '.join(row)} |" for row in rows), *more, *_means(results, shown.rival)]))
    if shown.network:
        sections.append(shown.network)
    if sum(shown.profile.values()) >= _LEAST_PROFILE_MS and not shown.program.tree:
        sections.append(_profile(shown))
    if shown.failure:
        sections.append(f"How it failed:\n{fenced(shown.failure)}")
    return sections


def _from_reference(result: InstanceResult) -> str:
    if result.score is None or not result.reference:
        return ""
    return f"{(result.score - result.reference) / abs(result.reference):+.3%}"


def _means(results: Sequence[InstanceResult], rival: str) -> list[str]:
    scores = [r.score for r in results if r.score is not None]
    rivals = [r.rival for r in results if r.rival is not None]
    if len(scores) < len(results) or len(results) == 1:
        return []
    line = f"Mean of these: {_number(mean(scores))}"
    if len(rivals) == len(scores) and mean(rivals) != mean(scores):
        line += f" (the {rival}'s: {_number(mean(rivals))})"
    return [line]


def _profile(shown: Shown) -> str:
    if compiled := [*map(listed, hot_functions(shown.profile, native=True))]:
        return "\n".join(["Where its time went, on the first dev instance:", *compiled])
    total, functions, lines = sum(shown.profile.values()), Counter[str](), Counter[str]()
    sources = {name: text.split("\n") for name, text in shown.program.files.items()}
    for place, milliseconds in shown.profile.items():
        if found := re.fullmatch(r"(.*):([0-9]{0,9}):(.*)", place):
            functions[one_line(found[3], 60)] += milliseconds
            for text in sources.get(found[1], [])[int(found[2] or 0) - 1 : int(found[2] or 0)]:
                lines[one_line(text, 80)] += milliseconds
    shares = ", ".join(f"{name} {ms / total:.0%}" for name, ms in functions.most_common(6) if ms >= total / 50)
    busiest = [
        f"- {ms / total:.0%} at or just before `{text}`" for text, ms in lines.most_common(3) if ms >= total / 10
    ]
    return "\n".join([f"Where its time went: {shares}.", *busiest])


def _problem(task: Task) -> list[str]:
    config, better = task.config, {"min": "lower", "max": "higher"}
    cores = "one core" if config.threads == 1 else f"{config.threads} cores"
    gpu = f", {task.device or 'a GPU if the machine has one'}," if config.gpu else ""
    timed = "The score is the seconds from its start to its exit, if its answer is right. " * (
        config.objective == "time"
    )
    libraries = ", ".join(["the standard library", "NumPy", "SciPy", *config.requirements])
    rules = [
        task.contract,
        f"{timed}A {better[config.direction]} score is better.",
        f"A trial has {task.time_limit:g} s, {config.memory_mb} MB, {cores}{gpu} and no network.",
        "A program that crashes, times out or is infeasible more often than the leader is ruled out."
        if task.raced
        else "A run that crashes, or whose last solution is infeasible, finds nothing.",
        *([] if config.run else [f"Python can import {libraries}, and whatever the parent does."]),
        *([_new_files(task.new_files)] if task.new_files else []),
    ]
    for name, metric in config.metrics.items():
        if metric.direction:
            rules.append(f"`{name}` is a further objective, {better[metric.direction]} is better; trade-offs are kept.")
        rules += [
            f"`{name}` must be at {word} {limit:g}."
            for word, limit in (("least", metric.min), ("most", metric.max))
            if limit is not None
        ]
    sections = [task.instructions.strip(), "## Rules\n" + "\n".join(f"- {rule}" for rule in rules)]
    if task.included:
        shortened = {name: text if len(text) < 8000 else text[:8000] + "\n..." for name, text in task.included.items()}
        sections += ["## Files that it can use but you cannot change", *_files(shortened)]
    return sections


def _new_files(globs: Sequence[str]) -> str:
    return "You may add files." if "**" in globs else f"You may add files that match {', '.join(globs)}."


def _is_large(program: Program) -> bool:
    several = len(program.files) > 1
    return bool(program.tree) or (several and sum(map(len, program.files.values())) > _LONGEST_PROGRAM)


def _program(shown: Shown, *, brief: bool = False) -> list[str]:
    """Its files, whole. Of a large one, a tour; of a repository also, or with `brief` only, what it has changed."""
    program = shown.program
    if not _is_large(program):
        return _files(program.files)
    sections = [] if brief and program.tree else tour(program, shown.profile)
    if program.tree and program.files:
        patch = program.patch_from(replace(program, files={})).decode(errors="replace")
        rest = "\n(and more)" if len(patch) > _LONGEST_PATCH else ""
        sections.append(f"### How it differs from the start\n{fenced(patch[:_LONGEST_PATCH] + rest, 'diff')}")
    return sections


def _files(files: Mapping[str, str]) -> list[str]:
    return [f"{name}\n{fenced(text, 'python' if name.endswith('.py') else '')}" for name, text in files.items()]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.8g}"
