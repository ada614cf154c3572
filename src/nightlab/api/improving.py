"""Improve studies, as a `Kind`. What runs a study is imported where it is needed, so that `show` does not wait."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING

from nightlab.api.kinds import Files, Interrupted, Watch
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.report.plots import discard_plots, existing_plots, write_plots
from nightlab.study.summary import Summary, summarise

if TYPE_CHECKING:
    from nightlab.study.agent import Asked, Told
    from nightlab.study.create import Options


def resume(study: str, lab: LabPath, watch: Watch, *, finish: bool = False) -> Summary:
    """Take a study on to its end, or to where it must wait."""
    from nightlab.kinds.improve import stages

    with Ledger(lab) as ledger:
        try:
            stages.run_study(ledger, study, watch, finish=finish)
        except KeyboardInterrupt:
            raise Interrupted(summarise(ledger, study)) from None
        summary = summarise(ledger, study)
        return summary.model_copy(update={"plots": write_plots(summary, ledger.study_folder(study))})


def change(study: str, lab: LabPath, options: "Options") -> None:
    """Give a study other proposers, limits or machines."""
    from nightlab.study.change import change_study

    with Ledger(lab) as ledger:
        change_study(ledger, study, options)


finish = functools.partial(resume, finish=True)


def show(study: str, lab: LabPath) -> Summary:
    """The summary, with the plots of a study that has ended."""
    with Ledger(lab) as ledger:
        summary, folder = summarise(ledger, study), ledger.study_folder(study)
        plots = (existing_plots(folder) or write_plots(summary, folder)) if summary.status == "finished" else []
        return summary.model_copy(update={"plots": plots})


def ask(study: str, lab: LabPath, out: Path | None, parent: str | None = None) -> "Asked":
    """The brief for an outside agent."""
    from nightlab.kinds.improve import stages

    with Ledger(lab) as ledger:
        return stages.ask(ledger, study, out, parent)


def tell(
    study: str,
    lab: LabPath,
    files: Files,
    idea: str,
    parent: str | None,
    watch: Watch,
    *,
    tidy: bool = False,
    trials: int | None = None,
) -> "Told":
    """Race an outside agent's candidate."""
    from nightlab.kinds.improve import stages

    with Ledger(lab) as ledger:
        told = stages.tell(ledger, study, files, idea, parent, watch, tidy=tidy, trials=trials)
        discard_plots(ledger.study_folder(study))
        return told
