"""The comparison of two models and their pairing over 14 nights, track by track. The unit is one night's gain."""

import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

from pydantic import BaseModel

from nightlab.decide.student import t_quantile
from nightlab.night import design
from nightlab.night.kinds import KINDS
from nightlab.night.summary import Night, SlotSummary

_ALPHA = 0.05
_LEAST_NIGHTS = 3  # in each arm, before one is said to be ahead


class TrackNight(BaseModel):
    """One track on one night."""

    night: str
    track: str
    arm: str | None
    study: str | None
    gain: float  # confirmed, over that night's start; 0 if nothing was confirmed
    relative: bool = True
    confirmed: bool
    units: float
    reasons: list[str]  # why it does not count


class Arm(BaseModel):
    """How one model, or the pair, has done on a track."""

    arm: str  # a model, or `paired`
    planned: int
    nights: int  # the clean ones
    confirmed: int
    mean_gain: float | None
    interval: tuple[float, float] | None  # 95%, over nights
    mean_units: float | None


class Difference(BaseModel):
    """By how much one arm's mean gain exceeds another's."""

    first: str
    second: str
    difference: float
    interval: tuple[float, float]  # a track's three hold together at 95%
    ahead: str | None


class Track(BaseModel):
    """The comparison on one problem."""

    track: str
    relative: bool  # its gains are shares of each night's start, and not in the score's units
    arms: list[Arm]
    differences: list[Difference]
    nights: list[TrackNight]


class ModelComparison(BaseModel):
    """The comparison on every track, and the nights that do not count."""

    models: list[str]  # empty if no comparison is configured or has ever run
    nights: int  # how far the design has come on every track
    planned: int = design.NIGHTS
    tracks: list[Track]
    excluded: list[TrackNight]
    missed: list[str]


def compare_models(nights: Sequence[Night], models: list[str]) -> ModelComparison:
    """`nights` come oldest first."""
    ours = [night for night in nights if models and night.compare == models]
    pairs = [(night, slot) for night in ours for slot in night.slots if KINDS[slot.kind].is_track]
    entries: dict[str, list[TrackNight]] = {slot.source: [] for _, slot in pairs if slot.arm}
    reached: dict[str, int] = {}
    for night, slot in pairs:
        if slot.source in entries or night.overrides:
            entries.setdefault(slot.source, []).append(_entry(night, slot))
        if slot.place is not None and not night.overrides and design.had_turn(night.scheduled, slot.study, slot.status):
            reached[slot.source] = slot.place + 1
    return ModelComparison(
        models=models,
        nights=min(reached.values(), default=0),
        tracks=[compare_track(entries[source], models) for source in entries if source in reached],
        excluded=sorted((e for some in entries.values() for e in some if e.reasons), key=lambda entry: entry.night),
        missed=[night.id for night in nights if ours and night.status == "missed" and night.began > ours[0].began],
    )


def _entry(night: Night, slot: SlotSummary) -> TrackNight:
    return TrackNight(
        night=night.id,
        track=slot.name,
        arm=slot.arm,
        study=slot.study,
        gain=(slot.gain or 0.0) if slot.interval else 0.0,
        relative=slot.relative,
        confirmed=bool(slot.interval),
        units=slot.units,
        reasons=list(_reasons(night, slot)),
    )


def _reasons(night: Night, slot: SlotSummary) -> Iterator[str]:
    if night.overrides or not slot.arm:
        yield f"override: {'; '.join(night.overrides) or 'the slot named its own model'}"
    if slot.notes:
        yield "steered: a note of yours reached its briefs"
    if slot.fallbacks:
        yield f"fallback: {slot.fallbacks} of {slot.model_calls} calls went to another model"
    if not slot.complete_routing:
        yield "incomplete routing record: a call was lost, or a model never answered"
    if slot.weaknesses:
        yield f"weak evidence: {slot.weaknesses[0]}"
    if slot.status != "finished":
        yield f"not finished: {slot.status}"
    elif slot.shortened:
        yield "shortened: it got less time than planned"


def compare_track(entries: list[TrackNight], models: list[str]) -> Track:
    """Compare the arms over a track's clean nights."""
    relative = next((entry.relative for entry in entries if entry.confirmed and not entry.reasons), True)
    for entry in entries:
        if entry.confirmed and entry.relative != relative:
            entry.reasons.append("other units: its gain cannot be averaged with the earlier nights'")
    clean = [entry for entry in entries if not entry.reasons]
    arms = {arm: [entry for entry in clean if entry.arm == arm] for arm in (*models, design.PAIRED)}
    gains = {arm: [entry.gain for entry in own] for arm, own in arms.items()}
    contrasts = list(itertools.combinations(arms, 2))
    differences = []
    for first, second in contrasts:
        if min(len(gains[first]), len(gains[second])) > 1:
            size = fmean(gains[first]) - fmean(gains[second])
            low, high = _interval(size, [gains[first], gains[second]], _ALPHA / len(contrasts))
            enough = min(len(gains[first]), len(gains[second])) >= _LEAST_NIGHTS
            ahead = None if not enough or low <= 0 <= high else first if size > 0 else second
            differences.append(
                Difference(first=first, second=second, difference=size, interval=(low, high), ahead=ahead)
            )
    return Track(
        track=entries[-1].track,
        relative=relative,
        arms=[_arm(*item) for item in arms.items()],
        differences=differences,
        nights=clean,
    )


def _arm(arm: str, entries: list[TrackNight]) -> Arm:
    gains = [entry.gain for entry in entries]
    return Arm(
        arm=arm,
        planned=design.nights_planned(arm),
        nights=len(entries),
        confirmed=sum(entry.confirmed for entry in entries),
        mean_gain=fmean(gains) if gains else None,
        interval=_interval(fmean(gains), [gains], _ALPHA) if len(gains) > 1 else None,
        mean_units=fmean(entry.units for entry in entries) if entries else None,
    )


def _interval(centre: float, samples: list[list[float]], alpha: float) -> tuple[float, float]:
    """Welch's, for one mean or for the difference of two."""
    errors = [stdev(sample) / math.sqrt(len(sample)) for sample in samples]
    if not (total := math.hypot(*errors)):
        return centre, centre
    degrees = 1 / sum((error / total) ** 4 / (len(sample) - 1) for error, sample in zip(errors, samples, strict=True))
    margin = t_quantile(1 - alpha / 2, degrees) * total
    return centre - margin, centre + margin
