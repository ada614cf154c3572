"""From the options of a hunt to its instances, its reference values and the solutions that it begins with."""

import contextlib
import copy
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nightlab.errors import InputError
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Instance, Problem, Program
from nightlab.problem.instances import MAX_INSTANCES
from nightlab.sandbox import decode, encode
from nightlab.study.frozen import Frozen
from nightlab.study.hunt import FindRow, best_find, finds, hunt_results
from nightlab.study.inputs import kept_problem
from nightlab.study.kept import KeptFiles
from nightlab.study.settings import HuntSettings
from nightlab.study.study import Study

DEV, NONE = "dev", "none"  # as the value of --hunt
_FOLDER = "instances/hunt"  # in the study's copy of the problem


@dataclass(frozen=True)
class HuntSetup:
    """What a new hunt needs besides that of any study."""

    problem: Problem  # with the hunt's instances, and no others
    settings: HuntSettings
    given: list[tuple[FindRow, bytes]]  # each with its solution; the rows have no study and no blob yet
    earlier: tuple[str, Program] | None  # the hunt that it goes on from, and that one's leader

    def store(self, ledger: Ledger, study: str) -> None:
        """Write the first link of each chain."""
        for find, solution in self.given:
            finds(ledger).add(replace(find, study=study, solution=ledger.put_bytes(solution)))


@contextlib.contextmanager
def hunt_of(
    problem: Problem, wanted: list[str], polish: str | Path | None, credit: str | None, lab: LabPath
) -> Iterator[HuntSetup | None]:
    """None where no hunt is asked for. The files of its instances last as long as this does."""
    if wanted == [NONE] or not (wanted or polish or problem.config.hunt):
        if polish or credit:
            raise InputError("--polish and --credit are for a hunt: --polish names the solution that it begins with.")
        yield None
        return
    evaluator, config = problem.evaluator, problem.config
    is_exact = not (evaluator.self_reported or evaluator.has_controls or config.objective == "time")
    if not is_exact or any(metric.direction for metric in config.metrics.values()):
        raise InputError(f"A hunt needs a single score that is recomputed from the solution. {config.name} has none.")
    earlier = _earlier_hunt(problem, polish, lab) if polish and not os.path.isfile(polish) else None
    if credit is not None and (earlier or not polish):
        raise InputError("--credit says whose the construction in --polish FILE is.")
    if polish and not earlier and not (credit or "").strip():
        raise InputError(f"Say whose construction {polish} is, as in --credit 'A. Author, arXiv:2506.13131'.")
    with tempfile.TemporaryDirectory(prefix="nightlab-hunt-") as folder:
        before = earlier.problem.splits["dev"] if earlier else []
        instances = _instances(problem, wanted or [i.name for i in before] or [DEV], before, Path(folder))
        problem = copy.copy(problem)
        problem.splits = {"dev": instances, "confirm": [], "sealed": []}
        references = {instance.name: problem.verifier.reference(instance.path) for instance in instances}
        settings = HuntSettings(references=references, suffix=problem.verifier.solution_suffix)
        if earlier:
            yield HuntSetup(problem, settings, earlier.given(problem, instances), (str(polish), earlier.leader))
        else:
            given = [_from_file(problem, instances, Path(polish), credit or "")] if polish else []
            yield HuntSetup(problem, settings, given, None)


def with_instances_inside(frozen: Frozen, ledger: Ledger) -> Frozen:
    """A hunt's instances were written to a temporary folder. In the study's copy they lie inside the problem's."""
    kept = KeptFiles.model_validate_json(ledger.content(frozen.files or ""))
    moved = {file: f"{_FOLDER}/{Path(file).name}" for file in kept.instances["dev"].values()}
    changes = {
        "files": {moved.get(name, name): blob for name, blob in kept.files.items()},
        "named": [moved.get(name, name) for name in kept.named],
        "instances": kept.instances | {"dev": {name: moved[file] for name, file in kept.instances["dev"].items()}},
        "hunt": True,
    }
    return frozen.model_copy(update={"files": kept.model_copy(update=changes).store(ledger)})


def _instances(problem: Problem, wanted: Sequence[str], before: list[Instance], folder: Path) -> list[Instance]:
    """Each is `dev`, the name of a dev instance or one from `before`, a file, a size, or a range of sizes."""
    arguments: list[str] = []
    for item in wanted:
        if (ends := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", item)) and not os.path.isfile(item):
            if not 0 <= int(ends[2]) - int(ends[1]) < MAX_INSTANCES:
                raise InputError(f"--hunt {item}: a range goes upwards, and has at most {MAX_INSTANCES:,} sizes.")
            arguments += map(str, range(int(ends[1]), int(ends[2]) + 1))
        else:
            arguments += [instance.name for instance in problem.splits["dev"]] if item == DEV else [item]
    own: dict[str, Path] = {}
    with contextlib.suppress(InputError):  # they may not have been fetched
        own = {instance.name: instance.path for instance in problem.splits["dev"]}
    own |= {instance.name: instance.path for instance in before}
    instances: dict[str, Instance] = {}
    for argument in dict.fromkeys(arguments):
        is_file = os.path.isfile(argument)
        with problem.verifier.instance_file(argument if is_file else own.get(argument, argument)) as path:
            if not path.is_file():
                raise InputError(f"--hunt: '{argument}' is not a file, a size or a dev instance of {problem.name}.")
            shown = decode(problem.verifier.load(path).public, trusted=True)
            if not isinstance(shown, dict) or "best" in shown:
                raise InputError(f'For a hunt, {problem.name} must give its instance as a dict with no key "best".')
            name = re.sub(r"[^\w.-]+", "_", Path(argument.removesuffix(".gz")).stem if is_file else argument)
            if name in instances:
                raise InputError(f"--hunt: two instances are named {name}. Rename one.")
            ending = path.name.removeprefix(Path(path.name.removesuffix(".gz")).stem) or ".txt"
            instances[name] = Instance(name, Path(shutil.copyfile(path, folder / f"{name}{ending}")))
    return [*instances.values()]


def _from_file(problem: Problem, instances: list[Instance], file: Path, credit: str) -> tuple[FindRow, bytes]:
    if len(instances) != 1:
        raise InputError(f"--polish {file} is a solution of one instance. Name that with --hunt.")
    loaded = problem.verifier.load(instances[0].path)
    solution = problem.verifier.read_solution(loaded, file)
    find = _scored(problem, instances[0], solution, file.name, " ".join(credit.split())[:200])
    return find, encode(problem.verifier.plain_solution(loaded, solution))


def _scored(problem: Problem, instance: Instance, solution: object, origin: str, credit: str) -> FindRow:
    found = problem.assess_read(problem.verifier.load(instance.path), solution)
    if found.score is None or found.in_own_units is None:
        raise InputError(f"--polish: {origin} is not a solution of {instance.name}: {found.reason}")
    return FindRow("", instance.name, 1, found.score, found.in_own_units, "", origin=origin, credit=credit)


@dataclass(frozen=True)
class _EarlierHunt:
    name: str
    problem: Problem  # as it kept it
    best: dict[str, tuple[bytes, str]]  # by instance: the solution, and its credit
    leader: Program

    def given(self, problem: Problem, instances: list[Instance]) -> list[tuple[FindRow, bytes]]:
        """Where each hunt has one instance, they need not be the same: a step function may be given more steps."""
        best = self.best
        if len(instances) == len(self.problem.splits["dev"]) == len(best) == 1:
            best = {instances[0].name: next(iter(best.values()))}
        found = [(instance, *best[instance.name]) for instance in instances if instance.name in best]
        if not found:
            raise InputError(f"--polish: study {self.name} has no solution of any of these instances.")
        origin = f"study {self.name}"
        return [(_scored(problem, i, decode(blob, trusted=True), origin, credit), blob) for i, blob, credit in found]


def _earlier_hunt(problem: Problem, name: str | Path, lab: LabPath) -> _EarlierHunt:
    unknown = InputError(f"--polish: '{name}' is neither a file nor a hunt on {problem.name} in this lab.")
    if not Ledger.exists(lab):
        raise unknown
    with Ledger(lab) as ledger:
        row = ledger.studies.first(name=str(name), problem=problem.name)
        if not row or not (results := hunt_results(ledger, row.name)):
            raise unknown
        best = {
            result.instance: (ledger.content(find.solution), result.credit)
            for result in results
            if (find := best_find(ledger, row.name, result.instance))
        }
        study = Study(ledger, row.name)
        return _EarlierHunt(row.name, kept_problem(study), best, study.program(study.standing.leader))
