"""What moves on a terminal: a running study's panel, and the bars of downloads."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from rich import progress as bar
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.rule import Rule
from rich.spinner import Spinner
from rich.text import Text

from nightlab.cli.output import harmless
from nightlab.report.claims import gain_text
from nightlab.report.wording import counted, duration
from nightlab.study.study import Progress, Watcher

_STYLES = {
    " leader: ": "cyan",
    " failed: ": "red",
    " invalid: ": "yellow",
    " rejected: ": "dim",
    " duplicate: ": "dim",
}


@contextlib.contextmanager
def study_panel() -> Iterator[Watcher]:
    """A line for each event, and a panel beneath them."""
    panel = _Panel()
    with Live(panel, console=Console(stderr=True), refresh_per_second=2, transient=True) as live:

        def watch(progress: Progress) -> None:
            panel.latest = progress, time.monotonic()
            if line := progress.line:
                style = next((style for word, style in _STYLES.items() if word in line[:32]), "bold")
                live.console.print(Text(harmless(line), style), no_wrap=line[0] == "#", overflow="ellipsis")

        yield watch


@contextlib.contextmanager
def download_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    columns = (bar.TextColumn("{task.description}", markup=False), bar.BarColumn(), bar.DownloadColumn())
    tasks: dict[str, bar.TaskID] = {}
    with bar.Progress(*columns, console=Console(stderr=True)) as bars:

        def report(name: str, done: int, total: int | None) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(harmless(name), total=total)
            bars.update(tasks[name], completed=done)

        yield report


class _Panel:
    def __init__(self) -> None:
        self.latest: tuple[Progress, float] | None = None
        self._spinner = Spinner("dots")

    def __rich__(self) -> RenderableType:
        if not self.latest:
            return Text("starting")
        now, at = self.latest
        work = [f"candidate {now.candidates}" + (f" of {now.most_candidates}" if now.most_candidates else "")]
        work.append(counted(now.trials, "trial"))
        if now.model_calls:
            budget = "" if now.budget is None else f" of {now.budget:g}"
            work.append(f"{counted(now.model_calls, 'model call')}, {now.units:.2f}{budget} units")
        else:
            work.append("nothing spent")
        if math.isfinite(now.seconds_left):
            work.append(f"{duration(now.seconds_left - (time.monotonic() - at))} left")
        leader = (
            f"{now.leader[0]}  {gain_text(now.leader[1], now.relative[0])} on dev"
            if now.leader
            else "the start program"
        )
        champion = (
            f"{now.champion[0]}  {gain_text(now.champion[1], now.relative[1])} confirmed"
            if now.champion
            else "none yet"
        )
        self._spinner.update(text=Text(f"{now.activity}  (Ctrl-C stops; `resume` goes on)", "dim"))
        gains = Text(f"leader    {leader}", "cyan"), Text(f"champion  {champion}", "bold green" if now.champion else "")
        return Group(
            Rule(Text(now.study), align="left", style="dim"),
            Text(" · ".join(work)),
            *(() if now.hunt else gains),
            self._spinner,
        )
