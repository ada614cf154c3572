"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Problem = Annotated[str, Argument(metavar="PROBLEM", help="A built-in problem's name, or a folder.")]
Study = Annotated[str, Argument(metavar="STUDY", help="The study's name.")]
Json = Annotated[bool, Option("--json", help="Print one JSON value, and nothing else on stdout.")]
Lab = Annotated[Path | None, Option(metavar="DIR", help="The lab's folder. [default: $NIGHTLAB_LAB, or ./lab]")]
Sandbox = Annotated[
    str,
    Option(
        metavar="KIND",
        help="auto takes the first that works of native, landlock, docker[:IMAGE] and podman[:IMAGE]. "
        "`none` runs candidates unconfined, and marks the evidence.",
    ),
]
TimeLimit = Annotated[float | None, Option(metavar="S", help="Seconds a trial. [default: the problem's]")]
SMOKE_SECONDS = 2.0
Smoke = Annotated[bool, Option("--smoke", help=f"A quick try: {SMOKE_SECONDS:g} s a trial.")]
Name = Annotated[str | None, Option(metavar="NAME", help="The study's name. [default: PROBLEM-N]")]
Workers = Annotated[int | None, Option(metavar="N", help="Trials at once; by default, all the cores allow.")]
Cluster = Annotated[
    str | None,
    Option(
        metavar="ADDRESS|local",
        help="Run the trials on Ray: a cluster's HOST:PORT, auto (this node's), local (start one) or none.",
    ),
]
Metric = Annotated[
    str | None,
    Option(metavar="NAME", help="The figure that is the score: one that --bench prints, or of a peer's task."),
]
Better = Annotated[str | None, Option("--direction", metavar="min|max", help="Which way --metric is better.")]
Seed = Annotated[int | None, Option(metavar="N", help="The seed for dev trials and the tuner. [default: random]")]
Unused = Annotated[Path | None, Option(hidden=True)]  # --lab, so that a script can pass it to every command
