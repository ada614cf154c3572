"""`ask` and `tell` over MCP. No tool gives out anything from confirm but pass or fail."""

import asyncio
import functools
import hashlib
import inspect
import io
import itertools
import secrets
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

import nightlab
from nightlab.errors import FAULTS, explained
from nightlab.files import write_whole
from nightlab.kinds.comparison.document import read_comparison
from nightlab.kinds.comparison.evidence import ComparisonEvidence
from nightlab.kinds.explore.summary import WorldSummary
from nightlab.kinds.hypothesis.document import read_hypothesis
from nightlab.kinds.hypothesis.evidence import HypothesisEvidence
from nightlab.kinds.improve.agent_tools import toolbox_on
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import lab_folder
from nightlab.mcp.pages import Pages
from nightlab.problem import Problem, problem_names
from nightlab.proposers.tools import Toolbox, shortened
from nightlab.study.hunt import standing_text
from nightlab.study.summary import Summary

_INSTRUCTIONS = (
    "nightlab improves a program, and you propose the changes. Open a study once with open_study; for a repository, "
    "with `nightlab run REPO --bench COMMAND --test COMMAND --model agent` in a shell. Then repeat: "
    "ask for the brief, make one change, and tell. list_files, search, read, edit, run and try_on_dev work on the "
    "working copy that ask lays out, which they take as `copy`. To explore a world, use open_world in place of "
    "open_study, and tell one move at a time. To test a hypothesis, use open_hypothesis. Work from the brief and these "
    "tools alone."
)
_SECONDS_BETWEEN_SIGNS = 2


class _ServerWithProgress(MCPServer):
    """Reports progress for as long as any tool runs, since clients give a silent call up."""

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None) -> Any:
        async def report() -> None:
            # The time alone: what a study says of its work can tell of confirm.
            for seconds in itertools.count(0, _SECONDS_BETWEEN_SIGNS):
                if context:
                    await context.report_progress(seconds, message=f"{name} has run for {seconds} s")
                await asyncio.sleep(_SECONDS_BETWEEN_SIGNS)

        reporting = asyncio.ensure_future(report())
        try:
            return await super().call_tool(name, arguments, context)
        finally:
            reporting.cancel()


def _standing(summary: object) -> dict[str, Any]:
    """What an agent may know of a study: nothing from confirm, and nothing of a world's audits or verify entries."""
    if isinstance(summary, WorldSummary):
        claims = {claim.number: claim.established for claim in summary.claims if claim.status == "admitted"}
        return summary.model_dump(include={"study", "status"}) | {"threads": summary.stats.threads, "claims": claims}
    if isinstance(summary, ComparisonEvidence):
        terms = [f"{label}: {text}" for label, text in summary.terms.rows()] if summary.terms else []
        return summary.model_dump(include={"study", "status", "message", "verdict"}) | {"terms": terms}
    if isinstance(summary, HypothesisEvidence):
        terms = [f"{label}: {text}" for label, text in summary.terms.rows()] if summary.terms else []
        known = summary.model_dump(include={"study", "status", "message", "verdict", "reasons"})
        return known | {"terms": terms, "candidates": len(summary.experiments)}
    assert isinstance(summary, Summary)
    return summary.model_dump(include={"study", "status", "started_from"}) | {
        "candidates": len(summary.candidates),
        **({"hunt": [f"{one.instance}: {standing_text(one)}" for one in summary.hunt]} if summary.hunt else {}),
        "start_score": summary.start.score,
        "leader": summary.leader.id if summary.leader else None,
        "leader_score": summary.leader.score if summary.leader else None,
        "champion": summary.champion.id if summary.champion else None,
    }


def _on_a_copy(method: Callable[..., str], lab: Path | None) -> Callable[..., dict[str, Any]]:
    """One of the models' tools, with a working copy as its first argument."""

    @functools.wraps(method)
    def tool(copy: str, **arguments: Any) -> dict[str, Any]:
        folder = Path(copy).resolve()
        study = folder.parent.parent.name
        if folder.parent != lab_folder(lab) / "studies" / study / "work":
            raise ToolError("`copy` must be the folder that `ask` gave.")
        with Ledger(lab) as ledger, toolbox_on(ledger, study, folder) as toolbox:
            return {"result": method(toolbox, **arguments)}

    own, *rest = inspect.signature(method).parameters.values()
    parameters = [own.replace(name="copy", annotation=str), *rest]
    vars(tool)["__signature__"] = inspect.Signature(parameters, return_annotation=dict[str, Any])
    return tool


def serve(lab: Path | None, problems: Sequence[Problem]) -> None:
    """The agent may have fewer rights than this process, so it cannot make it run a verifier or read a file."""
    known = {name: name for name in problem_names()} | {problem.name: problem.source for problem in problems}
    server = _ServerWithProgress(
        "nightlab", version=version("nightlab"), instructions=_INSTRUCTIONS, log_level="WARNING"
    )
    pages = Pages()

    def tool(function: Callable[..., dict[str, Any]]) -> None:
        @server.tool()
        @functools.wraps(function)
        def with_readable_errors(**arguments: Any) -> dict[str, Any]:
            try:
                return pages.first(function(**arguments))
            except FAULTS as error:
                raise ToolError(shortened(str(explained(error)))) from error

    @tool
    def open_study(
        problem: str,
        study: str | None = None,
        candidates: int | None = None,
        time_limit: float | None = None,
        from_champion: bool = False,
    ) -> dict[str, Any]:
        """Open a study of a built-in problem, or of one that this server was started with, by its name."""
        if problem not in known:
            raise ToolError(
                f"This server opens {', '.join(known)}. "
                "For a folder, run `nightlab run FOLDER --model agent` in a shell, with `--bench COMMAND` if it is a "
                "repository, and ask for that study."
            )
        limits: dict[str, Any] = {"candidates": candidates, "time_limit": time_limit}
        start = "champion" if from_champion else None
        opened = nightlab.run(known[problem], lab=lab, watch=None, study=study, model="agent", start=start, **limits)
        return _standing(opened)

    @tool
    def open_world(family: str | None = None, difficulty: int = 1) -> dict[str, Any]:
        """Generate a world with a hidden law, to explore. A world that exists, such as `python`, needs no opening."""
        name = nightlab.generate_world(secrets.randbits(128), family=family, difficulty=difficulty, lab=lab)
        return _standing(nightlab.show(name, lab=lab))

    @tool
    def open_hypothesis(
        text: str,
        problem: str | None = None,
        study: str | None = None,
        candidates: int | None = None,
        time_limit: float | None = None,
        consent: bool = False,
    ) -> dict[str, Any]:
        """Open a study of a hypothesis, given as the text of its YAML file. Without a problem, you will draft the task.

        It stops at its terms, which `status` lists. Once the user has agreed to them, call this again with the same
        text, the study's name and consent=true.
        """
        comparison = read_comparison(text, "The hypothesis")
        problem = problem or (comparison or read_hypothesis(text, "The hypothesis")).problem
        if comparison and (not problem or comparison.model_fields_set & {"control", "treatment", "bench", "data"}):
            raise ToolError(
                "Here a comparison names a problem, a thesis and smallest_effect, and you write the treatment. "
                "For one that names files or commands, run `nightlab hypothesis run FILE` in a shell."
            )
        if problem and problem not in known:
            raise ToolError(f"This server opens {', '.join(known)}.")
        content = text.encode(errors="replace")
        file = lab_folder(lab) / "hypotheses" / hashlib.sha256(content).hexdigest()[:16] / "hypothesis.yaml"
        Ledger(lab, create=True).close()
        write_whole(file, content)
        limits: dict[str, Any] = {"candidates": candidates, "time_limit": time_limit, "study": study}
        task = problem and known[problem]
        found = nightlab.run_hypothesis(file, lab=lab, model="agent", problem=task, yes=consent, **limits)
        return _standing(found)

    @tool
    def ask(study: str, parent: str | None = None) -> dict[str, Any]:
        """Get the brief for the next candidate and a working copy of its parent, or the brief for a move in a world.

        `parent` is the id of an earlier candidate that you want to build on.
        """
        return dict(nightlab.ask(study, parent=parent, lab=lab))

    @tool
    def tell(
        study: str,
        files: list[str] | dict[str, str],
        idea: str = "",
        parent: str | None = None,
        tidy: bool = False,
        trials: int | None = None,
    ) -> dict[str, Any]:
        """Hand in a candidate. It is compared with the leader on dev, and a clear win may be confirmed at once.

        `files` are the paths of the working copy that you edited, or whole texts by file name. With texts, also
        give the `parent` that `ask` named. `idea` says in one sentence what you changed. With `tidy` it is only a
        clean-up, and takes the lead unless it is clearly worse. `trials` fixes how many dev trials it gets.

        In a world, hand in one move, as in `files={"reply.md": "PREDICTION: ..."}`.
        """
        copies = lab_folder(lab) / "studies" / study / "work"
        if isinstance(files, list) and not all(Path(file).resolve().is_relative_to(copies) for file in files):
            raise ToolError("Paths must lie in a working copy that `ask` laid out. Send other files as texts.")
        return dict(nightlab.tell(study, files, idea, parent=parent, tidy=tidy, trials=trials, lab=lab))

    tool(pages.more)
    for name in Toolbox.NAMES:
        tool(_on_a_copy(getattr(Toolbox, name), lab))

    @tool
    def finish(study: str) -> dict[str, Any]:
        """End a study when you have no more ideas. Its leader is then tested on fresh trials, which can be slow."""
        return _standing(nightlab.finish(study, lab=lab))

    @tool
    def status(study: str) -> dict[str, Any]:
        """Get a study's leader and champion, with their dev means, or a world's claims."""
        return _standing(nightlab.show(study, lab=lab))

    # While it serves, stdout leads to stderr. What a verifier prints must not wait in a buffer until that ends.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    server.run("stdio")
