from pathlib import Path

import pytest

from nightlab import NightlabError
from nightlab.api.release import approve, publish, revoke
from nightlab.files import sha256
from nightlab.ledger import Ledger
from tests.support.mornings import HEADER, effort, files_in, quick_problem, scripted_study, sql
from tests.support.toy import reply, solver

BUNDLE = Path("lab/studies/s/bundle")


def append(path):
    Path(path).write_bytes(Path(path).read_bytes() + b" ")


def forge(digest):
    sql("UPDATE blobs SET content = content || ' ' WHERE digest = ?", digest)


def test_the_bundle_holds_exactly_the_approved_bytes(study):
    approved = approve("s")
    assert not BUNDLE.exists()
    publish("s")
    written = {name: sha256(content) for name, content in files_in(BUNDLE).items()}
    assert approved.files.items() <= written.items()
    assert {"evidence.json", "solver/solver.py", "solutions/confirm/confirm_case7001.sol"} <= approved.files.keys()
    assert (BUNDLE / "solver/solver.py").read_text() == solver(effort(1.5), HEADER)


def test_nothing_is_published_without_approval_or_after_it_is_revoked(study):
    with pytest.raises(NightlabError, match="not approved"):
        publish("s")
    approve("s")
    revoke("s")
    with pytest.raises(NightlabError, match="not approved"):
        publish("s")
    assert not BUNDLE.exists() and not sql("SELECT * FROM sealed_trials")


CHANGES = {
    "a measured score": lambda _: sql("UPDATE trials SET score = score + 1e-9 WHERE label = 'measure/1/0'"),
    "a trial of the test": lambda _: sql("DELETE FROM trials WHERE label = 'confirm/1/0'"),
    "an attempt": lambda _: sql("UPDATE attempts SET terms = replace(terms, '0.025', '0.01')"),
    "the champion's file": lambda _: append("lab/studies/s/champion/solver.py"),
    "the solver's blob": lambda files: forge(files["solver/solver.py"]),
    "a solution's file": lambda files: forge(files["solutions/dev/dev_case100.sol"]),
    "a solution": lambda _: forge(sql("SELECT solution FROM trials WHERE label = 'measure/1/0'")[0][0]),
}


@pytest.mark.parametrize("what", CHANGES)
def test_any_change_voids_the_approval(study, what):
    CHANGES[what](approve("s").files)
    with pytest.raises(NightlabError, match=r"void|changed"):
        publish("s")
    assert not BUNDLE.exists() and not sql("SELECT * FROM sealed_trials")


def test_an_edited_problem_is_published_as_it_was_frozen_and_that_is_said(study):
    before = files_in("toy")
    approve("s")
    for name in ("verify.py", "sealed/sealed_case9001.json"):
        append(f"toy/{name}")
    note = publish("s").note
    assert "differs from what study s froze, in sealed/sealed_case9001.json, verify.py" in note
    assert files_in(BUNDLE / "problem") == before


def test_later_studies_and_adopting_the_champion_leave_it_valid(study):
    approved, start = approve("s"), Path("toy/solver.py").read_text()
    Path("toy/solver.py").write_text(solver(effort(1.5), HEADER))
    scripted_study("toy", [reply(effort(1.9), header=HEADER)], study="t")
    assert sql("SELECT * FROM attempts WHERE study = 't'")
    assert publish("s").approval == approved.approval
    assert (BUNDLE / "problem/solver.py").read_text() == start


def test_what_was_seen_must_still_be_so(study):
    with pytest.raises(NightlabError, match="changed since you saw it"):
        approve("s", seen="0" * 64)


def test_a_score_that_its_solution_does_not_earn_cannot_be_approved(study):
    sql("UPDATE trials SET score = score * 1.1 WHERE label = 'measure/1/0'")
    with pytest.raises(NightlabError, match="does not verify again"):
        approve("s")


def test_a_gain_that_does_not_follow_from_the_trials_is_not_published(study):
    sql("UPDATE attempts SET outcome = json_set(outcome, '$.measurement.gain', 0.9)")
    approve("s")
    with pytest.raises(NightlabError, match="outcome of attempt 1 does not follow"):
        publish("s")


def test_a_running_study_cannot_be_approved(study):
    with Ledger() as ledger, ledger.lock("s"), pytest.raises(NightlabError, match="running"):
        approve("s")


def test_a_study_that_confirmed_nothing_cannot_be_approved():
    scripted_study(quick_problem(), [])
    with pytest.raises(NightlabError, match="no champion"):
        approve("s")


def test_self_reported_scores_cannot_be_approved(study):
    sql("UPDATE studies SET frozen = json_set(frozen, '$.self_reported', json('true'))")
    with pytest.raises(NightlabError, match="self-reported"):
        approve("s")


def test_unsandboxed_evidence_is_never_called_confirmed():
    scripted_study(quick_problem(), [reply("return 1.5")], sandbox="none")
    assert approve("s").standing == publish("s").standing == "not sandboxed"
    text = (BUNDLE / "README.md").read_text()
    assert "ran unconfined" in text and "Confirmed" not in text
