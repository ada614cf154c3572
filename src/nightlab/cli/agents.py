"""Commands for an outside agent that is the proposer."""

import shlex
import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Output, app, command
from nightlab.cli.output import working
from nightlab.cli.views import view_of


@command("ask cvrp-1   (after: nightlab run cvrp --model agent)")
def ask(
    study: common.Study,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the working copy. [default: in the lab]")] = None,
    parent: Annotated[
        str | None, Option(metavar="ID", help="The program to build on. [default: mostly the leader]")
    ] = None,
    lab: common.Lab = None,
) -> Output:
    """Print the brief, and lay out a working copy."""
    asked = nightlab.ask(study, out=out, parent=parent, lab=lab)
    yield Answer(asked)
    words = ["nightlab", "tell", study, asked.folder, *(["--lab", str(lab)] if lab else [])]
    yield f"{asked.brief}\n\n    {shlex.join(words)}{view_of(study, lab).TELL_OPTIONS}"


@command('tell cvrp-1 solver.py --idea "Add or-opt moves"')
def tell(
    study: common.Study,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Matched to the editable files by name; in a world, the move.")
    ],
    idea: Annotated[str, Option(metavar="TEXT", help="What you changed, in a sentence. A move needs none.")] = "",
    parent: Annotated[
        str | None, Option(metavar="ID", help="[default: the working copy's parent, else the leader]")
    ] = None,
    tidy: Annotated[bool, Option("--tidy", help="It is a clean-up: it leads unless it is clearly worse.")] = False,
    trials: Annotated[
        int | None, Option(metavar="N", help="Give it so many dev trials. [default: until the result is clear]")
    ] = None,
    lab: common.Lab = None,
) -> Output:
    """Hand in a candidate, to be raced and confirmed, or a move in a world."""
    view = view_of(study, lab)
    told = nightlab.tell(study, files, idea, parent=parent, tidy=tidy, trials=trials, lab=lab, watch=view.telling())
    yield Answer(told)
    view.say_told(told, f" --lab {shlex.quote(str(lab))}" if lab else "")


@app.command(epilog="Example: claude mcp add nightlab -- nightlab mcp")
def mcp(
    folders: Annotated[
        list[Path] | None, Argument(metavar="[PROBLEM]...", help="Folders that the agent may open studies of.")
    ] = None,
    lab: common.Lab = None,
) -> None:
    """Serve ask and tell over MCP, on stdin and stdout."""
    from nightlab.mcp.server import serve
    from nightlab.problem import open_problem

    with working():
        problems = [open_problem(folder) for folder in folders or ()]
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    serve(lab, problems)
