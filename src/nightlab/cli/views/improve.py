"""An improve study in the terminal."""

from typing import TYPE_CHECKING

from nightlab.cli.live import activities_only, live_view
from nightlab.cli.output import say, say_rows
from nightlab.report.text import answer, details, essentials, told_rows
from nightlab.study.summary import Summary

if TYPE_CHECKING:
    from nightlab.study.agent import Told

TELL_OPTIONS = ' --idea "..."'
running, telling = live_view, activities_only


def say_summary(summary: Summary, whole: bool) -> None:
    """Print the result on one screen; with `whole`, every fact and candidate."""
    first, *rest = answer(summary)
    say(first, bold=True)
    say("\n".join([*rest, ""]))
    say_rows(details(summary) if whole else essentials(summary))
    if whole and summary.candidates:
        say("")
        for c in summary.candidates:
            reason = "; ".join(filter(None, [c.reason.partition("\n")[0], c.confirmation]))
            say(f"#{c.number} {c.id} {c.status}: {reason}" + (f" | {c.idea}" if c.idea else ""))


def say_told(told: "Told", lab_option: str) -> None:
    say(f"{told.id} {told.status}: {told.reason.partition(chr(10))[0]}", bold=True)
    if told.diagnostics:
        say(f"\n{told.diagnostics}\n")
    say_rows(told_rows(told, lab_option))
