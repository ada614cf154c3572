import json
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.evaluators.training.architecture import Layer
from nightlab.kinds.hypothesis.features import FEATURES
from tests.support.hypotheses import UPHOLD, failed_gates, hypothesis_file, proposal, run_scripted
from tests.support.toy import cli

UNTESTABLE = [
    "Weight decay improves the held-out accuracy of the MLP.",
    "Some network with weight-decay reaches 93%.",
    "Some network beats one that is trained without dropout.",
    "Lion is better than the usual method.",
    "A cosine schedule gives a better model.",
    "A network trained with Lion reaches 95%.",
    "A network trained on twice the data reaches 95%.",
    "A network that uses a focal loss reaches 95%.",
    "A network using an L2 penalty beats the null.",
    "A network beats the null by averaging its weights.",
    "A network reaches 95% when its inputs are standardised.",
    "A network with attention and sharpness-aware steps reaches 95%.",
    "A network that clips its gradients reaches 95%.",
    "A network benefits from momentum.",
    "A network's accuracy rises with its width.",
    "Flipping the images makes a network more accurate.",
    "With Xavier's scaling, a network reaches 95%.",
    "The task can be learned with Muon.",
    "The task can be learned by a spiking network.",
    "A spiking network reaches 95%.",
    "A 3-layer network reaches 95%.",
    "Some network wins because it is sparse.",
    "Attention improves accuracy.",
    "Deeper networks generalise better.",
    "No MLP reaches 95%.",
    "Some network reaches 95%. Momentum is what matters.",
]
TESTABLE = {
    "Some network learns modular addition with far less compute than a transformer.": {},
    "There is a small neural network that reaches 93.5% accuracy with fewer than 1,000 parameters.": {},
    "The task can be solved with high accuracy by a tiny model.": {},
    "On this task, a new architecture beats an MLP with attention trained on the same data.": {},
    "Our #1 network predicts momentum. It needs half the FLOPs.": {},
    "A network exists that has a lower error than the null, using at most 50% of its parameters.": {},
    "Some architecture improves on the baseline MLP by 5 points.": {},
    "A network with self-attention beats a CNN.": {"attention": True},
    "A network beats the null with attention.": {"attention": True},
    "A transformer reaches 95%.": {"attention": True},
    "A network beats the null by using convolutions.": {"convolution": True},
    "An attention-free recurrent network reaches 95%.": {"attention": False, "recurrence": True},
    "Some network without attention or convolution reaches 95%.": {"attention": False, "convolution": False},
    "A network with ReLU activations and skip connections reaches 95%.": {"relu": True, "skip_connection": True},
    "A network that uses multiplicative interactions and beats the MLP exists.": {"product": True},
}


@pytest.mark.parametrize("thesis", UNTESTABLE)
def test_a_thesis_that_a_search_cannot_test_is_refused(thesis):
    with pytest.raises(InputError, match=r"(?s)hypothesis.yaml: the thesis cannot be.*treatment: .*as: Some network"):
        nightlab.check_hypothesis(hypothesis_file(thesis=thesis))


@pytest.mark.parametrize("thesis", TESTABLE)
def test_a_thesis_about_some_network_is_taken_with_the_features_that_it_names(thesis):
    assert nightlab.check_hypothesis(hypothesis_file(thesis=thesis)).features == TESTABLE[thesis]


def test_registration_refuses_it_without_consent_or_a_judge():
    result = cli("hypothesis", "run", str(hypothesis_file(thesis=UNTESTABLE[0])), "--model", "agent", "--yes")
    assert result.returncode == 2 and "weight decay" in result.stderr and not Path("lab").exists()


@pytest.mark.parametrize(
    ("graph", "features"),
    [
        ("Gemm 0, Relu 1, Gemm 2, Softmax 3", {"relu", "mlp"}),
        ("Gemm 0, Div 1, Erf 2, Add 3, Mul 1 4", {"mlp"}),
        ("Gemm 0, Gemm 0, Mul 1 2", {"product", "message_passing"}),
        ("Gemm 0, MatMul 0 1, Softmax 2, Where 3, MatMul 4 1", {"attention", "product", "message_passing"}),
        ("Conv 0, Tanh 1, Add 0 2", {"convolution", "tanh", "skip_connection"}),
        ("GRU 0, Sin 0, Add 1 2", {"recurrence", "gru", "sinusoid"}),
    ],
)
def test_features_are_read_from_the_graph(graph, features):
    steps = [step.split() for step in f"Input, {graph}".split(",")]
    layers = [Layer(operator=kind, name="", sources=rest, shape=[1], parameters=0, flops=0) for kind, *rest in steps]
    assert {name for name, feature in FEATURES.items() if feature.found_in(layers)} == features


def test_only_a_network_with_the_feature_is_confirmed_and_the_verdict_says_what_was_tested():
    file = hypothesis_file(thesis="A network with sinusoids understands geometry.")
    without = proposal("yield from steps(data, shaped(fitted(data, seed), 'Atan'))")
    evidence, sent = run_scripted([without, proposal(), UPHOLD], file, candidates=2)
    assert "about a network with a sine" in evidence.experiments[0].reason
    assert evidence.verdict == "DISCOVERY_CONFIRMED" and evidence.finalist.id == evidence.experiments[1].id
    assert evidence.tested == (
        "The search finds a network with a sine, cosine or Fourier transform that, on the test data of plane, has "
        "score >= 0.85, and beats the baseline, the task's own train.py. The score is the task's accuracy, as a mean "
        "over 3 seeds, and a training run may use 20 s."
    )
    assert json.loads(Path("lab/studies/h/evidence.json").read_text())["tested"] == evidence.tested
    for text in (sent[0], Path("lab/studies/h/report.md").read_text(), " ".join(cli("show", "h").stdout.split())):
        assert evidence.tested[:100] in text


def test_a_design_that_has_the_feature_only_while_it_is_screened_is_refuted():
    body = "yield from steps(data, shaped(fitted(data, seed), 'Sin' if len(data['labels']['y']) < 99 else 'Atan'))"
    evidence, _ = run_scripted([proposal(body)], hypothesis_file(thesis="A Fourier network finds the side."))
    assert failed_gates(evidence) == ["criterion"] and "sinusoid == 1: measured 0" in evidence.reasons[0]
