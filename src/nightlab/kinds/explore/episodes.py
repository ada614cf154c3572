"""Threads as training data, in the conversational form that TRL reads."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nightlab.errors import InputError
from nightlab.files import replacing
from nightlab.kinds.explore.archive import Archive
from nightlab.kinds.explore.brief import conversation
from nightlab.kinds.explore.established import CHECK_PASSES, bare_check, is_unreviewed
from nightlab.kinds.explore.moves import ExplorerMove
from nightlab.kinds.explore.records import ThreadRow, TurnRow
from nightlab.kinds.explore.summary import thread_summaries
from nightlab.problem.environment import require_extra
from nightlab.proposers.replies import fenced
from nightlab.study.create import items

FORMATS = ("jsonl", "parquet")


def episodes(archive: Archive) -> Iterator[dict[str, Any]]:
    """One for each thread that has ended. A group waits for its last member, which its advantages depend on.

    No value is ever null: a reader that infers types from the first rows of a JSONL file would stumble later.
    """
    origin, name, ledger = archive.origin, archive.name, archive.ledger
    if origin.sealed:
        raise InputError(f"{name} is a sealed world, so that it stays out of all training data.")
    threads = thread_summaries(archive)
    waiting = {thread.group for thread in threads if thread.group and thread.outcome == "open"}
    for thread, row in zip(threads, archive.threads.all(study=name), strict=False):
        if thread.outcome == "open" or thread.group in waiting:
            continue
        turns = archive.turns.all(study=name, thread=row.number)
        claim = archive.claims.first(study=name, thread=row.number)
        calls = [call for turn in turns if (call := ledger.calls.first(study=name, number=turn.call))]
        statement, check = (claim.statement, ledger.text(claim.script)) if claim else ("", "")
        if claim and is_unreviewed(claim):
            statement, check = "", bare_check(archive, claim)
            exchange = _without_statement(archive, row, turns, check)
        else:
            exchange = conversation(archive, row.brief, turns)[:-1]
        messages = [("system", ledger.text(row.system)), *exchange]
        yield {
            "id": f"{name}/{row.number}",
            "messages": [{"role": role, "content": text} for role, text in messages],
            "loss_mask": [int(role == "assistant") for role, _ in messages],
            "reward": float(thread.reward),
            "group": thread.group or "",
            "advantage": thread.advantage or 0.0,
            "outcome": thread.outcome,
            "reason": thread.reason,
            "claim": statement,
            "check": check,
            "reviewed": bool(claim and claim.reviewed),
            "demoted": bool(claim and claim.status == "demoted"),
            "closed_surprise": thread.closed_surprise,
            "world": name,
            "family": origin.family or "",
            "difficulty": origin.difficulty or 0,
            "thread": row.number,
            "agent": row.agent,
            "model": ",".join(sorted({call.actual or call.route for call in calls})) or row.model,
            "sandbox": origin.sandbox,
        }


def _without_statement(archive: Archive, row: ThreadRow, turns: list[TurnRow], check: str) -> list[tuple[str, str]]:
    """The thread, ending in a claim of its check alone, so that training pays for no word that went unreviewed.

    Replies that could not be used are left out, since they may be earlier tries at the same claim.
    """
    *earlier, last = turns
    move = ExplorerMove.model_validate(last.move)
    lines = [f"TOOL: {name}\n{fenced(source, 'python')}" for name, source in move.tools.items()]
    lines.append(f"CLAIM: {CHECK_PASSES}")
    for label, numbers in (("SUPERSEDES", move.targets), ("ANSWERS", move.answers)):
        if numbers:
            lines.append(f"{label}: {', '.join(map(str, numbers))}")
    lines.append(fenced(check, "python"))
    used = [turn for turn in earlier if turn.move["kind"] != "invalid"]
    return [*conversation(archive, row.brief, used), ("assistant", "\n".join(lines))]


def writable_formats(given: str | Sequence[str]) -> list[str]:
    """The formats that were asked for, once it is known that each can be written."""
    formats = {ending.lower() for ending in items(given)}
    if not formats or formats - set(FORMATS):
        raise InputError(f"--format takes {' or '.join(FORMATS)}, or both.")
    if "parquet" in formats:
        require_extra("parquet", "--format parquet")
    return sorted(formats)


def write_episodes(rows: list[dict[str, Any]], file: Path) -> None:
    """Write the file whole, in the format that its ending names."""
    with replacing(file) as partial:
        if file.suffix == ".jsonl":
            with partial.open("w", encoding="utf-8") as lines:
                lines.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), partial)
