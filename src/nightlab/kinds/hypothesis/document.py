"""hypothesis.yaml."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from nightlab.errors import InputError, field_errors
from nightlab.kinds.hypothesis.predicates import Number, Predicate, as_number
from nightlab.kinds.yaml_text import read_yaml, tidy_keys

# A search for one of these finds it, because the name can be stretched over whatever happens.
PHENOMENA = {
    "grokking": r"grok(k(ing|ed)|s)?",
    "double descent": r"double ?descents?",
    "lottery ticket": r"lottery ?tickets?",
    "neural scaling law": r"(neural ?)?scaling ?laws?",
    "phase transition": r"phase ?transitions?",
    "memorization-then-generalization": r"memori[sz]ation ?then ?generali[sz]ation",
    "sudden generalization": r"sudden ?generali[sz]ation",
    "delayed emergence": r"delayed ?emergence",
}
_LABELS = ("name", "text", "description")  # of a criterion


def _listed(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]


def _as_whole(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}\.000", value):
        raise ValueError(f"the point in '{value}' could mean two things; write the number without one")
    return as_number(value)


Text = Annotated[str, Field(min_length=1, max_length=5000)]
Whole = Annotated[int, BeforeValidator(_as_whole), Field(gt=0)]
Names = Annotated[list[Text], BeforeValidator(_listed), Field(max_length=50)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_as_typed(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        tidy = tidy_keys(given)
        for key in sorted(tidy.keys() - cls.model_fields.keys()):
            if meant := difflib.get_close_matches(key, cls.model_fields.keys() - tidy.keys(), 1, 0.85):
                raise ValueError(f"'{key}' would go unchecked; is it {meant[0]}?")
        return {key: value for key, value in tidy.items() if value is not None}


class Criterion(BaseModel, frozen=True):
    """A condition for success or failure: its words, and the predicates that check it."""

    text: Text
    predicates: list[Predicate] = []  # all must hold; none while it is prose

    @property
    def is_plain(self) -> bool:
        """Whether its words are its one predicate, so that showing both would say it twice."""
        return len(self.predicates) == 1 and (
            self.text == str(self.predicates[0]) or Predicate.is_written_out(self.text)
        )

    @model_validator(mode="before")
    @classmethod
    def _prose_or_structured(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"text": " ".join(given.split()), "predicates": [given] if Predicate.is_written_out(given) else []}
        if not isinstance(given, dict) or "predicates" in given:
            return given
        match list(given.items()):
            case [(key, str() | int() | float() as rest)]:  # prose with a colon in it
                return {"text": f"{key}: {rest}"}
        label = ": ".join(str(given[key]) for key in _LABELS if given.get(key))
        if not (predicate := {key: value for key, value in given.items() if key not in _LABELS}):
            return {"text": " ".join(label.split())}
        try:
            return {"text": label or str(Predicate.model_validate(predicate)), "predicates": [predicate]}
        except ValidationError as error:
            raise ValueError(field_errors(error)) from error


class Metrics(_Part):
    """The metrics that the file registers, and those that it rules out."""

    primary: Text
    secondary: Names = []
    forbidden: Names = []


class Budget(_Part):
    """The limits of each training run."""

    max_compute_flops: Annotated[Number, Field(gt=0)] | None = None
    max_epochs: Whole | None = None
    max_wall_clock_minutes: Annotated[Number, Field(gt=0)] | None = None


class Genome(_Part):
    """The limits of a candidate's graph."""

    max_parameters: Whole | None = None
    embedding_dim_range: tuple[Whole, Whole] | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.embedding_dim_range and self.embedding_dim_range[0] > self.embedding_dim_range[1]:
            raise ValueError("embedding_dim_range: the low end comes first")
        return self


class SearchRules(_Part):
    """When the search looks back, and when it has converged."""

    min_classes: Whole = 3
    patience: Whole = 2  # candidates without a gain, until a class is stale
    round: Whole = 3  # candidates between two looks back


class Hypothesis(_Part):
    """A hypothesis file, as the user wrote it."""

    thesis: Text
    null_hypothesis: Text
    success_criteria: Annotated[list[Criterion], BeforeValidator(_listed), Field(min_length=1, max_length=50)]
    failure_criteria: Annotated[list[Criterion], BeforeValidator(_listed), Field(max_length=50)] = []
    pre_registered_metrics: Metrics
    seeds: list[Annotated[int, BeforeValidator(as_number), Field(ge=0, lt=2**31)]] = Field(min_length=3, max_length=100)
    training_budget: Budget = Budget()
    genome_constraints: Genome = Genome()
    variance_tolerance: Annotated[Number, Field(ge=0, le=1)] = 0.1
    problem: str | None = None
    search: SearchRules = SearchRules()

    @field_validator("seeds")
    @classmethod
    def _different(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is given twice")
        return seeds

    @property
    def criteria(self) -> dict[str, Criterion]:
        """By name: S1, S2, ... for success, and F1, F2, ... for failure."""
        kinds = (("S", self.success_criteria), ("F", self.failure_criteria))
        return {f"{letter}{number}": one for letter, some in kinds for number, one in enumerate(some, 1)}

    def unread(self) -> list[str]:
        """Keys that nothing checks."""
        parts = {"": self} | {f"{name}.": part for name, part in self if isinstance(part, _Part)}
        return [prefix + key for prefix, part in parts.items() for key in part.model_extra or ()]


def read_hypothesis(text: str, path: Path | str) -> Hypothesis:
    """Check a file's text. Raises InputError, which names `path`."""
    try:
        given = read_yaml(text, careful=True)
        if not isinstance(given, dict):
            raise ValueError("it must hold keys such as `thesis:`")
        if "success_criteria" not in (keys := tidy_keys(given)) and len(keys) < 5:
            raise ValueError("name a control and a treatment to compare, or give success_criteria for a search")
        hypothesis = Hypothesis.model_validate(given)
    except ValueError as error:
        raise InputError(f"{path}: {field_errors(error)}.") from error
    if faults := list(_faults(hypothesis)):
        raise InputError(f"{path}: {'; '.join(faults)}.")
    return hypothesis


def words_of(text: str) -> str:
    """Lower-case words with single blanks, so that `testAccuracy` and `test_accuracy` compare equal."""
    return " ".join(re.findall(r"[a-z]+|[0-9]+|[^\W_a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()))


def _faults(hypothesis: Hypothesis) -> Iterator[str]:
    metrics = hypothesis.pre_registered_metrics
    named = {f"the metric '{name}'": name for name in (metrics.primary, *metrics.secondary)}
    for criterion in hypothesis.criteria.values():
        named[f"the criterion '{criterion.text}'"] = " ".join([criterion.text, *map(str, criterion.predicates)])
    for what, text in named.items():
        for phenomenon, pattern in PHENOMENA.items():
            if re.search(rf"\b{pattern}\b", words_of(text)):
                yield f"{what} is named after a phenomenon ({phenomenon}); name a quantity that can be measured"
        for name in metrics.forbidden:
            if words_of(name) in map(words_of, [text, *re.findall(r"\w+_\w+|^\w+(?= *[<>=])", text)]):
                yield f"{what} uses the forbidden metric {name}"
