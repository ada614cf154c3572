"""A hunt in a bundle: its limits and its README section, and what `recheck` asks of it."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from nightlab.errors import NightlabError
from nightlab.problem import Problem
from nightlab.problem.program import Program
from nightlab.proposers.contract import is_model_free
from nightlab.release.evidence import Evidence, digest_of
from nightlab.study.hunt import standing_text

_LINKS = 10  # of a chain, in the README


def hunt_limits(evidence: Evidence) -> Iterator[str]:
    """What a hunt's result does not show, a sentence at a time."""
    yield "The result is the solutions. No program is claimed to be better than another."
    yield "A reference value may have been beaten since its date."
    for credit in sorted({result.credit for result in evidence.hunt} - {""}):
        yield f"The hunt began with a construction by {credit}, whose terms apply. It is not included."
    if not is_model_free(evidence.proposers):
        yield "A model may know published constructions. The programs of the chain are included, to be read."


def hunt_section(evidence: Evidence, text: Callable[[str], str]) -> list[str]:
    """Lines of Markdown. `text` escapes what users and models wrote."""
    lines = ["", "## Solutions", "", "| Instance | Score | Began with | Its chain, by candidate |", "|---|---|---|---|"]
    for result in evidence.hunt:
        began = "nothing"
        if given := result.given:
            began = ", ".join(filter(None, [given.origin, given.credit, f"{given.objective:.13g}"]))
        links = [f"#{link.candidate} {link.program} {link.objective:.13g}" for link in result.chain]
        chain = "; ".join(["..."] * (len(links) > _LINKS) + links[-_LINKS:]) or "no improvement"
        lines.append(f"| {' | '.join(map(text, [result.instance, standing_text(result), began, chain]))} |")
    return lines


def check_hunt(folder: Path, problem: Problem, evidence: Evidence, instances: Mapping[str, Path]) -> None:
    """Raise unless each chain ends in its verified solution, with its programs, and against the bundle's reference."""
    best = {run.instance: run for run in evidence.best}
    for result in (result for result in evidence.hunt if result.chain):
        run, last = best.get(result.instance), result.chain[-1]
        if not run or (run.solution, run.objective) != (last.solution, last.objective):
            raise NightlabError(f"The chain of {result.instance} does not end in the solution that is included.")
        values = [link.objective for link in filter(None, [result.given, *result.chain])]
        if any((b - a) * (1 if result.direction == "max" else -1) <= 0 for a, b in itertools.pairwise(values)):
            raise NightlabError(f"The chain of {result.instance} does not improve at every step.")
        reference = problem.verifier.reference(instances[digest_of(evidence.frozen, run)])
        direction = (reference and reference.direction) or problem.config.direction
        if (reference, direction) != (result.reference, result.direction):
            raise NightlabError(f"The reference value of {result.instance} is not that of the bundle's problem.")
    for id in evidence.finders:
        place = folder / "finders" / id
        files = (path for path in place.rglob("*") if path.is_file())
        texts = {path.relative_to(place).as_posix(): path.read_bytes().decode(errors="replace") for path in files}
        if Program(texts).id != id:
            raise NightlabError(f"finders/{id} is not the program that the chain names.")
