"""What a search runs for its proposers' eyes only: their commands, their tries, and the leader's profile."""

import functools
import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from nightlab.errors import InputError
from nightlab.evaluators.command.shell import split_build
from nightlab.execute import Result, Trial
from nightlab.files import read_text
from nightlab.ledger import TrialRow
from nightlab.phases import Label, Phase
from nightlab.problem import Assessment, Program
from nightlab.sandbox import Run, Sandbox, filled_in
from nightlab.study.budget import Budget
from nightlab.study.settings import SCORE
from nightlab.study.study import Study
from nightlab.study.trials import Trials

PROFILE = str(Label.of(Phase.TOOL, "profile"))
_GUEST = Path(__file__).with_name("_guest")
_COMMAND_SECONDS = 120.0  # or a trial's limit, if that is longer
_PROFILED_SECONDS = 10.0  # of a solver, which is told that this is its limit
_TRIED = 3  # dev instances
_SHARE = 0.5  # of a study's trials, where those are what limits it
_ALWAYS = 6  # runs that the share does not hold back


class ToolRuns:
    """The tools' `DevRuns`. Use it in the thread that starts the study's trials. No race ever sees these runs."""

    def __init__(self, study: Study, trials: Trials, budget: Budget) -> None:
        self._study, self._trials, self._budget = study, trials, budget

    def command(self, program: Program, command: str) -> str:
        self._require_room(1)
        run = self._shell(program, command)
        self._record(program, str(Label.of(Phase.TOOL, "run", self._study.trial_count)), run)
        match run.solution:
            case {"status": int(status), "stdout": str(stdout), "stderr": str(stderr)} if not run.failure:
                return f"{stdout}{stderr}\n(exit status {status}, after {run.seconds:.2f} s)".lstrip("\n")
        return f"{run.failure or 'It gave no result.'}\n{run.output}".rstrip()

    def trial(self, program: Program, parent: Program) -> str:
        study, trials = self._study, self._trials
        cells, timed = range(min(len(trials.dev_instances), _TRIED)), trials.rules(SCORE).timed
        own = str(Label.of(Phase.TOOL, "try", program.id))
        # Times are compared only with those taken beside them. Other scores of the parent are needed once.
        labels = {program.id: own, parent.id: own if timed else str(Label.of(Phase.TOOL, "try", parent.id))}
        wanted = [trials.at(id, cell)._replace(label=labels[id]) for cell in cells for id in (parent.id, program.id)]
        done = functools.partial(study.ledger.trials.first, study=study.name)
        self._require_room(sum(not done(candidate=w.candidate, label=w.label, seed=w.seed) for w in wanted))
        study.ledger.put_program(program.id, program.files)
        rows = trials.run(wanted, paired=timed)
        lines = [
            f"On {ours.instance}, the parent: {_outcome(theirs)}\n"
            f"On {ours.instance}, the working copy: {_outcome(ours)}"
            for theirs, ours in zip(rows[::2], rows[1::2], strict=True)
        ]
        better = "Higher" if trials.rules(SCORE).sign > 0 else "Lower"
        return "\n".join([*lines, f"{better} is better. These are single runs, so a small difference may be noise."])

    def profile_leader(self) -> None:
        """Run a repository's benchmark, or a compiled solver, under the samplers: once for each leader."""
        study, leader = self._study, self._study.standing.leader
        if study.ledger.trials.first(study=study.name, candidate=leader, label=PROFILE):
            return
        study.say(activity="profiling")
        files = {f"profile/{name}": read_text(_GUEST / name) for name in ("profile.sh", "sampler.c")}
        files["profile/sitecustomize.py"] = read_text(_GUEST / "sampler.py")
        files["profile/run_once.py"] = read_text(_GUEST / "run_once.py")
        files["profile/bench.sh"] = self._one_run()
        times = min(math.ceil(1 / self._trials.pace), 8)  # for about a second's samples
        run = self._shell(study.program(leader), f"sh ~/profile/profile.sh {times}", files)
        printed = run.solution.get("stdout", "") if isinstance(run.solution, dict) else ""
        profile = {place: int(ms) for ms, place in re.findall(r"(?m)^(\d{1,9})\t(.{1,400})$", str(printed))[:400]}
        self._record(study.program(leader), PROFILE, replace(run, profile=profile))

    def _one_run(self) -> str:
        command, seconds = self._trials.problem.config.run, min(self._trials.runner.time_limit, _PROFILED_SECONDS)
        if self._study.frozen.editable.tree:
            return split_build(command or "")[1]
        if not command:
            return f"timeout {seconds + 1:g} python ~/profile/run_once.py {seconds:g}"
        return f"timeout {seconds + 1:g} sh -c {shlex.quote(filled_in(command, 0, seconds))} < instance.json"

    def _require_room(self, count: int) -> None:
        study, left = self._study, self._budget.for_search()
        used = study.ledger.trials.value(f"count(*) FILTER (WHERE label GLOB '{Phase.TOOL}/*')", study=study.name)
        over_share = self._budget.counted and used + count > max(_SHARE * (study.trial_count + left), _ALWAYS)
        if count and (left < count + len(self._trials.dev_instances) + 1 or over_share):
            raise InputError("The study has no trials to spare for this. Finish your edit without it.")

    def _shell(self, program: Program, command: str, files: Mapping[str, str] = {}) -> Run:
        from nightlab.evaluators.command.repository import GatedEvaluator  # slow to import

        runner, evaluator = self._trials.runner, self._trials.problem.evaluator
        limit = max(runner.time_limit, _COMMAND_SECONDS)
        seconds = max(min(limit, self._budget.search_deadline - self._study.elapsed()), 1.0)
        if isinstance(evaluator, GatedEvaluator):
            return evaluator.shell(program, command, seconds, files)
        if failed := runner.build(program).failed:
            return failed
        job = runner.job(Trial(program, self._trials.dev_instances[0].path, 0))
        shell = {"_nightlab_shell.py": read_text(_GUEST / "shell.py"), "_nightlab_command.sh": command}
        given = {**job.files, **files, **shell}
        job = replace(job, files=given, entry="_nightlab_shell.py", command=None, imports=(), time_limit=seconds)
        return runner.execute(functools.partial(Sandbox.run, job=job))[0]

    def _record(self, program: Program, label: str, run: Run) -> None:
        self._study.ledger.put_program(program.id, program.files)
        found = Assessment("failed", reason=run.failure, failure=run.failure_kind) if run.failure else Assessment("ok")
        self._trials.record(program.id, label, self._trials.dev_instances[0].name, 0, Result(run, found))


def _outcome(row: TrialRow) -> str:
    if row.score is None:
        return f"failed: {row.reason}\n{row.output}".rstrip()
    return f"{row.score:.8g} ({row.seconds:.2f} s) {row.notes}".rstrip()
