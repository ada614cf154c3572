"""What a lab knows of a problem from all its studies."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from nightlab.errors import InputError
from nightlab.files import decode_text, read_text, sha256
from nightlab.ledger import Ledger, StudyRow
from nightlab.ledger.ledger import LabPath
from nightlab.problem import Problem, Program, builtin_names
from nightlab.study.frozen import DATA, INCLUDED, METRIC, SHARED_CODE, VERIFIER, differences, inputs_of, some_of
from nightlab.study.inputs import confirmed_at, kept_files, source_of
from nightlab.study.kept import Stamp
from nightlab.study.study import KIND, Study


class ChosenProgram(NamedTuple):
    """The program to run for a problem, and why it is that one."""

    program: Program
    origin: str | None  # in words; None for the start program
    why: str


def studies_of(ledger: Ledger, problem: Problem) -> list[StudyRow]:
    """Oldest first. A name alone does not make it the same problem: the folder or the verifier must agree."""
    if problem.verifier.path.parent != problem.folder:  # the evaluator is its instance
        digest = problem.splits["dev"][0].digest
    else:
        digest = sha256(problem.verifier.sources[problem.verifier.path])
    return [
        row
        for row in ledger.studies.all(kind=KIND, problem=problem.name)
        if METRIC not in row.frozen["inputs"] or row.frozen["inputs"][METRIC] == problem.metric
        if row.settings["problem"] == problem.source
        or digest in row.frozen["inputs"].values()
        or source_of(Study(ledger, row.name)) == problem.source
    ]


def best_program(problem: Problem, lab: LabPath) -> ChosenProgram:
    """The shipped champion or else the start program; or a champion of the lab that was shown to beat that one."""
    usual = ChosenProgram(problem.start, None, "there is no champion yet")
    if shipped := problem.shipped_champion:
        usual = ChosenProgram(shipped, "the shipped champion", "the lab has no champion that beat it")
    if not Ledger.exists(lab):
        return usual
    with Ledger(lab) as ledger:
        studies = [Study(ledger, row.name) for row in studies_of(ledger, problem)]
        return _successor(usual, problem, [s for s in studies if s.standing.champion != s.standing.start])


def chosen_program(problem: Problem, wanted: str | os.PathLike[str], lab: LabPath) -> ChosenProgram:
    """The program that a user names: champion, shipped, start, or a folder with editable files."""
    if wanted == "champion":
        return best_program(problem, lab)
    if wanted == "start":
        return ChosenProgram(problem.start, None, "it was asked for")
    if wanted == "shipped":
        if not (shipped := problem.shipped_champion):
            raise InputError(f"{problem.name} has no shipped champion, which would be in its folder champion/.")
        return ChosenProgram(shipped, "the shipped champion", "it was asked for")
    if not Path(wanted).is_dir():
        raise InputError(f"{wanted} is not champion, shipped, start or a folder.")
    return ChosenProgram(problem.program_in(Path(wanted)), f"the program in {wanted}", "it was asked for")


class _Chain(NamedTuple):
    """Confirmed studies, each of which began with the champion of the one before."""

    sandboxed: bool
    gain: float
    studies: tuple[str, ...]


def _successor(usual: ChosenProgram, problem: Problem, studies: list[Study]) -> ChosenProgram:
    """The end of the best chain from `usual`. Only studies whose inputs still hold count; sandboxed ones come first."""
    called = usual.origin or "today's start program"
    chains = {usual.program.fingerprint: _Chain(True, 0.0, ())}
    best: tuple[_Chain, Program] | None = None
    passed_over = None
    for study in studies:
        start, champion = study.program(study.standing.start), study.program(study.standing.champion)
        if champion.fingerprint == usual.program.fingerprint:
            passed_over = f"it is the champion of study {study.name}"
        elif not (before := chains.get(start.fingerprint)):
            passed_over = f"the champion of study {study.name} was not shown to beat it"
        elif changes := _changes(study, problem):
            passed_over = f"the champion of study {study.name} was confirmed on other inputs: {some_of(changes)}"
        else:
            sandboxed = before.sandboxed and study.settings.sandbox != "none"
            chain = _Chain(sandboxed, before.gain + _share_gained(study), (*before.studies, study.name))
            chains[champion.fingerprint] = max(chain, chains.get(champion.fingerprint, chain))
            if not best or chain[:2] >= best[0][:2]:
                best = chain, champion
    if not best:
        return usual._replace(why=passed_over or usual.why)
    *earlier, last = best[0].studies
    through = f", through {some_of(earlier, ', ')}" if earlier else ""
    return ChosenProgram(best[1], f"the champion of study {last}", f"it was confirmed to beat {called}{through}")


def _share_gained(study: Study) -> float:
    """Only such gains add up along a chain."""
    standing = study.standing
    return standing.gain if standing.relative else standing.gain / abs(study.dev_mean(standing.start) or 1.0)


def _changes(study: Study, problem: Problem) -> list[str]:
    """What the study's claim rests on that is different in this problem.

    Further instances, comments, and our own upgrades of a built-in verifier leave the claim as it is.
    """
    frozen = study.frozen
    later = frozen.changes_since(confirmed_at(study))
    then = later[0].inputs if later else frozen.inputs
    is_built_in = problem.source in builtin_names()

    def matters(name: str) -> bool:
        if name.startswith(VERIFIER):
            return not is_built_in and not _same_code(study, problem, name[len(VERIFIER) : -1], then.get(name))
        if name.startswith(("the dev instance ", "the confirm instance ", METRIC, DATA)):
            return name in then
        if name.startswith(INCLUDED):
            with contextlib.suppress(InputError):
                if then.get(name) == sha256(read_text(problem.folder / name.removeprefix(INCLUDED))):
                    return False  # ledger format 1 hashed it without its line ends' CR
        return not name.startswith((SHARED_CODE, "the sealed instance ", f"{INCLUDED}_nightlab"))

    changes = [text for name, text in differences(then, inputs_of(problem)).items() if matters(name)]
    files = [name for change in later for name in change.files]
    if frozen.files and not is_built_in:  # those that the verifier read
        kept = kept_files(study)
        files += kept.changed_in(problem.folder, kept.data)
        for name, stamp in kept.watched.items():
            if os.path.isfile(name) and Stamp.of(Path(name), stamp).digest != stamp.digest:
                files.append(name)
    return changes + [f"the file {name} has changed" for name in files]


def _same_code(study: Study, problem: Problem, name: str, digest: str | None) -> bool:
    if problem.verifier.path.parent != problem.folder:  # it is nightlab's, for a peer's task
        return True
    if study.frozen.files and digest and digest == study.frozen.named(VERIFIER).get(name):
        digest = kept_files(study).files.get(name)  # of its bytes, which have their own line ends
    with contextlib.suppress(InputError):
        texts = decode_text(study.ledger.content(digest or ""), name), read_text(problem.folder / name)
        return len({Program({name: text}).fingerprint for text in texts}) == 1
    return False
