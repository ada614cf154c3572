"""Running an experiment or a check in the sandbox, with the oracle on a meter."""

import ast
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from nightlab.execute import AnySandbox
from nightlab.failures import FailureKind
from nightlab.kinds.explore.law import Law, Oracle, OracleReply, spelled
from nightlab.problem import program
from nightlab.sandbox import Job, encode

STEP_SECONDS, STEP_QUERIES = 30.0, 256
CHECK_SECONDS, CHECK_QUERIES = 10.0, 5000
SCRIPT = "script.py"
_MAX_QUERY = 20_000
_GUEST = {file.name: file.read_text("utf-8") for file in Path(__file__).with_name("_guest").glob("*.py")}


def parse(source: str) -> ast.Module | None:
    """The syntax tree of a source, or None if it is not Python."""
    try:
        return program.parse(source)
    except SyntaxError:
        return None


@dataclass(frozen=True)
class Script:
    """An experiment or a check, with the tools that it may import."""

    code: str
    tools: Mapping[str, str] = field(default_factory=dict)  # sources, by name

    @property
    def files(self) -> dict[str, str]:
        return {SCRIPT: self.code} | {f"tools/{name}.py": source for name, source in self.tools.items()}

    def lean(self) -> "Script":
        """With only the tools that it imports in plain sight, and those that they do."""
        used: dict[str, str] = {}
        unread = [self.code]
        while unread:
            for name in (_imported_tools(unread.pop()) & self.tools.keys()) - used.keys():
                used[name] = self.tools[name]
                unread.append(used[name])
        return Script(self.code, dict(sorted(used.items())))


def _imported_tools(source: str) -> set[str]:
    paths = []
    for node in ast.walk(parse(source) or ast.Pass()):
        if isinstance(node, ast.Import):
            paths += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = ".".join(filter(None, ["tools" if node.level else "", node.module]))
            paths += [f"{base}.{alias.name}" for alias in node.names]
    return {path.split(".")[1] for path in paths if path.startswith("tools.")}


class ScriptReport(BaseModel):
    """How a script ended. It `failed` by an assertion, a `raise` or an exit status of its own."""

    end: Literal["passed", "failed", "crashed"]
    error: str = Field(default="", max_length=5000)
    output: str = Field(default="", max_length=7000)
    result: str = Field(default="None", max_length=50_000)  # as Python source
    facts: list[str] = Field(default=[], max_length=1000)

    def listed(self, count: int) -> list[Any] | None:
        """The script's `result`, if that is a list of so many values."""
        try:
            values = program.literal(self.result)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
        return values if isinstance(values, list) and len(values) == count else None


@dataclass(frozen=True)
class ScriptRun:
    """One run of a script: its report, and what it asked the oracle."""

    report: ScriptReport
    asked: dict[str, OracleReply]  # as the driver saw it
    seconds: float
    fair: bool  # it asked only what the lab drew for it

    @property
    def passed(self) -> bool:
        return self.report.end == "passed"

    @property
    def failed(self) -> bool:
        return self.report.end == "failed"


@dataclass(frozen=True)
class ScriptRunner:
    """Runs scripts in the sandbox, and answers their queries from the world's law."""

    sandbox: AnySandbox
    law: Law | None

    def run(
        self,
        files: Mapping[str, str],
        seed: int,
        *,
        seconds: float = CHECK_SECONDS,
        queries: int = CHECK_QUERIES,
        rival: Oracle | None = None,
    ) -> ScriptRun:
        """`rival` stands in for the law. Nothing but what it says tells a script which of them it has."""
        own = {"solver.py": _GUEST["runner.py"], "perturbation.py": _GUEST["perturbation.py"], "tools/__init__.py": ""}
        meter = _Meter(self.law, rival or self.law.oracle, queries, seed) if self.law else None
        oracle = {"oracle.py": _GUEST["oracle.py"]} if meter else {}
        run = self.sandbox.run(Job({**files, **own, **oracle}, encode(None), seed, seconds), meter)
        if run.failure:
            error = f"time-out after {seconds:g} s" if run.failure_kind is FailureKind.TIME_OUT else run.failure
            report = ScriptReport(end="crashed", error=error, output=run.output)
        else:
            try:
                report = ScriptReport.model_validate(run.solution)
            except ValidationError:
                report = ScriptReport(end="crashed", error="it tampered with its runner")
        if meter and meter.exhausted and report.end == "failed":
            report.end = "crashed"
        return ScriptRun(
            report, meter.asked if meter else {}, run.seconds, bool(meter and meter.asked.keys() <= meter.drawn)
        )


class _Meter:
    def __init__(self, law: Law, oracle: Oracle, limit: int, seed: int) -> None:
        self._law, self._oracle, self._limit, self._seed = law, oracle, limit, seed
        self.restart()

    def restart(self) -> None:
        """A script that runs again, because its node was lost, is not charged for its first try."""
        self._draws = self._law.question_draws(self._seed)
        self.asked: dict[str, OracleReply] = {}
        self.drawn: set[str] = set()
        self.exhausted = False

    def __call__(self, message: Any) -> OracleReply:
        if not isinstance(message, list) or len(message) != 2 or not isinstance(message[0], str):
            return False, "use oracle.query or oracle.question"
        if message[0] == "question":
            if not self._law.rules.question or len(self.drawn) >= (CHECK_QUERIES if self._limit else 0):
                return False, "there are no more questions here"
            question = self._oracle.question(self._draws)
            self.drawn.add(question)
            return True, json.loads(question)
        try:
            query = spelled(message[1])
        except RecursionError:
            return False, "the query is nested too deeply"
        if len(query) > _MAX_QUERY:
            return False, f"a query may have {_MAX_QUERY} characters at most"
        if query not in self.asked:
            if len(self.asked) >= self._limit:
                self.exhausted = True
                return False, f"at most {self._limit} queries are allowed here"
            self.asked[query] = self._oracle.answer(query)
        return self.asked[query]
