"""Gains, verdicts, counts and times in words, for a study's own messages. report/ builds on these."""

from nightlab.decide import Outcome

_WHY = {
    "blocked": "it fails more often than the program that it was tested against",
    "large_loss": "one pair lost far more than any on dev",
    "no_gain": "the gain did not show clearly enough",
    "instance_luck": "it ignores its seed, and its wins and losses across instances could be chance",
    "noisy": "scores turned out to depend on the seed, so it needs another test",
    "out_of_time": "the budget ran out",
}


def percent(gain: float) -> str:
    """With two digits that count, however small the gain."""
    return f"{gain:+.2%}" if abs(gain) >= 0.001 or gain == 0 else f"{100 * gain:+.2g}%"


def gain_text(gain: float | None, relative: bool) -> str:
    """A gain with its sign: in percent if it is relative, and else in the score's own units."""
    if gain is None:
        return ""
    return percent(gain) if relative else f"{gain:+z.4g}"


def counted(count: int, noun: str) -> str:
    """1 trial, 1,200 trials."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """In its two largest units."""
    if 0 < seconds < 1:
        return f"{seconds:.2g} s"
    minutes, rest = divmod(round(max(seconds, 0)), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def explain(outcome: Outcome, objective: str | None = None, baseline: str | None = None) -> str:
    """How an attempt ended. With an `objective` it was for a place on the front, or against a `baseline`."""
    other, claim = baseline or "the start program", ""
    if objective:
        claim = f" as better than {other}" if baseline else f" as better than {other} in {objective}"
    if not (size := outcome.measurement):
        return f"not confirmed{claim}: {_WHY[outcome.verdict]} ({outcome.pairs} fresh pairs)"
    parts = [f"confirmed{claim} on {outcome.pairs} fresh pairs"]
    if size.rescued:
        parts.append(f"{other} failed {size.rescued} of {size.rescued + size.pairs} measured pairs")
    if size.pairs:
        parts.append(f"{gain_text(size.gain, size.relative)} over {other}{' on the rest' if size.rescued else ''}")
    return "; ".join(parts)
