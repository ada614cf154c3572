import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nightlab
from nightlab import InputError
from nightlab.api.reports import export, write_report
from nightlab.evaluators.training.architecture import Architecture, Layer
from nightlab.ledger import Ledger, StudyRow
from nightlab.report import writing
from nightlab.report.diagram import lanes_of, layer_diagram
from nightlab.report.study import noise_band, read_study
from nightlab.report.text import details
from tests.report.test_log_reports import snapshot, table
from tests.support.hypotheses import UPHOLD, proposal, run_scripted
from tests.support.toy import VERIFY, solver, toy_problem

DRAWN = f"""{VERIFY}
def reference(path):
    return 2 * load(path)["size"]

def draw(instance, solution, axes):
    axes.text(0.5, 0.5, f"an effort of {{solution}}")
"""


def told(problem, *bodies):
    nightlab.run(problem, study="s", model="agent", candidates=len(bodies), seed=1, workers=1)
    for number, body in enumerate(bodies, 1):
        nightlab.tell("s", {"solver.py": solver(body)}, f"=idea <{number}>")
    return nightlab.show("s")


@pytest.fixture
def svg_only(monkeypatch):
    """Other tests check the other formats, which take twice as long."""
    monkeypatch.setattr(writing, "FORMATS", ("svg",))


def svg_text(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def test_a_solvers_report_and_export_agree_with_its_study():
    summary = told(toy_problem(verify=DRAWN), "return 0.5", "return 1.5", "return 3", "return 1.5", "return (")
    assert ("Next", "nightlab report s --out s-report") in details(summary)
    written = write_report("s", "s")
    assert (written.best.commit, written.best.score) == (summary.champion.id, 375)
    assert (written.champion.confirmed_gain, written.self_reported, written.noise.band) == (0.5, False, None)
    assert [(row["status"], row["score"], row["gain"]) for row in table("s/results.tsv")] == [
        ("start", "250", "0"),
        ("rejected", "125", "-0.5"),
        ("champion", "375", "0.5"),
        ("failed", "", ""),
        ("duplicate", "", ""),
        ("invalid", "", ""),
    ]
    gaps = {(row["split"], row["start_gap"], row["champion_gap"]) for row in table("s/instance_gaps.tsv")}
    assert gaps == {("dev", "0.5", "0.25"), ("confirm", "0.5", "0.25")}
    assert [row["generation"] for row in table("s/lineage.tsv")] == ["0", "1", "1", "2", "2", "2"]
    assert "an effort of 1.5" in svg_text("s/best_solution.svg")
    assert "-    return 1.0\n+    return 1.5" in Path("s/report.md").read_text()
    assert str(Path.cwd()) not in Path("s/report.html").read_text()

    export("s", "s")  # the study's name still means the study, and both outputs share the folder
    assert Path("s/report.html").exists()
    assert Path("s/best_experiment/solver.py").read_text() == solver("return 1.5")
    assert snapshot("s/champion") == snapshot("s/best_experiment")
    rows = json.loads(Path("s/manifest.json").read_text())["rows"]
    assert [row["files"] for row in rows] == [["solver.py"]] * 5 + [None]
    assert rows[3]["patch_against"] == summary.champion.id
    compact = Path("s/study.json").read_text()
    assert json.loads(compact)["champion"]["gain"] == summary.champion.gain and str(Path.cwd()) not in compact
    assert [row["idea"] for row in json.loads(compact)["candidates"]] == [c.idea for c in summary.candidates]
    with pytest.raises(InputError, match="for a log"):
        export("s", "s", direction="min")


def test_a_report_draws_a_solution_of_a_problem_that_is_gone():
    problem = toy_problem(verify=DRAWN)
    told(problem)
    shutil.rmtree(problem)
    assert "best_solution.png" in write_report("s", "out").files


def test_the_noise_band_holds_95_percent_of_the_differences_between_two_runs_of_one_program():
    import numpy as np

    runs = np.random.default_rng(0).normal(size=(1000, 2, 2, 2)) + np.array([[0], [50]])
    inside = [abs(ours.mean() - theirs.mean()) < noise_band(ours.tolist()) for ours, theirs in runs]
    assert 0.93 < np.mean(inside) < 0.97
    assert noise_band([[1, 1], [2, 2]]) is None


def layer(operator, sources, name="", parameters=0):
    return Layer(operator=operator, name=name, sources=sources, shape=[4, 8], parameters=parameters, flops=0)


def graph_of(family, parameters):
    layers = [layer("Input", []), layer("Conv" if family == "convolutional" else "MatMul", [0], "body", parameters)]
    sizes = {"parameters": parameters, "flops": 2 * parameters, "operators": {}}
    return Architecture(layers=layers, outputs={"y": 1}, family=family, fingerprint=family, **sizes)


def test_a_training_studys_report_has_each_graph_and_the_best_code_of_each_family(svg_only):
    verify = VERIFY.replace('''f"note on {instance['tag']}"''', """metrics={"accuracy": instance["size"] * solution}""")
    problem = toy_problem(verify=verify, sizes={"dev": (1,)}, toml="dev_trials = 4")
    summary = told(problem, "return 1.5", "return 0.5", "return 9")
    graphs = [graph_of("dense", 100), graph_of("convolutional", 5000), graph_of("dense", 10), graph_of("dense", 7)]
    with Ledger() as ledger:  # as if each had been trained
        for id, graph in zip([summary.start.id, *(c.id for c in summary.candidates)], graphs, strict=True):
            curve = {"seconds": [0, 1], "loss": [2, 1]}
            ledger.trials.update(
                {"architecture": ledger.put_text(graph.model_dump_json()), "curve": curve}, candidate=id
            )
    rows = dict(details(nightlab.show("s")))
    assert rows["Network"].startswith("the champion's: convolutional, 5,000 parameters")
    assert rows["Metrics"] == "the champion's means on the measured pairs: accuracy 1.5"

    written = write_report("s", "out")
    assert written.metric == "accuracy"
    assert {name: best.score for name, best in written.families.items()} == {"convolutional": 1.5, "dense": 1}
    families = [(row["family"], row["experiments"], row["failed"]) for row in table("out/architecture_summary.tsv")]
    assert families == [("convolutional", "1", "0"), ("dense", "3", "1")]
    sizes = [(row["parameters"], row["accuracy"]) for row in table("out/parameters_vs_error.tsv")]
    assert sizes == [("100", "1"), ("5000", "1.5"), ("10", "0.5")]
    for row, graph in zip(table("out/layers/index.tsv"), graphs, strict=True):
        assert f"{graph.family}: {graph.parameters:,} parameters" in svg_text(f"out/layers/{row['diagram']}")
        assert f'href="{row["diagram"]}"' in Path("out/layers/index.html").read_text()
    assert "self-reported" in svg_text("out/learning_curves.svg")
    assert f"### The best dense network: #0 {summary.start.id}" in Path("out/report.md").read_text()


def test_a_hypothesis_studys_report_leads_with_its_verdict(svg_only):
    evidence, _ = run_scripted([proposal(), UPHOLD])
    written = write_report("h", "out")
    assert (written.verdict, written.finalist.commit) == ("DISCOVERY_CONFIRMED", evidence.finalist.id)
    assert Path("out/report.md").read_text().startswith("# Report on h\n\n**DISCOVERY_CONFIRMED: ")
    assert json.loads(Path("out/evidence.json").read_text()) == evidence.model_dump(mode="json")
    assert "Sin" in svg_text(f"out/layers/001_{evidence.finalist.id}.svg")
    export("h", "out")
    assert "Sundial" in Path("out/finalist/spec.yaml").read_text()

    with Ledger() as ledger:  # as the control does when it fails a would-be finalist, whose score stays in its row
        ledger.candidates.update({"status": "failed"}, study="h", number=1)
        assert read_study(ledger, "h").best.number == 0


def test_studies_without_experiments_are_refused_with_the_next_step():
    run_scripted([], yes=False)
    with Ledger() as ledger:
        ledger.studies.add(StudyRow("w", "explore", "w", {}, {}, {}))
    for name, step in (("h", "nightlab show h"), ("w", "nightlab world export w")):
        with pytest.raises(InputError, match=step):
            write_report(name, "out")


def test_a_diagram_labels_every_layer_and_marks_skip_connections():
    layers = [layer("Input", []), layer("MatMul", [0], "<a&b>\x00", 1234), layer("Relu", [1]), layer("Add", [0, 2])]
    graph = Architecture(
        layers=layers, outputs={"logits": 3}, parameters=1234, flops=0, operators={}, family="dense", fingerprint="f"
    )
    root = ElementTree.fromstring(layer_diagram(graph, "</svg>"))
    texts = {node.text for node in root.findall(".//{*}text")}
    assert {"</svg>", "MatMul", "<a&b>?", "4 \u00d7 8", "1,234", "0, 2", "\u2192 logits"} <= texts
    assert ["stroke" in path.attrib for path in root.findall("{*}g/{*}path")] == [False, False, True, False]


@given(st.lists(st.lists(st.integers(0, 40), max_size=3), max_size=40))
def test_no_connection_runs_through_a_layer_that_it_skips(reads):
    layers = [layer("Add", [n % place for n in some if place]) for place, some in enumerate(reads)]
    lanes = lanes_of(layers)
    for place, reader in enumerate(layers):
        assert all(lanes[source] not in lanes[source + 1 : place] for source in reader.sources)
