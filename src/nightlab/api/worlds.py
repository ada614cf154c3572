"""The Python API of `nightlab world`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from pydantic import BaseModel

from nightlab.api import exploring
from nightlab.api.exploring import ledger_of, opened
from nightlab.api.kinds import StrPath
from nightlab.errors import InputError
from nightlab.files import read_text, write_whole
from nightlab.kinds.explore import audit as audits
from nightlab.kinds.explore import create, upkeep
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.plan import ExploreOptions, make_plan
from nightlab.kinds.explore.records import KIND, PYTHON, Origin
from nightlab.kinds.explore.summary import ClaimSummary, WorldSummary, claim_summary, summarise
from nightlab.kinds.explore.world import Say
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath
from nightlab.library.worlds import PYTHON_WORLD
from nightlab.report.charts.chart import FORMATS
from nightlab.report.charts.reliability import reliability
from nightlab.sandbox import SandboxKind


class ListedWorld(BaseModel):
    """A row of `nightlab world list`."""

    name: str
    status: str
    family: str | None
    difficulty: int | None
    claims: int
    threads: int
    territory: str


def new_world(
    name: str,
    territory: str = "",
    *,
    folder: StrPath | None = None,
    sandbox: SandboxKind = "auto",
    lab: LabPath = None,
) -> str:
    """A world from a description, or from a folder with world.md and perhaps a trusted law.py."""
    if str(folder) == PYTHON and not Path(PYTHON).is_dir() and not territory:
        territory, folder = PYTHON_WORLD, None
    with Ledger(lab, create=True) as ledger:
        return create.new_world(ledger, name, territory, Path(folder) if folder else None, sandbox)


def generate_world(
    seed: int | str,
    *,
    family: str | None = None,
    difficulty: int = 1,
    sandbox: SandboxKind = "auto",
    lab: LabPath = None,
) -> str:
    """The name of this seed's world, which is made if the lab lacks it."""
    origin, secret = Origin(family=family, difficulty=difficulty, sandbox=sandbox), create.users_seed(seed)
    with Ledger(lab, create=True) as ledger:
        return create.generate_world(ledger, secret, origin)


def list_worlds(*, lab: LabPath = None) -> list[ListedWorld]:
    """The lab's worlds. The built-in one is always among them."""
    found = []
    if Ledger.exists(lab):
        with Ledger(lab) as ledger:
            for world in (summarise(ledger, row.name) for row in ledger.studies.all(kind=KIND)):
                counts = {"claims": sum(c.status == "admitted" for c in world.claims), "threads": world.stats.threads}
                found.append(ListedWorld.model_validate(dict(world) | counts | {"name": world.study}))
    unused = ListedWorld(
        name=PYTHON, status="open", family=None, difficulty=None, claims=0, threads=0, territory=PYTHON_WORLD
    )
    return found if any(world.name == PYTHON for world in found) else [unused, *found]


def status(name: str, *, lab: LabPath = None) -> WorldSummary:
    """A world's summary."""
    return exploring.show(name, lab)


def seed_world(name: str, question: str, *, lab: LabPath = None) -> int:
    """Add an open question, and give its number."""
    with ledger_of(name, lab) as ledger:
        return Archive(ledger, name).leave_question(upkeep.statement_of(question, "A question"), upkeep.PERSON)


def reset_world(name: str, *, lab: LabPath = None) -> str:
    """Empty a world's archive, and give the name of the backup that has it all."""
    with opened(name, lab) as world:
        return create.reset_world(world.archive)


def run_world(
    name: str, *, threads: int | None = None, lab: LabPath = None, say: Say = None, **options: Unpack[ExploreOptions]
) -> WorldSummary:
    """Explore a world. The hours and the budget are for this run."""
    return exploring.resume(name, lab, say, make_plan("threads", threads, options))


def rollout(
    name: str, *, group: int = 4, lab: LabPath = None, say: Say = None, **options: Unpack[ExploreOptions]
) -> WorldSummary:
    """Run a group of isolated threads from the archive as it stands, which they leave as it is."""
    return exploring.resume(name, lab, say, make_plan("rollout", group, options))


def evolve(
    name: str, *, pairs: int = 40, lab: LabPath = None, say: Say = None, **options: Unpack[ExploreOptions]
) -> WorldSummary:
    """Have the model write a methodology, and test it against the present one on up to so many pairs of threads."""
    return exploring.resume(name, lab, say, make_plan("evolve", pairs, options))


def audit_world(
    name: str, *, questions: int = 20, lab: LabPath = None, say: Say = None, **options: Unpack[ExploreOptions]
) -> WorldSummary:
    """Add to the world's `audits`. Without a model, only the predictor is scored."""
    if options.get("model"):
        return exploring.resume(name, lab, say, make_plan("audit", questions, options))
    with opened(name, lab) as world:
        audits.audit(world, None)
    return status(name, lab=lab)


def claim(
    name: str,
    statement: str,
    check: StrPath,
    *,
    supersedes: Sequence[int] = (),
    model: str | None = None,
    lab: LabPath = None,
) -> ClaimSummary:
    """Put a person's claim through the gate. Its `status` is admitted or refused. `model` reviews it."""
    code, plan = read_text(Path(check)), make_plan("threads", 1, {"model": model, "judge": model}) if model else None
    with opened(name, lab) as world:
        world.plan = plan
        return claim_summary(world.archive, upkeep.hand_in(world, statement, code, supersedes))


def verify_world(name: str, *, lab: LabPath = None) -> list[upkeep.CheckRerun]:
    """Run every check again, with a fresh seed. A claim's second failure demotes it."""
    with opened(name, lab) as world:
        return upkeep.verify(world)


def reliability_plot(name: str, *, out: StrPath | None = None, lab: LabPath = None) -> str | None:
    """Plot how often predictions held against their confidence, and give the file; None if there are none."""
    with ledger_of(name, lab) as ledger:
        chart, file = reliability(summarise(ledger, name)), Path(out or ledger.study_folder(name) / "reliability.png")
    if (format := file.suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"--out: {file} must end in .png, .svg or .pdf.")
    if not chart:
        return None
    write_whole(file, *chart.render(format))
    return str(file)
