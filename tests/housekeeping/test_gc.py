import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

import nightlab
from nightlab import InputError, NightlabError
from nightlab.api import release
from nightlab.cli.app import app
from nightlab.housekeeping import collection, leftovers
from nightlab.ledger import Ledger, blobs
from tests.drills import keeper
from tests.drills.keeper import Fill, Kill
from tests.support.mornings import confirmed_study, copy_here, files_in, git, made_once, sql
from tests.support.toy import cli, solver, toy_problem

LINEAGE = "lab/studies/s/lineage.git"
HALF = ".partial-0123abcd.solver.py"
ORPHAN = "no row names this" * 9


@pytest.fixture(scope="module")
def _made(tmp_path_factory):
    return made_once(tmp_path_factory, confirmed_study)


@pytest.fixture
def litter(_made, monkeypatch):
    """A finished study, and what kills have left in its lab."""
    copy_here(_made)
    monkeypatch.setattr(blobs, "LARGEST_ROW", 100)
    with Ledger() as ledger:
        orphan = ledger.put_text(ORPHAN)
    paths = [Path("lab/blobs", orphan[:2], orphan[2:]), Path("lab/studies/s/champion", HALF)]
    paths[1].write_text("def sol")
    return paths


def counts(collected):
    return {kind: saving.count for kind, saving in collected.savings.items() if saving.count and kind != "lineage"}


def tables():
    return {name: sql(f"SELECT * FROM {name}") for (name,) in sql("SELECT name FROM sqlite_master WHERE type='table'")}


def history(lineage=LINEAGE):
    return git("--git-dir", lineage, "fsck", "--strict"), git("--git-dir", lineage, "log", "--all", "--format=%H %T %D")


def test_every_command_gives_the_same_after_gc(litter):
    def results():
        for folder in ("report", "export", "bundle"):
            shutil.rmtree(folder, ignore_errors=True)
        release.publish("s", out="bundle")  # the first runs the sealed split
        nightlab.write_report("s", "report")
        nightlab.export("s", "export")
        return nightlab.show("s"), nightlab.resume("s"), *map(files_in, ("report", "export", "bundle"))

    approved = release.approve("s")
    before, rows, commits = results(), tables(), history()
    collected = nightlab.gc()
    assert counts(collected) == {"half-written files": 1, "orphan blobs": 1}
    assert not any(path.exists() for path in litter)
    assert collected.savings["lineage"].bytes > 0 and not list(Path(LINEAGE).glob("objects/??"))
    assert (tables(), history()) == (rows, commits)
    assert results() == before
    assert release.approve("s") == approved
    assert not any(saving.count for saving in nightlab.gc().savings.values())


def test_a_dry_run_changes_nothing_and_says_what_a_real_one_does(litter):
    before = files_in("lab")
    assert "Would free at least" in CliRunner().invoke(app, ["gc", "--dry-run"]).stdout
    dry = nightlab.gc(dry_run=True)
    assert files_in("lab") == before
    real = json.loads(cli("gc", "--json").stdout)
    assert {kind: saving["count"] for kind, saving in real["savings"].items()} == {
        kind: saving.count for kind, saving in dry.savings.items()
    }
    assert real["freed"] > dry.freed > 0 and real["size"] < dry.size


def test_a_blob_is_kept_if_any_column_or_any_blob_in_use_names_it(litter):
    with Ledger() as ledger:
        innermost = ledger.put_text("innermost")
        inner = ledger.put_text(innermost + " " * 100)
        outer = ledger.put_text(json.dumps({"see": inner}))
        orphan = ledger.put_text("a small orphan")
    sql("CREATE TABLE of_a_later_release (anything)")
    sql("INSERT INTO of_a_later_release VALUES (?)", json.dumps([outer]))
    assert counts(nightlab.gc())["orphan blobs"] == 2
    with Ledger() as ledger:
        assert all(map(ledger.content, (innermost, inner, outer)))
    assert not sql("SELECT * FROM blobs WHERE digest = ?", orphan)


def test_in_a_lab_that_is_in_use_nothing_goes_that_a_writer_may_need(litter):
    old = Path("lab/studies/s", HALF)
    old.write_text("abandoned")
    for path in (old, litter[0]):
        os.utime(path, (0, 0))
    with Ledger() as ledger, ledger.lock("s"):
        collected = nightlab.gc()
    assert (counts(collected), collected.savings["lineage"].count) == ({"half-written files": 1}, 0)
    assert all(path.exists() for path in litter) and "in use" in collected.skipped[0]


def test_whoever_opens_the_lab_during_gc_waits_and_keeps_its_blob(litter, monkeypatch):
    def put_again():
        with Ledger() as ledger:
            ledger.put_program("late", {"solver.py": ORPHAN})

    def in_use(*details, real=leftovers.in_use):
        used = real(*details)
        writer.start()
        writer.join(0.3)
        return used

    writer = threading.Thread(target=put_again)
    monkeypatch.setattr(collection, "in_use", in_use)
    nightlab.gc()
    writer.join()
    with Ledger() as ledger:
        assert ledger.program("late") == {"solver.py": ORPHAN}


def test_work_copies_go_only_when_their_study_is_over_and_they_hold_nothing_new():
    nightlab.run(toy_problem(), study="s", model="agent", candidates=1)
    untouched, edited, linked, told = (Path(nightlab.ask("s").folder) for _ in range(4))
    (edited / "solver.py").write_text(solver("return 1.7"))
    (linked / "mine").symlink_to(Path("toy").resolve())
    (told / "solver.py").write_text(solver("return 0.5"))
    assert counts(nightlab.gc()) == {}
    assert nightlab.tell("s", [told], "less").study_status == "finished"  # into a lineage that has been packed
    assert counts(nightlab.gc()) == {"work copies": 2}
    assert [folder.exists() for folder in (untouched, edited, linked, told)] == [False, True, True, False]
    assert len(git("--git-dir", LINEAGE, "for-each-ref", "refs/candidates").splitlines()) == 2


def test_only_abandoned_downloads_leave_the_cache(litter):
    (folder := Path("cache/data/0123")).mkdir(parents=True)
    for name in ("whole.mps", HALF, f"{HALF}.old"):
        (folder / name).write_text("data")
        if name != HALF:
            os.utime(folder / name, (0, 0))
    assert nightlab.gc().cache_size > 0
    assert sorted(os.listdir(folder)) == [HALF, "whole.mps"]


def struck_gc(fault):
    Path(keeper.DISK).mkdir(exist_ok=True)
    Path("lab").rename(Path(keeper.DISK, "lab"))
    ended = keeper.run(Path.cwd(), ["gc"], fault=fault)
    Path(keeper.DISK, "lab").rename("lab")
    return ended


def test_gc_works_on_a_full_disk(litter):
    before, full = (tables(), history()), struck_gc(Fill(1))
    assert (full.status, full.err, "too full" in full.out) == (0, "", True)
    assert (tables(), history()) == before
    assert not any(path.exists() for path in litter)


def test_gc_can_be_killed_at_each_stage(litter):
    before, lineage = (tables(), history()), Path(keeper.DISK, LINEAGE).resolve()
    for step in (".idx", f"os.remove {lineage}/objects", "packed-refs", f"os.remove {lineage}/refs", "wal_checkpoint"):
        assert struck_gc(Kill(2, only=step)).killed, step
        assert (tables(), history()) == before
    nightlab.gc()
    assert (tables(), history()) == before


def test_a_damaged_ledger_or_none_is_refused(litter):
    with pytest.raises(InputError, match="no lab"):
        nightlab.gc(lab="elsewhere")
    ((page,),) = sql("SELECT rootpage FROM sqlite_master WHERE name = 'candidates_by_id'")
    with open("lab/ledger.sqlite", "r+b") as file:
        file.seek((page - 1) * sql("PRAGMA page_size")[0][0])
        file.write(b"\xff" * 8)
    with pytest.raises(NightlabError, match="damaged"):
        nightlab.gc()
    assert all(path.exists() for path in litter)
