"""The Python API of the `nightlab world` commands that span many worlds."""

import itertools
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from pydantic import BaseModel

from nightlab.api import worlds
from nightlab.api.exploring import ledger_of
from nightlab.api.kinds import StrPath
from nightlab.errors import InputError
from nightlab.kinds.explore import episodes
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.batches import Batch, BatchMember, ended_threads, living, settle
from nightlab.kinds.explore.create import users_seed
from nightlab.kinds.explore.estimates import Estimate, mean_of
from nightlab.kinds.explore.law import SEALED
from nightlab.kinds.explore.plan import ExploreOptions, make_plan
from nightlab.kinds.explore.records import KIND, Origin
from nightlab.kinds.explore.world import Say, stored_plan
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath, lab_folder
from nightlab.sandbox import SandboxKind
from nightlab.study.create import items

MAX_SEEDS = 10_000
SEALED_THREADS = 3


class BatchOptions(ExploreOptions, total=False):
    """The options of a run, which here hold for all its worlds together, and how those worlds begin."""

    methodology: str | None  # the world whose methodology they begin with
    workers: int | None
    sandbox: SandboxKind
    lab: LabPath
    say: Say


class ExportedEpisodes(BaseModel):
    """What an export wrote."""

    episodes: int
    worlds: list[str]
    files: list[str]


class Grind(BaseModel):
    """How far a grind has come, and what it exported."""

    complete: bool
    worlds: list[BatchMember]
    export: ExportedEpisodes | None


class SealedEvaluation(BaseModel):
    """A model's results on the sealed worlds."""

    name: str
    complete: bool
    worlds: list[BatchMember]
    results: dict[str, Estimate]  # means over the worlds; empty until it is complete


class Population(BaseModel):
    """The rounds that a population has just had, and the worlds that are left."""

    name: str
    complete: bool  # every round had all its threads
    rounds: list[list[BatchMember]]
    living: list[str]

    @property
    def worlds(self) -> list[BatchMember]:
        """Every world that had a round, as its latest round left it."""
        return list({member.name: member for members in self.rounds for member in members}.values())


def export_episodes(
    names: str | Sequence[str] | None = None,
    *,
    out: StrPath | None = None,
    formats: str | Sequence[str] = episodes.FORMATS,
    lab: LabPath = None,
) -> ExportedEpisodes:
    """Write threads as training data. Without names, from every world but the sealed ones and the backups."""
    endings = episodes.writable_formats(formats)
    chosen = list(dict.fromkeys(items(names or ())))
    with ledger_of(chosen[0] if chosen else "", lab) as ledger:
        archives = [Archive(ledger, name) for name in chosen or (row.name for row in ledger.studies.all(kind=KIND))]
        archives = [a for a in archives if chosen or not (a.origin.sealed or a.origin.backup_of)]
        rows = [row for archive in archives for row in episodes.episodes(archive)]
    if not rows:
        raise InputError("There is nothing to export: no thread has ended. Explore with `nightlab world run`.")
    usual = lab_folder(lab) / "episodes" / (chosen[0] if len(chosen) == 1 else "some" if chosen else "all")
    files = [str(Path(out or usual, f"episodes.{ending}")) for ending in endings]
    for file in files:
        episodes.write_episodes(rows, Path(file))
    return ExportedEpisodes(episodes=len(rows), worlds=[*dict.fromkeys(row["world"] for row in rows)], files=files)


def grind(
    seeds: str | Sequence[str],
    *,
    threads: int = 3,
    family: str | None = None,
    difficulty: int = 1,
    out: StrPath | None = None,
    formats: str | Sequence[str] = episodes.FORMATS,
    **options: Unpack[BatchOptions],
) -> Grind:
    """Bring each seed's world up to so many threads, and export them. Called again, it goes on where it stopped."""
    batch = _batch(threads, **options)
    episodes.writable_formats(formats)
    origin = Origin(family=family, difficulty=difficulty)
    with Ledger(batch.lab, create=True) as ledger:
        names = [batch.add_world(ledger, users_seed(seed), origin) for seed in _seeds(seeds)]
    members, exported = batch.explore(dict.fromkeys(names, threads)), None
    if any(member.threads for member in members):
        exported = export_episodes(names, out=out or batch.lab / "episodes" / "grind", formats=formats, lab=batch.lab)
    return Grind(complete=all(member.threads >= threads for member in members), worlds=members, export=exported)


def evaluate(*, name: str | None = None, **options: Unpack[BatchOptions]) -> SealedEvaluation:
    """Explore the sealed worlds from empty archives. Under a name that was used before, go on with that evaluation."""
    batch = _batch(SEALED_THREADS, **options)
    with Ledger(batch.lab, create=True) as ledger:
        taken = {row.settings["batch"] for row in ledger.studies.all(kind=KIND) if row.settings["sealed"]}
        name = name or next(f"eval-{number}" for number in itertools.count(1) if f"eval-{number}" not in taken)
        batch.say(f"evaluation {name}; if it stops, the same command with --name {name} goes on")
        names = [
            batch.add_world(ledger, seed, Origin(family=family, difficulty=difficulty, sealed=True, batch=name))
            for seed, (family, difficulty) in SEALED.items()
        ]
        for archive in (Archive(ledger, world) for world in names):
            plan = stored_plan(archive) or batch.plan
            same_models = plan.agents == batch.plan.agents and plan.judge == batch.plan.judge
            if not same_models or archive.methodology()[1] != batch.methodology:
                raise InputError(f"Evaluation {name} began with another model or methodology. Choose another --name.")
    worlds = batch.explore(dict.fromkeys(names, SEALED_THREADS))
    if not all(world.threads >= SEALED_THREADS for world in worlds):
        batch.say(f"There are no results until every thread has ended. Go on with --name {name}.")
        return SealedEvaluation(name=name, complete=False, worlds=worlds, results={})
    results = {
        "claims_per_thread": mean_of([world.claims / world.threads for world in worlds], 0, 1),
        "reward_per_thread": mean_of([world.reward / world.threads for world in worlds], -1, 1),
        "mastery": mean_of([world.mastery for world in worlds], 0, 1),
        "predictor": mean_of([world.predictor for world in worlds], 0, 1),
    }
    return SealedEvaluation(name=name, complete=True, worlds=worlds, results=results)


def coevolve(
    *,
    name: str = "population",
    size: int = 4,
    rounds: int = 3,
    threads: int = 2,
    family: str | None = None,
    **options: Unpack[BatchOptions],
) -> Population:
    """Give a population more rounds. It is founded if the lab has none of this name."""
    if not 1 <= size <= MAX_SEEDS or rounds < 1 or not name.strip():
        raise InputError(f"A population needs a --name, a --size from 1 to {MAX_SEEDS}, and --rounds of at least 1.")
    batch, founder = _batch(threads, **options), Origin(family=family, batch=name)
    with Ledger(batch.lab, create=True) as ledger:
        for _ in range(size - len(living(ledger, founder))):
            batch.add_world(ledger, users_seed(secrets.token_hex(16)), founder)
        played, complete = list[list[BatchMember]](), True
        while complete and len(played) < rounds:
            targets = {world.name: ended_threads(world) + threads for world in living(ledger, founder)}
            members = batch.explore(targets)
            for member in members:
                settle(batch, ledger, founder, member)
            played.append(members)
            complete = all(member.threads >= targets[member.name] for member in members)
        names = [world.name for world in living(ledger, founder)]
    return Population(name=name, complete=complete, rounds=played, living=names)


def _batch(
    threads: int,
    *,
    methodology: str | None = None,
    workers: int | None = None,
    sandbox: SandboxKind = "auto",
    lab: LabPath = None,
    say: Say = None,
    **options: Unpack[ExploreOptions],
) -> Batch:
    """Each worker has one call in flight at most."""
    if threads < 1:
        raise InputError("-n must be at least 1.")
    plan = make_plan("threads", threads, options)
    if plan.outside:
        raise InputError("--model agent explores one world at a time: use `world generate`, then `ask` and `tell`.")
    if workers is not None and not 1 <= workers <= 64:
        raise InputError("--workers must be from 1 to 64.")
    text = worlds.status(methodology, lab=lab).methodology if methodology else ""
    if methodology and not text:
        raise InputError(f"--methodology: {methodology} has none yet. See `nightlab world evolve`.")
    return Batch(lab_folder(lab), plan, workers or plan.models.in_flight, say or (lambda _: None), text, sandbox)


def _seeds(given: str | Sequence[str]) -> list[str]:
    seeds: list[str] = []
    for item in items(given):
        ends = re.fullmatch(r"([0-9]{1,18})\s*(?:-|\.\.)\s*([0-9]{1,18})", item)
        span = range(int(ends[1]), int(ends[2]) + 1) if ends else [item]
        if not span or len(seeds) + len(span) > MAX_SEEDS:
            raise InputError(f"'{item}': write seeds as 1-20 or 3,5,8, and at most {MAX_SEEDS} of them.")
        seeds += map(str, span)
    if not seeds:
        raise InputError("Name some seeds, as in 1-20 or 3,5,8.")
    return list(dict.fromkeys(seeds))
