"""What a table of experiments comes to: as summary.json has it, and in words."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from nightlab.report.claims import gain_text
from nightlab.report.experiments import BETTER, Direction, Experiment, Results
from nightlab.report.wording import Fact, counted, one_line

IMPORTED = (
    "Imported and unvalidated: the figures are self-reported by the runs in the log. "
    "nightlab has not run, verified or confirmed any of them."
)


class ExperimentEntry(BaseModel):
    """An experiment, as JSON shows it."""

    number: int
    commit: str  # in a study, the candidate's id
    score: float | None  # in a study, the mean of a full dev result
    early_score: float | None
    gain: float | None  # over the start; in a study, on dev
    status: str
    description: str
    parent: str | None
    family: str | None
    parameters: int | None
    flops: int | None
    columns: dict[str, float | str]


class Confirmed(ExperimentEntry):
    """The champion, with its gain on fresh trials."""

    confirmed_gain: float
    relative: bool
    interval: tuple[float, float]


class Noise(BaseModel):
    """The noise band, and how many steps stayed inside it."""

    band: float | None  # half its width, at the last leader
    unit: Literal["score", "gain"]
    source: str
    kept_gains: int
    within_noise: int | None


class Overview(BaseModel):
    """summary.json."""

    name: str
    kind: Literal["study", "hypothesis", "comparison", "log"]
    evidence: str
    self_reported: bool
    metric: str
    direction: Direction
    relative: bool  # gains are shares of the start's score, and not in the score's units
    experiments: int
    statuses: dict[str, int]
    best: ExperimentEntry | None  # of the rows that did not crash, kept or not
    baseline: ExperimentEntry | None
    leader: ExperimentEntry | None  # the last that was kept
    champion: Confirmed | None
    verdict: str | None  # of a hypothesis study
    tested: str | None  # the statement that the verdict is about
    finalist: ExperimentEntry | None
    families: dict[str, ExperimentEntry]  # the best of each
    noise: Noise
    notes: list[str]


class Written(Overview):
    """What `report` and `export` give back."""

    out: str
    files: list[str]


def entry(results: Results, experiment: Experiment) -> ExperimentEntry:
    """An experiment without its graph and curve, and with its parent named."""
    return ExperimentEntry.model_validate(vars(experiment) | {"parent": results.parent_commit(experiment)})


def overview(results: Results) -> Overview:
    """Pick out the experiments that matter."""
    study, leader = results.study, results.leaders[-1] if results.leaders else None
    best, baseline, last = (entry(results, e) if e else None for e in (results.best, results.start, leader))
    champion = None
    if study and study.champion and results.champion:
        confirmed = {"confirmed_gain": study.champion.gain, "interval": study.champion.interval}
        shown = dict(entry(results, results.champion), relative=study.champion.relative)
        champion = Confirmed.model_validate(shown | confirmed)
    tested = results.hypothesis or results.comparison
    return Overview(
        name=results.name,
        kind=tested.kind if tested else "study" if study else "log",
        evidence=results.evidence,
        self_reported=not study or study.self_reported,
        metric=results.metric,
        direction=results.direction,
        relative=results.relative,
        experiments=len(results.experiments),
        statuses=Counter(e.status for e in results.experiments),
        best=best,
        baseline=baseline,
        leader=last,
        champion=champion,
        tested=tested.tested if tested else None,
        verdict=tested.verdict if tested else None,
        finalist=entry(results, results.finalist) if results.finalist else None,
        families={name: entry(results, e) for name, e in results.family_bests.items()},
        noise=Noise(
            band=leader.noise if leader else None,
            unit="gain" if results.in_gains else "score",
            source=results.noise_source,
            kept_gains=len(results.steps),
            within_noise=len(results.within_noise) if any(e.noise for e in results.leaders) else None,
        ),
        notes=results.notes,
    )


def as_json(model: BaseModel) -> bytes:
    """As an indented file."""
    return f"{model.model_dump_json(indent=2)}\n".encode()


def findings(found: Overview) -> Iterator[Fact]:
    """The best experiment, the champion, and how much of the progress may be noise."""
    best, log = found.best, found.kind == "log"
    if log:
        kinds = ", ".join(f"{count} {status or 'without a status'}" for status, count in found.statuses.items())
        yield "Log", f"{counted(found.experiments, 'experiment')} ({one_line(kinds, 200)})"
    if found.tested:
        yield "Tested", found.tested
    if found.kind == "comparison":
        yield "Verdict", found.verdict or "none"
        return
    if found.kind == "hypothesis":
        yield "Verdict", f"{found.verdict or 'none'}. The figures below are from the search, on validation (dev) data."
    yield "Score", f"{found.metric if log else f'the mean {found.metric} on dev'}; {BETTER[found.direction]}"
    if not best:
        yield "Best", "none: no experiment has a score."
    else:
        if log and found.baseline:
            yield "Baseline", _named(found.baseline, found)
        if found.champion:
            gain = gain_text(found.champion.confirmed_gain, found.champion.relative)
            yield "Champion", f"{_named(found.champion, found)} Confirmed: {gain}."
        if not found.champion or found.champion.number != best.number:
            on_dev = found.kind == "study" and best.number
            yield "Best", _named(best, found) + (" It is the best on dev, and is not confirmed." if on_dev else "")
        if log and found.leader and found.leader.number != best.number:
            yield "Last kept", _named(found.leader, found)
    noise = found.noise
    if noise.within_noise or (log and noise.within_noise == 0 and noise.kept_gains):
        steps = counted(noise.kept_gains, "kept gain" if log else "new leader")
        size = "what a change of seed gave" if log else "the noise"
        verb = "is" if 1 in (noise.within_noise, noise.kept_gains) else "are"
        share = f"{noise.within_noise} of {steps}"
        yield "Noise", f"{share} {verb} smaller than {size}." if log else f"{share} won by less than {size}."
    if log:
        yield "Noise", noise.source
    for note in found.notes:
        yield "Note", note


def _named(entry: ExperimentEntry, found: Overview) -> str:
    gain = f"a {'gain' if found.kind == 'log' else 'dev gain'} of {gain_text(entry.gain, found.relative)}"
    facts = ", ".join(filter(None, [entry.status, gain if entry.gain else ""]))
    name = f"#{entry.number} {entry.commit}".strip() + (f" ({facts})" if facts else "")
    idea = f": {one_line(entry.description, 200).rstrip('.')}" if entry.description else ""
    return f"{entry.score:.8g}, by {name}{idea}."
