"""Plans, morning reports and the comparison, in words."""

import re
from collections.abc import Iterator, Sequence

from nightlab.night.comparison import ModelComparison, Track
from nightlab.night.design import PAIRED
from nightlab.night.kinds import KINDS
from nightlab.night.morning import MorningReport, spent_text
from nightlab.night.slots import Plan, Slot
from nightlab.night.summary import Night, SlotSummary
from nightlab.night.window import clock_text
from nightlab.report.claims import gain_text, interval_text, range_text, rescued_text
from nightlab.report.stops import CALL_OUTCOMES
from nightlab.report.wording import counted, duration, markdown_code, markdown_text

RESERVED = "Reserved units count against the allowance: they are for calls under way, or of unknown cost."


def units_text(units: float, reserved: float) -> str:
    """For a table's cell."""
    return f"{max(units - reserved, 0):.2f}" + (f" + {reserved:.2f} reserved" if reserved else "")


def columns(rows: Sequence[Sequence[str]], between: str = "  ") -> list[str]:
    """Rows as lines, with their cells aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [between.join(map(str.ljust, row, widths)).rstrip() for row in rows]


def plan_row(slot: Slot) -> list[str]:
    """A slot's title, minutes, units, proposers and a remark."""
    proposers = slot.proposers if KINDS[slot.kind].proposes else []
    proposer = (" + " if slot.policy == PAIRED else ", ").join(proposers)
    place = "" if slot.place is None else f"night {slot.place + 1} of the comparison"
    note = f"skipped. {slot.skipped}" if slot.skipped else "cannot run" if slot.missing else place
    return [slot.title, f"{slot.minutes:.4g}", f"{slot.units:.4g}", proposer, note]


def plan_lines(plan: Plan) -> Iterator[str]:
    """What `night plan` prints."""
    rows = [["Slot", "Minutes", "Units", "Proposer", ""], *map(plan_row, plan.slots)]
    yield from (f"  {line}" for line in (columns(rows) if plan.slots else ["No slots: the night has no work."]))
    if any(slot.missing or slot.skipped for slot in plan.slots):
        yield from ["", "A slot that does not run passes its minutes and units on."]
    overrides = [*plan.overrides, plan.shortened] if plan.shortened else plan.overrides
    for title, items in (("Overrides", overrides), ("Disabled", plan.disabled), ("Missing", plan.missing)):
        if items:
            yield from ["", f"{title}:", *(f"  {item}" for item in items)]


def night_lines(nights: Sequence[Night]) -> list[str]:
    """What `night list` prints."""
    rows = [["Night", "Status", "Confirmed", "Time", "Units"]]
    for night in nights:
        confirmed = ", ".join(
            f"{s.name} {gain_text(s.gain, s.relative)}" for s in night.slots if s.standing == "confirmed"
        )
        rows.append(
            [night.id, night.status, confirmed, duration(night.minutes * 60), units_text(night.units, night.reserved)]
        )
    return columns(rows) if nights else ["This lab has had no night yet."]


def markdown(report: MorningReport) -> str:
    """The morning report, which reads well as plain text too."""
    lines = ["# Morning report", "", f"**{markdown_text(report.headline)}**"]
    if (night := report.night) and night.slots:
        lines += ["", *_table(night), "", *_totals(night)]
    if report.bookmarks:
        lines += ["", "## Bookmarks", ""]
    for mark in report.bookmarks:
        lines.append(f"- {markdown_text(mark.text)}" + (f" {markdown_code(mark.command)}" if mark.command else ""))
    return "\n".join(lines) + "\n"


def _result_text(slot: SlotSummary) -> str:
    if slot.gain is not None:
        sureness = f"({interval_text(slot.interval, slot.relative)})" if slot.interval else "on dev"
        rescued = f", and {rescued_text(slot.rescued_pairs)}" if slot.rescued_pairs else ""
        return f"{slot.standing}: {gain_text(slot.gain, slot.relative)} {sureness}{rescued}"
    if slot.status in ("failed", "skipped"):
        return slot.note
    caveat = f"{', '.join(slot.weaknesses)}: " if slot.weaknesses and slot.result_text else ""
    return caveat + slot.result_text


def _table(night: Night) -> list[str]:
    rows = [["Slot", "Status", "Result", "Candidates", "Trials", "Time", "Units"]]
    for slot in night.slots:
        counts = [str(count or "") for count in (slot.candidates, slot.trials)]
        cost = [duration(slot.minutes * 60), units_text(slot.units, slot.reserved)] if slot.study else ["", ""]
        status = "not run" if slot.status == "waiting" and night.status != "running" else slot.status
        rows.append([*map(markdown_text, [slot.title, status, _result_text(slot)]), *counts, *cost])
    head, *body = columns([["", *row, "\n"] for row in rows], " | ")
    return [line.strip() for line in (head, re.sub(r"[^|]", "-", head.strip()), *body)]


def _totals(night: Night) -> Iterator[str]:
    span = f"{clock_text(night.began)} to {clock_text(night.heartbeat)}"
    yield f"- Time: {duration(night.minutes * 60)} of {duration(night.planned_minutes * 60)}, {span}."
    roles = ", ".join(f"{role} {units:.2f}" for role, units in night.units_by_role.items())
    calls = counted(sum(slot.model_calls for slot in night.slots), "model call")
    yield f"- Cost: {spent_text(night.units, night.reserved, night.budget)}, in {calls}" + (
        f" ({roles})." if roles else "."
    )
    if night.reserved:
        yield f"- {RESERVED}"
    for slot in night.slots:
        if slot.started_from:
            yield f"- {markdown_text(slot.title)}: began with {markdown_text(slot.started_from)}."
        for kind, count in slot.errors.items():
            yield f"- {markdown_text(slot.title)}: {counted(count, 'call')} failed: {CALL_OUTCOMES.get(kind, kind)}."
        if slot.fallbacks:
            yield f"- {markdown_text(slot.title)}: {counted(slot.fallbacks, 'call')} went to another model."
        if slot.status == "partial":
            yield f"- {markdown_text(slot.title)}: {markdown_text(slot.note)}"
    if night.overrides:
        yield f"- Overrides: {markdown_text('; '.join(night.overrides))}."


def comparison_lines(comparison: ModelComparison) -> Iterator[str]:
    """What `night trial` prints."""
    if not comparison.models:
        yield 'No comparison is set up. Name two models under [night] in nightlab.toml: compare = ["fable", "astra"]'
        return
    yield f"{' against '.join(comparison.models)}: {comparison.nights} of {comparison.planned} nights."
    for track in comparison.tracks:
        yield from ["", track.track, *(f"  {line}" for line in _track_lines(track))]
    if comparison.excluded:
        rows = [[entry.night, entry.track, entry.arm or "", "; ".join(entry.reasons)] for entry in comparison.excluded]
        yield from ["", "Not counted", *(f"  {line}" for line in columns(rows))]
    if comparison.missed:
        yield from ["", f"Missed: {', '.join(comparison.missed)}"]


def _track_lines(track: Track) -> Iterator[str]:
    rows = [["Arm", "Clean nights", "Confirmed", "Mean gain a night (95%)", "Units a night"]]
    for arm in track.arms:
        gain = "" if arm.mean_gain is None else _with_interval(arm.mean_gain, arm.interval, track)
        units = "" if arm.mean_units is None else f"{arm.mean_units:.2f}"
        rows.append([arm.arm, f"{arm.nights} of {arm.planned}", str(arm.confirmed), gain, units])
    yield from columns(rows)
    for pair in track.differences:
        verdict = f"{pair.ahead} is ahead" if pair.ahead else "no clear difference"
        yield f"{pair.first} minus {pair.second}: {_with_interval(pair.difference, pair.interval, track)}, {verdict}"


def _with_interval(gain: float, interval: tuple[float, float] | None, track: Track) -> str:
    return gain_text(gain, track.relative) + (f" ({range_text(interval, track.relative)})" if interval else "")
