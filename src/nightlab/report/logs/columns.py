"""What a log's columns and statuses are, by their names."""

import re
import unicodedata
from collections.abc import Sequence

from nightlab.library.formats.cell_numbers import MULTIPLES, is_missing
from nightlab.scores import direction_of

# For each job, the names that may have it, the likeliest first.
_NAMES = {
    "commit": "commit commit_hash commit_sha commit_id git_commit git_hash git_sha sha hash revision rev "
    "experiment_id exp_id run_id id experiment exp run name",
    "status": "status decision verdict outcome state kept keep result",
    "description": "description desc idea change changes summary notes note comment comments message hypothesis",
    "family": "family architecture_family arch_family model_family architecture arch model_type model",
}
_COUNTERS = r"|n|no|nr|num|number|index|idx|row|unnamed_0|(random_)?seed|iter(ation)?|round|trial|date|timestamp|parent"
_COSTS = r"mem|memory|v?ram|[kmg]i?b|params?|parameters|[mgt]?flops|mfu|steps|epochs?|tokens|depth"
_TIMES = r"time|runtime|duration|elapsed|seconds|secs?|minutes|mins"
_ASIDE = r"lr|learning|batch|layers|width|heads|dropout|delta|diff|prev|previous|std|stdev"  # settings, or derived
_HELD_OUT = r"val|valid|validation|eval|dev"
_SIZE = re.compile(r"(?:(?:num|n|total|model|trainable)_?)?param(?:eter)?s?(?:_count)?(?:_?(k|m|b|millions?))?")

KEEP, DISCARD, CRASH = "keep", "discard", "crash"
_STATUSES = {
    KEEP: "keep kept accept accepted improved baseline best champion leader start yes true",
    DISCARD: "discard discarded reject rejected revert reverted worse duplicate no false",
    CRASH: "crash crashed fail failed failure error errored timeout timed oom killed diverged nan invalid aborted",
}
_STATUS_OF = {word: status for status, words in _STATUSES.items() for word in words.split()}


def key(name: str) -> str:
    """A name without its letter case and punctuation: `Val BPB` and `valBpb` are `val_bpb`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")


def status_of(cell: str) -> str:
    """keep, discard or crash; or else the cell's own word."""
    words = key(cell).split("_")
    known = [_STATUS_OF[word] for word in (words if words[0] != "not" else ["no"]) if word in _STATUS_OF]
    return known[0] if known else "" if is_missing(cell) else cell.lower()


def place_of(job: str, header: Sequence[str], besides: Sequence[int] = ()) -> int | None:
    """The column that holds the commit, status, description or family."""
    places = {key(name): place for place, name in reversed([*enumerate(header)]) if place not in besides}
    return next((places[name] for name in _NAMES[job].split() if name in places), None)


def known_names(cells: Sequence[str], metric: str | None) -> int:
    """How many of these cells could be the name of a column."""
    names = {"score", "metric", key(metric or "score"), *" ".join(_NAMES.values()).split()} - {"keep", "kept"}
    return sum(name in names or (name.count("_") < 4 and bool(direction_of(name))) for name in {*map(key, cells)})


def is_cost(name: str) -> bool:
    """Whether it measures what a run used, such as memory, and so is never 0 for one that ran."""
    return _has_word(name, f"{_COSTS}|{_TIMES}")


def parameter_unit(name: str) -> int | None:
    """For a count of parameters, what 1 stands for: a million in `num_params_M`."""
    return MULTIPLES[(found[1] or "")[:1]] if (found := _SIZE.fullmatch(key(name))) else None


def metric_place(header: Sequence[str], numeric: Sequence[int], metric: str | None) -> int:
    """The column that `metric` names, or else the only one of the `numeric` ones that can be the score."""
    if metric:
        places = [place for place, column in enumerate(header) if key(column) == key(metric)]
        if len(places) != 1:
            cause = "more than one column" if places else "no column"
            raise ValueError(f"--metric: {cause} is named '{metric}'. The columns: {', '.join(header)}")
        return places[0]
    labels = f"{_COUNTERS}|{_NAMES['commit'].replace(' ', '|')}"
    measures = [place for place in numeric if not re.fullmatch(labels, key(header[place]))]
    if not measures:
        raise ValueError(f"no column holds scores. The columns: {', '.join(header)}")
    scores = [p for p in measures if not is_cost(header[p]) and not _has_word(header[p], _ASIDE)] or measures
    if held_out := [place for place in scores if _has_word(header[place], _HELD_OUT)]:
        # It goes before a figure from training, and before whatever follows it.
        choices = [p for p in scores if p in held_out or (p < held_out[0] and not _has_word(header[p], "train(ing)?"))]
    else:  # a time that comes first may well be what was improved
        choices = [p for p in measures if p in scores or (p < scores[0] and _has_word(header[p], _TIMES))]
    if len(choices) > 1:
        names = ", ".join(header[place] for place in choices)
        raise ValueError(f"several columns could be the score: {names}. Name one with --metric")
    return choices[0]


def _has_word(name: str, words: str) -> bool:
    return any(re.fullmatch(words, word) for word in key(name).split("_"))
