"""A comparison's file, and the folders, files, patches and revisions that it names."""

import difflib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightlab
from nightlab.errors import InputError
from nightlab.kinds.comparison.patches import patched
from nightlab.versions import patch
from tests.support.repository import git, repository, write
from tests.support.toy import solver, toy_problem

OLD, NEW = solver("return 1.0"), solver("return 1.5")
PATCH = patch({"solver.py": OLD.encode()}, {"solver.py": NEW.encode()}).decode()


@pytest.fixture(autouse=True)
def _files(_own_folder_and_no_models):
    toy_problem(OLD)
    write(".", {"new/solver.py": NEW, "new/notes.txt": "mine", "old/solver.py": OLD, "b.py": NEW, "new.patch": PATCH})


def check(text, encoding="utf-8"):
    Path("h.yaml").write_bytes(text.encode(encoding))
    return nightlab.check_hypothesis("h.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "problem: toy\ntreatment: new",
        "control: ./toy/\ntreatment: {folder: new}",
        "Problem: toy\r\nControl: old\r\nTreatment: b.py\r",
        "problem: toy\ncontrol: old\ntreatment:\n  patch: new.patch",
    ],
)
def test_each_way_to_name_the_two_gives_the_same_change(text):
    found = check(f"{text}\nSmallest effect: 2 %\n", "utf-16" if "\r" in text else "utf-8")
    assert (found.diff, found.smallest_effect, found.relative) == (PATCH, 0.02, True)


def test_a_patch_from_diff_saved_on_windows_applies():
    plain = "".join(difflib.unified_diff(OLD.splitlines(True), NEW.splitlines(True), "toy/solver.py", "x/solver.py"))
    Path("change.txt").write_bytes(plain.replace("\n", "\r\n").encode("utf-8-sig"))
    assert check("problem: toy\ntreatment: change.txt\nsmallest_effect: 1e-3").diff == PATCH


def test_revisions_are_read_from_the_history_and_not_from_the_checkout():
    root = repository(".", {})
    git(root, "tag", "-am", "first", "v1")
    write(root, {"toy/solver.py": NEW})
    git(root, "commit", "-qam", "Try harder")
    write(root, {"toy/solver.py": solver("return 0")})
    short = git(root, "rev-parse", "--short", "HEAD").strip()
    for control, treatment in (("HEAD~1", "main"), ("v1", f"'{short}'"), ("main^", "new.patch")):
        assert check(f"problem: toy\ncontrol: {control}\ntreatment: {treatment}\nsmallest_effect: 1%").diff == PATCH
    git(root, "branch", "new")
    with pytest.raises(InputError, match=r"both a path and a git revision.*\{revision: new\}"):
        check("problem: toy\ntreatment: new\nsmallest_effect: 1%")
    with pytest.raises(InputError, match="no git revision"):
        check("problem: toy\ntreatment: HEAD~9\nsmallest_effect: 1%")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem: toy\ntreatment: new", "add smallest_effect"),
        ("problem: toy\ntreatment: new\nmin_effect: 1%", "is it smallest_effect?"),
        ("problem: toy\ntreatmnet: new\nsmallest_effect: 1%", "is it treatment?"),
        ("problem: toy\ntreatment: new\nsmallest_effect: 1%\nseeds: [1, 2, 3]", "remove seeds"),
        ("problem: toy\ntreatment: new\nsmallest_effect: 0,5", "is not a size"),
        ("problem: toy\ntreatment: new\nsmallest_effect: -2%", "above 0"),
        ("problem: toy\ntreatment: 0123456\nsmallest_effect: 1%", "put it in quotes"),
        ("problem: toy\ntreatment: add weight decay\nsmallest_effect: 1%", "leave the key out"),
        ("problem: toy\ntreatment: old\nsmallest_effect: 1%", "nothing to compare"),
        ("control: old\ntreatment: new\nsmallest_effect: 1%", "say what the two are compared on"),
        ("problem: toy\ncontrol: new\ntreatment: new.patch\nsmallest_effect: 1%", "does not fit solver.py"),
        ("problem: toy\ntreatment: cheat\nsmallest_effect: 1%", "differ in verify.py"),
    ],
)
def test_a_fault_is_named_with_the_file_and_a_next_step(text, message):
    write("cheat", {"solver.py": NEW, "verify.py": "def score(instance, solution): return 9"})
    with pytest.raises(InputError) as raised:
        check(text)
    assert str(raised.value).startswith("h.yaml: ") and message in str(raised.value)


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\n"]), min_size=1, max_size=12).map("".join)
FILES = st.dictionaries(
    st.sampled_from(["x.py", "sub/y.py"]), st.tuples(TEXTS, st.sampled_from(["", "e"])).map("".join)
)


@settings(max_examples=40)
@given(FILES, FILES)
def test_a_patch_turns_the_files_that_it_was_made_from_into_the_others(before, after):
    if before != after:
        made = patch(*({name: text.encode() for name, text in files.items()} for files in (before, after)))
        now = before | patched(made.decode(), before.get)
        assert {name: text for name, text in now.items() if text is not None} == after


def test_a_hunk_finds_its_lines_where_they_have_moved_and_the_file_keeps_its_line_ends():
    moved = f"import os\n\n{OLD}".replace("\n", "\r\n")
    assert patched(PATCH, {"solver.py": moved}.get) == {"solver.py": moved.replace("1.0", "1.5")}
