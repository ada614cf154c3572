"""The best solution of each instance, and its picture."""

import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from nightlab.errors import InputError
from nightlab.release.evidence import TrialRecord, best_runs, digest_of, split_of
from nightlab.release.solutions import plain_name
from nightlab.report.charts import Chart
from nightlab.sandbox import decode
from nightlab.study.frozen import instance_paths
from nightlab.study.inputs import kept_problem
from nightlab.study.study import Study
from nightlab.study.summary import gap_of

_MOST_KEPT = 32
_DRAWN: dict[tuple[str, str, str | None], str | None] = {}  # by problem, instance and solution
_DRAWING = threading.Lock()


@dataclass(frozen=True)
class BestSolution:
    """The best solution of one instance, and its gap to the reference."""

    place: int
    run: TrialRecord
    split: str
    reference: float | None
    gap: float | None


def best_solutions(study: Study) -> list[BestSolution]:
    """The dev instances first."""
    frozen, found = study.frozen, []
    for place, run in enumerate(best_runs(study)):
        value = frozen.references.get(digest_of(frozen, run))
        found.append(
            BestSolution(place, run, split_of(frozen, run), value, gap_of(study, run.score, run.objective, value))
        )
    return found


def solution_file(study: Study, run: TrialRecord) -> tuple[str, bytes]:
    """A file's name and content, in the format that `nightlab verify` reads."""
    problem = kept_problem(study)
    if not (instance := instance_paths(problem).get(digest_of(study.frozen, run))):
        raise InputError(f"The problem no longer has the instance {run.instance}, so its solution cannot be written.")
    verifier = problem.verifier
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, plain_name(run.instance) + verifier.solution_suffix)
        verifier.write_solution(verifier.load(instance), decode(study.ledger.content(run.solution or "")), path)
        return path.name, path.read_bytes()


def drawing(study: Study, run: TrialRecord) -> str | None:
    """As SVG; None if the problem draws nothing, or no longer has the instance."""
    key = (study.frozen.files or study.settings.problem, digest_of(study.frozen, run), run.solution)
    with _DRAWING:
        if key not in _DRAWN:
            if len(_DRAWN) >= _MOST_KEPT:
                del _DRAWN[next(iter(_DRAWN))]
            _DRAWN[key] = _draw(study, run, key[1])
        return _DRAWN[key]


def _draw(study: Study, run: TrialRecord, instance: str) -> str | None:
    problem = kept_problem(study)
    if not problem.verifier.draws or not (path := instance_paths(problem).get(instance)):
        return None
    loaded, solution = problem.verifier.load(path), decode(study.ledger.content(run.solution or ""))
    chart = Chart("solution", "", lambda axes: problem.verifier.draw(loaded, solution, axes), size=(5.2, 4.8))
    return chart.render("svg")[0].decode()
