"""Worlds, as a `Kind`. What runs one is imported where it is needed, so that `show` does not wait."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nightlab.api.kinds import Files, Interrupted, Watch
from nightlab.errors import InputError
from nightlab.kinds.explore.records import PYTHON
from nightlab.kinds.explore.summary import WorldSummary, summarise
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath

if TYPE_CHECKING:
    from nightlab.kinds.explore.agent import AskedMove, ToldMove
    from nightlab.kinds.explore.plan import WorldPlan
    from nightlab.kinds.explore.world import OpenWorld
    from nightlab.study.create import Options


@contextlib.contextmanager
def ledger_of(world: str, lab: LabPath) -> Iterator[Ledger]:
    """The lab's ledger. The built-in world is made on first use, and the lab with it."""
    with Ledger(lab, create=world == PYTHON) as ledger:
        if world == PYTHON:
            from nightlab.kinds.explore.create import ensure_python

            ensure_python(ledger)
        yield ledger


@contextlib.contextmanager
def opened(name: str, lab: LabPath, say: Watch = None, *, wait: bool = False) -> Iterator["OpenWorld"]:
    """Hold the world of this name."""
    from nightlab.kinds.explore.world import open_world

    with ledger_of(name, lab) as ledger, open_world(ledger, name, say, wait=wait) as world:
        yield world


def resume(study: str, lab: LabPath, watch: Watch, plan: "WorldPlan | None" = None) -> WorldSummary:
    """Go on with a world's latest run; with a plan, begin a new one."""
    from nightlab.kinds.explore import runs

    try:
        with opened(study, lab, watch) as world:
            if plan:
                runs.start(world, plan)
            else:
                runs.resume(world)
    except KeyboardInterrupt:
        raise Interrupted(show(study, lab)) from None
    return show(study, lab)


def change(study: str, lab: LabPath, options: "Options") -> None:
    """Replace what is given in the world's latest run. The cluster "none" is this machine."""
    from nightlab.execute import checked_cluster
    from nightlab.kinds.explore import runs
    from nightlab.study.create import items

    if options.get("trials") is not None:
        raise InputError("--trials is for a study of programs. A world's run is limited by --hours and --budget.")
    limits: Any = {name: options.get(name) for name in ("hours", "budget") if options.get(name) is not None}
    if options.get("cluster") is not None:
        limits["cluster"] = checked_cluster(options["cluster"])
    with opened(study, lab) as world:
        runs.change(world, items(options.get("model")), limits)


def finish(study: str, lab: LabPath, watch: Watch) -> WorldSummary:
    """End a world's run that is open or stopped."""
    from nightlab.kinds.explore import runs

    with opened(study, lab, watch) as world:
        runs.finish(world)
    return show(study, lab)


def show(study: str, lab: LabPath) -> WorldSummary:
    """A world's summary."""
    with ledger_of(study, lab) as ledger:
        return summarise(ledger, study)


def ask(study: str, lab: LabPath, out: Path | None) -> "AskedMove":
    """The brief for an outside agent's next move."""
    from nightlab.kinds.explore import agent

    with opened(study, lab, wait=True) as world:
        return agent.ask(world, out)


def tell(study: str, lab: LabPath, files: Files, idea: str, parent: str | None, watch: Watch) -> "ToldMove":
    """Play an outside agent's move."""
    from nightlab.kinds.explore import agent

    if parent:
        raise InputError("--parent is for a program. A move in a world has none.")
    with opened(study, lab, watch, wait=True) as world:
        return agent.tell(world, files)
