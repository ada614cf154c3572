"""What a study's trials show beyond the table of experiments: each instance's gap, and the best solution."""

from dataclasses import dataclass, replace

from nightlab.decide.pairs import mean
from nightlab.errors import InputError
from nightlab.ledger import TrialRow
from nightlab.phases import Phase
from nightlab.report.charts.chart import (
    BLUE,
    GREEN,
    GREY,
    INK,
    Axes,
    Chart,
    gain_axis,
    gain_label,
    label,
    solution_chart,
    titled,
)
from nightlab.report.experiments import Results
from nightlab.report.pairs import InstancePairs, dev_pairs, measured_pairs
from nightlab.report.sheets import Row, without_empty_columns
from nightlab.report.wording import share
from nightlab.sandbox import decode
from nightlab.study.inputs import kept_problem
from nightlab.study.study import Study
from nightlab.study.summary import gap_of

_MOST_NAMED = 60  # instances


@dataclass(frozen=True)
class _Gap:
    split: str
    instance: str
    reference: float | None
    start: float | None  # means, in the instance's own units
    best: float | None
    start_gap: float | None
    best_gap: float | None
    gain: float | None


def instance_gaps(study: Study, results: Results) -> Chart | None:
    """The start program beside the champion, or else the leader, on each instance."""
    summary, standing = results.study, study.standing
    best, role = (standing.champion, "champion") if results.champion else (standing.leader, "leader")
    gaps = _gaps(study, "dev", dev_pairs(study, best))
    if study.frozen.confirm:
        gaps += _gaps(study, "confirm", measured_pairs(study))
    referenced, changed = any(gap.reference for gap in gaps), best != standing.start
    if not summary or summary.hunt or not gaps or not (referenced or (changed and len(gaps) > 1)):
        return None
    if not changed:
        gaps = [replace(gap, best=None, best_gap=None, gain=None) for gap in gaps]
    colour, measure = GREEN if results.champion else BLUE, f"gap to the {summary.reference_kind}"

    def draw(axes: Axes) -> None:
        ends = [(gap.start_gap, gap.best_gap) if referenced else (0.0, gap.gain) for gap in gaps]
        for place, (before, after) in enumerate(ends):
            if before is not None and after is not None:
                axes.plot([before, after], [place, place], color=GREY, linewidth=1)
        for side, (name, marker, shade) in enumerate((("start program", "s", INK), (f"{role} {best}", "o", colour))):
            if points := [(end, place) for place, pair in enumerate(ends) if (end := pair[side]) is not None]:
                xs, ys = zip(*points, strict=True)
                axes.scatter(xs, ys, 28, shade, marker=marker, label=name, zorder=3)
        named = range(0, len(gaps), 1 + len(gaps) // _MOST_NAMED)
        axes.set_yticks(named, [_name_of(gaps[n]) for n in named], fontsize=8)
        if (dev := sum(gap.split == "dev" for gap in gaps)) < len(gaps):
            axes.axhline(dev - 0.5, color=GREY, linewidth=0.6, linestyle="--")
        axes.axvline(0, color=INK, linewidth=0.8, linestyle="--", label=label(summary.reference_kind or ""))
        gain_axis(axes.xaxis, referenced or (results.relative and standing.relative))  # a gap is a share too
        axes.set(ylim=(len(gaps) - 0.4, -0.6), xlabel=label(measure) if referenced else gain_label(results))
        axes.grid(axis="x", linewidth=0.4, alpha=0.5)

    caption = "Means over seeds, of the trials that did not fail."
    if changed:
        caption += " The dev figures are optimistic, since the search selected on them."
    if gaps[-1].split == "confirm":
        caption += " The confirm figures are from the pairs that measured the gain."
    caption += "" if referenced else " The problem has no best-known values, so gains stand in for gaps."
    rows: list[Row] = [{name.replace("best", role): cell for name, cell in vars(gap).items()} for gap in gaps]
    title, size = titled(results, "each instance"), (9, 2 + 0.2 * min(len(gaps), _MOST_NAMED))
    return Chart("instance_gaps", title, draw, caption, without_empty_columns(rows), size)


def _name_of(gap: _Gap) -> str:
    name = label(gap.instance, 36)
    return name if name.startswith(gap.split) else f"{name} ({gap.split})"


def _gaps(study: Study, split: str, pairs: list[InstancePairs]) -> list[_Gap]:
    digests, found = study.frozen.dev if split == "dev" else study.frozen.confirm, {p.instance: p for p in pairs}
    gaps = []
    for name, digest in digests.items():
        if (pair := found.get(name)) and (pair.ours or pair.theirs):
            reference = study.frozen.references.get(digest)
            before, after = (
                mean(t.objective or 0.0 for t in some) if some else None for some in (pair.theirs, pair.ours)
            )
            scores = [mean(t.score or 0.0 for t in some) if some else None for some in (pair.theirs, pair.ours)]
            start_gap, best_gap = (
                gap_of(study, scores[0], before, reference),
                gap_of(study, scores[1], after, reference),
            )
            gaps.append(_Gap(split, name, reference, before, after, start_gap, best_gap, pair.gain))
    return gaps


def best_solution(study: Study, results: Results) -> Chart | None:
    """The best dev solution on the instance where the study came nearest to the reference, or else on the first.

    The problem's own verifier draws it. This, or rendering the chart, raises a NightlabError if that cannot.
    """
    frozen, best = study.frozen, dict[str, TrialRow]()
    for trial in study.ledger.trials.all(study=study.name, label=Phase.DEV):
        if trial.solution:  # each that was kept is better than the one before
            best[trial.instance] = trial
    if not best or frozen.self_reported:
        return None
    references = {name: frozen.references.get(digest) for name, digest in frozen.dev.items() if name in best}
    gaps = {name: gap_of(study, best[name].score, best[name].objective, value) for name, value in references.items()}
    name = min(gaps, key=lambda name: (gaps[name] is None, gaps[name] or 0.0))
    trial, problem = best[name], kept_problem(study)
    if not problem.verifier.can_draw:
        return None
    instance = next((i for i in problem.splits["dev"] if i.digest == frozen.dev[name]), None)
    if not instance:
        raise InputError(f"The instance {name} has changed since the study.")
    assert trial.solution
    loaded, solution = problem.verifier.load(instance.path), decode(study.ledger.content(trial.solution))
    gap = "" if (found := gaps[name]) is None else f", a gap of {share(found)}"
    caption = f"The best solution of any dev trial on {name}: by {trial.candidate} with seed {trial.seed}."
    title = f"{name}: {trial.objective:.10g}{gap}"
    return solution_chart(title, lambda axes: problem.verifier.draw(loaded, solution, axes), caption)
