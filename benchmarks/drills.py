"""The long fault drills: see docs/drills.md. It needs Linux and git, and exits with 1 if a check fails.

python -m benchmarks.drills [--kills 200] [--seed 1] [--only kills,disk,crowd,server,candidates]
"""

import argparse
import itertools
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.drills import checks, faults
from tests.drills.drill import Drill
from tests.drills.keeper import Fill, Kill
from tests.drills.rubbish import RUBBISH
from tests.drills.scenes import SCENES
from tests.drills.witnesses import scored

PARTS = ("kills", "disk", "crowd", "server", "candidates")
_FAULTS_A_STUDY = 18


class Report:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="nightlab-drills-"))
        self.failures = 0
        self.transits: list[float] = []
        self._numbers = itertools.count()

    def folder(self) -> Path:
        return self.root / str(next(self._numbers))

    def check(self, drill: Drill, twin: Drill | None = None) -> Counter[str]:
        """What a drill came to. `twin` is the same scene, undisturbed."""
        found, tables = checks.problems(drill), drill.tables()
        if twin and drill.scene.repeatable and checks.outcome(drill) != checks.outcome(twin):
            found["outcome"] = [f"it is not that of {twin.folder}"]
        if found:
            self.failures += 1
            print(f"FAILED in {drill.folder}: {found}", flush=True)
        ages, kept = checks.unkept_replies(drill, tables), {row["notes"] for row in tables["trials"]}
        self.transits += [age for age in ages if age > 0]
        return Counter(
            {
                "studies": len(tables["studies"]),
                "kills": sum(ended.killed for ended in drill.history),
                "stopped by a full disk": sum(checks.FULL in ended.err for ended in drill.history),
                "trials": len(tables["trials"]),
                "scores cut off while being written": len(set().union(*scored(drill.folder).values()) - kept),
                "replies": sum(call["status"] == "ok" for call in tables["calls"]),
                "calls under way at a fault": sum(call["status"] == "lost" for call in tables["calls"]),
                "of which the reply had left the server": sum(age > 0 for age in ages),
                "failed calls": sum(call["status"] not in ("ok", "lost") for call in tables["calls"]),
                "CPU seconds": round(sum(ended.cpu for ended in drill.history)),
                "failed checks": len(found),
            }
        )


def say(title: str, counts: Counter[str]) -> None:
    shown = {name: count for name, count in counts.items() if count} | {"failed checks": counts["failed checks"]}
    print(f"{title}: {', '.join(f'{name} {count}' for name, count in shown.items())}", flush=True)


def strike(report: Report, twins: dict[str, Drill], part: str, wanted: int, seed: int, jobs: int) -> None:
    """New studies of each kind, until so many faults in all have stopped a command."""
    kind, counted = (Kill, "kills") if part == "kills" else (Fill, "stopped by a full disk")

    def strike_scene(place: int, scene: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        share, steps = (wanted + place) // len(twins), sum(ended.steps for ended in twins[scene].history)
        for number in range(share):
            if (left := share - counts[counted]) > 0:
                drawn = faults.at_random(f"{seed}/{scene}/{number}", [kind] * min(left + 1, _FAULTS_A_STUDY), steps)
                counts += report.check(faults.played(report.folder(), scene, drawn), twins[scene])
        say(f"{part}, {scene}", counts)
        return counts

    report.transits.clear()
    with ThreadPoolExecutor(jobs) as threads:
        say(f"{part}, in all", sum(threads.map(strike_scene, itertools.count(), twins), Counter()))
    if report.transits:
        print(f"{part}: those replies had left {', '.join(f'{1000 * age:.0f}' for age in report.transits)} ms before")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--disks", type=int, default=36, help="how often a full disk is to stop a command")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=2, help="studies at once")
    parser.add_argument("--only", default=",".join(PARTS))
    parser.add_argument("--scenes", default=",".join(SCENES))
    options, report = parser.parse_args(), Report()
    parts, scenes = options.only.split(","), options.scenes.split(",")
    if unknown := {*parts} - {*PARTS} | {*scenes} - {*SCENES}:
        parser.error(f"there is no part or scene {', '.join(unknown)}")

    if striking := [(part, n) for part, n in (("kills", options.kills), ("disk", options.disks)) if part in parts]:
        with ThreadPoolExecutor(options.jobs) as threads:
            twins = dict(threads.map(lambda scene: (scene, faults.played(report.folder(), scene)), scenes))
        say("undisturbed", sum(map(report.check, twins.values()), Counter()))
        for part, wanted in striking:
            strike(report, twins, part, wanted, options.seed, options.jobs)
    if "crowd" in parts:
        crowds = (faults.crowd(report.folder(), 3 * options.seed + n, 5) for n in range(3))
        say("crowd", sum(map(report.check, crowds), Counter()))
    for family in ("openai", "ollama") if "server" in parts else ():
        say(f"server, {family}", report.check(faults.rubbish(report.folder(), family, list(RUBBISH))))
    if "candidates" in parts:
        say("candidates", report.check(drill := faults.hostile(report.folder())))
        for idea, reason in faults.misjudged(drill):
            report.failures += 1
            print(f"FAILED in {drill.folder}: the candidate that {idea}: {reason}")
    if report.failures:
        raise SystemExit(f"{report.failures} drills failed. Their labs are in {report.root}.")
    shutil.rmtree(report.root)


if __name__ == "__main__":
    main()
