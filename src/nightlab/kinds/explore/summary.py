"""What a world has come to, from the ledger alone. `--json` prints exactly this; it holds nothing of the law."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel

from nightlab.kinds.explore import rewards
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.established import established
from nightlab.kinds.explore.estimates import Audit
from nightlab.kinds.explore.records import KIND, Challenge, ClaimRow, ClaimStatus, ThreadOutcome, ThreadRow
from nightlab.ledger import Ledger
from nightlab.ledger.records import StudyStatus
from nightlab.study.session import status_of
from nightlab.study.steering import SteeringNote, notes_of

_BINS = 10


class ExperimentSummary(BaseModel):
    """A prediction, and how it came out."""

    prediction: str
    confidence: float
    assertions: list[str]
    hit: bool | None
    surprise: float | None
    queries: int


class ThreadSummary(BaseModel):
    """How a thread ended, and what it earned."""

    number: int
    agent: str
    group: str | None  # set if it was isolated, and so left the archive as it was
    outcome: ThreadOutcome
    reason: str
    claim: int | None
    reward: float
    fitness: float
    advantage: float | None  # once its whole group has ended
    closed_surprise: float
    steps: list[ExperimentSummary]


class ClaimSummary(BaseModel):
    """A claim, admitted or not, with its check."""

    number: int
    statement: str  # its author's words, which are true only if it is admitted and `reviewed`
    established: str  # what the archive took as true: the statement, or only the check; empty if it was refused
    status: ClaimStatus
    reason: str
    agent: str
    thread: int | None
    reviewed: bool
    worth: float
    successor: int | None
    failures: int
    tools: list[str]
    check: str


class QuestionSummary(BaseModel):
    """A question, and the claim that answers it, if any does."""

    number: int
    text: str
    agent: str
    claim: int | None


class ToolSummary(BaseModel):
    """A saved tool, and the claims that use it."""

    name: str
    agent: str
    versions: int
    claims: list[int]  # the standing ones whose checks import it, directly or through another tool


class CalibrationBin(BaseModel):
    """How often the predictions of about one confidence held."""

    confidence: float  # the mean, from 0 to 1
    held: float
    count: int


class Calibration(BaseModel):
    """How well the stated confidence of predictions matched their outcomes."""

    predictions: int
    brier: float | None
    bins: list[CalibrationBin]


class ThreadStats(BaseModel):
    """Of the threads that have ended, without the isolated ones."""

    threads: int
    outcomes: dict[str, int]
    claims: int  # that they made, and that are not demoted
    demoted: int
    claims_per_thread: float | None
    reward: float
    experiments: int
    queries: int
    mean_surprise: float | None
    brier: float | None


class WorldSummary(BaseModel):
    """All that can be shown of a world."""

    study: str
    kind: str = KIND
    status: StudyStatus
    message: str
    territory: str
    world_md: str
    lab: str
    family: str | None
    difficulty: int | None
    oracle: bool
    sealed: bool
    backup_of: str | None
    sandbox: str
    seconds: float
    model_calls: int
    units: float
    methodology: str
    challenges: list[Challenge]
    claims: list[ClaimSummary]
    threads: list[ThreadSummary]
    questions: list[QuestionSummary]
    tools: list[ToolSummary]
    calibration: Calibration
    stats: ThreadStats
    agents: dict[str, ThreadStats]
    audits: list[Audit]
    steering: list[SteeringNote] = []  # the user's notes to the proposers


def summarise(ledger: Ledger, name: str) -> WorldSummary:
    """The summary of the world of this name."""
    archive, row = Archive(ledger, name), ledger.study(name)
    claims, threads = archive.claims.all(study=name, branch=0), thread_summaries(archive)
    ended = [thread for thread in threads if thread.outcome != "open" and not thread.group]
    demoted = {claim.number for claim in claims if claim.status == "demoted"}
    tools = archive.tools.all(study=name, branch=0)
    return WorldSummary(
        study=name,
        status=status_of(ledger, name),
        message=row.message,
        territory=archive.text() if archive.text_file.exists() else ledger.text(archive.secrets.text),
        world_md=str(archive.text_file),
        lab=str(ledger.folder),
        oracle=bool(archive.secrets.law),
        **archive.origin.model_dump(include={"family", "difficulty", "sealed", "backup_of", "sandbox"}),
        steering=notes_of(ledger, name),
        seconds=row.elapsed,
        model_calls=ledger.calls.value("count(*)", study=name),
        units=ledger.calls.value("total(units)", study=name),
        methodology=archive.methodology()[1],
        challenges=[Challenge.model_validate(e.content) for e in archive.entries.all(study=name, kind="challenge")],
        claims=[claim_summary(archive, claim) for claim in claims],
        threads=threads,
        questions=[QuestionSummary.model_validate(vars(q)) for q in archive.questions.all(study=name, branch=0)],
        tools=[
            ToolSummary(
                name=tool.name,
                agent=tool.agent,
                versions=sum(other.name == tool.name for other in tools),
                claims=[claim.number for claim in claims if claim.status == "admitted" and tool.name in claim.tools],
            )
            for tool in {tool.name: tool for tool in tools}.values()
        ],
        calibration=_calibration(threads),
        stats=_stats(ended, demoted),
        agents={a: _stats([t for t in ended if t.agent == a], demoted) for a in dict.fromkeys(t.agent for t in ended)},
        audits=[Audit.model_validate(entry.content) for entry in archive.entries.all(study=name, kind="audit")],
    )


def claim_summary(archive: Archive, claim: ClaimRow) -> ClaimSummary:
    """A claim as users see it."""
    held = "" if claim.status == "refused" else established(archive, claim)
    shown = {"established": held, "tools": [*claim.tools], "check": archive.ledger.text(claim.script)}
    return ClaimSummary.model_validate(vars(claim) | shown)


def thread_summaries(archive: Archive) -> list[ThreadSummary]:
    """Every thread of a world. Those of a group that has ended get their advantages."""
    claims = {claim.thread: claim for claim in archive.claims.all(study=archive.name)}
    threads = [_thread(archive, row, claims.get(row.number)) for row in archive.threads.all(study=archive.name)]
    for group in {thread.group for thread in threads if thread.group}:
        members = [thread for thread in threads if thread.group == group]
        if len(members) > 1 and all(member.outcome != "open" for member in members):
            mean = fmean(member.reward for member in members)
            for member in members:
                member.advantage = member.reward - mean
    return threads


def _thread(archive: Archive, row: ThreadRow, claim: ClaimRow | None) -> ThreadSummary:
    return ThreadSummary(
        **{field: getattr(row, field) for field in ("number", "agent", "outcome", "reason")},
        group=row.cohort,
        claim=claim.number if claim else None,
        reward=rewards.reward(row, claim),
        fitness=rewards.fitness(row, claim),
        advantage=None,
        closed_surprise=row.closed,
        steps=[
            ExperimentSummary(**(turn.move | turn.observed), prediction=turn.move["text"], surprise=turn.surprise)
            for turn in archive.turns.all(study=row.study, thread=row.number)
            if turn.observed
        ],
    )


def _calibration(threads: Sequence[ThreadSummary]) -> Calibration:
    pairs = [(step.confidence / 100, step.hit) for thread in threads for step in thread.steps if step.hit is not None]
    bins = [[pair for pair in pairs if min(int(pair[0] * _BINS), _BINS - 1) == number] for number in range(_BINS)]
    return Calibration(
        predictions=len(pairs),
        brier=fmean((chance - hit) ** 2 for chance, hit in pairs) if pairs else None,
        bins=[
            CalibrationBin(confidence=fmean(c for c, _ in b), held=fmean(hit for _, hit in b), count=len(b))
            for b in bins
            if b
        ],
    )


def _stats(threads: list[ThreadSummary], demoted: set[int]) -> ThreadStats:
    steps = [step for thread in threads for step in thread.steps]
    surprises = [step.surprise for step in steps if step.surprise is not None]
    made = {thread.claim for thread in threads if thread.outcome == "claim"}
    return ThreadStats(
        threads=len(threads),
        outcomes=Counter(thread.outcome for thread in threads),
        claims=len(made - demoted),
        demoted=len(made & demoted),
        claims_per_thread=len(made - demoted) / len(threads) if threads else None,
        reward=sum(thread.reward for thread in threads),
        experiments=len(steps),
        queries=sum(step.queries for step in steps),
        mean_surprise=fmean(surprises) if surprises else None,
        brier=_calibration(threads).brier,
    )
