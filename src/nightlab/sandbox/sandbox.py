"""The driver's end of one sandbox, which runs one trial at a time."""

import functools
import json
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager

from nightlab.failures import FailureKind
from nightlab.sandbox._guest import NUMPY, channel, imports
from nightlab.sandbox.container import Container
from nightlab.sandbox.engine import Engine
from nightlab.sandbox.job import Job, Limits, Remains, Request, Respond, Run
from nightlab.sandbox.kinds import SandboxKind, in_container, settled
from nightlab.sandbox.process import Process
from nightlab.sandbox.view import DATA, View

_layout = functools.lru_cache(64)(imports.layout)
_RULES = {  # by the failure and the output of a trial that has broken one
    r'socket\.py", line \d+, in __init__\n(.*\n){0,2}PermissionError': (
        "The sandbox lets a trial open no socket, not even a local one: use pipes, queues or shared memory."
    ),
    r"\A.*Permission denied: '/tmp/": "In this sandbox, temporary files go into $TMPDIR or the current folder.",
}


def _rule_broken(text: str) -> str | None:
    return next((rule for sign, rule in _RULES.items() if re.search(sign, text)), None)


def _may_use_numpy(job: Job) -> bool:
    return (
        job.step in ("build", "warm_up")
        or channel.has_arrays(job.instance)
        or any(name.partition(".")[0] not in sys.stdlib_module_names for name in job.imports)
        or any(not isinstance(data, str) or "numpy" in data for data in job.files.values())
    )


def _as_array(content: bytes) -> object:
    import numpy as np  # slow to import

    return np.frombuffer(content, np.uint8)


class Sandbox(AbstractContextManager["Sandbox"]):
    """Runs untrusted jobs, one at a time, each in a fresh process."""

    def __init__(
        self,
        kind: SandboxKind = "auto",
        limits: Limits = Limits(),  # noqa: B008 - frozen
        cores: Sequence[int] = (),
        view: View = View(),  # noqa: B008 - frozen
        gpu: int | None = None,
    ) -> None:
        self._limits, kind = limits, settled(kind)
        mounts = kind == "native" or in_container(kind)
        self._data = [(name, str(at), f"{DATA}/{name}" if mounts else str(at)) for name, at in view.data.items()]
        self._host = (
            Container(Engine(kind), limits, cores, view, gpu)
            if in_container(kind)
            else Process(kind, limits, cores, view, gpu)
        )

    def run(self, job: Job, respond: Respond | None = None) -> Run:
        """With `respond`, the job can `import nightlab_outside`, whose `call(question)` gives its answer.

        It runs on the trial's clock, perhaps in another thread, and a question is as untrusted as a solution. What
        it raises is raised here, once the trial has ended.
        """
        files = {name: data if isinstance(data, str) else _as_array(data) for name, data in job.files.items()}
        described = {**vars(job), "files": list(files.items()), "instance": None, "line": respond is not None}
        described |= {"layout": _layout(frozenset(files)), "data": self._data}
        warm = [NUMPY, *job.warm] if respond or _may_use_numpy(job) else job.warm
        seconds = min(job.time_limit, job.deadline or job.time_limit)
        order = " ".join([repr(float(seconds)), *warm]).encode()
        if job.step == "shell":
            order += b"\n" + json.dumps({"lower": job.layers, "upper": job.kept_as, "held_out": job.held_out}).encode()
        remains = self._host.run(Request(order, channel.encode(described), job.instance, seconds), respond)
        solution = None
        kind, failure = self._failure(remains, job) or (None, None)
        if failure is None:
            try:
                solution = channel.decode(remains.solution)
            except channel.ChannelError as error:
                kind, failure = FailureKind.MALFORMED, f"the solution was refused: {error}"
        elif rule := _rule_broken(f"{failure}\n{remains.output}"):
            headline, _, rest = failure.partition("\n")
            failure = f"{headline}. {rule}\n{rest}".rstrip()
        profile = channel.profile_in(remains.head)
        return Run(solution, failure, remains.seconds, remains.output, profile, remains.end == "deadline", kind)

    def _failure(self, remains: Remains, job: Job) -> tuple[FailureKind, str] | None:
        end, status = remains.end, remains.status
        memory = f"out of memory: the limit is {self._limits.memory_mb} MB"
        if end == "memory":
            return FailureKind.MEMORY, memory
        if end == "scratch":
            return FailureKind.MEMORY, f"No space left: its files may take {self._limits.scratch_mb} MB"
        if end == "processes":
            return FailureKind.CRASH, f"crash: it had more than {self._limits.processes} processes and threads"
        if end == "output":
            return FailureKind.OUTPUT, f"printed more than {self._limits.output_mb} MB"
        if end == "setup":
            return FailureKind.TIME_OUT, "time-out: its imports did not finish"
        if end == "deadline" and job.deadline and job.deadline < job.time_limit:
            return FailureKind.OUTRUN, f"stopped after {job.deadline:.3g} s, when it had already lost"
        if error := channel.error_in(remains.head):
            if "MemoryError" in error.partition("\n")[0]:
                return FailureKind.MEMORY, f"{memory}\n{error}"
            return FailureKind.CRASH, f"crash: {error}"
        if status:
            return FailureKind.CRASH, f"crash: the process ended ({remains.killer or f'exit status {status}'})"
        if remains.solution:
            return None
        if end == "deadline":
            return FailureKind.TIME_OUT, f"time-out: no solution within {job.time_limit:g} s"
        cause = "it printed no line of JSON" if job.command else "solve() returned or yielded nothing"
        return FailureKind.NO_SOLUTION, f"no solution: {cause}"

    def stop(self) -> None:
        """End the helper and any running trial. Safe from another thread, whose `run` then raises."""
        self._host.stop()

    def close(self) -> None:
        self._host.close()

    def __exit__(self, *_: object) -> None:
        self.close()
