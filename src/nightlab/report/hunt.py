"""A hunt's summary, in words."""

from collections.abc import Iterator

from nightlab.report.wording import Fact, counted, near, one_line
from nightlab.study.hunt import BEST, HuntResult, standing_text
from nightlab.study.summary import Summary

_LINKS, _INSTANCES = 5, 10  # that fit on a screen


def origin_text(results: list[HuntResult]) -> str:
    """Where the best solutions came from, and what they do not show."""
    steps = sum(len(result.chain) for result in results)
    origins = sorted({result.given.origin for result in results if result.given})
    start = " and ".join(origins) or "nothing"
    if len(results) == 1 and results[0].given:
        start += f", which scores {results[0].given.objective:.13g}"
    if not steps:
        return f"The hunt began with {start}, and no run has done better."
    return f"{counted(steps, 'verified improvement')}, beginning with {start}. No program's gain is claimed."


def where_text(summary: Summary) -> str | None:
    """The file of the best solution, or the folder with all."""
    files = [result.file for result in summary.hunt if result.file]
    if not files:
        return None
    return near(f"{summary.lab}/studies/{summary.study}/{files[0] if len(summary.hunt) == 1 else BEST}")


def hunt_rows(summary: Summary, *, whole: bool) -> Iterator[Fact]:
    """Each instance's standing, the best first; and the chain, where there is one instance or `whole` is asked for."""
    results, ideas = summary.hunt, {c.number: c.idea for c in summary.candidates} | {0: "the start program"}
    if len(results) > 1 and not whole:
        for result in sorted(results, key=lambda result: result.standing != "better")[:_INSTANCES]:
            yield "Best", f"{result.instance}: {standing_text(result)}"
        if len(results) > _INSTANCES:
            yield "Best", f"and {len(results) - _INSTANCES:,} more"
        return
    for result in results:
        if len(results) > 1:
            yield "Best", f"{result.instance}: {standing_text(result)}"
        links = result.chain if whole else result.chain[-_LINKS:]
        if earlier := len(result.chain) - len(links):
            yield "Chain", f"{counted(earlier, 'earlier improvement')}, then"
        for link in links:
            yield "Chain", f"{link.objective:.13g} by #{link.candidate}: {one_line(ideas.get(link.candidate, ''), 70)}"
