import contextlib
import random
import sqlite3
import subprocess
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.ledger import CallRow, CandidateRow, Ledger, StudyRow, schema
from nightlab.ledger.blobs import LARGEST_ROW
from tests.support.mornings import sql
from tests.support.toy import reply, run_replies, toy_problem


@pytest.fixture
def ledger():
    with Ledger(create=True) as ledger:
        for name in "ab":
            ledger.studies.add(StudyRow(name, "improve", "toy", {}, {}, {}))
        yield ledger


def git(folder, *arguments):
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout


def test_a_newer_format_is_refused_untouched(ledger):
    with sqlite3.connect("lab/ledger.sqlite") as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (schema.FORMAT_VERSION,)
        connection.execute("PRAGMA user_version = 999")
    with pytest.raises(InputError, match=r"format 999.*Upgrade nightlab"):
        Ledger()


def test_an_older_format_is_migrated_with_its_rows(ledger, monkeypatch):
    monkeypatch.setattr(schema, "STEPS", [*schema.STEPS, "ALTER TABLE studies ADD COLUMN later DEFAULT 7;"])
    with Ledger() as upgraded:
        assert upgraded.studies.value("sum(later)") == 14


def test_reading_creates_no_lab_and_a_foreign_file_is_refused():
    with pytest.raises(InputError, match="no lab"):
        nightlab.show("s1")
    assert not Path("lab").exists()
    Path("ledger.sqlite").write_text("not a database, but long enough to have a header" * 9)
    with pytest.raises(InputError, match="cannot be opened as a ledger"):
        Ledger(".")


def test_a_failed_transaction_leaves_nothing(ledger):
    with pytest.raises(KeyboardInterrupt), ledger.transaction():
        ledger.studies.update({"status": "finished"})
        raise KeyboardInterrupt
    assert ledger.studies.all(status="finished") == []


def test_a_changed_blob_is_noticed_in_the_ledger_and_in_a_file(ledger):
    texts = ["evidence", "evidence" * LARGEST_ROW]
    digests = list(map(ledger.put_text, texts))
    assert list(map(ledger.text, digests)) == texts
    (large,) = Path("lab/blobs").glob("*/*")
    large.write_text("forged")
    sql("UPDATE blobs SET content = 'forged'")
    for digest in digests:
        with pytest.raises(InputError, match="has been changed"):
            ledger.text(digest)


def test_fresh_seeds_are_stable_and_never_come_twice_in_a_lab(ledger):
    first = ledger.seeds("a", "confirm/1/0", 50, source=1, fresh=True)
    assert ledger.seeds("a", "confirm/1/0", 50, source=1, fresh=True) == first
    assert not set(first) & set(ledger.seeds("b", "confirm/1/0", 50, source=1, fresh=True))


@pytest.mark.parametrize("name", ["../out", "a/b", "", "-x", "."])
def test_a_study_name_stays_inside_the_lab(ledger, name):
    with pytest.raises(InputError, match="cannot name a study"):
        ledger.study_folder(name)


def test_the_lineage_is_a_repository_of_its_own_and_the_users_is_untouched(monkeypatch):
    problem = toy_problem()
    git(".", "init", "-q")
    Path("nightlab.toml").touch()
    before = git(".", "status", "--porcelain", "-uall"), {f: f.read_bytes() for f in problem.rglob("*.*")}
    with monkeypatch.context() as inside_a_hook:
        inside_a_hook.setenv("GIT_DIR", str(Path(".git").resolve()))
        summary, _ = run_replies(problem, [reply("return 1.5", "more"), reply("return 0.5"), reply("return 1 / 0")])
    assert before == (git(".", "status", "--porcelain", "-uall"), {f: f.read_bytes() for f in problem.rglob("*.*")})
    assert git(".", "for-each-ref") == ""

    best, ids = summary.champion.id, [summary.start.id, *(candidate.id for candidate in summary.candidates)]
    assert git(summary.lineage, "log", "--format=%s").splitlines() == [
        f"Champion {best}",
        f"Leader {best}",
        f"Start {ids[0]}",
    ]
    assert set(git(summary.lineage, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/candidates").split()) == set(
        ids
    )
    assert "-    return 1.5\n+    return 0.5" in git(summary.lineage, "show", f"candidates/{ids[2]}")
    assert git(summary.lineage, "show", "champion:solver.py") == Path(summary.champion.files, "solver.py").read_text()
    git(summary.lineage, "fsck", "--strict")


def test_the_latest_candidates_are_never_out_of_date(tmp_path):
    draws = random.Random(1)
    with Ledger(tmp_path, create=True) as ours, Ledger(tmp_path) as theirs:
        for name in "ab":
            ours.studies.add(StudyRow(name, "improve", "toy", {}, {}, {}))
        for step in range(600):
            ledger, name = theirs if draws.random() < 0.05 else ours, draws.choice("ab")
            count = ledger.candidates.value("count(*)", study=name)
            undone = draws.random() < 0.1
            with contextlib.suppress(ZeroDivisionError), ledger.transaction():
                if draws.random() < 0.4:
                    ledger.candidates.add(CandidateRow(name, count + 1, f"c{step}", None, "", "", ""))
                else:
                    which = {"number": count - draws.randrange(8)} if draws.random() < 0.9 else {}
                    ledger.candidates.update({"reason": str(step)}, study=name, **which)
                ledger.candidates.latest(5, study=name)
                assert 1 / (not undone)
            length = draws.choice((2, 5))
            assert ours.candidates.latest(length, study=name) == ours.candidates.all(study=name)[-length:]


def test_what_a_study_has_spent_is_the_sum_of_its_calls(tmp_path):
    with Ledger(tmp_path, create=True) as ledger:
        ledger.studies.add(StudyRow("a", "improve", "toy", {}, {}, {}))
        assert ledger.spent("a") == (0, 0.0)
        for number, (route, units) in enumerate([("x", 0.1), ("x", 0.2), ("y", 0.5)]):
            ledger.calls.add(CallRow("a", number, "proposal", route, route, {}, "", units))
        assert (ledger.spent("a"), ledger.spent("a", route="x")) == ((3, 0.8), (2, 0.3))
        ledger.calls.update({"units": 0.0}, study="a", route="x")
        assert (ledger.spent("a"), ledger.spent("a", route="x")) == ((3, 0.5), (2, 0.0))
