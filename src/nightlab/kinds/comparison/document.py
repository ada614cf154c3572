"""A hypothesis.yaml that names a control and a treatment."""

import difflib
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nightlab.decide.effect import Effect
from nightlab.errors import InputError, field_errors
from nightlab.kinds.yaml_text import read_yaml, tidy_keys
from nightlab.problem.config import MAX_TIME_LIMIT, Command, Direction, Patterns

ArmKind = Literal["folder", "file", "patch", "revision"]
_ARM_KINDS: dict[str, ArmKind] = {
    **dict.fromkeys(("folder", "dir", "directory"), "folder"),
    **dict.fromkeys(("patch", "diff"), "patch"),
    **dict.fromkeys(("revision", "rev", "git", "commit", "branch", "tag", "ref"), "revision"),
    "file": "file",
}
_MARKS = {"control", "treatment", "smallest_effect"}
_OF_A_SEARCH = (
    *("success_criteria", "failure_criteria", "pre_registered_metrics", "seeds", "variance_tolerance"),
    *("training_budget", "genome_constraints", "search"),
)
_EFFECT = "as 2% of the control's score, or as 0.01 in the score's own units"


class NamedArm(NamedTuple):
    """A control or a treatment, as the file names it. Without a `kind`, whatever has that name is meant."""

    name: str
    kind: ArmKind | None = None


def _as_arm(given: object) -> NamedArm:
    kind = None
    if isinstance(given, dict) and len(given) == 1 and (key := str(next(iter(given))).lower()) in (*_ARM_KINDS, "path"):
        kind, given = _ARM_KINDS.get(key), next(iter(given.values()))
    if isinstance(given, int | float):
        raise ValueError("YAML reads this as a number; put it in quotes")
    if not isinstance(given, str) or not given.strip() or len(given) > 1000 or not given.strip().isprintable():
        raise ValueError("name one folder, file, patch or git revision")
    return NamedArm(given.strip(), kind)


def _as_effect(given: object) -> Effect:
    found = re.fullmatch(r"\+?((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%|percent)?", str(given).strip().lower())
    if not found or not 0 < (size := float(found[1])) < math.inf:
        raise ValueError(f"'{given!s:.40}' is not a size. Give a number above 0, whichever way is better: {_EFFECT}")
    return Effect(size / 100, True) if found[2] else Effect(size, False)


Arm = Annotated[NamedArm, BeforeValidator(_as_arm)]
Prose = Annotated[str, Field(max_length=5000)]


class ComparisonFile(BaseModel):
    """The file, as the user wrote it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    thesis: Prose = ""
    null_hypothesis: Prose = ""  # for the reader; the null that is tested is that the treatment is no better
    problem: str | None = None
    control: Arm | None = None  # by default the problem as it is
    treatment: Arm | None = None  # by default a model writes it
    smallest_effect: Annotated[Effect, BeforeValidator(_as_effect)]
    time_limit: float | None = Field(default=None, gt=0, le=MAX_TIME_LIMIT)
    # As the options of `nightlab run`:
    metric: str | None = None
    direction: Direction | None = None
    bench: Command | None = None
    test: Command | None = None
    edit: Patterns = []
    data: Patterns = []

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: dict[str, Any]) -> dict[str, Any]:
        keys = tidy_keys(given)
        if "problem" not in keys:
            keys["problem"] = keys.pop("repository", None) or keys.pop("repo", None)
        faults = []
        if foreign := [key for key in _OF_A_SEARCH if key in keys]:
            faults.append(
                f"remove {', '.join(foreign)}: those are for a search for a network. A comparison draws fresh seeds, "
                "and its one criterion is smallest_effect"
            )
        for key in sorted(keys.keys() - cls.model_fields.keys() - {*foreign}):
            meant = ["smallest_effect"] if "effect" in key else difflib.get_close_matches(key, cls.model_fields, 1, 0.7)
            advice = f"is it {meant[0]}?" if meant else f"there are {', '.join(cls.model_fields)}"
            if key in ("trials", "hours", "budget", "model", "workers", "seed"):
                advice = f"give it to `hypothesis run`, as --{key}"
            faults.append(f"'{key}' is not a key of a comparison; {advice}")
        if keys.get("smallest_effect") is None:
            faults.append(f"add smallest_effect, the least gain that would matter to you: {_EFFECT}")
        if keys.get("treatment") is None and not keys.get("thesis"):
            faults.append("name a treatment, or give a thesis for a model to write one from")
        if faults:
            raise ValueError(". Also, ".join(faults))
        return {key: value for key, value in keys.items() if value is not None}


def read_comparison(text: str, path: Path | str) -> ComparisonFile | None:
    """Check a file's text. None if it is no comparison. Raises InputError, which names `path`."""
    try:
        given = read_yaml(text, careful=True)
        if not isinstance(given, dict) or not _MARKS & tidy_keys(given).keys():
            return None
        return ComparisonFile.model_validate(given)
    except ValueError as error:
        raise InputError(f"{path}: {field_errors(error)}.".replace("?.", "?")) from error
