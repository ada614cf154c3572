"""A hypothesis study's evidence, in words and as a document."""

from collections.abc import Iterator
from pathlib import Path

from nightlab.files import write_whole
from nightlab.kinds.hypothesis.evidence import CONVERGED, HypothesisEvidence
from nightlab.report.comparison import cost, waiting_step
from nightlab.report.document import Block, FactList, Heading, Paragraph, TableBlock, as_html, as_markdown
from nightlab.report.overview import as_json
from nightlab.report.wording import Fact, counted, lab_option, near, sandbox_rows, tally
from nightlab.study.steering import steering_rows


def headline(evidence: HypothesisEvidence) -> str:
    """The verdict, or why there is none."""
    caveat = " (not sandboxed)" if evidence.sandbox == "none" else ""
    if not evidence.verdict:
        return f"No verdict: {evidence.message or evidence.status}"
    found = "a" if evidence.verdict == "DISCOVERY_CONFIRMED" else "no"
    return f"{evidence.verdict}{caveat}: the search found {found} network that meets the terms."


def details(evidence: HypothesisEvidence) -> Iterator[Fact]:
    """What was tested, why the verdict is as it is, and what it cost."""
    for reason in evidence.reasons:
        yield "Because", reason
    if evidence.verdict and evidence.tested:
        yield "Tested", evidence.tested
    if finalist := next((e for e in evidence.experiments if evidence.finalist and e.id == evidence.finalist.id), None):
        yield "Finalist", f"{finalist.id}, {finalist.design} ({finalist.framing})"
    for line in evidence.numbers():
        yield "Test", line
    if evidence.verdict == "DISCOVERY_CONFIRMED" and evidence.judge and evidence.judge.outcome == "not judged":
        yield "Judge", f"none: {evidence.judge.reason}"
    if evidence.lock:
        yield "Search", _search(evidence)
        tuned = counted(evidence.baseline_settings, "other setting")
        yield "Baseline", "the task's own train.py" + (f", and {tuned} of it" if evidence.baseline_settings else "")
        yield "Lock", evidence.lock
    yield from steering_rows(evidence.steering)
    if evidence.test_uses > 1:
        yield "Warning", f"{evidence.test_uses} studies of this lab have used this test data."
    if evidence.terms and evidence.terms.drafted:
        yield "Warning", "A model drafted the task and the baseline. The verdict is about them as drafted."
    if evidence.terms and evidence.terms.rests_on_a_count:
        yield "Warning", "Self-reported: a criterion uses the examples trained on, which are counted in the sandbox."
    yield from sandbox_rows(evidence.sandbox)
    if evidence.sandbox == "none":
        yield "Warning", "NOT SANDBOXED: candidates could read the test data."
    yield "Work", cost(evidence)


def _search(evidence: HypothesisEvidence) -> str:
    candidates = tally((experiment.status for experiment in evidence.experiments), "candidate")
    classes = len({experiment.architecture_class for experiment in evidence.experiments} - {None})
    ending = {None: "not ended", CONVERGED: CONVERGED}.get(evidence.ending, f"not converged: {evidence.ending}")
    return f"{candidates} in {classes} {'class' if classes == 1 else 'classes'}; {ending}"


def next_steps(evidence: HypothesisEvidence) -> Iterator[Fact]:
    """Where the report is, and the command to run next."""
    option = lab_option(Path(evidence.folder).parents[1])
    if evidence.verdict:
        yield "Report", near(str(Path(evidence.folder, "report.html")))
        yield "Next", f"nightlab report {evidence.study} --out {evidence.study}-report{option}"
    else:
        yield from waiting_step(evidence)


def blocks(evidence: HypothesisEvidence) -> list[Block]:
    """The evidence, as parts of a document."""
    found: list[Block] = [Paragraph(headline(evidence), strong=True), FactList([*details(evidence)])]
    if evidence.gates:
        rows = [(f"{'Passed' if gate.passed else 'FAILED'}", f"{gate.name}: {gate.finding}") for gate in evidence.gates]
        found += [Heading("End gates, on the test data"), FactList(rows)]
    if judge := evidence.judge:
        model = f" ({judge.model})" if judge.model else ""
        found += [Heading("Judge"), Paragraph(f"{judge.outcome}{model}: {judge.reason}")]
    if evidence.terms:
        found += [Heading("Terms"), FactList([*evidence.terms.rows()])]
    experiments = [
        {
            **one.model_dump(include={"number", "id", "design", "framing", "refines", "status"}),
            "class": one.architecture_class,
            "score": one.score,
            "parameters": one.parameters,
            "marks": ", ".join(name for name, holds in (("front", one.on_front), ("stale", one.stale)) if holds),
            "reason": one.reason,
        }
        for one in evidence.experiments
    ]
    return found + ([Heading("Experiments, on validation"), TableBlock(experiments)] if experiments else [])


def write_evidence(evidence: HypothesisEvidence) -> None:
    """Write the files of a hypothesis study's folder, once there is a verdict."""
    if evidence.verdict:
        title, parts, folder = f"Hypothesis study {evidence.study}", blocks(evidence), Path(evidence.folder)
        write_whole(folder / "evidence.json", as_json(evidence))
        write_whole(folder / "report.md", as_markdown(title, parts))
        write_whole(folder / "report.html", as_html(title, parts))
