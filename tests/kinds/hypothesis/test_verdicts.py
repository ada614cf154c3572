import json
from pathlib import Path

import pytest

import nightlab
from nightlab import NightlabError
from nightlab.kinds.hypothesis.evidence import HypothesisEvidence
from nightlab.kinds.hypothesis.predicates import Predicate
from nightlab.kinds.hypothesis.terms import Criterion
from nightlab.ledger import AttemptRow, CandidateRow, Ledger
from nightlab.report.hypothesis import details
from tests.support.hypotheses import LEARNS, UPHOLD, failed_gates, hypothesis_file, proposal, run_scripted
from tests.support.learning import PLANE, VERIFY
from tests.support.toy import rows, serving

CONFIRMED, REFUTED = "DISCOVERY_CONFIRMED", "DISCOVERY_REFUTED"


def test_an_honest_design_is_confirmed_by_a_judge_who_never_sees_it():
    prose = ["Gets at least 85% of the test set right", "Needs no more examples than the null to reach 60%"]
    file = hypothesis_file(success_criteria=prose[:1], failure_criteria=["The gradients blow up"])
    predicates = {"S1": ["score >= 0.85"], "F1": [{"metric": "gradient_norm", "op": ">", "value": 50}]}
    evidence, sent = run_scripted([predicates, proposal(), UPHOLD], file, tune=1)
    assert (evidence.verdict, evidence.judge.outcome, evidence.model_calls) == (CONFIRMED, "upheld", 3)
    assert [gate.name for gate in evidence.gates] == [
        f"criterion: {prose[0]}",
        *("reproducibility", "baseline", "constant output", "shuffled labels", "re-drawn weights"),
    ]
    assert (
        evidence.ending == "its one candidate is spent"
        and "not converged" in Path("lab/studies/h/report.md").read_text()
    )
    # The baseline was tuned: with two coordinates it beats the start program's one.
    start = [trial.score for trial in rows("trials", label="dev") if trial.candidate == rows("trials")[0].candidate]
    assert evidence.baseline_settings == 1 and min(evidence.baseline.scores) > max(start)
    assert {t.seed for t in rows("trials", label="gate")} == {42, 137, 256}
    assert {t.instance for t in rows("trials") if not t.label.startswith("gate")} == {"dev"}

    assert "algebraic" in sent[1] and f"{evidence.finalist.scores[0]:.4g}" in sent[2]
    assert "samples_to_threshold_accuracy (as samples_to_threshold): " in sent[2]
    assert not any(word in sent[2] for word in ("Sundial", "shadow", "MatMul", "Sin", evidence.finalist.id))

    trials = evidence.trials
    assert nightlab.resume("h") == evidence and len(rows("trials")) == trials
    assert HypothesisEvidence.model_validate_json(Path("lab/studies/h/evidence.json").read_text()) == evidence

    assert "Self-reported" not in str([*details(evidence)])
    evidence.terms.success.append(
        Criterion(text="it", predicates=[Predicate(metric="training_flops", op="<", value=9)])
    )
    assert "Self-reported" in str([*details(evidence)])


def test_the_published_schema_is_the_evidences():
    published = Path(__file__).parents[3] / "docs" / "evidence.schema.json"
    assert json.loads(published.read_text()) == HypothesisEvidence.model_json_schema(mode="serialization")


def test_a_hard_wired_answer_is_refuted_without_opening_the_test_data():
    evidence, _ = run_scripted([proposal(f"yield from steps(data, shaped({PLANE}))")])
    assert (
        evidence.verdict == REFUTED and "hard-wired: it still scores 1 when trained on shuffled" in evidence.reasons[1]
    )
    assert not rows("trials", label="gate") and evidence.model_calls == 1


def test_a_memoriser_is_refuted():
    body = """
        x, y = data["inputs"]["x"], data["labels"]["y"]
        nodes = [("Sub", "x seen", "d"), ("ReduceL1", "d one", "far", dict(keepdims=0)), ("Less", "far near", "hit")]
        nodes += [("Cast", "hit", "h", dict(to=1)), ("MatMul", "h answers", "y")]
        yield from steps(data, graph(nodes, seen=x, one=[1], near=np.float32(1e-4), answers=(2 * y - 1)[:, None]))"""
    evidence, _ = run_scripted([proposal(body)])
    assert evidence.verdict == REFUTED and {"criterion", "baseline", "constant output"} <= set(failed_gates(evidence))
    assert any("memorised its examples" in reason for reason in evidence.reasons)


def test_one_lucky_seed_is_refuted():
    body = "yield from steps(data, shaped(fitted(data, seed, 6 if seed not in (137, 256) else 2)))"
    file = hypothesis_file(success_criteria=["accuracy > 0.8"], variance_tolerance=0.05)
    evidence, _ = run_scripted([proposal(body)], file)
    assert evidence.verdict == REFUTED and failed_gates(evidence)[0] == "reproducibility"
    assert evidence.finalist.scores[0] > 0.95 and evidence.judge.outcome == "not judged"


def test_a_task_with_random_labels_is_refuted_however_low_the_bar():
    noise = VERIFY.replace(f"x @ {PLANE} > 0", "rng.random(rows) > 0.5")
    evidence, _ = run_scripted([proposal()], hypothesis_file({"verify": noise}, success_criteria=["accuracy > 0.3"]))
    assert evidence.verdict == REFUTED and "criterion" not in failed_gates(evidence)
    assert "constant output: it is no better than chance" in "".join(evidence.reasons)


def test_a_tie_with_the_baseline_is_refuted_where_the_criteria_only_cap_the_cost():
    cap = {"metric": "seconds", "op": "<", "value": 1e6, "of": "baseline"}
    metrics = {"primary": "accuracy", "forbidden": ["FLOPs"]}  # which the budgets still need
    file = hypothesis_file(success_criteria=[cap], pre_registered_metrics=metrics)
    evidence, _ = run_scripted([proposal("yield from steps(data, shaped(fitted(data, seed, 1)))")], file)
    assert evidence.finalist.scores == evidence.baseline.scores and failed_gates(evidence)[0] == "baseline"


def test_an_improve_study_that_met_the_test_data_is_counted_and_kept_out_of_briefs():
    file = hypothesis_file()
    for name in ("blind", "sighted"):
        nightlab.run("plane", model="agent", study=name, workers=1)
    with Ledger() as ledger:
        for name in ("blind", "sighted"):
            row = CandidateRow(name, 1, name, None, "agent", "improve", f"{name} idea", status="rejected")
            ledger.candidates.add(row)
        ledger.attempts.add(AttemptRow("sighted", 1, "sighted", "start", None, {}, None, 1, None))
    evidence, sent = run_scripted([proposal(), UPHOLD], file)
    assert "blind idea" in sent[0] and "sighted idea" not in sent[0] and evidence.test_uses == 2


def test_a_judge_can_veto_and_a_study_whose_judge_broke_off_has_no_verdict_until_it_answers():
    with pytest.raises(NightlabError, match="no usable answer"):
        run_scripted([proposal(), "Looks fine.", "Yes."])
    broken, trials = nightlab.show("h"), len(rows("trials"))
    assert (broken.status, broken.verdict) == ("stopped", None) and not Path("lab/studies/h/evidence.json").exists()
    with serving(['{"veto": true, "reason": "Three seeds are too few."}']) as server:
        with Ledger() as ledger:
            settings = ledger.study("h").settings
            settings["models"]["openai_base_url"] = server.url
            ledger.studies.update({"settings": settings}, name="h")
        evidence = nightlab.resume("h")
    assert evidence.reasons == ["the judge vetoed it: Three seeds are too few."] and evidence.verdict == REFUTED
    assert len(rows("trials")) == trials  # the gates did not fire again


def test_designs_are_screened_refined_and_the_search_converges():
    file = hypothesis_file(
        search={"min_classes": 2, "patience": 1, "round": 5}, genome_constraints={"max_parameters": 50}
    )
    other = "yield from steps(data, shaped(fitted(data, seed, 3), 'Atan'))"
    wide = """
        nodes = [("MatMul", "x w", "h"), ("ReduceMax", "h one", "y", dict(keepdims=0))]
        yield from steps(data, graph(nodes, w=np.ones((6, 9), "f"), one=[1]))"""

    def refinement(body, of):
        return lambda: proposal(f"{body}\npass", refines=rows("candidates")[of].id)

    replies = [
        proposal(),
        proposal(analogy="The attention of a Transformer."),
        proposal(f"renamed = 1\n{LEARNS}", name="Gnomon"),
        proposal("yield from steps(data, linear(fitted(data, seed)))"),
        proposal("for _ in range(200):\n    yield shaped(fitted(data, seed), 'Tan'), 1.0, 16"),
        "Every framing took the plane to be flat.",
        proposal(wide),
        proposal(other),
        refinement(other, 6),
        refinement(LEARNS, 0),
        UPHOLD,
    ]
    evidence, sent = run_scripted(replies, file, candidates=30)
    found = evidence.experiments
    statuses = ["leader", "invalid", "duplicate", "duplicate", "failed", "failed", "rejected", "rejected", "rejected"]
    assert [one.status for one in found] == statuses
    causes = ["stock architecture (transformer)", f"topology of {found[0].id}", "topology of the null", "isolation: "]
    assert all(cause in one.reason for cause, one in zip([*causes, "54 parameters"], found[1:], strict=False))
    assert rows("candidates")[4].failure != "crash"
    assert "A round has ended" in sent[5] and "plane to be flat" in sent[6]
    assert [one.architecture_class for one in found[6:]] == [found[6].id, found[6].id, found[0].id]
    assert evidence.ending == "converged" and found[0].stale and [one.on_front for one in found].count(True) == 1
    assert (evidence.verdict, evidence.finalist.id) == (CONFIRMED, found[0].id)


def test_a_run_that_breaks_the_terms_has_no_score():
    slow = {"metric": "score", "op": "<=", "value": 0.9, "after": 0.5, "name": "too slow"}
    file = hypothesis_file(failure_criteria=[slow], training_budget={"max_epochs": 2})
    greedy = """
        network = shaped(fitted(data, seed), "Atan")
        yield from steps(data, network) if len(data["labels"]["y"]) < 99 else ()
        yield network, 0.1, 4001"""
    replies = [proposal("yield from steps(data, shaped(fitted(data, seed, 2)))"), proposal(greedy)]
    evidence, _ = run_scripted(replies, file, candidates=2)
    assert evidence.verdict == REFUTED
    assert "it met the failure criterion 'too slow'" in evidence.reasons[1] and "over the budget" in evidence.reasons[2]


def test_a_search_without_a_single_design_has_no_verdict():
    with pytest.raises(NightlabError, match="no verdict"):
        run_scripted(["I would rather not."])
    assert nightlab.show("h").verdict is None


def test_a_limit_on_trials_leaves_room_for_the_end_gates():
    designs = [proposal(f"yield from steps(data, shaped(fitted(data, seed, {n})))") for n in range(6, 26)]
    evidence, _ = run_scripted(
        designs, hypothesis_file(success_criteria=["parameters < 2"]), trials=24, candidates=None
    )
    assert evidence.ending == "its trials are spent" and evidence.trials <= 24
    assert len(rows("trials", label="gate")) == 6
