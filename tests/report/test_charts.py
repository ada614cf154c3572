"""What a reader of a chart relies on: named axes, a band that is possible, enough ticks, and the baseline."""

import pytest

import nightlab
from nightlab.ledger import Ledger
from nightlab.report.charts import progress
from nightlab.report.charts.networks import parameters_vs_error, validation_curves
from nightlab.report.experiments import Experiment, Results
from nightlab.report.study import read_study
from tests.support.toy import VERIFY, solver, toy_problem


def results_of(metric, direction, scores, noise=None, **more):
    def experiment(number, score):
        curve = {"validation_share": [0.5, 1.0], "validation_score": [2 * score, score]}
        place = {"number": number, "commit": "", "parent": None, "role": "leader" if number else "start"}
        figures = {"score": score, "gain": score / scores[0] - 1, "noise": noise, "parameters": 10 + number}
        return Experiment(**place, **figures, status="keep", description="", curve=curve)

    experiments = [experiment(*pair) for pair in enumerate(scores)]
    return Results(name="r", metric=metric, direction=direction, experiments=experiments, noise_source="", **more)


def axes_of(chart):
    with chart.drawn() as (figure, _):
        return figure.axes[0]


@pytest.mark.parametrize(
    ("results", "ends"),
    [
        (results_of("val_acc", "max", [0.1, 0.99], 0.2), (0, 1)),
        (results_of("score", "max", [0.1, 0.99], 0.2), (0, 1)),
        (results_of("top-1 accuracy", "max", [50, 99], 5), (45, 100)),
        (results_of("accuracy", "max", [0.8, 0.96], 0.1, in_gains=True), (-0.1, 0.25)),
        (results_of("loss", "min", [0.9, 0.1], 0.2), (0, 1.1)),
        (results_of("reward", "max", [-0.1, 0.99], 0.2), (-0.3, 1.19)),
    ],
)
def test_the_noise_band_holds_only_scores_that_there_can_be(results, ends):
    (band,) = [drawn for drawn in axes_of(progress(results)).collections if "seed" in drawn.get_label()]
    heights = band.get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx(ends)


@pytest.mark.parametrize("scores", [[0.9, 0.04], [3, 0], [0.5, 0.02, 0], [40, 1e-3], [1, 1e-7], [1e9, 1e-25]])
def test_a_logarithmic_axis_has_enough_ticks_and_the_baseline_its_label(scores):
    axes = axes_of(progress(results_of("error", "min", scores)))
    low, high = axes.get_ylim()
    assert axes.get_yscale() == "linear" or 4 <= sum(low <= tick <= high for tick in axes.get_yticks()) <= 11
    assert f"the baseline's score, {scores[0]:.5g}" in axes.get_legend_handles_labels()[1]


def test_the_charts_of_networks_name_the_score_and_the_baseline():
    results = results_of("score", "min", [3, 2], own_name="bits per byte")
    assert "baseline" in axes_of(parameters_vs_error(results)).get_legend_handles_labels()[1]
    assert axes_of(validation_curves(results)).get_ylabel() == "bits per byte (lower is better)"


def test_a_studys_chart_has_the_problems_name_for_the_score_and_only_true_leaders():
    verify = VERIFY.replace("f\"note on {instance['tag']}\"", 'metrics={"cost": solution}')
    toml = 'score = "effort"\ndev_trials = 2\n[metrics.cost]\ndirection = "min"'
    nightlab.run(toy_problem(verify=verify, toml=toml, sizes={"dev": [1]}), study="s", model="agent", workers=1)
    for effort in (0.5, 1.5):
        nightlab.tell("s", {"solver.py": solver(f"return {effort}")}, "another effort")
    with Ledger() as ledger:
        results = read_study(ledger, "s")
    assert results.experiments[1].role == "front" and [e.number for e in results.leaders] == [0, 2]
    assert axes_of(progress(results)).get_ylabel() == "effort, dev mean (higher is better)"
