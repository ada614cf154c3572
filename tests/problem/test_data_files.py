"""`data` in problem.toml: read in place, frozen by hash, and never a way to the test's labels."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nightlab
from nightlab import InputError, NightlabError
from nightlab.api.release import approve, publish, recheck
from nightlab.problem import data_files, open_problem
from nightlab.sandbox import ChannelError, Job, Limits, Sandbox, View, decode, pack
from nightlab.study.study import Study
from tests.support.mornings import sql
from tests.support.toy import VERIFY, solver, toy_problem

SIZES = {"dev": (100,), "confirm": (7001,)}
HERE = "import numpy as np\nfrom pathlib import Path\nHERE = Path(__file__).parent\n"
READS = solver("return float(open('data/effort').read())")


def with_data(start=READS, verify=VERIFY, data='["data"]'):
    folder = toy_problem(start, verify, f"data = {data}\ndev_trials = 2", sizes=SIZES)
    (folder / "data").mkdir()
    (folder / "data/effort").write_text("1.5")
    np.save(folder / "data/x.npy", np.arange(60.0).reshape(20, 3))
    return folder


def load_of(folder):
    problem = open_problem(folder)
    return problem, problem.verifier.load(problem.splits["dev"][0].path)


@pytest.mark.parametrize("sandbox", ["native", "landlock", "none"])
def test_a_trial_finds_its_data_by_relative_paths_and_its_arrays_mapped(sandbox):
    Path("outside.txt").write_text("0.25")
    verify = HERE + VERIFY.replace('{"size": instance["size"]}', 'np.load(HERE / "data/x.npy", mmap_mode="r")')
    body = "assert instance[19, 2] == 59\nreturn float(open('data/effort').read()) + float(open('outside.txt').read())"
    folder = with_data(solver(body), verify, '["./data/", "../outside.txt"]')
    assert nightlab.solve(folder, folder / "dev/dev_case100.json", sandbox=sandbox).score == 175
    assert len(load_of(folder)[1].public) < 1000 and b"x.npy" in load_of(folder)[1].public


def test_no_trial_can_change_the_data_or_a_large_instance_and_neither_counts_as_its_memory(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(150 << 20)
    instance = pack([np.memmap(tmp_path / "big", mode="r"), np.ones(1 << 20)], [tmp_path / "big"])
    body = """
        seen = int(instance[0][::4096].sum() + instance[1].sum())
        instance[0][0] = instance[1][0] = 9
        for path in ["big", *glob.glob("/proc/self/fd/*")[3:]]:
            with contextlib.suppress(OSError):
                if 1 << 20 < os.path.getsize(path) and "memfd" not in os.readlink(path):
                    os.chmod(path, 0o666)
                    return "changed " + path
        time.sleep(0.15)
        return seen
    """
    job = Job({"solver.py": solver(body, "import contextlib, glob, os, time")}, instance, 0, 20)
    with Sandbox("native", Limits(100, mapped_mb=150), view=View(data={"big": tmp_path / "big"})) as sandbox:
        assert [(run.failure, run.solution) for run in map(sandbox.run, [job, job])] == [(None, 1 << 20)] * 2


SLICES = st.builds(slice, st.none() | st.integers(0, 9), st.none() | st.integers(0, 9), st.sampled_from([1, 2, -1, -3]))


@settings(max_examples=40)
@given(SLICES, SLICES, st.booleans(), st.booleans())
def test_any_view_of_a_file_arrives_as_it_was(tmp_path_factory, rows, columns, turned, is_data):
    path = tmp_path_factory.getbasetemp() / "views.npy"
    if not path.exists():
        np.save(path, np.arange(80, dtype="<i2").reshape(10, 8))
    view = np.asarray(np.load(path, mmap_mode="r"))[rows, columns]
    value = {"view": view.T if turned else view, "flag": np.array([True]), "one": np.array(2.5)}
    once = decode(pack(value, [path] if is_data else []), trusted=True)
    twice = pack(once)
    assert (b"views.npy" in twice) == (is_data and view.size > 0)
    for found in (once, decode(twice, trusted=True)):
        assert all(np.array_equal(found[name], value[name]) for name in value)


def test_a_large_value_gives_each_reader_a_copy_of_its_own_also_on_another_machine():
    value = [np.arange(3, dtype="u1"), np.arange(600_000.0).reshape(3, -1).T, np.zeros((0, 2))]
    packed = pack(value)
    for content in (packed, pickle.loads(pickle.dumps(packed))):
        decode(content, trusted=True)[1][:] = 0
        assert all(map(np.array_equal, decode(content, trusted=True), value))


def test_a_solution_cannot_name_a_file(tmp_path):
    np.save(tmp_path / "labels.npy", np.ones(3))
    with pytest.raises(ChannelError, match="malformed"):
        decode(pack(np.load(tmp_path / "labels.npy", mmap_mode="r"), [tmp_path]))


MAPPED = 'np.load(HERE / "data/x.npy", mmap_mode="r")'


@pytest.mark.parametrize(
    "labels",
    [
        f"{MAPPED}[15:]",
        f"np.array({MAPPED}[15:])",
        f"{MAPPED}[:, 2].tolist()",
        'np.load(HERE / "data/x.npy")[15:]',
        'np.memmap(HERE / "data/x.npy")[-8:].copy()',
        '(HERE / "data/effort").read_text()',
    ],
)
@pytest.mark.parametrize("shown", [f"{MAPPED}[:15]", f"{MAPPED}[::2]", "None"])
def test_what_the_verifier_keeps_for_testing_cannot_come_from_the_data(labels, shown):
    verify = f"{HERE}load = lambda path: [{shown}, {labels}]\npublic = lambda both: both[0]\nscore = max"
    with pytest.raises(InputError, match=r"verify\.py.* in `data`|can read all of `data`"):
        load_of(with_data(verify=verify))


def test_a_verifier_that_reads_the_data_as_it_scores_needs_the_file_to_be_named():
    verify = HERE + VERIFY.replace('"] * solution', '"] * float((HERE / "data/effort").read_text())')
    problem, loaded = load_of(folder := with_data(verify=verify))
    with pytest.raises(InputError, match="name the file itself in `data`"):
        problem.assess(loaded, 1)
    (folder / "problem.toml").write_text(
        (folder / "problem.toml").read_text().replace('"data"]', '"data", "data/effort"]')
    )
    problem, loaded = load_of(folder)
    assert problem.assess(loaded, 1).score == 150


@pytest.mark.parametrize(
    ("data", "change", "message"),
    [
        ('"missing"', None, "does not exist"),
        ('"."', None, "holds solver.py"),
        ('"confirm"', None, "trials would see .*confirm_case7001"),
        ('"*/*.json"', None, "trials would see"),
        ('"data"', lambda: shutil.copy("toy/confirm/confirm_case7001.json", "toy/data/copy"), "would see .*copy"),
        ('"data"', lambda: Path("toy/data/ledger.sqlite").touch(), "a lab's ledger"),
        ('"data"', lambda: Path("toy/data/link").symlink_to("../verify.py"), "cannot follow the link"),
        ('["data", "../data"]', None, "two entries are called data"),
    ],
)
def test_data_that_cannot_be_shown_is_refused(data, change, message):
    folder = with_data(data=data)
    if change:
        change()
    with pytest.raises(InputError, match=message):
        open_problem(folder).view_in("native")


def test_a_container_is_refused_data_that_its_user_cannot_read():
    (with_data() / "data/effort").chmod(0o600)
    with pytest.raises(InputError, match="chmod -R a\\+rX"):
        open_problem("toy").view_in("podman")


def test_a_study_keeps_no_copy_hashes_once_and_notices_a_replaced_file(monkeypatch, caplog):
    def tell(factor):
        told = nightlab.tell("s", {"solver.py": READS.replace("return", f"return {factor} *")}, "scaled")
        return sql("SELECT score FROM trials WHERE candidate = ?", told.id)[0][0] / factor

    effort, hashed, sha256 = with_data() / "data/effort", [], data_files.sha256
    monkeypatch.setattr(data_files, "_SETTLED", 0)
    monkeypatch.setattr(
        data_files, "sha256", lambda what: (isinstance(what, Path) and hashed.append(what), sha256(what))[1]
    )
    nightlab.run("toy", study="s", model="agent", workers=1, seed=1)
    assert tell(0.5) == 150 and len(hashed) == 2
    assert not [*Path("lab").rglob(f"*{sha256('1.5')[2:]}")]

    before = effort.stat()
    effort.write_text("1.0")
    os.utime(effort, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tell(0.25) == 100 and len(hashed) == 3
    assert "the data (data) has changed" in caplog.text

    add = Study.add_trial
    monkeypatch.setattr(Study, "add_trial", lambda self, trial: (add(self, trial), effort.write_text("0.5")))
    with pytest.raises(InputError, match="changed during the study"):
        tell(2)


def test_a_bundle_holds_small_data_and_is_verified_with_other_data_from_a_folder():
    Path("outside").write_text("3")
    factor = 'float((HERE / "../outside").read_text()) * float((HERE / "data/effort").read_text())'
    verify = HERE + VERIFY.replace('"] * solution', f'"] * solution * {factor}')
    with_data(solver("return 1"), verify, '["data", "data/effort", "../outside"]')
    nightlab.run("toy", study="s", model="agent", workers=1, seed=1, trials=40)
    nightlab.tell("s", {"solver.py": READS}, "more effort")
    nightlab.finish("s")
    approve("s")
    bundle = Path(publish("s").bundle)
    assert (bundle / "problem/data/x.npy").exists() and not [*bundle.rglob("outside")]
    assert recheck(bundle, instances=".").solutions
    Path("outside").write_text("4")
    with pytest.raises(NightlabError, match="outside is not the data that the study froze"):
        recheck(bundle, instances=".")
