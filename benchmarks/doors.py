"""Each feature through the command line, the Python API, MCP and the dashboard, on a small input and a large one.

python -m benchmarks.doors

Run it on an idle machine. Both labs come from real studies of a scripted model, whose trials return at once.
"""

import contextlib
import functools
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from mcp import Client, StdioServerParameters

import nightlab
from tests.support.mornings import add_nights, dashboard, visitor
from tests.support.repository import repository
from tests.support.toy import configure, reply, serving, solver, toy_problem

DOORS = ("Command", "Python", "MCP", "Dashboard")
REPEATS = 3
_NUMBERS = itertools.count(1)


class Size(NamedTuple):
    candidates: int
    customers: int
    files: int  # of the repository
    rows: int  # of another tool's log


SMALL, LARGE = Size(20, 100, 50, 100), Size(2000, 10_000, 5000, 10_000)


class Feature(NamedTuple):
    """What is timed at each door that has it. `{n}` is a number that has not been used."""

    name: str
    command: str
    python: Callable[[int], object]
    tool: tuple[str, Callable[[int], dict[str, object]]] | None = None
    page: str | None = None


def _idea(number: int) -> dict[str, str]:
    return {"solver.py": solver(f"return 0.5 + {number} / 1e6")}


def _study(name: str) -> Callable[[int], dict[str, object]]:
    return lambda _: {"study": name}


FEATURES = (
    Feature("A study's result", "show s", lambda _: nightlab.show("s"), ("status", _study("s")), "/studies/s"),
    Feature("The list of studies", "show", lambda _: nightlab.list_studies(), page="/studies"),
    Feature("The morning report", "night report", lambda _: nightlab.morning_report(), page="/"),
    Feature("Tonight's plan", "night plan", lambda _: nightlab.plan_night(), page="/nights"),
    Feature("The atlas", "atlas search prime", lambda _: nightlab.search_atlas("prime"), page="/atlas"),
    Feature(
        "A world", "show python", lambda _: nightlab.show("python"), ("status", _study("python")), "/studies/python"
    ),
    Feature("`ask`", "ask open", lambda _: nightlab.ask("open"), ("ask", _study("open"))),
    Feature(
        "`tell`",
        "tell open idea{n}/solver.py --idea less",
        lambda n: nightlab.tell("open", _idea(n), "less"),
        ("tell", lambda n: {"study": "open", "files": _idea(n), "idea": "less"}),
    ),
    Feature("`ask`, a repository", "ask repo", lambda _: nightlab.ask("repo"), ("ask", _study("repo"))),
    Feature("`ask`, a world", "ask python", lambda _: nightlab.ask("python"), ("ask", _study("python"))),
    Feature("`report`", "report s --out out{n}", lambda n: nightlab.write_report("s", f"out{n}")),
    Feature("`export`", "export s --out out{n}", lambda n: nightlab.export("s", f"out{n}")),
    Feature("`import`", "import results.tsv --name log{n}", lambda n: nightlab.import_log("results.tsv", name=f"l{n}")),
    Feature("`verify cvrp`", "verify cvrp a.vrp a.sol", lambda _: nightlab.verify("cvrp", "a.vrp", "a.sol")),
    Feature("`check`", "check toy", lambda _: nightlab.check("toy")),
    Feature("`approve`", "approve s", lambda _: nightlab.approve("s"), page="/studies/s/release"),
    Feature("`publish`", "publish s --out out{n}", lambda n: nightlab.publish("s", out=f"out{n}")),
    Feature("`gc`", "gc --dry-run", lambda _: nightlab.gc(dry_run=True)),
)


def prepare(size: Size) -> None:
    """The studies `s` (finished), `open` (an agent's, which remembers `s`) and `repo`; a night, a world and files."""
    draws = random.Random(size.candidates)

    def answer(_: object) -> str:
        number = next(_NUMBERS)
        gain = number / 1e4 if number % 10 == 0 else -draws.random() / 2
        return reply(f"return {1 + gain}", f"idea {number}")

    problem = toy_problem(sizes={"dev": (100,), "confirm": (7001,), "sealed": (9001,)})
    configure(search="tune = 0")
    with serving(answer):
        nightlab.run(problem, study="s", model="openai:scripted", candidates=size.candidates)
    nightlab.run(problem, study="open", model="agent")
    add_nights(["s"])
    nightlab.ask("python")

    files = {f"src/part{n // 50}/m{n}.py": f"VALUE = {n}\n" * 200 for n in range(size.files)}
    root = repository("repo", files | {"work.py": "print(1)\n", "bench.py": "import work\n"})
    nightlab.run(root, study="repo", model="agent", bench="python3 -S bench.py")

    nodes = range(1, size.customers + 2)
    places = "".join(f"{n} {draws.randrange(10**4)} {draws.randrange(10**4)}\n" for n in nodes)
    demands = "".join(f"{n} {int(n > 1)}\n" for n in nodes)
    head = f"NAME : a\nTYPE : CVRP\nDIMENSION : {len(nodes)}\nEDGE_WEIGHT_TYPE : EUC_2D\nCAPACITY : 10\n"
    Path("a.vrp").write_text(f"{head}NODE_COORD_SECTION\n{places}DEMAND_SECTION\n{demands}DEPOT_SECTION\n1\n-1\nEOF\n")
    routes = (" ".join(map(str, range(first, first + 10))) for first in range(1, size.customers, 10))
    Path("a.sol").write_text("".join(f"Route #{n}: {route}\n" for n, route in enumerate(routes, 1)))
    rows = (f"{n:07x}\t{1 - draws.random() * n / 1e5:.6f}\tkeep\tidea {n}\n" for n in range(size.rows))
    Path("results.tsv").write_text("commit\tval_bpb\tstatus\tdescription\n" + "".join(rows))


def seconds(call: Callable[[int], object]) -> float:
    """The median of a few calls."""
    times = []
    for number in itertools.islice(_NUMBERS, REPEATS):
        Path(f"idea{number}").mkdir()
        Path(f"idea{number}/solver.py").write_text(_idea(number)["solver.py"])
        began = time.perf_counter()
        call(number)
        times.append(time.perf_counter() - began)
        if times[-1] > 2:
            break
    return median(times)


def _command(words: str, number: int) -> None:
    command = [sys.executable, "-m", "nightlab", *words.format(n=number).split()]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"nightlab {words} failed:\n{done.stdout}{done.stderr}")


@contextlib.contextmanager
def _mcp() -> Iterator[Callable[[str, dict[str, object]], None]]:
    """Calls a tool of a server that is running."""
    from anyio.from_thread import start_blocking_portal

    server = StdioServerParameters(command=sys.executable, args=["-m", "nightlab", "mcp"], cwd=Path.cwd())
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:

        def call(tool: str, arguments: dict[str, object]) -> None:
            if (result := portal.call(client.call_tool, tool, arguments)).is_error:
                raise RuntimeError(f"The tool {tool} failed: {result.content}")

        yield call


def measure(size: Size) -> list[list[float | None]]:
    """For each feature, the seconds at each door."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["NIGHTLAB_LAB"] = str(Path(folder, "lab"))
        prepare(size)
        with dashboard() as url, visitor(url) as browser, _mcp() as call_tool:

            def tool(feature: Feature, number: int) -> None:
                call_tool(feature.tool[0], feature.tool[1](number))

            def page(feature: Feature, _: int) -> None:
                browser.get(feature.page).raise_for_status()

            return [
                [
                    seconds(functools.partial(_command, feature.command)),
                    seconds(feature.python),
                    feature.tool and seconds(functools.partial(tool, feature)),
                    feature.page and seconds(functools.partial(page, feature)),
                ]
                for feature in FEATURES
            ]


def main() -> None:
    small, large = measure(SMALL), measure(LARGE)
    print(f"| Milliseconds, small / large | {' | '.join(DOORS)} |\n|{'---|' * (len(DOORS) + 1)}")
    for feature, *rows in zip(FEATURES, small, large, strict=True):
        cells = (f"{1000 * a:,.0f} / {1000 * b:,.0f}" if a and b else "" for a, b in zip(*rows, strict=True))
        print(f"| {feature.name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
