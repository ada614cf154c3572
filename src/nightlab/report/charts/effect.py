"""A comparison's pairs, beside the interval that its verdict comes from."""

from nightlab.decide.pairs import mean
from nightlab.kinds.comparison.evidence import ComparisonEvidence
from nightlab.report.charts.axes import name_level
from nightlab.report.charts.chart import BLUE, GREEN, GREY, Axes, Chart, gain_axis, gain_label
from nightlab.report.experiments import Results
from nightlab.report.pairs import by_instance
from nightlab.report.sheets import Row
from nightlab.study.study import Study


def effect_chart(study: Study, results: Results, evidence: ComparisonEvidence) -> Chart | None:
    """None until there is an interval."""
    terms, interval = evidence.terms, evidence.interval
    if not terms or not interval:
        return None
    attempt = study.ledger.attempts.latest(1, study=study.name, incumbent=terms.control_id)[0].number
    runs = [t for t in study.ledger.trials.all(study=study.name) if t.place.attempt == attempt and t.score is not None]
    ours = {(t.instance, t.seed): t.score or 0.0 for t in runs if t.candidate == terms.treatment_id}
    controls = [t for t in runs if t.candidate == terms.control_id and (t.instance, t.seed) in ours]
    sizes = {name: mean(abs(t.score or 0.0) for t in some) for name, some in by_instance(controls).items()}
    rows, gains = list[Row](), []
    for control in controls:
        score, size = ours[control.instance, control.seed], sizes[control.instance] if evidence.relative else 1.0
        gains.append((1 if terms.direction == "max" else -1) * (score - (control.score or 0.0)) / (size or 1.0))
        scores = {"control": control.score, "treatment": score, "gain": gains[-1]}
        rows.append({"instance": control.instance, "seed": str(control.seed), **scores})

    def draw(axes: Axes) -> None:
        axes.scatter(range(1, len(gains) + 1), gains, s=14, color=GREY, alpha=0.6, linewidths=0, label="one pair")
        axes.axhspan(*interval, color=BLUE, alpha=0.15, linewidth=0)
        axes.axhline(evidence.gain or 0.0, color=BLUE, label="the mean, with its 95% interval")
        axes.axhline(terms.smallest_effect, color=GREEN, linestyle=":", label="the smallest effect that matters")
        name_level(axes, 0, "the control")
        gain_axis(axes.yaxis, terms.relative)
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.set(xlabel="pair", ylabel=gain_label(results, "the control"))

    return Chart("pairs", f"{study.name}: {evidence.verdict}", draw, rows=rows)
