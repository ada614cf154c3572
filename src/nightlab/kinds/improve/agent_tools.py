"""The tools for an outside agent, on a working copy that `ask` has laid out."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from nightlab.errors import InputError
from nightlab.kinds.improve.hunt import search_for
from nightlab.ledger import Ledger
from nightlab.problem import Program
from nightlab.problem.tree import write_version
from nightlab.proposers.tools import DevRuns, Toolbox
from nightlab.study import agent
from nightlab.study.inputs import kept_problem
from nightlab.study.study import Study, locked
from nightlab.study.tool_runs import ToolRuns


@contextlib.contextmanager
def toolbox_on(ledger: Ledger, name: str, copy: Path) -> Iterator[Toolbox]:
    """The tools on the folder as it is now. What they change is then written to it."""
    study = agent.open_to_agents(Study(ledger, name))
    parent, before = agent.program_in(study, copy)
    included = {} if parent.tree else kept_problem(study).included
    toolbox = Toolbox(parent, study.frozen.editable, included, _AgentRuns(ledger, name))
    toolbox.program = before
    yield toolbox
    after = toolbox.program
    for file, _ in before.files.items() ^ after.files.items():
        if not (copy / file).parent.resolve().is_relative_to(copy.resolve()):
            raise InputError(f"{file} lies behind a link that leads out of the working copy.")
        if version := after.version(file):
            write_version(copy / file, version)
        else:
            (copy / file).unlink(missing_ok=True)


class _AgentRuns(DevRuns):
    """An outside agent's runs. Like a `tell`, each takes its turn at the study, and uses its hours."""

    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger, self._name = ledger, name

    def command(self, program: Program, command: str) -> str:
        with self._opened() as runs:
            return runs.command(program, command)

    def trial(self, program: Program, parent: Program) -> str:
        with self._opened() as runs:
            return runs.trial(program, parent)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[ToolRuns]:
        with locked(self._ledger, self._name, None, wait=True) as study:
            search = search_for(agent.open_to_agents(study))
            with search:
                yield search.tool_runs
