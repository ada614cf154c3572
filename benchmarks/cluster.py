"""How busy a study keeps a cluster, and how many trials a second its driver can take. Run it on an idle machine.

python -m benchmarks.cluster [SLOTS]

The cluster is real and on loopback, with more slots than the machine has cores: its trials only sleep. Every trial
goes through the sandbox, the verifier and the ledger.
"""

import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import nightlab
from nightlab.execute import connected
from nightlab.ledger import TrialRow
from tests.support.ray_cluster import Cluster
from tests.support.toy import rows, solver, toy_problem

WAVES = 100  # trials a slot, in what is measured
INSTANT_TRIALS = 3000


def study(problem: Path, cluster: Cluster, candidates: int) -> list[TrialRow]:
    summary = nightlab.run(problem, candidates=candidates, cluster=cluster.address, seed=1)
    trials = rows("trials", study=summary.study)
    assert all(trial.status == "ok" for trial in trials)
    return trials


def span(trials: Sequence[TrialRow]) -> float:
    """From when the first began to when the last was recorded."""
    return max(trial.created for trial in trials) - min(trial.created - trial.seconds for trial in trials)


def busy(trials: Sequence[TrialRow], slots: int) -> float:
    """A trial counts for the one second that it sleeps, however long it took."""
    return len(trials) / slots / span(trials)


def report(what: str, trials: Sequence[TrialRow], slots: int) -> None:
    print(f"{what}: {busy(trials, slots):.1%} of {slots} slots ({len(trials)} trials in {span(trials):.1f} s)")


def busy_slots(slots: int) -> None:
    def sleepy(name: str, toml: str) -> Path:
        start = solver("time.sleep(1)\nreturn 1 - LOSS", "import time\nLOSS = 0.0  # tune: 0.0..0.5")
        sizes = {"dev": range(1, 11)}
        return toy_problem(start, toml=f"{toml}\nmemory_mb = 256", folder=name, sizes=sizes, time_limit=60)

    began = time.monotonic()
    with Cluster() as cluster:
        os.environ.update(cluster.environment)
        for cores in (slots // 2, slots - slots // 2):  # in turn: on one machine, two at once may pick the same socket
            cluster.wait(cluster.add(cores))
        with connected(cluster.address):
            study(sleepy("warming", f"dev_trials = {12 * slots}"), cluster, 0)  # Ray starts a worker for each slot
            print(f"starting the cluster and warming it: {time.monotonic() - began:.0f} s")
            wide = sleepy("wide", f"dev_trials = {WAVES * slots}")
            report("busy, scoring a program on many seeds", study(wide, cluster, 0), slots)
            trials = study(sleepy("usual", ""), cluster, WAVES * slots // 20)
            searching = [trial for trial in trials if trial.candidate != trials[0].candidate]
            report("busy, while the tuner searches, with 20 dev trials a candidate", searching, slots)


def ceiling() -> None:
    """The workers share the driver's cores here, so its own time gives the ceiling, and the rate a floor."""
    toml = f"dev_trials = {INSTANT_TRIALS}"
    problem = toy_problem(solver("return 1"), toml=toml, folder="instant", sizes={"dev": range(1, 9)})
    with Cluster() as cluster:
        os.environ.update(cluster.environment)
        cluster.wait(cluster.add(4))
        with connected(cluster.address):
            study(problem, cluster, 0)
            before = time.process_time()
            trials = study(problem, cluster, 0)
            each = (time.process_time() - before) / len(trials)
    print(f"trials that return at once: {len(trials) / span(trials):.0f} a second, with the workers on the same cores")
    print(
        f"the driver's processor time, Ray's threads included: {1000 * each:.2f} ms a trial, or {1 / each:.0f} a second"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NIGHTLAB_LAB"] = str(Path(folder, "lab"))
        busy_slots(int(sys.argv[1]) if sys.argv[1:] else 64)
        ceiling()


if __name__ == "__main__":
    main()
