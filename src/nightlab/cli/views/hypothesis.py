"""A hypothesis study in the terminal."""

from nightlab.cli.live import activities_only, live_view
from nightlab.cli.output import say, say_rows
from nightlab.kinds.hypothesis.agent import HypothesisTold
from nightlab.kinds.hypothesis.evidence import HypothesisEvidence
from nightlab.kinds.hypothesis.records import CONSENT
from nightlab.kinds.hypothesis.terms import HypothesisTerms
from nightlab.report.hypothesis import details, headline, next_steps

TELL_OPTIONS = ' --idea "..."'
running, telling = live_view, activities_only


def say_terms(terms: HypothesisTerms) -> None:
    """Print what the user is asked to agree to."""
    say_rows(terms.rows())


def say_summary(summary: HypothesisEvidence, whole: bool) -> None:
    """Print the verdict and its evidence; with `whole`, the gates, the terms and each design too."""
    if summary.terms and summary.message == CONSENT:
        say_terms(summary.terms)
        say("")
    say(headline(summary), bold=True)
    say_rows(details(summary))
    say_rows(next_steps(summary))
    if not whole or not summary.terms or not summary.lock:
        return
    say("")
    say_rows(("Passed", f"{gate.name}: {gate.finding}") for gate in summary.gates if gate.passed)
    say_rows(row for row in summary.terms.rows() if row[0] != "Tested" or not summary.verdict)
    for one in summary.experiments:
        size = f", {one.score:.5g} with {one.parameters:,} parameters" if one.score is not None else ""
        marks = (", on the front" if one.on_front else "") + (", stale" if one.stale else "")
        say(f"#{one.number} {one.id} {one.status}{size}{marks}: {one.reason.partition(chr(10))[0]} | {one.idea}")


def say_told(told: HypothesisTold, lab_option: str) -> None:
    """Print what became of an answer or design, and the next step."""
    say(f"{told.id} {told.status}: {told.reason.partition(chr(10))[0]}" if told.id else "Accepted.", bold=True)
    if told.diagnostics:
        say(f"\n{told.diagnostics}\n")
    verb = "ask" if told.study_status == "open" and told.message != CONSENT else "show"
    rows = [("Study", told.verdict or told.message)]
    if told.verdict and told.tested:
        rows.append(("Tested", told.tested))
    say_rows([*rows, ("Next", f"nightlab {verb} {told.study}{lab_option}")])
