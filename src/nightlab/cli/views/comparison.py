"""A comparison in the terminal."""

from nightlab.cli.live import activities_only, live_view
from nightlab.cli.output import say, say_rows
from nightlab.kinds.comparison.evidence import ComparisonEvidence, ComparisonTold
from nightlab.kinds.comparison.terms import ComparisonTerms
from nightlab.report.comparison import changed_lines, details, headline, next_steps, result

TELL_OPTIONS = ""
running, telling = live_view, activities_only


def say_terms(terms: ComparisonTerms) -> None:
    """Print what the user is asked to agree to. A change that a model wrote is printed whole."""
    lines = terms.diff.rstrip().split("\n")
    shown = lines if terms.written_by else lines[:40]
    say("\n".join(shown) + (f"\n... and {len(lines) - len(shown):,} more lines\n" if shown != lines else "\n"))
    say_rows(terms.rows())


def say_summary(summary: ComparisonEvidence, whole: bool) -> None:
    """Print the verdict and its evidence, or the terms that wait for consent. `whole` adds the whole diff."""
    if summary.terms and not summary.lock:
        say_terms(summary.terms)
        say(f"\n{headline(summary)}", bold=True)
    else:
        say(headline(summary), bold=True)
        say_rows([*result(summary), *changed_lines(summary), *details(summary)])
    say_rows(next_steps(summary))
    if whole and summary.terms and summary.lock:
        say(f"\n{summary.terms.diff}")


def say_told(told: ComparisonTold, lab_option: str) -> None:
    """Print what has become of an agent's treatment."""
    say(told.verdict or f"Accepted. The study is {told.message}.", bold=True)
    say_rows([("Tested", told.tested), ("Next", f"nightlab show {told.study}{lab_option}")])
