"""The one table behind every chart, report and export, whether it came from a study or from another tool's log."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from nightlab.evaluators.training.architecture import Architecture
from nightlab.report.claims import UNVALIDATED, weaknesses
from nightlab.study.settings import SCORE
from nightlab.study.summary import Summary

if TYPE_CHECKING:
    from nightlab.kinds.comparison.evidence import ComparisonEvidence
    from nightlab.kinds.hypothesis.evidence import HypothesisEvidence

Direction = Literal["min", "max"]
# A log's kept rows are leaders. `refuted` led on dev and was not confirmed; `front` is on the Pareto front only.
Role = Literal["start", "champion", "leader", "front", "refuted", "rejected", "failed", "duplicate"]

_MOST_MARKS = 400
_SHARE = re.compile(r"(?i)(?<![a-z])(acc(uracy)?|f1|au(ro)?c|precision|recall|m?iou|r2|share|fraction)(?![a-z])")
BETTER = {"min": "lower is better", "max": "higher is better"}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A row of a log, or a study's start program or candidate."""

    number: int  # its place in the table, from 0
    commit: str  # in a study, the candidate's id
    parent: int | None
    role: Role
    status: str  # in its source's words
    description: str
    score: float | None  # never a crash's; in a study, the mean of a full dev result
    early_score: float | None = None  # the mean of a race that ended early, if that reached every dev instance
    gain: float | None = None  # over the start
    noise: float | None = None  # half the width of the noise band while it leads, in the units of `Results.height`
    failed_trials: int = 0
    parameters: int | None = None
    flops: int | None = None
    family: str | None = None
    columns: Mapping[str, float | str] = field(default_factory=dict)  # whatever else its source says of it
    architecture: Architecture | None = None
    curve: Mapping[str, list[float]] | None = None

    @property
    def leads(self) -> bool:
        return self.role in ("start", "leader", "champion")

    @property
    def any_score(self) -> float | None:
        return self.early_score if self.score is None else self.score

    @property
    def title(self) -> str:
        return f"#{self.number} {self.commit}".strip()


@dataclass(frozen=True, kw_only=True)
class Results:
    """All the experiments of a study or a log, and how to read their scores."""

    name: str
    metric: str
    direction: Direction
    experiments: list[Experiment]
    noise_source: str  # what the noise band is, or why there is none
    notes: list[str] = field(default_factory=list)  # how the source was read, where that was not plain
    own_name: str = ""  # what the problem calls its score; the tables' column is `metric`
    study: Summary | None = None  # None for a log
    hypothesis: "HypothesisEvidence | None" = None  # where the study is the search of a hypothesis study
    comparison: "ComparisonEvidence | None" = None  # where the study is of a control and a treatment
    relative: bool = True  # its gains are shares of the start's score, and not in the score's units
    outline: bool = False  # for a page's charts, which must be quick however long the table is
    in_gains: bool = False  # progress is drawn in gains, since a few trials' scores cannot be compared

    @property
    def sign(self) -> int:
        return 1 if self.direction == "max" else -1

    @property
    def score_name(self) -> str:
        """For an axis."""
        return self.own_name or self.metric

    @cached_property
    def height_bounds(self) -> tuple[float, float]:
        """Between which every `height` must lie, as far as the scores and their name tell: 0 and 1 for an accuracy."""
        scores = [score for e in self.experiments if (score := e.any_score) is not None]
        low, high = 0.0 if scores and min(scores) >= 0 else -math.inf, math.inf
        if _SHARE.search(self.score_name):
            high = next((top for top in (1.0, 100.0) if max(scores, default=0) <= top), math.inf)
        elif self.score_name == SCORE and self.sign > 0 and low == 0 and max(scores) <= 1:
            high = 1.0
        if not self.in_gains:
            return low, high
        if not self.start or not (start := self.start.score):
            return -math.inf, math.inf
        ends = sorted(self.sign * (end - start) / (abs(start) if self.relative else 1) for end in (low, high))
        gains = [e.gain for e in self.leaders if e.gain is not None]  # means over instances, so they may lie beyond
        return min([ends[0], *gains]), max([ends[1], *gains])

    @property
    def caveat(self) -> str:
        """Why the scores cannot be fully trusted, if they cannot."""
        if not self.study:
            return UNVALIDATED
        return ", ".join(weaknesses(self.study.self_reported, self.study.sandbox != "none"))

    @property
    def evidence(self) -> str:
        """How far the scores can be trusted, in a few words."""
        if not self.study:
            return f"{UNVALIDATED}, self-reported"
        if self.study.self_reported:
            return self.caveat
        return ", ".join(filter(None, ["scored by the verifier", self.caveat]))

    @cached_property
    def marked(self) -> list[Experiment]:
        """Those that get a mark on a chart. An outline of a long table has only a sample of those that never led."""
        stride = 1 + len(self.experiments) // _MOST_MARKS if self.outline else 1
        return [e for e in self.experiments if e.leads or e.role == "refuted" or e.number % stride == 0]

    @property
    def start(self) -> Experiment | None:
        return next((e for e in self.experiments if e.role == "start"), None)

    @property
    def champion(self) -> Experiment | None:
        id = self.study.champion.id if self.study and self.study.champion else None
        return next((e for e in self.experiments if e.commit == id), None)

    @property
    def finalist(self) -> Experiment | None:
        """The candidate that a hypothesis study put to its end gates."""
        id = self.hypothesis.finalist.id if self.hypothesis and self.hypothesis.finalist else None
        return next((e for e in self.experiments if e.commit == id), None)

    @cached_property
    def leaders(self) -> list[Experiment]:
        return [e for e in self.experiments if e.leads and self.height(e) is not None]

    @cached_property
    def best(self) -> Experiment | None:
        """The best row that did not crash, kept or not."""
        return self.best_of(e for e in self.experiments if e.score is not None)

    def best_of(self, some: Iterable[Experiment]) -> Experiment | None:
        """A full result goes before an early one, and of equal scores the one that was kept first."""

        def rank(e: Experiment) -> tuple[float, ...]:
            return e.score is None, e.failed_trials, -self.sign * (e.any_score or 0), e.role != "champion", not e.leads

        return min((e for e in some if e.any_score is not None), key=rank, default=None)

    def height(self, experiment: Experiment) -> float | None:
        """Its place on the progress chart."""
        return experiment.gain if self.in_gains else experiment.any_score

    @cached_property
    def steps(self) -> dict[int, float]:
        """By number, how much each leader gained on the one before it, in the units of `height`."""
        sign, heights = 1 if self.in_gains else self.sign, [self.height(e) or 0.0 for e in self.leaders]
        return {e.number: sign * (b - a) for e, a, b in zip(self.leaders[1:], heights, heights[1:], strict=False)}

    @cached_property
    def within_noise(self) -> set[int]:
        """The leaders that did not leave the noise band of the one before."""
        pairs = zip(self.leaders, self.leaders[1:], strict=False)
        return {e.number for before, e in pairs if before.noise and self.steps[e.number] < before.noise * (1 - 1e-9)}

    @cached_property
    def families(self) -> dict[str, list[Experiment]]:
        """The scored experiments of each architecture family."""
        found: dict[str, list[Experiment]] = {}
        for e in self.experiments:
            if e.family and e.any_score is not None:
                found.setdefault(e.family, []).append(e)
        return found

    @cached_property
    def family_bests(self) -> dict[str, Experiment]:
        """The best family first."""
        bests = {name: best for name, some in self.families.items() if (best := self.best_of(some))}
        return dict(sorted(bests.items(), key=lambda item: -self.sign * (item[1].any_score or 0)))

    def parent_commit(self, experiment: Experiment) -> str | None:
        """The version that it changed."""
        return None if experiment.parent is None else self.experiments[experiment.parent].commit

    def stem(self, experiment: Experiment) -> str:
        """A name for its file or folder, which is safe and its own whatever the commit is."""
        number = str(experiment.number).zfill(max(3, len(str(len(self.experiments) - 1))))
        return f"{number}_{re.sub('[^A-Za-z0-9-]+', '_', experiment.commit).strip('_')[:40]}".rstrip("_")
