"""Machines of unequal speed, made of the real local executor: a machine multiplies what a solver hands in."""

import itertools
from dataclasses import replace

import pytest

import nightlab
from nightlab.execute import LocalExecutor, Site, trials
from nightlab.ledger import Ledger
from nightlab.problem import open_problem
from nightlab.release.evidence import gather
from nightlab.release.replay import repeat_tests
from nightlab.study.races import Races
from nightlab.study.study import Study
from tests.support.toy import reply, rows, run_replies, statuses, toy_problem

SPEEDS = {"slow": 0.5, "usual": 1.0, "fast": 1.5}


class Machines:
    def __init__(self, monkeypatch, *alive):
        self.alive, self.most, turns, machines = alive, None, itertools.count(), self

        class Unequal(LocalExecutor):
            def start(self, tasks, placements, then):
                chosen = {}

                def ended(place, run, _):
                    wish, alive = placements[place], machines.alive
                    any_one = alive[next(turns) % len(alive)]
                    name = chosen.setdefault(wish.pair or place, wish.machine if wish.machine in alive else any_one)
                    then(place, replace(run, solution=run.solution * SPEEDS[name]), Site(f"{name}-1", name))
                    if machines.most and len(rows("trials")) == machines.most:
                        raise KeyboardInterrupt

                super().start(tasks, placements, ended)

        monkeypatch.setattr(trials, "open_executor", lambda _, *terms, **__: Unequal(*terms))


def study(efforts):
    problem = toy_problem(toml="dev_trials = 8\nscale = 10000.0", time_limit=60)
    return run_replies(problem, [reply(f"return {e}") for e in efforts], study="s", seed=1, cluster="local")[0]


def test_a_race_is_run_on_the_machines_that_ran_the_leader(monkeypatch):
    Machines(monkeypatch, "slow", "usual", "fast")
    assert statuses(study([0.95, 1.05])) == ["rejected", "champion"]
    homes = {(t.instance, t.seed, t.machine) for t in rows("trials") if t.label.startswith("dev")}
    assert len(homes) == 8 and {machine for _, _, machine in homes} == {*SPEEDS}


@pytest.mark.parametrize("successor", ["slow", "fast"])
def test_when_a_kind_is_gone_the_leader_runs_again_and_the_evidence_replays(monkeypatch, successor):
    machines, race = Machines(monkeypatch, "usual"), Races.race

    def on_other_machines(races, row, *rest):
        machines.alive = [successor]
        return race(races, row, *rest)

    monkeypatch.setattr(Races, "race", on_other_machines)
    summary = study([0.95, 1.05])
    assert statuses(summary) == ["rejected", "champion"]
    again = [trial.candidate for trial in rows("trials") if trial.label.startswith("dev/again/")]
    assert again == [summary.start.id] * 4  # as many as the first step of a race
    with Ledger() as ledger:
        repeat_tests(open_problem("toy").config, gather(Study(ledger, "s")))


def test_a_pair_that_a_stop_left_half_done_runs_again_on_one_node(monkeypatch):
    machines = Machines(monkeypatch, "fast")
    machines.most = 8 + 5 + 1  # the start, the race, and half a pair
    with pytest.raises(KeyboardInterrupt):
        study([1.05])
    machines.alive, machines.most = ["slow"], None
    assert statuses(nightlab.resume("s")) == ["champion"]
    later = [(trial.label.partition("/")[0], trial.machine) for trial in rows("trials") if trial.label != "dev"]
    assert later[0] == ("unpaired", "fast") and {machine for _, machine in later[1:]} == {"slow"}


def test_a_gain_in_time_is_the_same_on_a_machine_that_has_slowed_down(monkeypatch):
    class Slowing(LocalExecutor):
        def start(self, tasks, placements, then):
            factor = 3 if rows("candidates") else 1

            def ended(place, run, site):
                then(place, replace(run, seconds=factor * run.solution), site)

            super().start(tasks, placements, ended)

    monkeypatch.setattr(trials, "open_executor", lambda _, *terms, **__: Slowing(*terms))
    problem = toy_problem(toml='objective = "time"', direction="min", time_limit=60)
    run_replies(problem, [reply("return 0.5"), reply("return 0.25")], cluster="local")
    assert [row.gain for row in rows("candidates")] == pytest.approx([0.5, 0.75])
