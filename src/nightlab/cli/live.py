"""A running study on stderr."""

import contextlib
import math
import sys
from collections.abc import Iterator

from nightlab.cli.output import harmless
from nightlab.report.wording import duration
from nightlab.study.study import CONFIRMING, Progress, Watcher


@contextlib.contextmanager
def live_view() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield _plain_lines()
        return
    from nightlab.cli.panels import study_panel  # slow to import

    with study_panel() as watch:
        yield watch


def activities_only() -> Watcher:
    """For an agent, which may see that confirmation is under way but none of its figures."""
    shown = {""}

    def watch(progress: Progress) -> None:
        if progress.activity not in shown:
            shown.add(progress.activity)
            print(f"{progress.activity} ...", file=sys.stderr, flush=True)

    return watch


def _plain_lines() -> Watcher:
    """For a log. A test gives no line until it ends, so its start is told."""
    told = {""}

    def watch(progress: Progress) -> None:
        line = progress.line
        if not line and progress.activity.startswith(CONFIRMING) and progress.activity not in told:
            told.add(progress.activity)
            line = f"{progress.activity} ..."
        if line:
            spend = f", {progress.units:.2f} units" if progress.model_calls else ""
            left = f", {duration(progress.seconds_left)} left" if math.isfinite(progress.seconds_left) else ""
            print(harmless(f"[{progress.trials} trials{spend}{left}] {line}"), file=sys.stderr, flush=True)

    return watch
