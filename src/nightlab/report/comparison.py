"""A comparison's evidence, in words and as a document."""

import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nightlab.decide.effect import MOST_PAIRS
from nightlab.files import write_whole
from nightlab.kinds.comparison.evidence import ComparisonEvidence
from nightlab.kinds.hypothesis.records import CONSENT
from nightlab.ledger import Ledger
from nightlab.report.claims import gain_text, interval_text, warnings, weaknesses
from nightlab.report.stops import stop_of
from nightlab.report.wording import Fact, counted, duration, figure, lab_option, near, one_line, sandbox_rows

if TYPE_CHECKING:
    from nightlab.kinds.hypothesis.evidence import HypothesisEvidence
    from nightlab.report.document import Block

_ANSWERS = {
    "better": "the treatment is better than the control",
    "worse": "the treatment is worse than the control",
    "too_small": "the treatment is better, but by less than {}",
    "no_gain": "the treatment gains less than {}, if anything",
    "fails": "the treatment fails more often than the control",
    "wide": "the trials cannot tell a gain of {} from none",
    "few_pairs": "too few pairs were run",
    "failures": "one of the two failed more often, so their scores do not settle it",
    "instance_luck": "the treatment ignores its seed, and its wins and losses across instances could be chance",
    "control": "the treatment scored better, but did not pass the evaluator's check",
}
_CHANGED_LINES = 6


def answer(evidence: ComparisonEvidence) -> str:
    """What the verdict means, without the verdict."""
    return _ANSWERS[evidence.ground].format(evidence.terms.effect_text) if evidence.ground and evidence.terms else ""


def headline(evidence: ComparisonEvidence) -> str:
    """The verdict, or why there is none."""
    if not evidence.verdict:
        return f"No verdict: {evidence.message or evidence.status}"
    caveats = "".join(f" ({weakness})" for weakness in weaknesses(evidence.self_reported, evidence.sandbox != "none"))
    return f"{evidence.verdict}{caveats}: {answer(evidence)}."


def result(evidence: ComparisonEvidence) -> Iterator[Fact]:
    """By how much and how surely, and what was tested."""
    if evidence.interval and evidence.relative is not None:
        sureness = f"{interval_text(evidence.interval, evidence.relative)}; {counted(evidence.pairs, 'pair')}"
        yield "Gain", f"{gain_text(evidence.gain, evidence.relative)} ({sureness})"
    if evidence.tested:
        yield "Tested", evidence.tested


def changed_lines(evidence: ComparisonEvidence) -> Iterator[Fact]:
    """The first few lines that the treatment changes."""
    diff = evidence.terms.diff.split("\n") if evidence.terms else []
    lines = [line for line in diff if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))]
    for line in lines[:_CHANGED_LINES]:
        yield "Change", one_line(f"{line[0]} {line[1:]}", 100)
    if len(lines) > _CHANGED_LINES:
        yield "Change", f"and {counted(len(lines) - _CHANGED_LINES, 'more line')}"


def details(evidence: ComparisonEvidence) -> Iterator[Fact]:
    """The scores, what the verdict rests on, and what it cost."""
    control, treatment, terms = evidence.control, evidence.treatment, evidence.terms
    if control and treatment and control.mean is not None:
        yield "Means", f"{figure(treatment.mean, 6)} for the treatment, {figure(control.mean, 6)} for the control"
    if control and treatment and (control.failures or treatment.failures):
        failed = f"The treatment failed {treatment.failures} of {treatment.runs} runs, and the control"
        yield "Failures", f"{failed} {control.failures}. The gain is over the pairs in which both have a score."
    if evidence.fault:
        yield "Fault", one_line(evidence.fault, 300)
    yield from _plan(evidence)
    if evidence.steady:
        yield "Rests on", "No score depended on its seed. If the programs fix their own seeds, this is one draw."
    elif evidence.interval:
        yield (
            "Rests on",
            "A t test over seeds, which assumes roughly bell-shaped noise and no rare large losses.",
        )
    yield from terms.remarks() if terms else ()
    if evidence.unseen:
        yield "Warning", "Nobody saw the treatment before it ran. Read the change: it may not be what the thesis says."
    if evidence.earlier_tests:
        earlier = ", ".join(evidence.earlier_tests[-5:])
        yield "Warning", f"The same two were compared before, in {earlier}. Each test is another chance of error."
    yield from warnings(evidence.self_reported, evidence.sandbox)
    yield from sandbox_rows(evidence.sandbox)
    for change in evidence.input_changes:
        yield "Changed", change
    if evidence.trials or evidence.model_calls:
        yield "Work", cost(evidence)


def _plan(evidence: ComparisonEvidence) -> Iterator[Fact]:
    if not (plan := evidence.plan) or not evidence.terms:
        return
    text = f"{counted(plan.pairs, 'pair')}, fixed after a pilot of {plan.pilot}"
    if plan.needed and plan.needed > plan.pairs and evidence.verdict not in ("CONFIRMED", "REFUTED"):
        text += f"; it takes about {plan.needed:,} to tell {evidence.terms.effect_text} from no effect"
        if plan.needed > MOST_PAIRS:
            text += f", and a test has at most {MOST_PAIRS:,}. Ask about a larger smallest_effect"
    if evidence.treatment and evidence.treatment.runs < plan.pairs:
        text += f"; the test ended after {evidence.treatment.runs}"
    yield "Plan", text


def next_steps(evidence: ComparisonEvidence) -> Iterator[Fact]:
    """Where the report is, and the command to run next."""
    folder, study = Path(evidence.folder), evidence.study
    option = lab_option(folder.parents[1])
    if not evidence.verdict:
        yield from waiting_step(evidence)
        return
    yield "Report", near(folder / "report.html")
    written, plan = evidence.terms and evidence.terms.written_by, evidence.plan
    if evidence.verdict == "CONFIRMED" and written:
        yield "Next", f"nightlab {'apply ' + study if evidence.repository else f'export {study} --out DIR'}{option}"
    elif evidence.ground in ("wide", "few_pairs") and plan and not written and (plan.needed or 0) <= MOST_PAIRS:
        pairs = min(max(plan.needed or 0, 2 * plan.pairs, 20), MOST_PAIRS)
        trials = 10 * math.ceil(0.3 * pairs) + 20  # with room for the pilot
        yield "Next", f"nightlab hypothesis run {shlex.quote(near(evidence.file))} --trials {trials}{option}"


def blocks(evidence: ComparisonEvidence) -> "list[Block]":
    """The evidence, as parts of a document."""
    from nightlab.report.document import FactList, Heading, Listing, Paragraph

    found: list[Block] = [Paragraph(headline(evidence), strong=True), FactList([*result(evidence), *details(evidence)])]
    if terms := evidence.terms:
        rows = [row for row in terms.rows() if row[0] in ("Thesis", "Trials")]
        found += [Heading("The change"), Listing("From the control to the treatment", terms.diff, "diff")]
        found += [Heading("Terms"), FactList([*rows, ("Lock", evidence.lock or "not yet locked")])]
    return found


def write_evidence(evidence: ComparisonEvidence) -> None:
    """Write the files of a comparison's folder, once there is a verdict."""
    if evidence.verdict and not (folder := Path(evidence.folder)).joinpath("report.html").exists():
        from nightlab.report.document import as_html, as_markdown

        title, parts = f"Comparison {evidence.study}", blocks(evidence)
        write_whole(folder / "evidence.json", f"{evidence.model_dump_json(indent=2)}\n".encode())
        write_whole(folder / "report.md", as_markdown(title, parts))
        write_whole(folder / "report.html", as_html(title, parts))


def cost(evidence: "HypothesisEvidence | ComparisonEvidence") -> str:
    """The trials, the model calls and the time that a hypothesis of either kind took."""
    calls = f" and {counted(evidence.model_calls, 'model call')} ({evidence.units:.2f} units)"
    return f"{counted(evidence.trials, 'trial')}{calls if evidence.model_calls else ''} in {duration(evidence.seconds)}"


def waiting_step(evidence: "HypothesisEvidence | ComparisonEvidence") -> Iterator[Fact]:
    """The command that takes a study with no verdict further."""
    option = lab_option(Path(evidence.folder).parents[1])
    if evidence.message == CONSENT:
        yield (
            "Next",
            f"nightlab hypothesis run {shlex.quote(near(evidence.file))} --study {evidence.study} --yes{option}",
        )
    elif evidence.status == "open":
        yield "Next", f"nightlab ask {evidence.study}{option}"
    else:
        with Ledger(Path(evidence.folder).parents[1]) as ledger:
            stop = stop_of(ledger, ledger.study(evidence.study))
        yield from (("Next", command + option) for command in (stop.commands[:1] if stop else []))
