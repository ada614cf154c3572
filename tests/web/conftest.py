from pathlib import Path
from unittest import mock

import pytest

import nightlab
from nightlab.api.imports import import_log
from nightlab.api.nights import mark
from nightlab.ledger.ledger import lab_folder
from nightlab.web import server
from nightlab.web.app import create_app
from tests.support import explorer
from tests.support.model_server import Answer
from tests.support.mornings import (
    FIELD,
    HEADER,
    MARKUP,
    SECRET,
    add_nights,
    confirmed_study,
    copy_here,
    dashboard,
    made_once,
    quick_problem,
    visitor,
)
from tests.support.pages import LONG_WORD
from tests.support.toy import VERIFY, configure, reply, serving, solver, toy_problem


def _lab():
    """Markup stands in every place that a model, a solver or a file can fill."""
    confirmed_study([reply(f"print({MARKUP!r})\nraise ValueError({MARKUP!r})", MARKUP, HEADER), MARKUP])
    add_nights(["s"])
    mark("s", None, MARKUP)
    with open("results.tsv", "w") as log:
        log.write(f"commit\tval_loss\tstatus\tdescription\na\t2\tkeep\tstart\nb\t1\tkeep\t{MARKUP}\nc\t0\tcrash\tx\n")
    import_log("results.tsv")
    explorer.toy_world("w")
    Path("w-folder/world.md").write_text(f"The oracle takes an integer and gives two. {MARKUP}")
    with pytest.MonkeyPatch.context() as patch:
        explorer.quick_gate(patch)
        explorer.hand_in("w", f"The first is 3x + 7 {MARKUP}", explorer.LINE)
    explorer.tell("w", explorer.look(1, confidence=90))


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    return made_once(tmp_path_factory, _lab)


@pytest.fixture
def lab(_made):
    copy_here(_made)


@pytest.fixture(autouse=True)
def _own_state_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="module")
def _server():
    """One server for a file's tests, since stopping one takes longer than most of them."""
    app = create_app(None, SECRET)
    with mock.patch.object(server, "create_app", return_value=app), dashboard() as address:
        yield app, address


@pytest.fixture
def url(_server):
    app, address = _server
    app.state.lab = lab_folder()
    return address


@pytest.fixture
def client(url):
    with visitor(url) as client:
        yield client


def _second_lab():
    """`agent` has two champions, a near miss (#3) and a duplicate (#4). `denied` and `crash` have stopped."""
    configure("in_flight = 1", "tune = 0")
    problem = quick_problem(VERIFY + FIELD)
    nightlab.run(problem, study="agent", model="agent", workers=1)
    for effort in (1.2, 1.6, 1.59, 1.6):
        nightlab.tell("agent", {"solver.py": solver(f"return {effort}")}, f"effort {effort} {LONG_WORD}")
    with serving([Answer("MODEL-WORDS", status=401)]):
        nightlab.run(problem, study="denied", model="openai:m", workers=1)
    broken = toy_problem(solver("return {}['missing']"), folder="broken", sizes={"dev": (1, 2)})
    with pytest.raises(nightlab.NightlabError):
        nightlab.run(broken, study="crash", model="agent", workers=1)


@pytest.fixture(scope="session")
def _second(tmp_path_factory):
    return made_once(tmp_path_factory, _second_lab)


@pytest.fixture
def second_lab(_second):
    copy_here(_second)
