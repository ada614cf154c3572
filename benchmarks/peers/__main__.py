"""nightlab, OpenEvolve and ShinkaEvolve side by side, against one scripted model on loopback. Linux only.

python -m benchmarks.peers

It installs each into an environment of its own (1.5 GB in all). The timings come first, and need an idle machine.
The peers run without a sandbox, but only this benchmark's own programs.
"""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.peers import installs, measures, misbehaving
from benchmarks.peers.tools import Nightlab, OpenEvolve, ShinkaEvolve, Tool
from nightlab.files import cache_folder

_PARTS = ("size", "time", "noise", "misbehaving", "kills")
_CANDIDATES = {"nightlab": 200, "OpenEvolve": 300, "ShinkaEvolve": 40}
_ROUNDS, _STUDIES, _KILLS = 3, 10, 5


def row(title: str, cells: Iterable[object]) -> None:
    print(f"| {' | '.join([title, *map(str, cells)])} |", flush=True)


def head(names: list[str]) -> None:
    print()
    row("", names)
    row("---", ["---"] * len(names))


def times(tools: Sequence[Tool], cores: int) -> None:
    """The tools take turns, so that a drift in the machine's speed meets them all."""
    cases = {"one worker": {}, f"{cores} workers": {"workers": cores}}
    for case, options in cases.items():
        rounds = [
            [measures.timing(tool, _CANDIDATES[tool.name], seed=seed, **options) for tool in tools]
            for seed in range(_ROUNDS)
        ]
        for title, figure in {
            f"Time an evaluation, {case}, ms": "evaluation",
            f"Time a candidate, {case}, ms": "candidate",
            f"CPU time an evaluation, {case}, ms": "cpu",
            f"Start-up, {case}, ms": "start_up",
        }.items():
            each = [[1000 * getattr(one, figure) for one in own] for own in zip(*rounds, strict=True)]
            row(title, map(_spread, each))
    rounds = [
        [1000 * measures.steady_candidate(tool, _CANDIDATES[tool.name]) for tool in tools] for _ in range(_ROUNDS)
    ]
    row("Time a deterministic candidate, one worker, ms", (_spread([*own]) for own in zip(*rounds, strict=True)))


def _spread(values: list[float]) -> str:
    digits = int(max(values) < 100)
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--environments", type=Path, default=cache_folder() / "peers", metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--no-shinka", action="store_true", help="it takes most of the time and of the disk")
    options, cores = parser.parse_args(), len(os.sched_getaffinity(0))
    folder = options.environments.resolve()
    tools: list[Tool] = [
        Nightlab(installs.install(folder / "nightlab", str(installs.REPOSITORY))),
        OpenEvolve(installs.install(folder / "openevolve", installs.OPENEVOLVE)),
    ]
    if not options.no_shinka:
        tools.append(ShinkaEvolve(installs.install(folder / "shinka-evolve", installs.SHINKA)))
    if "time" in options.only:
        head(["nightlab", "OpenEvolve, tuned", "OpenEvolve, default population", *(tool.name for tool in tools[2:])])
        times([*tools[:2], OpenEvolve(tools[1].bin, tuned=False), *tools[2:]], cores)
    if set(options.only) != {"time"}:
        head([tool.name for tool in tools])
    if "size" in options.only:
        row("Install size, MB", (f"{installs.megabytes(tool.bin):.0f}" for tool in tools))
    if "noise" in options.only:
        studies = [[measures.on_noise(tool, seed, cores) for seed in range(_STUDIES)] for tool in tools]
        row(f"Peak memory, {cores} workers, MB", (f"{median(mb for _, mb in own):.0f}" for own in studies))
        row("Studies of pure noise that present a gain", (f"{sum(c for c, _ in own)} of {_STUDIES}" for own in studies))
    if "misbehaving" in options.only:
        late = "goes on running after its time limit"
        found = [{late: misbehaving.stops_overtime(tool)} | misbehaving.stopped(tool) for tool in tools]
        for deed in found[0]:
            row(f"A candidate {deed}", ("stopped" if own[deed] else "not stopped" for own in found))
    if "kills" in options.only:
        lost = [sum(measures.lost_to_a_kill(tool, seed) for seed in range(_KILLS)) for tool in tools]
        row(f"Replies lost in {_KILLS} kills", lost)


if __name__ == "__main__":
    main()
