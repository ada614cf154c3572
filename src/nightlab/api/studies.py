"""Starting, resuming and reading studies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from nightlab.api import improving
from nightlab.api.kinds import StrPath, Watch, kind
from nightlab.config import Config, load_config
from nightlab.errors import InputError
from nightlab.kinds.improve import baselines, retrospective
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.problem import open_problem
from nightlab.study.create import Names, Options, create_study, items
from nightlab.study.repository import open_repository
from nightlab.study.study import Watcher
from nightlab.study.summary import Summary

# The settings matter most at about a tenth of a second. Counting trials gives every machine the same plan: races on
# all dev instances, and a t test on up to 60 pairs.
_DEMO = Options(candidates=20, trials=800, time_limit=0.1)


def run(problem: StrPath, *, lab: LabPath = None, watch: Watcher | None = None, **options: Unpack[Options]) -> Summary:
    """Run a study to its end. The options are those of `nightlab run`, with `_` for `-`."""
    metric, direction, sandbox = options.get("metric"), options.get("direction"), options.get("sandbox", "auto")
    config = load_config()
    found = open_repository(problem, options, config, lab)
    found = found or open_problem(problem, metric=metric, direction=direction, sandbox=sandbox)
    return improving.resume(create_study(found, options, config, lab), lab, watch)


def demo(*, lab: LabPath = None, watch: Watcher | None = None, **options: Unpack[Options]) -> Summary:
    """Tune the `cvrp` solver for a minute or two, with no model."""
    return improving.resume(create_study(open_problem("cvrp"), _DEMO | options, Config(), lab), lab, watch)


def resume(
    study: str,
    *,
    lab: LabPath = None,
    watch: Watch = None,
    model: Names = None,
    hours: float | None = None,
    trials: int | None = None,
    budget: float | None = None,
    cluster: str | None = None,
) -> Any:
    """Go on with a study of any kind, and give that kind's summary. An option replaces the study's own."""
    options = Options(model=items(model) or None, hours=hours, trials=trials, budget=budget, cluster=cluster)
    if any(value is not None for value in options.values()):
        kind(study, lab).change(study, lab, options)
    return kind(study, lab).resume(study, lab, watch)


def finish(study: str, *, lab: LabPath = None, watch: Watch = None) -> Any:
    """End a study that is open or stopped, and confirm its leader."""
    return kind(study, lab).finish(study, lab, watch)


def ask(study: str, *, out: StrPath | None = None, parent: str | None = None, lab: LabPath = None) -> Any:
    """The brief for the next candidate or move, and a folder to write it in. `parent` is the program to build on."""
    folder = Path(out) if out else None
    if parent:
        _require_improving(study, lab, "--parent")
        return improving.ask(study, lab, folder, parent)
    return kind(study, lab).ask(study, lab, folder)


def tell(
    study: str,
    files: Sequence[StrPath] | Mapping[str, str],
    idea: str = "",
    *,
    parent: str | None = None,
    tidy: bool = False,
    trials: int | None = None,
    lab: LabPath = None,
    watch: Watch = None,
) -> Any:
    """Hand in a candidate to be raced and confirmed, or a move in a world. `files` are paths, or texts by name.

    With `tidy` it is a clean-up, and takes the lead unless it is clearly worse. With `trials` it has so many
    dev trials, where the race would decide that.
    """
    paths = [files] if isinstance(files, str) else files
    given = paths if isinstance(paths, Mapping) else [*map(Path, paths)]
    if tidy or trials is not None:
        _require_improving(study, lab, "--tidy" if tidy else "--trials")
        return improving.tell(study, lab, given, idea, parent, watch, tidy=tidy, trials=trials)
    return kind(study, lab).tell(study, lab, given, idea, parent, watch)


def _require_improving(study: str, lab: LabPath, option: str) -> None:
    if kind(study, lab) is not improving:
        raise InputError(f"{option} is for a study that improves a program, and {study} is not one. Leave it out.")


def compare(
    study: str, baseline: str | None = None, *, lab: LabPath = None, watch: Watcher | None = None
) -> list[baselines.Comparison]:
    """Test a study's champion, or else its start program, against the problem's named baselines."""
    with Ledger(lab) as ledger:
        return baselines.compare(ledger, study, baseline, watch)


def retrospect(study: str, *, model: str | Sequence[str] = (), lab: LabPath = None) -> str:
    """Have a model write a study's lessons, which later briefs on the problem carry."""
    with Ledger(lab) as ledger:
        return retrospective.retrospect(ledger, study, items(model), load_config())
