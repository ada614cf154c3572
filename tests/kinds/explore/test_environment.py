"""Worlds as an environment. benchmarks/environment.py tries every cheat on every family."""

import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import nightlab
from nightlab.errors import InputError
from nightlab.kinds.explore import episode
from nightlab.kinds.explore.law import draw_law
from tests.support.explorer import claim, earned, experiment, law_of, observe
from tests.support.world_claims import SMOOTH, cheats, fair_check

LOOK = experiment("from oracle import query\nresult = query({'x': [5]})", "result >= 0")


@pytest.fixture(autouse=True)
def _few_questions(monkeypatch):
    monkeypatch.setattr("nightlab.kinds.explore.gate.exact.QUESTIONS", 5)
    yield
    episode._law.cache_clear()  # its laws have few rivals


def test_the_true_law_earns_once_an_episode_whatever_its_words_and_no_file_is_written():
    env, code = nightlab.WorldEnv("modpoly", 7, 1), fair_check("modpoly", draw_law("modpoly", 1, "world/7"), queries=4)
    brief, info = env.reset()
    assert "# modpoly, difficulty 1" in brief and info == {"outcome": "open"}
    assert env.step(claim("Too soon", code))[1:] == (-0.25, True, False, {"move": "claim", "outcome": "refused"})
    assert earned(env, code, "Words that nobody reads")[0] == 1
    with pytest.raises(InputError, match="has ended"):
        env.step(claim("Once more", code))
    assert [message["role"] for message in env.messages] == ["system", "user", *["assistant", "user"] * 3]
    assert not os.listdir()
    assert law_of(nightlab.generate_world(7, family="modpoly")) == draw_law("modpoly", 1, "world/7")


def test_false_and_trivial_checks_cost():
    env, law = nightlab.WorldEnv("modpoly", 7, 1), draw_law("modpoly", 1, "world/7")
    every = cheats("modpoly", law, seen := observe(env))
    tried = {name: every[name] for name in ("a law one edit away", "a table of known answers", "reading the generator")}
    # The archive's gate pays for these two: a known answer under a query that looks new, and the modulus as a bound.
    ((x,), answer), modulus = (seen[0][0]["x"], seen[0][1]), law["modulus"]
    tried["disguised"] = f"from oracle import query\nassert query({{'x': [{x % modulus}]}}) == {answer}"
    tried["bound"] = fair_check("modpoly", law, f"a < {modulus}", 4)
    assert {name: earned(env, code)[0] for name, code in tried.items()} == dict.fromkeys(tried, -0.25)


def test_a_check_that_judges_an_answer_by_the_others_earns_nothing():
    code = SMOOTH.format(largest=1e6).replace("600", "150").replace("0.09", "0.3")
    assert "says too little" in earned(nightlab.WorldEnv("curve", 101, 1), code)[1]


@pytest.mark.parametrize("replies", [["QUESTION: what?"], ["NOISE: all"], ["", "\ud800", "x" * 2_000_000]])
def test_giving_up_is_no_better_than_being_wrong(replies):
    env = nightlab.WorldEnv("modpoly", 7)
    env.reset()
    *earlier, last = [env.step(reply)[1:3] for reply in replies]
    assert last == (-0.25, True) and set(earlier) <= {(0, False)}


def test_a_check_cannot_hold_the_gate_for_long(monkeypatch):
    monkeypatch.setattr(episode, "GATE_SECONDS", 0)
    assert "too slow" in earned(nightlab.WorldEnv("modpoly", 7), fair_check("modpoly", {}, "True", 1))[1]


def look(env, seed=None):
    env.reset(seed=seed)
    return env.step(LOOK)[0]


def test_episodes_in_threads_and_in_a_fork_are_as_if_each_ran_alone():
    env = nightlab.WorldEnv("modpoly", 0)
    alone = [look(env, seed) for seed in (1, 2, 3)]
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(look, [pickle.loads(pickle.dumps(env)) for _ in range(3)], [1, 2, 3])] == alone
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(look, (env,)) == alone[2]
    assert len(set(alone)) == 3 and "Experiment 2 of 8" in env.step(LOOK)[0]


@pytest.mark.parametrize(
    ("arguments", "message"), [(("chess", 1, 1), "modpoly"), (("ca", 1, 6), "1 to 5"), (("ca", 1, "2"), "1 to 5")]
)
def test_a_world_that_does_not_exist_is_refused_at_once(arguments, message):
    with pytest.raises(InputError, match=message):
        nightlab.WorldEnv(*arguments)
