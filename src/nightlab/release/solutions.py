"""Solutions as a bundle's files: writing them in the field's format, and scoring them again."""

import functools
import math
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nightlab.errors import InputError, NightlabError
from nightlab.files import sha256
from nightlab.ledger import Ledger
from nightlab.problem import Loaded, Problem
from nightlab.release.evidence import Evidence, TrialRecord, digest_of, measured, split_of
from nightlab.sandbox import ChannelError, decode
from nightlab.study.frozen import instance_paths, some_of

EXACT = ".exact"  # the solver's own answer, beside a file that cannot be read back to the same score


def plain_name(name: str) -> str:
    """Safe as a file's name on any system, and different for different names."""
    plain = re.sub(r"[^A-Za-z0-9_.-]|^\.", "_", name)[-80:]
    return plain if plain == name else f"{plain}-{sha256(name)[:8]}"


def pair_places(trials: list[TrialRecord]) -> dict[str, TrialRecord]:
    """The solutions that a gain was measured on, by their files' paths less the ending."""
    return {
        f"{'sealed' if t.place.sealed else 'pairs'}/{plain_name(t.instance)}/{t.seed}-{plain_name(t.candidate)}": t
        for t in measured(trials)
    }


def best_place(evidence: Evidence, run: TrialRecord) -> str:
    """The path of an instance's best solution, less its ending."""
    return f"solutions/{split_of(evidence.frozen, run)}/{plain_name(run.instance)}"


def places(evidence: Evidence) -> dict[str, TrialRecord]:
    """The approved solutions, by their files' paths less the ending."""
    if evidence.repository:
        return {}
    return {best_place(evidence, run): run for run in evidence.best} | pair_places(evidence.trials)


def solution_files(
    ledger: Ledger, problem: Problem, evidence: Evidence, trials: Mapping[str, TrialRecord]
) -> dict[str, bytes]:
    """The files of the trials at these places. Raises if a solution does not earn its recorded score."""
    scorer = Scorer(problem, evidence, instance_paths(problem))
    files: dict[str, bytes] = {}
    for place, run in trials.items():
        if not run.solution:
            raise NightlabError(f"The ledger has no solution for {run.label} of {run.candidate} on {run.instance}.")
        files |= scorer.files(place, run, ledger.content(run.solution))
    return files


class Scorer:
    """Holds solutions to their recorded scores. `paths` are the instances' files, by SHA-256."""

    def __init__(self, problem: Problem, evidence: Evidence, paths: Mapping[str, Path]) -> None:
        self._problem, self._load = problem, functools.cache(problem.verifier.load)
        self._frozen, self._paths = evidence.frozen, paths
        self._suffix = problem.verifier.solution_suffix
        self._least_tolerance = 1e-12 if evidence.hunt else 1e-9  # a hunt's standing may turn on the last digits
        self._advice = ""
        if evidence.changed_since:
            self._advice = f" Since then, {some_of(evidence.changed_since)}. Undo that, or start a new study."

    def files(self, place: str, run: TrialRecord, handed_in: bytes) -> dict[str, bytes]:
        """A solution in the field's format, and also as it was handed in if that format changes its score."""
        solution, instance = decode(handed_in), self._instance(run)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"solution{self._suffix}")
            self._problem.verifier.write_solution(instance, solution, path)
            files = {place + self._suffix: path.read_bytes()}
            if not self._fault(run, path):
                return files
        if fault := self._difference(run, solution):
            whose = f"The solution of {run.candidate} on {run.instance}"
            raise NightlabError(f"{whose} does not verify again: {fault}.{self._advice}")
        return files | {place + EXACT: handed_in}

    def check(self, folder: Path, place: str, run: TrialRecord) -> None:
        """Raise unless a bundle's file earns the trial's score."""
        exact = folder / (place + EXACT)
        path = exact if exact.exists() else folder / (place + self._suffix)
        if fault := self._fault(run, path):
            raise NightlabError(f"{path.relative_to(folder)} does not verify: {fault.rstrip('.')}.")

    def _instance(self, run: TrialRecord) -> Loaded:
        return self._load(self._paths[digest_of(self._frozen, run)])

    def _fault(self, run: TrialRecord, path: Path) -> str | None:
        instance, read = self._instance(run), self._problem.verifier.read_solution
        try:
            solution = decode(path.read_bytes()) if path.suffix == EXACT else read(instance, path)
        except (InputError, ChannelError) as error:
            return str(error)
        return self._difference(run, solution)

    def _difference(self, run: TrialRecord, solution: object) -> str | None:
        found = self._problem.assess_read(self._instance(run), solution)
        if found.status != "ok":
            return found.reason
        if self._problem.config.objective == "time":  # the score is seconds, which no file can show
            return None
        tolerance = self._problem.evaluator.tolerance
        relative, absolute = max(tolerance, self._least_tolerance), max(tolerance / 10, 1e-12)
        for now, then in ((found.score, run.score), (found.in_own_units, run.objective)):
            if now is None or then is None or not math.isclose(now, then, rel_tol=relative, abs_tol=absolute):
                return f"it scores {now}, and the evidence says {then}"
        return None
