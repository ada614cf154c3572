"""How each tool is set up for the task, and where it keeps its result."""

import contextlib
import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.peers.task import Task, program
from tests.support.toy import toy_problem


@dataclass(frozen=True)
class Result:
    candidates: int  # that the tool has on record
    improved: bool  # it presents another program than the start as its result
    score: float  # and with this score


class Tool(Protocol):
    name: str

    def prepare(self, task: Task) -> None: ...

    def command(self, task: Task) -> list[str]:
        """Starts the study in the task's folder, or resumes what is there."""

    def result(self, task: Task) -> Result: ...


_VERIFIER = """
import json
import scoring

def load(path):
    return json.loads(path.read_text())

def score(instance, solution):
    return scoring.score(solution)
"""
# The quickest evaluator that a peer can have: it imports the candidate, and nothing of the peer's.
_EVALUATOR = """
import importlib.util
import sys

sys.path.append({folder!r})  # ShinkaEvolve runs a copy of this file
import scoring

def run(path):
    spec = importlib.util.spec_from_file_location("candidate", path)
    candidate = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(candidate)
    solution = candidate.solve({{"size": 1}}, {task.seed}, {task.time_limit})
    return {{"combined_score": scoring.score(solution)}}
"""
_SHINKA_MAIN = """
import json, pathlib, sys

arguments = dict(zip(sys.argv[1::2], sys.argv[2::2]))
results = pathlib.Path(arguments["--results_dir"])
(results / "metrics.json").write_text(json.dumps(run(arguments["--program_path"])))
(results / "correct.json").write_text(json.dumps({"correct": True, "error": None}))
"""


@dataclass(frozen=True)
class Nightlab:
    bin: Path
    sandbox: str = "native"
    name: str = "nightlab"

    def prepare(self, task: Task) -> None:
        sizes = {"dev": range(1, 1 + task.instances), "confirm": range(11, 11 + task.instances)}
        limit = f"memory_mb = {task.memory_mb}"
        folder = toy_problem(
            program(0, task.start), _VERIFIER, limit, task.folder / "toy", sizes, "max", task.time_limit
        )
        (folder / "scoring.py").write_text(task.scorer())
        if task.careful:
            (task.folder / "nightlab.toml").write_text("[models]\nin_flight = 1\n")

    def command(self, task: Task) -> list[str]:
        if (task.folder / "lab").exists():
            return [str(self.bin / "nightlab"), "resume", "s", "--json"]
        options = {"study": "s", "model": "openai:scripted", "sandbox": self.sandbox}
        options |= {"candidates": task.candidates, "workers": task.workers, "seed": task.seed}
        return [str(self.bin / "nightlab"), "run", "toy", "--json", *(f"--{k}={v}" for k, v in options.items())]

    def result(self, task: Task) -> Result:
        summary = json.loads((task.folder / "stdout").read_text())
        best = summary["champion"] or summary["start"]
        return Result(len(summary["candidates"]), bool(summary["champion"]), best["score"])


def _peer_files(task: Task, evaluator_ending: str, config: dict[str, object]) -> None:
    (task.folder / "initial.py").write_text(program(0, task.start))
    (task.folder / "scoring.py").write_text(task.scorer())
    (task.folder / "evaluate.py").write_text(_EVALUATOR.format(task=task, folder=str(task.folder)) + evaluator_ending)
    (task.folder / "config.yaml").write_text(json.dumps(config))


@dataclass(frozen=True)
class OpenEvolve:
    bin: Path
    tuned: bool = True
    name: str = "OpenEvolve"

    def prepare(self, task: Task) -> None:
        evaluator = {"parallel_evaluations": task.workers, "cascade_evaluation": False, "max_retries": 0}
        config: dict[str, object] = {
            "diff_based_evolution": False,
            "random_seed": task.seed,
            "llm": {"api_base": task.url, "api_key": "none", "models": [{"name": "scripted"}]},
            "evaluator": evaluator | {"timeout": task.time_limit, "memory_limit_mb": task.memory_mb},
        }
        if self.tuned:  # it copies its whole population for each iteration. Embeddings are off by default.
            config |= {"log_level": "WARNING", "database": {"population_size": 50, "archive_size": 20}}
        if task.careful:
            config |= {"checkpoint_interval": 1}
        _peer_files(task, "\nevaluate = run\n", config)

    def command(self, task: Task) -> list[str]:
        done = self._checkpointed(task)
        command = [str(self.bin / "openevolve-run"), "initial.py", "evaluate.py", "-c", "config.yaml", "-o", "out"]
        resume = ["--checkpoint", f"out/checkpoints/checkpoint_{done}"] if done else []
        return [*command, "-i", str(task.candidates - done), *resume]

    def _checkpointed(self, task: Task) -> int:
        whole = task.folder.glob("out/checkpoints/checkpoint_*/best_program_info.json")  # which it writes last
        return max((int(file.parent.name.partition("_")[2]) for file in whole), default=0)

    def result(self, task: Task) -> Result:
        best = json.loads((task.folder / "out/best/best_program_info.json").read_text())
        return Result(self._checkpointed(task), best["parent_id"] is not None, best["metrics"]["combined_score"])


@dataclass(frozen=True)
class ShinkaEvolve:
    bin: Path
    name: str = "ShinkaEvolve"

    def prepare(self, task: Task) -> None:
        evo = {"llm_models": [f"local/scripted@{task.url}"], "patch_types": ["full"], "patch_type_probs": [1.0]}
        # Embeddings are on by default, and would call OpenAI. The other two only add work.
        evo |= {"embedding_model": None, "meta_rec_interval": None, "llm_dynamic_selection": None}
        jobs = task.workers  # it lowers this by its own rule: on two cores, to one
        config = {"evo": evo, "job": {"time": f"00:00:{task.time_limit:02}"}, "verbose": False}
        _peer_files(task, _SHINKA_MAIN, config | {"max_evaluation_jobs": jobs, "max_proposal_jobs": jobs})

    def command(self, task: Task) -> list[str]:
        options = ["--task-dir", ".", "--results_dir", "out", "--config-fname", "config.yaml"]
        return [str(self.bin / "shinka_run"), *options, "--num_generations", str(task.candidates + 1)]

    def result(self, task: Task) -> Result:
        with contextlib.closing(sqlite3.connect(task.folder / "out/programs.sqlite")) as database:
            (count,) = database.execute("SELECT count(DISTINCT generation) - 1 FROM programs").fetchone()
        best = json.loads((task.folder / "out/best/results/metrics.json").read_text())["combined_score"]
        return Result(count, "NUMBER = 0\n" not in (task.folder / "out/best/main.py").read_text(), best)
