"""A bundle's README.md."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from nightlab.proposers.contract import is_model_free
from nightlab.release.bundle import MANIFEST
from nightlab.release.claims import baseline_texts, claim_text, limits, sealed_text
from nightlab.release.evidence import Evidence
from nightlab.release.hunt import hunt_section
from nightlab.release.records import RecordClaim
from nightlab.release.repository import PATCH, START_PATCH, UNCOMMITTED, RepositoryRecord
from nightlab.release.sealed import Sealed
from nightlab.release.solutions import EXACT

_CONTENTS = {
    "solver/": "The champion; where there is none, the leader",
    PATCH: "The change, for `git apply`",
    START_PATCH: "The earlier champion that it was measured against",
    UNCOMMITTED: "Files of the repository as the study found them",
    "solutions/": "The best solution found for each instance",
    "pairs/": "The solutions on which the gain was measured, as INSTANCE/SEED-PROGRAM",
    "sealed/": "The same for the sealed split",
    "finders/": "Other programs that found a solution better than the reference value, or one in a hunt's chain",
    "problem/": "The verifier, the limits and the start program",
    "evidence.json": "The frozen inputs, every attempt at confirmation, and the trials behind the claim",
    "sealed.json": "The trials on the sealed split",
    "manifest.json": "The SHA-256 of every file, and which were approved",
}


def readme(
    evidence: Evidence, sealed: Sealed | None, records: Sequence[RecordClaim], files: Collection[str], instances: str
) -> bytes:
    """The README's bytes. `instances` says where those are: included, fetched or withheld."""
    claim = _text(claim_text(evidence)) if evidence.hunt else claim_text(evidence)  # a credit is the user's text
    lines = [f"# {_text(evidence.problem)}: study {_text(evidence.study)}", "", f"**{claim}**", ""]
    if evidence.repository:
        lines += _how_to_run_again(evidence.repository, files)
    else:
        lines += [*_results(evidence, sealed, records), *_how_to_verify(evidence, instances)]
    lines += ["", "## Limits of the claim", ""]
    lines += [f"- {_text(limit)}" for limit in limits(evidence)]
    lines += ["", "## Contents", "", "| Path | What |", "|---|---|"]
    present = [*files, MANIFEST]
    shown = {path: what for path, what in _CONTENTS.items() if any(name.startswith(path) for name in present)}
    lines += [f"| `{path}` | {what} |" for path, what in shown.items()]
    if any(name.endswith(EXACT) for name in files):
        lines += ["", f"Where a file does not read back to the same score, the `{EXACT}` file beside it is verified."]
    lines += ["", "## Licences", "", *(f"- {note}" for note in _licences(evidence, files, instances))]
    return "\n".join([*lines, ""]).encode()


def _results(evidence: Evidence, sealed: Sealed | None, records: Sequence[RecordClaim]) -> list[str]:
    results = [*map(_text, baseline_texts(evidence)), sealed_text(sealed) if sealed else "No sealed split was run."]
    lines = [f"- {result}" for result in results]
    if evidence.hunt:
        lines = [*hunt_section(evidence, _text)[1:], ""]
    if records:
        lines += ["", "## Records", ""]
        lines += ["| Instance | Ours | Reference | Its rounding | Checked against |", "|---|---|---|---|---|"]
    else:
        lines.append("- No record is claimed.")
    return lines + [
        f"| {_text(r.instance)} | {r.value:.15g} | {r.reference:.15g} | {r.margin:.2g} | {_text(r.source)}, {r.date} |"
        for r in records
    ]


def _how_to_verify(evidence: Evidence, instances: str) -> list[str]:
    commands = {
        "included": "nightlab recheck .",
        "fetched": "nightlab data ./problem && nightlab recheck .",
        "withheld": "nightlab recheck . --instances DIR",
    }
    opening = ["", "## Verify it", "", "With nightlab installed, in this folder:", "", f"    {commands[instances]}", ""]
    if evidence.hunt:
        return [
            *opening,
            "It checks every file's hash, scores each best solution again, and holds it against the reference value in",
            "`problem/`. It runs `problem/verify.py` unconfined, so read that first. It runs no program of a chain.",
        ]
    return [
        *opening,
        "It checks every file's hash, scores every solution again, and repeats the test and the measurement from the",
        "recorded scores. It runs `problem/verify.py` unconfined, so read that first. It does not run the solver, so",
        "it cannot show that the solver found these solutions in time. To test that on your machine, with fresh seeds:",
        "",
        f"    nightlab run ./problem --model agent --study again --time-limit {evidence.time_limit:g} --lab ../lab",
        "    nightlab tell again solver/* --idea published --lab ../lab",
    ]


def _how_to_run_again(repository: RepositoryRecord, files: Collection[str]) -> list[str]:
    steps = [f"git checkout {repository.commit}"] if repository.commit else []
    if any(name.startswith(UNCOMMITTED) for name in files):
        steps.append(f'cp -R "$BUNDLE"/{UNCOMMITTED}. .')
    steps += [
        f"nightlab run . --model agent --study again {repository.options}",
        'WORK=$(mktemp -d) && nightlab ask again --out "$WORK" > /dev/null',
        f'git -C "$WORK" apply "$BUNDLE"/{PATCH}',
        'nightlab tell again "$WORK" --idea published',
        "nightlab finish again",
    ]
    return [
        *("## Verify it", "", "With nightlab installed, in this folder:", "", "    nightlab recheck .", ""),
        "It checks every file's hash, and repeats the test and the measurement from the recorded times.",
        "It runs nothing. To measure the gain again you need the repository, its tools and its data, which are not",
        "here. In its folder, with this one's path in `BUNDLE`:",
        "",
        *(f"    {line}" for step in steps for line in step.splitlines()),
    ]


def _licences(evidence: Evidence, files: Collection[str], instances: str) -> Iterator[str]:
    proposers = _text(", ".join(evidence.proposers))
    by = f"{proposers}, with no model" if is_model_free(evidence.proposers) else f"these proposers: {proposers}"
    if evidence.repository:
        yield f"The patch derives from {_text(evidence.problem)}, whose licence applies. It was made by {by}."
        return
    changed = "This study did not change it." if evidence.solver == evidence.start else f"It was changed by {by}."
    yield f"The solver derives from the start program in `problem/`, whose licence applies. {changed}"
    source = f" They are from {_text(evidence.frozen.source)}." if evidence.frozen.source else ""
    yield {
        "included": "The instances are included, under their owners' terms.",
        "fetched": "The instances that `problem/data.toml` lists are not passed on here; it says where they are.",
        "withheld": "The instances are not included; `evidence.json` has their hashes. Ask the publisher for them.",
    }[instances] + source
    notices = [name for name in files if re.match("LICEN|COPYING|NOTICE|SOURCES", PurePosixPath(name).name)]
    yield f"Notices: {_text(', '.join(sorted(notices)))}." if notices else "The problem's folder states no licence."


def _text(text: str) -> str:
    """It stays text where Markdown is rendered."""
    return re.sub(r"[\\`*\[\]<>|&]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
