"""Forests, boosting and scikit-learn's other models, as the solutions of training problems."""

import numpy as np
import pytest
from onnx import parser
from skl2onnx import to_onnx
from sklearn import ensemble, linear_model, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nightlab
from nightlab.evaluators.training._guest import Refused
from nightlab.evaluators.training._guest.describe import describe
from nightlab.evaluators.training._guest.graph import Graph, GraphRunner, read
from nightlab.evaluators.training._guest.scikit import Estimator
from tests.support.learning import VERIFY, learning_problem, script

RNG = np.random.default_rng(0)
INPUTS = {"grid": RNG.integers(9, size=(60, 2, 2), dtype=np.uint8), "size": RNG.normal(size=60)}
X = np.column_stack([INPUTS["grid"].reshape(60, 4), INPUTS["size"]])
SIGN, THREE = (X[:, 4] > 0).astype(int), np.array([0, 1, 4])[X[:, 0].astype(int) // 3]


def graph_of(model, labels):
    estimator = Estimator(model.fit(X, labels), INPUTS, {"y": labels})
    return estimator, read(estimator.export())


@pytest.mark.parametrize(
    ("model", "labels", "shape"),
    [
        (ensemble.RandomForestClassifier(4, random_state=0), SIGN, (2,)),
        (ensemble.ExtraTreesClassifier(4, random_state=0), THREE, (5,)),
        (ensemble.GradientBoostingClassifier(n_estimators=3), SIGN, (2,)),
        (ensemble.HistGradientBoostingClassifier(max_iter=3), THREE, (5,)),
        (ensemble.HistGradientBoostingRegressor(max_iter=3), X[:, 4], ()),
        (ensemble.RandomForestRegressor(3, random_state=0), X[:, 3:], (2,)),
        (make_pipeline(StandardScaler(), linear_model.LogisticRegression()), THREE, (5,)),
    ],
)
def test_the_graph_gives_what_the_model_does(model, labels, shape):
    estimator, graph = graph_of(model, labels)
    (found,) = GraphRunner(graph, 1).batches(INPUTS, ["y"], 60)
    assert found["y"].shape == (60, *shape)
    assert np.allclose(found["y"], estimator.outputs()["y"], atol=1e-3)
    assert found["y"].ndim < 2 or labels.ndim > 1 or np.array_equal(found["y"].argmax(1), model.predict(X))


def test_trees_are_counted_by_their_nodes_and_their_depth():
    sizes = {}
    for depth in (1, 3):
        model = tree.DecisionTreeRegressor(max_depth=depth)
        found = describe(Graph(graph_of(model, X[:, 4])[1], INPUTS, ["y"]))
        sizes[depth] = found["parameters"]
        assert (found["family"], found["flops"]) == ("trees", depth + 1)
    assert sizes[3] - sizes[1] == (15 - 3) * 7 + (8 - 2) * 4  # seven numbers a node, and four more a leaf

    newer = """<ir_version: 10, opset_import: ["": 18, "ai.onnx.ml": 5]> g (float[1, 1] x) => (float[1, 1] y) {
        y = ai.onnx.ml.TreeEnsemble<n_targets = 1, tree_roots = [0], nodes_modes = uint8[1] {0}, nodes_featureids = [0],
            nodes_splits = float[1] {0.5}, nodes_truenodeids = [0], nodes_trueleafs = [1], nodes_falsenodeids = [1],
            nodes_falseleafs = [1], leaf_targetids = [0, 0], leaf_weights = float[2] {1, 2}>(x)}"""
    found = describe(Graph(read(parser.parse_model(newer).SerializeToString()), {"x": np.ones((1, 1), "f")}, ["y"]))
    assert (found["parameters"], found["flops"]) == (12, 2)


def test_a_model_that_does_not_fit_the_problem_is_told_why():
    with pytest.raises(Refused, match="on all 5 numbers"):
        Estimator(tree.DecisionTreeRegressor().fit(X[:, :2], SIGN), INPUTS, {"y": SIGN})
    with pytest.raises(Refused, match="zipmap=False"):
        read(to_onnx(tree.DecisionTreeClassifier().fit(X, SIGN), X[:1].astype("f")).SerializeToString())


def test_a_forest_is_scored_outside_its_script_and_passes_the_control():
    body = 'return RandomForestClassifier(10, max_depth=7).fit(data["inputs"]["x"], data["labels"]["y"])'
    start = script(body, "from sklearn.ensemble import RandomForestClassifier")
    checked = nightlab.check(
        learning_problem(start, verify=VERIFY.replace('(outputs["y"] > 0)', 'outputs["y"].argmax(1)'))
    )
    assert checked.ok and checked.results[0].score > 0.85 and not checked.self_reported
    assert checked.control.verdict == "learned"
