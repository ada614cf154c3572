"""What must hold after any fault. Each check reads the lab without nightlab's code, and yields what is wrong."""

import hashlib
import json
import math
import re
import subprocess
from collections import Counter

from tests.drills.witnesses import RAW, scored

# A reply that has left the server can die with the process that is reading it. This is how long before a fault it
# may have left; it is generous, for a busy machine, and the long drill reports the longest time that it saw.
IN_TRANSIT_SECONDS = 5.0
FULL = "Error: The disk is full"
_BLOBS = {
    "programs": ["files"],
    "trials": ["solution", "architecture"],
    "calls": ["prompt", "reply"],
    "hypotheses": ["text", "evidence"],
    "approvals": ["files"],
    "world_threads": ["system", "brief"],
    "world_turns": ["reply"],
    "world_claims": ["script", "tools", "evidence"],
    "world_tools": ["source"],
    "world_queries": ["queries"],
}
# The columns that never change once they are set.
_SETTLED = {
    "trials": None,
    "seeds": None,
    "programs": None,
    "candidates": ["study", "number", "parent", "call", "idea"],
    "attempts": ["study", "number", "candidate", "terms", "outcome"],
    "calls": ["study", "number", "prompt", "reply"],
    "world_turns": ["thread", "number", "reply", "call", "feedback"],
    "world_claims": ["number", "statement", "script"],
}


def problems(drill):
    """By the name of each check that fails, what it found."""
    tables = drill.tables()
    found = {check.__name__: list(check(drill, tables)) for check in _CHECKS}
    return {name: findings[:5] for name, findings in found.items() if findings}


def ledger_is_whole(drill, tables):
    with drill.ledger() as ledger:
        yield from (text for (text,) in ledger.execute("PRAGMA integrity_check") if text != "ok")
        yield from (f"a row of {row[0]} has no parent" for row in ledger.execute("PRAGMA foreign_key_check"))
    named = [row[column] for table, columns in _BLOBS.items() for row in tables[table] for column in columns]
    for digest in set(re.findall("[0-9a-f]{64}", str(named))):
        if hashlib.sha256(_blob(drill, tables, digest)).hexdigest() != digest:
            yield f"the blob {digest} is missing or damaged"


def nothing_is_rewritten(drill, tables):
    for before, after in zip(drill.snapshots, [*drill.snapshots[1:], tables], strict=False):
        for table, columns in _SETTLED.items():
            old, new = before.get(table, []), after.get(table, [])
            for was, now in zip(old, [*new, *[{}] * len(old)], strict=False):
                if any(was[c] is not None and was[c] != now.get(c) for c in columns or was):
                    yield f"{table}: {str(was)[:200]} has gone or changed"


def no_trial_is_lost(drill, tables):
    """Only the score that was being written at a fault may be missing. Its trial runs again."""
    kept, struck = {row["notes"] for row in tables["trials"]}, {ended.pid for ended in drill.history if ended.struck}
    for pid, marks in scored(drill.folder).items():
        yield from (f"{mark} was scored" for mark in marks[: -1 if pid in struck else None] if mark not in kept)


def no_trial_counts_twice(drill, tables):
    given = Counter(mark for marks in scored(drill.folder).values() for mark in marks)
    kept = Counter(row["notes"] for row in tables["trials"] if row["status"] == "ok" and _is_scored(row))
    yield from (f"'{mark}' is in more trials than the verifier scored" for mark in kept - given)


def _is_scored(trial):
    return not re.search("control/|isolate", trial["label"])


def no_reply_is_lost(drill, tables):
    """A call that was under way at a fault has no reply, but it is in the journal and it is charged."""
    calls, served = tables["calls"], drill.server.served
    if (requests := sum(not entry.redirected for entry in served.values())) > len(calls):
        yield f"the server had {requests} requests, and the journal has {len(calls)}"
    for call in calls:
        if (
            call["status"] == "ok"
            and call["actual"] != RAW
            and _blob(drill, tables, call["reply"]).decode() != _text(served, call["actual"])
        ):
            yield f"call {call['number']} has a reply that the server did not send"
    ages = unkept_replies(drill, tables)
    yield from (f"a reply was sent {age:.1f} s before any fault" for age in ages if age > IN_TRANSIT_SECONDS)
    if len(ages) > sum(call["status"] == "lost" for call in calls):
        yield f"{len(ages)} replies are missing, and fewer calls are journalled as lost"


def _text(served, mark):
    return served[mark].text if mark in served else None


def unkept_replies(drill, tables):
    """For each reply that the ledger lacks, the seconds from its sending to the end of the command that was struck."""
    kept = {call["actual"] for call in tables["calls"] if call["status"] == "ok"}
    ages = []
    for mark, entry in drill.server.served.items():
        if entry.text is not None and mark not in kept:
            asker = [ended for ended in drill.history if 0 < ended.connected < entry.arrived][-1]
            end = asker.struck if asker.killed else asker.ended if asker.struck else math.inf
            ages.append(end - (entry.sent or asker.ended))
    return ages


def each_reply_is_used_once(drill, tables):
    answered = [call for call in tables["calls"] if call["status"] == "ok"]
    uses = Counter((row["study"], row["call"]) for row in (*tables["candidates"], *tables["world_turns"]))
    for call in answered:
        if call["role"] in ("proposal", "repair", "explore") and (count := uses[call["study"], call["number"]]) != 1:
            yield f"the reply of call {call['number']} was used {count} times"
    asked = Counter((c["study"], c["role"], c["purpose"]) for c in answered if "key" in json.loads(c["purpose"]))
    yield from (f"{question} was paid for {count} times" for question, count in asked.items() if count > 1)


def no_process_is_left(drill, _):
    yield from (f"{ended.left} outlived {ended.arguments}" for ended in drill.history if ended.left)


def errors_are_messages(drill, _):
    for ended in drill.history:
        expected = FULL if ended.struck else "Error: "
        unexplained = ended.status and not ended.killed and expected not in ended.err
        if unexplained or "Traceback (most recent call last)" in ended.err:
            yield f"{ended.arguments} gave {ended.status}: {ended.err[-3000:]}"


def resume_finishes(drill, tables):
    for row in tables["studies"]:
        if row["status"] != "finished":
            yield f"{row['name']} is {row['status']}: {drill.history[-1].err[-500:]}"
    yield from (f"call {row['number']} is open" for row in tables["calls"] if row["status"] == "open")
    yield from (f"#{row['number']} is pending" for row in tables["candidates"] if row["status"] == "pending")


def folders_match_the_ledger(drill, tables):
    programs = {row["id"]: json.loads(row["files"]) for row in tables["programs"]}
    for study in (row for row in tables["studies"] if row["kind"] != "explore"):
        folder, standing = drill.lab / "studies" / study["name"], json.loads(study["state"])["standing"]
        if (fsck := _git(folder, "fsck", "--no-dangling")).returncode:
            yield fsck.stdout + fsck.stderr
        refs = _git(folder, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/candidates").stdout.split()
        ids = {row["id"] for row in tables["candidates"] if row["study"] == study["name"] and row["fingerprint"]}
        yield from (f"lineage.git lacks {id}" for id in ids.difference(refs))
        for name, digest in programs[standing["champion"]].items() if standing["champion"] != standing["start"] else ():
            if _read(folder / "champion" / name) != _blob(drill, tables, digest):
                yield f"champion/{name} is not the champion's"


def outcome(drill):
    """All that a study found and decided, without its times. Faults must not change that of a repeatable scene."""
    tables = drill.tables()
    columns = {
        "trials": ["candidate", "label", "instance", "seed", "status", "score"],
        "candidates": ["number", "id", "parent", "status", "score", "trials"],
        "attempts": ["number", "candidate", "outcome"],
        "world_turns": ["thread", "number", "reply", "feedback"],
        "world_claims": ["number", "statement", "status", "worth"],
    }
    found = {name: sorted(str([row[c] for c in some]) for row in tables[name]) for name, some in columns.items()}
    found["verdict"] = [json.loads(row["state"]).get("verdict") for row in tables["studies"]]
    found["replies"] = sum(call["status"] == "ok" for call in tables["calls"])
    return found | {"history": _git(drill.lab / "studies" / "s", "log", "--format=%s %T").stdout}


def _git(folder, *arguments):
    return subprocess.run(["git", "--git-dir", folder / "lineage.git", *arguments], capture_output=True, text=True)


def _blob(drill, tables, digest):
    row = next((row for row in tables["blobs"] if row["digest"] == digest), None)
    return row["content"] if row else _read(drill.lab / "blobs" / digest[:2] / digest[2:])


def _read(path):
    return path.read_bytes() if path.is_file() else b"no such file"


_CHECKS = (
    ledger_is_whole,
    nothing_is_rewritten,
    no_trial_is_lost,
    no_trial_counts_twice,
    no_reply_is_lost,
    each_reply_is_used_once,
    no_process_is_left,
    errors_are_messages,
    resume_finishes,
    folders_match_the_ledger,
)
