"""What is particular to containers. The contract that they share with the native sandbox is in test_sandbox.py."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest

import nightlab
from nightlab.errors import SandboxError
from nightlab.sandbox import Job, Sandbox, choice, container, encode, pinned
from nightlab.sandbox.engine import DEFAULT_IMAGE
from tests.support.containers import containers, podman
from tests.support.repository import run_without_mounts
from tests.support.toy import is_alive, solver, statuses, toy_problem, wait_until

pytestmark = [pytest.mark.containers, pytest.mark.usefixtures("engine")]


def job(body, time_limit=20):
    return Job({"solver.py": solver(body, "import os, time")}, encode(None), 0, time_limit)


def derived(name, change, engine):
    """The default image, with one more line of a Containerfile."""
    (folder := engine / name).mkdir(exist_ok=True)
    (folder / "Containerfile").write_text(f"FROM {DEFAULT_IMAGE}\n{change}\n")
    podman("build", "--pull=never", f"--tag={name}", folder)
    return f"podman:{name}"


def test_a_repository_runs_with_the_images_tools_and_dev_sees_nothing_held_out(engine):
    problem = run_without_mounts("podman", engine / "outside", engine / "repo")
    look = f"echo * /data/* {engine}/outside/*; python3 -c 'import sys; print(sys.executable)'"
    seen = problem.evaluator.shell(problem.start, look, 20).solution["stdout"]
    assert "outside/seen" in seen and "/usr/local/bin/python3" in seen and "held" not in seen and "unseen" not in seen


def test_a_trial_has_no_privilege_no_network_and_none_of_the_engines_variables():
    body = """
    status = dict(line.split(":") for line in open("/proc/self/status"))
    devices = [line.split(":")[0].strip() for line in open("/proc/self/net/dev")][2:]
    facts = [int(status[name], 16) for name in ("CapEff", "CapBnd", "NoNewPrivs")]
    return [os.getuid(), facts, devices, "container" in open("/proc/self/environ").read()]
    """
    before = containers()
    with Sandbox("podman") as one, Sandbox("podman") as other:
        (user, *found), (other_user, *_) = one.run(job(body)).solution, other.run(job(body)).solution
        assert len(containers() - before) == 2
    assert found == [[0, 0, 1], ["lo"], False]
    assert 0 != user != other_user
    assert containers() == before


@pytest.mark.parametrize("client_too", [False, True])
def test_the_container_is_removed_when_the_driver_is_killed(client_too):
    body = "import nightlab_outside\nos.fork() and nightlab_outside.call(0)\ntime.sleep(600)"
    code = f"""
from nightlab.sandbox import *
sandbox = Sandbox("podman")
sandbox.run({job(body, 600)!r}, lambda _: print(sandbox._host._client.pid, flush=True))
"""
    before = containers()
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as driver:
        client = int(driver.stdout.readline())
        (name,) = containers() - before
        helper = int(podman("inspect", "--format={{.State.Pid}}", name))
        if client_too:
            os.kill(client, signal.SIGKILL)
        driver.kill()
    wait_until(lambda: not is_alive(helper) and containers() == before, timeout=60)


def test_a_container_that_does_not_answer_is_removed(monkeypatch):
    before = containers()
    with Sandbox("podman") as sandbox:
        sandbox.run(job("return 1"))
        (name,) = containers() - before
        os.kill(int(podman("inspect", "--format={{.State.Pid}}", name)), signal.SIGSTOP)
        monkeypatch.setattr(container, "PATIENCE", 0.1)
        with pytest.raises(SandboxError, match="did not answer"):
            sandbox.run(job("return 1", 0.1))
        assert containers() == before


def test_a_missing_image_is_not_pulled():
    with pytest.raises(SandboxError, match="Build it with `nightlab image --sandbox podman:localhost/gone`"):
        Sandbox("podman:localhost/gone")


def test_an_image_without_numpy_is_an_error_and_not_a_failed_trial(engine):
    with Sandbox(derived("bare", "ENV PYTHONPATH=", engine)) as sandbox, pytest.raises(SandboxError) as raised:
        sandbox.run(job("return 1"))
    assert "No module named 'numpy'" in str(raised.value)


@pytest.mark.parametrize(
    ("dropped", "added", "complaint"),
    [("--read-only", "--rm", "root is writable"), ("", "--tmpfs=/kept:mode=1777", "/kept is mounted writable")],
)
def test_a_container_that_the_engine_has_made_looser_is_refused(monkeypatch, dropped, added, complaint):
    options = container._options
    monkeypatch.setattr(container, "_options", lambda *given: [*(o for o in options(*given) if o != dropped), added])
    with Sandbox("podman") as sandbox, pytest.raises(SandboxError, match=complaint):
        sandbox.run(job("return 1"))


def test_a_study_keeps_to_the_image_that_it_began_in(engine):
    kind = derived("mine", "ENV EFFORT=1.5", engine)
    first = pinned(kind)
    only_in_the_image = 'requirements = ["absent @ file:///absent"]'
    problem = toy_problem(solver("return float(os.environ['EFFORT'])", "import os"), toml=only_in_the_image)
    summary = nightlab.run(problem, study="s", model="agent", workers=1, sandbox=kind)
    digest = "sha256:" + podman("image", "inspect", "--format={{.Id}}", "mine")
    assert (summary.start.score, summary.sandbox, summary.environment["the image"]) == (375, first, digest)

    assert pinned(derived("mine", "ENV EFFORT=2", engine)) != first
    Path("solver.py").write_text(solver("return 1 / (os.environ['EFFORT'] == '1.5')", "import os"))
    nightlab.tell("s", ["solver.py"], idea="less")
    assert statuses(nightlab.show("s")) == ["rejected"]
    podman("rmi", digest)
    with pytest.raises(SandboxError, match="only in the image that it began in"):
        nightlab.resume("s")
    assert nightlab.show("s").start.score == 375


@pytest.mark.parametrize("user", ["0", "1000"])
def test_inside_a_container_with_the_default_profile_it_finds_a_sandbox_that_passes(engine, user):
    shown = engine / "shown"
    if not shown.exists():
        shutil.copytree(Path(nightlab.__file__).parent, shown / "nightlab", ignore=shutil.ignore_patterns("library"))
        site = Path(pydantic.__file__).parents[1]
        for path in (path for name in ("pydantic*", "annotated_types", "typing_[ei]*") for path in site.glob(name)):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, shown / path.name)
        linked = subprocess.check_output(["ldd", *shown.glob("pydantic_core/*.so")], text=True)
        for library in re.findall(r"=> (/\S+)", linked):
            shutil.copy(library, shown)
    code = """
from nightlab.sandbox import settled
from nightlab.sandbox.selfcheck import self_check
print(settled("auto"), [finding for finding in self_check() if not finding.holds])
"""
    options = ["--rm", "--network=none", f"--user={user}", "--tmpfs=/tmp:exec,mode=1777", f"--volume={shown}:/shown:ro"]
    options += ["--env=PYTHONPATH=/packages:/shown", "--env=LD_LIBRARY_PATH=/shown"]
    assert podman("run", *options, DEFAULT_IMAGE, "python3", "-c", code) == f"{pinned('landlock')} []"


def test_where_no_sandbox_of_its_own_works_it_takes_the_engine(monkeypatch):
    def refuse():
        raise SandboxError("denied")

    monkeypatch.setattr(choice, "try_namespaces", refuse)
    monkeypatch.setattr(choice, "kernels_landlock", refuse)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{Path('no-engine').resolve()}")
    assert choice.strongest.__wrapped__() == pinned("podman")
