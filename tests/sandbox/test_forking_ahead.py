import os
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from nightlab.sandbox import Job, Sandbox, View, encode
from tests.support.toy import descendants, is_alive, solver, wait_until


def run(sandbox, body, warm=()):
    files = {"solver.py": solver(body, "import os, random, sys, threading")}
    return sandbox.run(Job(files, encode(None), 1, 20, warm=warm))


def waiting_process(before, depth):
    """The youngest of the sandbox's processes, once the next trial's has been forked."""
    wait_until(lambda: len(descendants(os.getpid()) - before) == depth)
    return next(pid for pid in descendants(os.getpid()) - before if not descendants(pid))


@pytest.mark.parametrize(("kind", "depth"), [("native", 3), ("none", 2)])
def test_a_process_that_dies_waiting_for_its_job_is_not_counted_against_the_candidate(kind, depth):
    before = descendants(os.getpid())
    with Sandbox(kind) as sandbox:
        run(sandbox, "return 1")
        os.kill(waiting := waiting_process(before, depth), signal.SIGKILL)
        wait_until(lambda: not is_alive(waiting))
        assert run(sandbox, "return 2").solution == 2
        waiting = waiting_process(before, depth)
    assert not is_alive(waiting)


def test_the_first_job_that_wants_a_library_warm_has_it():
    with Sandbox() as sandbox:
        assert run(sandbox, "return 'colorsys' in sys.modules").solution is False
        assert run(sandbox, "return 'colorsys' in sys.modules", ["colorsys"]).solution is True


def test_a_trial_has_only_its_own_descriptors_and_its_forks_behave_as_usual():
    body = """
    fds = [fd for fd in range(512) if os.path.exists(f"/proc/self/fd/{fd}")]
    ours, theirs = os.pipe()
    if os.fork() == 0:
        os.write(theirs, repr(random.random()).encode())
        os._exit(0)
    return [fds, float(os.read(ours, 99)) != random.random(), threading.current_thread() is threading.main_thread()]
    """
    with Sandbox() as sandbox:
        assert run(sandbox, body).solution == [[0, 1, 2, 5], True, True]


@pytest.mark.parametrize(
    "more",
    [
        {"instance": encode(np.ones(1))},
        {"imports": ["scipy"]},
        {"files": {"solver.py": solver("return 'num' 'py.random' in sys.modules", "import sys"), "a.py": "numpy"}},
    ],
)
def test_numpy_is_loaded_off_the_clock_for_a_job_that_may_use_it_and_not_before(more):
    plain = Job({"solver.py": solver("return 'num' 'py.random' in sys.modules", "import sys")}, encode([1]), 1, 20)
    with Sandbox() as sandbox:
        assert sandbox.run(plain).solution is False
        assert sandbox.run(replace(plain, **more)).solution is True


def test_a_library_that_fails_to_warm_leaves_the_sandbox_whole():
    Path("packages").mkdir()
    Path("packages/broken.py").write_text("raise KeyError('no')")
    with Sandbox(view=View(packages=Path("packages").resolve())) as sandbox:
        assert run(sandbox, "import getpass\nreturn getpass.getuser()", ["broken"]).solution == "trial"
        assert run(sandbox, "import broken").failure.startswith("crash: KeyError")
