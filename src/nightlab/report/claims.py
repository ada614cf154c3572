"""A gain, its interval, a claim and what it rests on, in words.

The terminal, reports, pages, the morning report and a bundle's README all take these sentences from here.
"""

from collections.abc import Iterator
from typing import Literal

from nightlab.decide import Measurement
from nightlab.report.wording import Fact, counted
from nightlab.study.summary import Claim, Versus
from nightlab.study.wording import gain_text as gain_text

START = "the start program"

Interval = tuple[float, float]
Standing = Literal["confirmed", "verified", "leader only", "self-reported", "not sandboxed", "imported and unvalidated"]

UNVALIDATED: Standing = "imported and unvalidated"
MEANINGS: dict[Standing, str] = {
    "confirmed": "It passed a test on fresh trials, which were planned before they were run.",
    "verified": "The verifier has recomputed each solution's score. No program's gain is claimed.",
    "leader only": "Measured only on the dev trials that selected it, so the gain may be luck.",
    "self-reported": "Nothing recomputed the score, so the candidate could have faked it.",
    "not sandboxed": "Candidates ran unconfined, and could have read the verifier and the confirm instances.",
    UNVALIDATED: "From another tool's log. nightlab has not run or checked any of it.",
}


def weaknesses(self_reported: bool, sandboxed: bool) -> list[Standing]:
    """What keeps a study's scores from being evidence, the gravest first."""
    found: dict[Standing, bool] = {"self-reported": self_reported, "not sandboxed": not sandboxed}
    return [name for name, holds in found.items() if holds]


def standing_of(*, passed: bool, self_reported: bool, sandbox: str) -> Standing:
    """How far a figure can be trusted. That it comes from a test that was `passed` does not yet make it confirmed."""
    if weak := weaknesses(self_reported, sandbox != "none"):
        return weak[0]
    return "confirmed" if passed else "leader only"


def warnings(self_reported: bool, sandbox: str) -> Iterator[Fact]:
    """A row for each weakness of a study's scores."""
    if sandbox == "none":
        yield "Warning", f"NOT SANDBOXED. {MEANINGS['not sandboxed']}"
    if self_reported:
        yield "Warning", f"Scores are self-reported. {MEANINGS['self-reported']}"


def tick_text(gain: float, relative: bool) -> str:
    """A round gain on a chart's axis."""
    if not gain:
        return "0"
    return f"{float(f'{100 * gain:.4g}'):+,.10g}%" if relative else gain_text(gain, relative)


def range_text(interval: Interval, relative: bool) -> str:
    """An interval's two ends, where a heading says what they are."""
    return " to ".join(gain_text(end, relative) for end in interval)


def interval_text(interval: Interval, relative: bool) -> str:
    """How surely a gain is known."""
    return "the same on every seed" if interval[0] == interval[1] else f"95% interval {range_text(interval, relative)}"


def rescued_text(rescued: int, other: str = START) -> str:
    """The pairs that have no size, since only one program had a score."""
    return f"{counted(rescued, 'pair')} solved that {other} failed"


def measured_text(size: Measurement, other: str = START) -> str:
    """All that was measured against another program."""
    parts = []
    if size.pairs:
        sureness = f"{interval_text(size.interval, size.relative)}; {counted(size.pairs, 'pair')}"
        parts.append(f"{gain_text(size.gain, size.relative)} over {other} ({sureness})")
    if size.rescued:
        parts.append(rescued_text(size.rescued, other))
    return ", and ".join(parts) or "no pair in which either program had a score"


def brief_text(size: Measurement) -> str:
    """What was measured, as one figure for a tile, a table or a title."""
    return gain_text(size.gain, size.relative) if size.pairs else f"{counted(size.rescued, 'pair')} rescued"


def claim_sentence(size: Measurement, standing: Standing) -> str:
    """The claim itself. Weak evidence is never called confirmed."""
    kind = "Confirmed gain" if standing == "confirmed" else f"Gain, {standing}"
    return f"{kind}: {measured_text(size)}"


def versus_text(versus: Versus) -> str:
    """How a test against a named baseline ended."""
    if not versus.measurement or not versus.measurement.pairs:
        return versus.verdict
    return f"{versus.verdict} ({interval_text(versus.measurement.interval, versus.measurement.relative)})"


def coverage(claim: Claim) -> Iterator[str]:
    """Sentences on the instances that a claim is about."""
    instances = counted(len(claim.instances), f"{claim.split} instance")
    source = f" ({claim.source})" if claim.source else ""
    yield f"The gain was measured on {instances}{source}, and may differ on other inputs."
    if claim.split == "dev":
        yield "The search saw those; only the seeds were fresh."
    public = "public benchmarks" if claim.public else "not marked as public"
    yield f"These inputs are {public}, and the lab has used them in {counted(claim.lab_uses, 'test')}."


def means_text(claim: Claim, timed: bool = False) -> str:
    """Both programs' scores on the fresh trials, and how often each failed there."""
    sentences = []
    if claim.means and timed:
        before, after = claim.means
        times = f"{after:.3g} s against {before:.3g} s, on fresh runs"
        sentences.append(f"It is {before / after:.3g} times as fast: {times}.")
    elif claim.means:
        sentences.append(f"The champion scores {claim.means[1]:.8g} and {START} {claim.means[0]:.8g}, on fresh trials.")
    if any(claim.failures) or not claim.means:
        start, champion = (
            f"{n} of {runs} runs ({n / max(runs, 1):.1%})" for n, runs in zip(claim.failures, claim.runs, strict=True)
        )
        sentences.append(f"The champion failed {champion}, and {START} {start}.")
    return " ".join(sentences)


def assumptions(claim: Claim) -> Iterator[str]:
    """Sentences on the test that a claim rests on."""
    pairs = counted(claim.test_pairs or claim.seeds * len(claim.instances), "fresh pair")
    if claim.steady and claim.test == "t":
        yield f"Better on {pairs} of runs, and no seed made a difference. That assumes that none ever does."
    elif claim.test == "t":
        yield (
            f"Better in a t test on {pairs} of runs, with a {claim.alpha:.2%} chance of error. "
            "That assumes that the noise is roughly bell-shaped, with no rare large losses."
        )
    else:
        yield (
            f"Better in a sequential test on {pairs} of runs, with a {claim.alpha:.2%} chance of error. "
            "That holds for noise of any shape, short of a rare run that is ten times as far off as usual."
        )
    # A fault of this rate stays unseen in so many runs one time in twenty.
    rate = 1 - 0.05 ** (1 / max(claim.runs[1], claim.seeds * len(claim.instances)))
    rare = f"one run in {1 / rate:.0f}" if rate < 0.3 else f"{rate:.0%} of runs"
    yield f"A problem that shows in fewer than {rare} could have been missed."
    if claim.measured_apart:
        yield f"The gain was then measured on {counted(claim.measured_pairs, 'further pair')}."
