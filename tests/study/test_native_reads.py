"""Files that a verifier reads through C code or another program are inputs like any other."""

import contextlib
import sqlite3
import sys
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.problem import Problem
from nightlab.problem.reads import Watch
from nightlab.study import kept
from tests.study.test_inputs import BESIDE, SCALED, open_study, tell
from tests.support.mornings import quick_problem
from tests.support.toy import toy_problem

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="traces with seccomp")

# Each defines read(path). None lets Python open the file.
READERS = {
    "a descriptor that C keeps open, with the GIL held": """
import ctypes
def read(path):
    libc, text = ctypes.PyDLL(None), ctypes.create_string_buffer(9)
    libc.read(libc.open(path.encode(), 0), text, 8)
    return text.value
""",
    "a shell": """
import subprocess
read = lambda path: subprocess.check_output(f"cat < {path} | cat", shell=True)
""",
    "os.system": """
import os
read = lambda path: os.system(f"grep -q 1 {path}") + 1
""",
    "a thread's child": """
import subprocess
from concurrent.futures import ThreadPoolExecutor
read = lambda path: ThreadPoolExecutor().submit(subprocess.check_output, f"cat {path}", shell=True).result()
""",
}
SQLITE = """
import sqlite3
connection = sqlite3.connect(":memory:")
def read(path):
    connection.execute(f"ATTACH '{path}' AS rates")
    return connection.execute("SELECT * FROM rate").fetchone()[0]
"""
ARROW = """
import pyarrow.csv
read = lambda path: pyarrow.csv.read_csv(path).column_names[0]
"""


def verifier(reader, path):
    return f"{BESIDE}{reader}\nfactor = lambda: float(read({path}))\n{SCALED}"


def scored(folder):
    problem = Problem(folder)
    return problem.assess(problem.verifier.load(problem.splits["dev"][0].path), 1)


@pytest.mark.parametrize("reader", [*READERS.values(), SQLITE, ARROW], ids=[*READERS, "sqlite3", "pyarrow"])
def test_labels_in_the_data_are_refused_however_they_are_read(reader):
    folder = toy_problem(verify=verifier(reader, 'str(HERE / "data" / "labels")'), toml='data = ["data"]')
    (folder / "data").mkdir()
    if reader == SQLITE:
        with contextlib.closing(sqlite3.connect(folder / "data/labels")) as database:
            database.execute("CREATE TABLE rate AS SELECT 1")
    else:
        (folder / "data/labels").write_text("1\n")
    with pytest.raises(InputError, match="labels, and so could a trial"):
        scored(folder)


@pytest.mark.parametrize(
    ("reader", "path"),
    [
        ("a descriptor that C keeps open, with the GIL held", "'{outside}/' + 'factor'"),
        ("a shell", "HERE / 'large' / 'factor'"),
        ("a thread's child", "HERE / '..' / 'factor'"),
    ],
)
def test_a_file_that_python_never_opens_is_named_when_it_changes(reader, path, monkeypatch, caplog):
    monkeypatch.setattr(kept, "_SPARE_BYTES", 0)
    problem = quick_problem(verifier(READERS[reader], path.format(outside=Path.cwd())))
    (data := problem / "large/factor" if "large" in path else Path("factor")).parent.mkdir(exist_ok=True)
    data.write_text("1")
    assert open_study().start.score == 150
    data.write_text("10")
    assert tell(0.5).status == "rejected"  # it scores five times what the start did before
    assert nightlab.show("s").input_changes == ["the file factor has changed"]


def test_what_another_program_writes_for_the_verifier_is_no_input(caplog):
    scratch = f"""
import subprocess
factor = lambda: float(subprocess.check_output("cd {Path.cwd()}; date +%N > x; cat x >&2; echo 1", shell=True))
"""
    open_study(quick_problem(scratch + SCALED))
    assert tell(0.5).score == 75 and not caplog.messages


def test_a_verifier_that_needs_the_main_thread_keeps_it_and_the_files_that_it_names_count():
    Path("factor").write_text("2")
    alarm = "import signal\nsignal.signal(signal.SIGUSR2, signal.getsignal(signal.SIGUSR2))\n"
    folder, read = toy_problem(verify=verifier(alarm + READERS["a shell"], repr(f"{Path.cwd()}/factor"))), set()
    with contextlib.closing(Watch(folder, read.add)):
        assert scored(folder).score == 200
    assert Path.cwd() / "factor" in read


def test_a_verifier_in_the_sandbox_cannot_read_a_file_that_is_not_frozen():
    Path("factor").write_text("2")
    verify = verifier("read = lambda path: open(path).read()", repr(f"{Path.cwd()}/factor"))
    assert scored(toy_problem(verify=verify, toml="drafted = true")).status == "verifier_error"


def test_an_ordinary_verifier_is_not_traced(monkeypatch):
    monkeypatch.setattr("nightlab.problem.tracing.traced_thread", lambda: pytest.fail("it was traced"))
    assert scored(toy_problem()).score == 100
    for name in ("cvrp", "tsp", "circle_packing"):
        assert Problem(name).verifier
