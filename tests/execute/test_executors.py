"""One contract for every executor, then what only a cluster has. The cluster is real, and on loopback."""

import contextlib
import functools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import nightlab
from nightlab.api import worlds
from nightlab.errors import SandboxError
from nightlab.execute import Placement, Trial, TrialRunner, builds, connected, open_executor, open_sandbox
from nightlab.execute.cluster import executor as on_ray
from nightlab.execute.cluster.terms import terms_for
from nightlab.execute.local import processor
from nightlab.problem import open_problem
from nightlab.sandbox import Job, Limits, Sandbox, View, encode, gpus, pack
from nightlab.study.races import Races
from tests.support import explorer
from tests.support.hypotheses import UPHOLD, proposal, run_scripted
from tests.support.ray_cluster import Cluster
from tests.support.repository import write
from tests.support.toy import descendants, reply, rows, run_replies, solver, statuses, toy_problem, wait_until


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as cluster, mock.patch.dict(os.environ, cluster.environment):
        cluster.wait(node := cluster.add(machine="first", gpus=1))
        cluster.first = node
        with connected(cluster.address):
            yield cluster


@pytest.fixture(params=["local", "ray"])
def address(request):
    return request.getfixturevalue("cluster").address if request.param == "ray" else None


@contextlib.contextmanager
def opened(address, limits=Limits(), gpu=False):  # noqa: B008 - frozen
    with contextlib.closing(open_executor(address, "native", limits, None, View(), gpu=gpu)) as executor:
        yield executor


def job(body, instance=None, seed=0, seconds=60):
    header = "import os, time" + "\nimport nightlab_outside" * ("nightlab_outside" in body)
    return Job({"solver.py": solver(body, header)}, encode(instance), seed, seconds)


def task(*arguments, **options):
    return functools.partial(Sandbox.run, job=job(*arguments, **options))


def sandboxed(node):
    """The processes of a node's sandboxes."""

    def is_confined(pid):
        with contextlib.suppress(OSError):
            return os.readlink(f"/proc/{pid}/ns/pid") != os.readlink("/proc/self/ns/pid")

    return [*filter(is_confined, descendants(node.pid))]


def test_each_task_ends_once_and_a_solvers_failure_is_a_result(address):
    deep = "value = []\nfor _ in range(700):\n    value = [value]\nreturn value"
    others = [task("return 1 / 0"), task("time.sleep(9)", seconds=0.1), task("return os.listdir('/home')"), task(deep)]
    with opened(address) as executor:
        ended = sorted(executor.run([*(task("return seed", seed=n) for n in range(8)), *others]), key=lambda e: e[0])
        assert executor.workers >= 1 and not [*executor.run([])]
    assert [place for place, _, _ in ended] == [*range(12)]
    assert [run.solution for _, run, _ in ended[:8]] == [*range(8)]
    crash, late, peek, nested = (run.failure for _, run, _ in ended[8:])
    assert "ZeroDivisionError" in crash and late.startswith("time-out") and "FileNotFoundError" in peek and not nested
    assert all(bool(site.node) == bool(site.machine) == bool(address) for _, _, site in ended)


def test_a_bug_in_a_task_is_raised(address):
    with opened(address) as executor, pytest.raises(ZeroDivisionError):
        [*executor.run([lambda sandbox: 1 / 0])]


def test_a_line_is_answered_in_the_driver(address):
    asked = []

    def respond(question):
        asked.append(os.getpid())
        return question * 2

    with contextlib.closing(open_sandbox("native", View(), address)) as sandbox:
        run = sandbox.run(job("return [nightlab_outside.call(n) for n in (1, instance)]", np.arange(3)), respond)
        assert run.solution[0] == 2 and run.solution[1].tolist() == [0, 2, 4] and asked == [os.getpid()] * 2
        with pytest.raises(KeyError):
            sandbox.run(job("return nightlab_outside.call('x')"), {}.__getitem__)


def test_stop_ends_a_run_from_another_thread(address):
    with opened(address) as executor, pytest.raises(SandboxError):
        threading.Timer(0.2, executor.stop).start()
        [*executor.run([task("time.sleep(60)")])]


def test_what_is_large_is_put_into_the_cluster_once(cluster):
    import ray

    tasks = [task("return int(instance.sum()) + seed", np.ones(100_000), seed) for seed in range(6)]
    with opened(cluster.address) as executor, mock.patch.object(ray, "put", wraps=ray.put) as put:
        solutions = [run.solution for _ in range(2) for _, run, _ in executor.run(tasks)]
    assert sorted(solutions) == sorted([*range(100_000, 100_006)] * 2)
    assert [len(call.args[0]) // 100_000 for call in put.call_args_list] == [8]


def test_a_node_maps_the_data_if_it_has_the_same(cluster, tmp_path):
    (file := tmp_path / "numbers").write_bytes(bytes([1, 2]))
    view, arrays = View(data={"numbers": file}), pack([np.memmap(file, mode="r"), np.ones(1 << 18)], [file])
    summing = replace(job("return [int(a.sum()) for a in instance]"), instance=arrays)
    terms = terms_for("native", Limits(), view, (), None)
    with contextlib.closing(on_ray.RayExecutor(cluster.address, terms, None)) as executor:
        assert executor.run_one(functools.partial(Sandbox.run, job=summing))[0].solution == [3, 1 << 18]
    file.write_bytes(bytes([2, 1]))
    with pytest.raises(SandboxError, match=r"the data .*numbers is SHA-256 .*, and the driver's is"):
        terms.check()


def test_a_node_that_differs_from_the_driver_gets_no_trials(cluster, monkeypatch):
    terms = terms_for("native", Limits(), View(), (), None)
    older = replace(terms, inventory={**terms.inventory, "numpy": "1.0"})
    for given, code, cause in (
        (older, on_ray.code_digest(), "numpy is .* the driver's is 1.0"),
        (terms, "", "install"),
    ):
        monkeypatch.setattr(on_ray, "code_digest", lambda code=code: code)
        with (
            contextlib.closing(on_ray.RayExecutor(cluster.address, given, None)) as executor,
            pytest.raises(SandboxError, match=f"No node of the cluster can run trials.*{cause}"),
        ):
            [*executor.run([task("return 1")])]


@pytest.mark.skipif(bool(gpus.available()), reason="the node's GPU must be one that Ray only believes in")
def test_a_trial_asks_for_a_gpu_and_does_not_run_without(cluster):
    with opened(cluster.address, gpu=True) as executor, pytest.raises(SandboxError, match="no NVIDIA device"):
        [*executor.run([task("return 1")])]


@pytest.mark.parametrize(("limits", "need"), [(Limits(threads=3), "3 cores"), (Limits(memory_mb=9000), "9000 MB")])
def test_a_trial_that_fits_no_node_stops_the_run(cluster, monkeypatch, limits, need):
    monkeypatch.setattr(on_ray, "PATIENCE", 0.0)
    with opened(cluster.address, limits) as executor, pytest.raises(SandboxError, match=need):
        [*executor.run([task("return 1")])]


def test_a_build_travels_unless_the_node_has_another_processor(cluster, monkeypatch):
    stamp = 'build = "date +%N > stamp"'
    problem = open_problem(toy_problem(solver("return open('stamp').read()"), toml=stamp))
    trials = [Trial(problem.start, problem.splits["dev"][0].path, seed) for seed in range(2)]

    def stamps():
        with TrialRunner(problem, 30, "none", None, [], cluster=cluster.address) as runner:
            return runner.job(trials[0]).files["stamp"].decode(), {r.run.solution for _, r in runner.run(trials)}

    drivers, nodes = stamps()
    assert nodes == {drivers}
    monkeypatch.setattr(builds, "build_target", lambda: 1)
    drivers, nodes = stamps()
    assert len(nodes) == 1 and drivers not in nodes and None not in nodes


def test_a_node_gets_a_repositorys_tree_and_builds_for_itself(cluster, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    files = {"lib.sh": "echo cost=5", "bench.sh": ". ./lib.sh; read N < $1; echo $N", "dev": "1", "held": "2"}
    commands = {"bench": "sh bench.sh dev", "confirm_bench": "sh bench.sh held", "metric": "cost", "direction": "min"}
    summary = nightlab.run(write("repo", files), model="agent", study="s", cluster=cluster.address, **commands)
    assert nightlab.tell("s", {"lib.sh": "echo cost=2"}, "Cheaper").status == "champion"
    assert {trial.label for trial in rows("trials") if not trial.node} <= {"tool/profile"}
    (sent,) = Path(cluster.folder).glob("session_2*/nightlab-*/trees/*/files")
    assert sorted(os.listdir(sent)) == sorted(files)

    problem = open_problem(summary.problem_source)
    problem.workspace._inventory = (("pytest", "0.1"),)
    with (
        TrialRunner(problem, 30, "native", None, [], cluster=cluster.address) as runner,
        pytest.raises(SandboxError, match=r"No node.*pytest is .*, and the driver's is 0\.1"),
    ):
        [*runner.run([Trial(problem.start, problem.splits["dev"][0].path, 0)])]


def test_a_hypothesis_is_tested_on_a_node(cluster):
    evidence, _ = run_scripted([proposal(), UPHOLD], cluster=cluster.address)
    assert evidence.verdict == "DISCOVERY_CONFIRMED" and all(trial.node for trial in rows("trials"))


def test_a_world_is_explored_on_a_node_and_its_law_answers_here(cluster):
    moves = [explorer.look(1), explorer.look(2), explorer.claim("a is 3x + 7", explorer.LINE)]
    world = explorer.toy_world()
    with explorer.serving(explorer.explorer(moves)), mock.patch.object(Sandbox, "__init__", side_effect=AssertionError):
        summary = worlds.run_world(world, threads=1, model=explorer.MODEL, cluster=cluster.address)
    assert summary.stats.claims == 1


def test_a_job_whose_sandbox_is_lost_runs_again_with_a_fresh_responder(cluster):
    class Counter:
        count = restarts = 0

        def restart(self):
            self.count, self.restarts = 0, self.restarts + 1

        def __call__(self, _):
            self.count += 1
            doomed = [*sandboxed(cluster.first)] if (self.count, self.restarts) == (2, 0) else []
            for sent in (signal.SIGSTOP, signal.SIGKILL):  # so that no helper lives to report its trial as a crash
                for pid in doomed:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, sent)
            return self.count

    with contextlib.closing(open_sandbox("native", View(), cluster.address)) as sandbox:
        run = sandbox.run(job("return [nightlab_outside.call(0) for _ in range(3)]"), counter := Counter())
    assert (run.solution, counter.restarts) == ([1, 2, 3], 1)


def test_a_study_outlives_a_node_and_decides_as_it_does_here(cluster, capsys):
    """Last, since it kills the first node: the only one of its kind, which has scored the start program."""
    header = "import time"
    replies = [reply(f"time.sleep(0.02)\nreturn {effort}", header=header) for effort in (1.2, 0.9, 1.5, 3)]
    problem = toy_problem(time_limit=60, toml="dev_trials = 8")
    options = {"seed": 1, "workers": 2}
    here, _ = run_replies(problem, replies, study="here", **options)

    def disturb():
        wait_until(lambda: len(rows("trials", study="there")) >= 8)
        cluster.wait(cluster.add(machine="second"))
        with opened(cluster.address) as executor:  # until it has a worker
            wish = [Placement(machine=f"{processor()}, second")]
            wait_until(lambda: wish[0].machine in {site.machine for *_, site in executor.run([task("return 1")], wish)})
        joined.set()
        # In mid-test if Ray uses both nodes for it, which it need not.
        wait_until(lambda: third.is_set() or len({t.node for t in rows("trials", study="there")}) == 2)
        cluster.kill(cluster.first)
        killed.set()

    joined, killed, race = threading.Event(), threading.Event(), Races.race

    third = threading.Event()

    def paced(races, row, *rest):
        if row.number == 3:
            third.set()
        assert {1: joined, 3: killed}.get(row.number, joined).wait(120)
        return race(races, row, *rest)

    with ThreadPoolExecutor(1) as thread, mock.patch.object(Races, "race", paced):
        disturbed = thread.submit(disturb)
        there, _ = run_replies(problem, replies, study="there", cluster=cluster.address, **options)
        disturbed.result()

    printed = capsys.readouterr()
    assert not printed.out and "is gone" in printed.err
    assert statuses(there) == statuses(here) == ["leader", "rejected", "champion", "failed"]
    assert (there.champion.id, there.champion.gain) == (here.champion.id, pytest.approx(here.champion.gain))
    trials = rows("trials", study="there")
    assert {trial.candidate for trial in trials if trial.score is None} == {there.candidates[-1].id}
    nodes = {}
    for trial in trials:
        if trial.label.startswith(("confirm/", "measure/")):
            nodes.setdefault((trial.label, trial.instance), []).append(trial.node)
    assert all(first == second for first, second in nodes.values())
    assert {trial.machine.rpartition(", ")[2] for trial in trials if trial.label == "dev/again/1"} == {"second"}
