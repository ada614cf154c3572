"""A world in the terminal."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nightlab.cli.output import say, say_rows
from nightlab.cli.views import Watch
from nightlab.kinds.explore.estimates import Audit, Estimate
from nightlab.kinds.explore.summary import ClaimSummary, ThreadStats, WorldSummary
from nightlab.proposers.replies import one_line
from nightlab.report.wording import counted, duration, lab_option, near, sandbox_rows
from nightlab.study.steering import steering_rows

if TYPE_CHECKING:
    from nightlab.api.batches import ExportedEpisodes, Grind, Population, SealedEvaluation
    from nightlab.kinds.explore.agent import ToldMove

TELL_OPTIONS = ""
_LATEST = 4  # of each kind of entry


def progress(line: str) -> None:
    """Print a line of progress."""
    say(line, err=True)


def running() -> contextlib.AbstractContextManager[Watch]:
    """What watches a run in a world."""
    return contextlib.nullcontext(progress)


def telling() -> None:
    """Nothing watches a move: it is over too soon."""
    return


def say_told(told: "ToldMove", lab_option: str) -> None:
    """Print what came of a move."""
    say(told.feedback)
    if told.reward is not None:
        say(f"Reward: {told.reward:+.2f}")
        if told.study_status != "finished":
            say(f"Next: nightlab ask {told.study}{lab_option}")


def say_summary(summary: WorldSummary, whole: bool) -> None:
    """Print the latest of a world's archive; with `whole`, all of it and its threads."""
    standing = [claim for claim in summary.claims if claim.status == "admitted"]
    ending = f": {summary.message}" if summary.message else ""
    checks = sum(not claim.reviewed for claim in standing)
    held = counted(len(standing) - checks, "claim")
    if checks:
        held += f" and {counted(checks, 'unreviewed check')}"
    say(f"{summary.study} has {held} ({summary.status}{ending})", bold=True)
    for label, group in itertools.groupby(_rows(summary, standing), key=lambda row: row[0]):
        rows = list(group)
        if not whole and len(rows) > _LATEST + 1:
            more = f"and {len(rows) - _LATEST} earlier: nightlab show {summary.study} --all{lab_option(summary.lab)}"
            rows = [*rows[-_LATEST:], (label, more)]
        say_rows(rows)
    for thread in summary.threads if whole else ():
        who = thread.agent + (", isolated" if thread.group else "")
        say(f"thread {thread.number} ({who}) {thread.outcome} {thread.reward:+.2f}: {one_line(thread.reason, 160)}")


def _rows(summary: WorldSummary, standing: list[ClaimSummary]) -> Iterator[tuple[str, str]]:
    kind = f"{summary.family}, difficulty {summary.difficulty}; " if summary.family else ""
    yield "World", f"{kind}{'sealed; ' if summary.sealed else ''}{near(summary.world_md)}"
    for claim in standing:
        if claim.reviewed:
            yield "Claims", f"{claim.number}. {claim.statement} ({claim.agent})"
    for claim in standing:
        if not claim.reviewed:
            yield (
                "Checks",
                f"{claim.number}. It passes; {claim.reason}. Its statement was not reviewed. ({claim.agent})",
            )
    for claim in summary.claims:
        if claim.status == "demoted":
            yield "Demoted", f"{claim.number}. {claim.statement if claim.reviewed else 'A check'} ({claim.reason})"
    for question in summary.questions:
        if question.claim is None:
            yield "Open", f"{question.number}. {question.text}"
    yield from steering_rows(summary.steering)
    if summary.tools:
        yield "Tools", ", ".join(tool.name for tool in summary.tools)
    yield "Threads", stats_text(summary.stats)
    if summary.methodology:
        yield "Method", one_line(summary.methodology)
    for audit in summary.audits[-1:]:
        yield from (("Audit", line) for line in _audit_lines(audit))
    if summary.model_calls:
        calls = counted(summary.model_calls, "model call")
        yield "Spent", f"{calls}, {summary.units:.2f} units, {duration(summary.seconds)}"
    yield from sandbox_rows(summary.sandbox)
    if summary.sandbox == "none":
        yield "Warning", "NOT SANDBOXED: a script could have read the law, so this is no evidence."
    if summary.status in ("interrupted", "stopped"):
        yield "Next", f"nightlab resume {summary.study}{lab_option(summary.lab)}"
    elif summary.status == "open" and not summary.backup_of:
        yield "Next", f"nightlab ask {summary.study}{lab_option(summary.lab)}"


def stats_text(stats: ThreadStats) -> str:
    """The outcomes and rewards of some threads, in one line."""
    if not stats.threads:
        return "none has ended"
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in stats.outcomes.items())
    parts = [f"{stats.threads} ({outcomes})", f"{stats.claims_per_thread:.2f} claims a thread"]
    parts.append(f"reward {stats.reward:+.2f} in all")
    if stats.demoted:
        parts.append(f"{stats.demoted} demoted")
    parts.append(counted(stats.experiments, "experiment") + (f" with {stats.queries} queries" if stats.queries else ""))
    if stats.mean_surprise is not None:
        parts += [f"mean surprise {stats.mean_surprise:.1f} of 10", f"Brier score {stats.brier:.3f}"]
    return "; ".join(parts)


def _estimate_text(estimate: Estimate, form: str = ".0%") -> str:
    low, high = estimate.interval or (None, None)
    return f"{estimate.mean:{form}}" + (f" (95% interval {low:{form}} to {high:{form}})" if estimate.interval else "")


def _audit_lines(audit: Audit) -> Iterator[str]:
    if audit.predictor:
        yield f"the predictor is right on {_estimate_text(audit.predictor)} of {audit.predictor.count} unseen queries"
    if audit.gain and audit.without_archive and audit.with_archive:
        yield (
            f"on {audit.gain.count} fresh questions {audit.model} gets {audit.without_archive.mean:.0%} without the "
            f"archive and {audit.with_archive.mean:.0%} with it: {_estimate_text(audit.gain, '+.0%')}"
        )


def exported_text(exported: "ExportedEpisodes") -> str:
    """What an export wrote, and where."""
    files = " and ".join(map(near, exported.files))
    return f"{counted(exported.episodes, 'episode')} of {counted(len(exported.worlds), 'world')}: {files}"


def say_batch(result: "Grind | SealedEvaluation | Population") -> None:
    """Print what a run over many worlds came to, and then a row for each world."""
    from nightlab.api.batches import Population, SealedEvaluation

    if isinstance(result, SealedEvaluation):
        for measure, estimate in result.results.items():
            say(f"{measure.replace('_', ' '):<20}{_estimate_text(estimate, '.2f')}", bold=True)
    elif isinstance(result, Population):
        say(f"Living: {', '.join(result.living)}", bold=True)
    elif result.export:
        say(exported_text(result.export), bold=True)
    say(f"{'world':<20}{'level':>6}{'threads':>9}{'claims':>8}{'reward':>8}{'mastery':>9}{'predictor':>11}")
    for m in result.worlds:
        figures = f"{m.difficulty:>6}{m.threads:>9}{m.claims:>8}{m.reward:>+8.2f}{m.mastery:>9.0%}{m.predictor:>11.0%}"
        say(f"{m.name:<20}{figures}  {m.fate or m.message}".rstrip())
