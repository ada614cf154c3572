"""A study's summary, in words."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nightlab.decide import Measurement
from nightlab.ledger import Ledger
from nightlab.proposers.contract import is_outside
from nightlab.report.claims import (
    START,
    assumptions,
    claim_sentence,
    coverage,
    gain_text,
    means_text,
    standing_of,
    versus_text,
    warnings,
)
from nightlab.report.hunt import hunt_rows, origin_text, where_text
from nightlab.report.stops import stop_of
from nightlab.report.wording import Fact, counted, duration, lab_option, near, one_line, sandbox_rows, share, tally
from nightlab.study.hunt import result_line
from nightlab.study.networks import Network
from nightlab.study.steering import steering_rows
from nightlab.study.summary import Champion, Summary

if TYPE_CHECKING:
    from nightlab.study.agent import Told

_ON_REQUEST = {"Means", "Plan", "By model", "By role", "Dev mean", "Dev gain", "Metrics", "Front"}


def size_of(champion: Champion) -> Measurement:
    """The champion's gain, as it was measured."""
    claim = champion.claim
    return Measurement(champion.gain, champion.interval, claim.measured_pairs, claim.rescued_pairs, champion.relative)


def headline(summary: Summary) -> str:
    """What the study has come to, in one line."""
    if summary.hunt:
        return result_line(summary.hunt)
    if summary.champion:
        standing = standing_of(passed=True, self_reported=summary.self_reported, sandbox=summary.sandbox)
        return claim_sentence(size_of(summary.champion), standing)
    if summary.probe:
        return "Nothing confirmed: a probe runs on a few dev instances only, and claims nothing."
    if not summary.candidates:
        return "No candidates yet." if summary.status != "finished" else "No candidates were tried."
    so_far = "" if summary.status == "finished" else " so far"
    return f"Nothing confirmed{so_far}: no candidate has proved better than the start program."


def answer(summary: Summary) -> list[str]:
    """Three lines: whether it is better and how surely, what the scores are, and how to get it or to go on."""
    champion, commands = summary.champion, _next_commands(summary)
    if summary.hunt:
        where = where_text(summary)
        last = f"Get it: {where}" if where else f"Next: {commands[0]}" if commands else "It is still running."
        return [headline(summary), origin_text(summary.hunt), last]
    if not champion:
        step = commands[0] if commands else f"nightlab dashboard --open{lab_option(summary.lab)}"
        return [headline(summary), _nearest(summary), f"Next: {step}"]
    way = f"nightlab apply {summary.study}{lab_option(summary.lab)}" if summary.repository else near(champion.files)
    scores = means_text(champion.claim, summary.timed)
    if champion.claim.measured_apart and champion.claim.measured_pairs and champion.interval[0] <= 0:
        scores += " A separate test showed that it is better; the interval says only how uncertain the size is."
    return [headline(summary), scores, f"Get it: {way}"]


def _nearest(summary: Summary) -> str:
    """How close a study with no champion has come."""
    if summary.status == "stopped":
        return f"The study has stopped: {summary.message.partition(chr(10))[0]}"
    tested = [c for c in summary.candidates if c.confirmation]
    if (leader := summary.leader) and not (tested and summary.status == "finished"):
        gain = f"The leader, {leader.id}, gained {gain_text(leader.dev_gain, summary.relative)} on dev trials"
        verdict = next((c.confirmation for c in reversed(tested) if c.id == leader.id), None)
        return f"{gain}, and was {verdict}." if verdict else f"{gain}, and has had no test on fresh ones."
    if tested:
        return f"Candidate #{tested[-1].number} led on dev trials, and was {tested[-1].confirmation}."
    if failed := [c for c in summary.candidates if c.status in ("failed", "invalid")]:
        last = one_line(failed[-1].reason.partition("\n")[0], 120)
        return f"No candidate has led on dev trials. {len(failed):,} failed or did not parse; the last: {last}"
    if summary.start.score is None:
        return "The start program has not been scored."
    score = f"takes {summary.start.score:.3g} s" if summary.timed else f"scores {summary.start.score:.8g}"
    return f"The start program {score} on dev trials{', and still leads' if summary.candidates else ''}."


def essentials(summary: Summary) -> Iterator[Fact]:
    """What follows the `answer` on one screen."""
    for label, text in evidence(summary, whole=False):
        if label not in _ON_REQUEST and not (label == "Start" and text.startswith(START)):
            yield label, text
    if summary.front:
        yield "Front", f"{counted(len(summary.front), 'program')}, each the best at some trade-off"
    for plot in summary.plots:
        yield "Plot", near(plot)
    said = answer(summary)[-1]
    yield from (("Next", command) for command in _next_commands(summary) if not said.endswith(command))
    yield "More", f"nightlab show {summary.study} --all{lab_option(summary.lab)}"


def details(summary: Summary) -> Iterator[Fact]:
    """All of the evidence, where its files are, and what to do next."""
    yield from evidence(summary)
    if summary.champion:
        yield "Champion", f"{summary.champion.id}, in {near(summary.champion.files)}"
    for plot in summary.plots:
        yield "Plot", near(plot)
    if summary.candidates:
        yield "History", f"git -C {shlex.quote(near(summary.lineage))} log -p"
    for command in _next_commands(summary):
        yield "Next", command


def evidence(summary: Summary, *, whole: bool = True) -> Iterator[Fact]:
    """What the study did and found, for the terminal and for reports."""
    yield from warnings(summary.self_reported, summary.sandbox)
    if errors := summary.verifier_errors:
        yield "Warning", f"verify.py had a bug in {counted(errors, 'trial')}; they count as failures."
    if summary.champion:
        yield "Means", means_text(summary.champion.claim, summary.timed)
        yield "Evidence", " ".join(assumptions(summary.champion.claim))
        yield "Covers", " ".join(coverage(summary.champion.claim))
    yield from hunt_rows(summary, whole=whole)
    for versus in summary.baselines:
        yield "Baseline", versus_text(versus)
    because = f": {summary.message}" if summary.message else ""
    yield "Study", f"{summary.study}, on {summary.problem}; {summary.status} after {duration(summary.seconds)}{because}"
    yield from sandbox_rows(summary.sandbox)
    if summary.started_from:
        yield "Start", summary.started_from
    for change in summary.input_changes:
        yield "Changed", change
    yield from steering_rows(summary.steering)
    proposers = ", ".join("the tuner" if name == "tuner" else name for name in summary.proposers)
    proposers += " (model-free)" if summary.model_free else ""
    trials = f"{counted(summary.trials, 'trial')} of up to {summary.time_limit:.3g} s, {summary.workers} at a time"
    yield "Work", f"{tally((c.status for c in summary.candidates), 'candidate')} from {proposers}; {trials}"
    if summary.plan:
        yield "Plan", summary.plan
    yield from _spend(summary)
    yield from _scores(summary)
    yield from _network(summary)
    for member in summary.front:
        scores = ", ".join(f"{name} {value:.6g}" for name, value in member.scores.items())
        gains = ", ".join(f"{name} {gain_text(size.gain, size.relative)}" for name, size in member.gains.items())
        proof = f"confirmed in {member.confirmed_in}; {gains}" if member.confirmed_in else "dev only"
        yield "Front", f"{member.id}: {scores} ({START if member.id == summary.start.id else proof})"


def _spend(summary: Summary) -> Iterator[Fact]:
    if not summary.model_calls:
        return
    spend = summary.spend
    budget = "" if spend.budget is None else f" of {spend.budget:g}"
    text = f"{spend.units:.2f}{budget} units in {counted(summary.model_calls, 'model call')}"
    if spend.unpriced_calls:
        text += f"; {spend.unpriced_calls} of unknown cost are counted at the most they could cost"
    yield "Spend", text
    for label, shares in (("By model", spend.by_model), ("By role", spend.by_role)):
        yield label, ", ".join(f"{name} {units:.2f}" for name, units in shares.items())


def _scores(summary: Summary) -> Iterator[Fact]:
    if summary.hunt:
        return
    start, leader, champion = summary.start, summary.leader, summary.champion
    programs = [("start", start), ("champion", champion)]
    if leader and (not champion or leader.id != champion.id):
        programs.append((f"leader {leader.id}, which is not confirmed", leader))
    for name, program in programs:
        if program and program.score is not None:
            is_alike = not champion or champion.relative == summary.relative  # never a percentage beside units
            gain = f" ({gain_text(program.dev_gain, summary.relative)})" if program is not start and is_alike else ""
            text = f"{program.score:.8g} for the {name}{gain}"
            if program.failed_trials:
                text += f", not counting {counted(program.failed_trials, 'failed trial')}"
            yield "Dev mean", text
        elif program and program is not start:
            yield "Dev gain", f"about {gain_text(program.dev_gain, summary.relative)} for the {name}"
    if gaps := [f"{name.split()[0]} {share(p.gap)}" for name, p in programs if p and p.gap is not None]:
        yield "Gap", f"to the {summary.reference_kind} on dev: {', '.join(gaps)}"
    if champion and champion.claim.split == "confirm":
        before, after = champion.claim.start_gap, champion.claim.champion_gap
        if before is not None and after is not None:
            yield "Gap", f"to the {summary.reference_kind} on confirm: start {share(before)}, champion {share(after)}"


def _network(summary: Summary) -> Iterator[Fact]:
    """The champion's, or else the best that there is."""
    program = summary.champion or summary.leader or summary.start
    name = "champion" if summary.champion else "leader" if summary.leader else "start program"
    if network := program.network:
        size = f"{network.parameters:,} parameters, {network.flops:,} FLOPs an example"
        yield "Network", f"the {name}'s: {network.family}, {size}, counted from its graph"
        if network.control:
            yield "Control", f"{network.control.verdict}: {network.control.reason}"
    confirmed = summary.champion.claim.metrics if summary.champion else {}
    for where, metrics in (("dev", network.metrics if network else {}), ("the measured pairs", confirmed)):
        shown = [
            f"{key} {value:.5g}" for key, value in metrics.items() if not (network and key in Network.model_fields)
        ]
        if shown:
            yield "Metrics", f"the {name}'s means on {where}: {', '.join(shown)}"


def _next_commands(summary: Summary) -> list[str]:
    lab = lab_option(summary.lab)
    source = summary.problem_source
    problem = shlex.quote(f"./{near(source)}" if near(source) != source else source)
    if summary.status == "running":
        return []
    if summary.status == "stopped" and not summary.candidates:
        with Ledger(summary.lab) as ledger:
            stop = stop_of(ledger, ledger.study(summary.study))
        if stop and not stop.resumable:
            return stop.commands
    if summary.status != "finished":
        verb = "ask" if summary.status == "open" and is_outside(summary.proposers) else "resume"
        untested = summary.leader and not summary.probe and summary.leader.id != (summary.champion or summary.start).id
        commands = [f"nightlab {verb} {summary.study}{lab}"]
        if summary.status == "stopped" and summary.model_calls:
            commands.append(f"nightlab resume {summary.study} --model MODEL{lab}")
        return [*commands, f"nightlab finish {summary.study}{lab}"] if untested else commands
    commands = [f"nightlab report {summary.study} --out {summary.study}-report{lab}"]
    if summary.hunt:
        publish = [f"nightlab approve {summary.study}{lab}"] if any(result.chain for result in summary.hunt) else []
        return [f"nightlab run {problem} --polish {summary.study} --model MODEL --hours 8{lab}", *publish]
    if summary.repository:
        return [f"nightlab apply {summary.study}{lab}", *commands] if summary.champion else commands
    if summary.champion and not summary.self_reported:
        out = "network.onnx" if summary.champion.network else "SOLUTION"
        commands.append(f"nightlab solve {problem} INSTANCE --out {out}{lab}")
    start = " --start champion" if summary.champion else ""
    return [*commands, f"nightlab run {problem}{start} --model MODEL --hours 8{lab}"]


def told_rows(told: "Told", lab: str) -> Iterator[Fact]:
    """What `tell` prints of a candidate. `lab` ends the next command."""
    if told.hunt:
        yield "Next", f"nightlab {'ask' if told.study_status == 'open' else 'show'} {told.study}{lab}"
        return
    if told.score is not None and told.dev_gain is not None:
        yield "Dev mean", f"{told.score:.8g} ({gain_text(told.dev_gain, told.relative)} over the start program)"
    if told.confirmed is not None:
        yield "Confirm", "passed" if told.confirmed else "failed"
    elif told.status == "leader":
        yield "Confirm", "not yet: `finish` ends the study, and tests its leader"
    if told.parent:
        yield "Parent", told.parent + (", which is not the leader" if told.leader not in (told.id, told.parent) else "")
    yield "Leader", "this one" if told.leader == told.id else told.leader
    yield "Champion", "this one" if told.champion == told.id else told.champion or "none yet"
    if told.trials_left is not None and told.study_status == "open":
        yield "Trials", f"{told.trials_left} left, including those for confirmation"
    yield "Next", f"nightlab {'ask' if told.study_status == 'open' else 'show'} {told.study}{lab}"
    if told.study_status == "open" and told.id == told.leader:
        yield "Next", f"nightlab finish {told.study}{lab}"
