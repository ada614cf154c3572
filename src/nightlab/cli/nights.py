"""Commands for nights."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Bold, Output, command, family
from nightlab.cli.output import INTERRUPTED, say
from nightlab.errors import InputError

if TYPE_CHECKING:
    from nightlab.api.nights import NightState
    from nightlab.night.morning import MorningReport

family("night plan", "Plan, run and schedule nights.")


class _Overrides:
    model: Annotated[list[str] | None, Option(metavar="SPEC", help="The proposers, for this night only.")] = None
    routing: Annotated[str | None, Option(metavar="POLICY", help="The routing policy, for this night only.")] = None
    minutes: Annotated[float | None, Option(metavar="M", help="The night's length; the slots scale with it.")] = None
    units: Annotated[
        float | None, Option("--units", "--budget", metavar="U", help="The night's allowance; likewise.")
    ] = None


@command("night plan", _Overrides)
def plan(**options: Any) -> Output:
    """Show what the next night would do, and what is missing. It spends nothing."""
    from nightlab.api.nights import night_state
    from nightlab.night.text import plan_lines

    found = nightlab.plan_night(**options)
    state = night_state(lab=options["lab"])
    yield Answer(found.model_dump() | state.model_dump())
    yield Bold(f"The next night has {found.minutes:g} minutes and {found.units:g} units.\n")
    yield "\n".join(plan_lines(found))
    if not any(slot.has_model for slot in found.slots):
        yield "\nNo model is named, so nothing is sent or spent. `nightlab init` writes a nightlab.toml to name one in."
    yield f"\n{_state_text(state)}"


@command("night run --minutes 30", _Overrides)
def run(
    resume: Annotated[bool, Option("--resume", help="Resume the stopped night, with what it has left.")] = False,
    scheduled: Annotated[bool, Option("--scheduled", help="For schedulers: run only inside the window.")] = False,
    **options: Any,
) -> Output:
    """Run a night now."""
    try:
        found = nightlab.run_night(resume=resume, scheduled=scheduled, say=lambda line: say(line, err=True), **options)
    except KeyboardInterrupt:
        yield _report(nightlab.morning_report(lab=options["lab"]), INTERRUPTED)
        return
    if found:
        yield _report(found, 1 if found.status in ("failed", "missed") else 0)
    else:
        yield Answer(None, "No night is due.")


@command("night pause")
def pause(lab: common.Lab = None) -> Output:
    """Stop the running night, and start no other until `night continue`."""
    state = nightlab.pause_nights(lab=lab)
    yield Answer(state, _state_text(state))


@command("night continue")
def lift_pause(lab: common.Lab = None) -> Output:
    """Lift the pause. It starts nothing."""
    state = nightlab.continue_nights(lab=lab)
    yield Answer(state, f"Nights are not paused. {_state_text(state)}")


@command("night report --to 'mail -s nightlab me@example.org'")
def report(
    id: Annotated[str | None, Argument(metavar="[NIGHT]", help="[default: the last night]")] = None,
    send: Annotated[bool, Option("--send", help="Hand it to `report_command` of nightlab.toml.")] = False,
    to: Annotated[str | None, Option(metavar="COMMAND", help="Hand it to this command, on its stdin.")] = None,
    scheduled: Annotated[bool, Option("--scheduled", help="For schedulers: save it, and send it if set up.")] = False,
    lab: common.Lab = None,
) -> Output:
    """Print the morning report, in Markdown."""
    if send or scheduled or to is not None:
        found = nightlab.send_report(id, command=_words(to or ""), scheduled=scheduled, lab=lab)
    else:
        found = nightlab.morning_report(id, lab=lab)
    yield _report(found)


@command("night list")
def list_nights(lab: common.Lab = None) -> Output:
    """List the lab's nights, newest first."""
    from nightlab.night.text import night_lines

    found = nightlab.list_nights(None, lab=lab)
    yield Answer(found, "\n".join(night_lines(found)))


@command("night trial")
def trial(lab: common.Lab = None) -> Output:
    """Show the 14-night comparison of models."""
    from nightlab.night.text import comparison_lines

    found = nightlab.night_trial(lab=lab)
    yield Answer(found, "\n".join(comparison_lines(found)))


@command("night mark cvrp-1 --note 'Why is it so fast?'")
def mark(
    study: common.Study,
    candidate: Annotated[
        str | None, Argument(metavar="[CANDIDATE]", help="One of its candidates, by id or number.")
    ] = None,
    note: Annotated[str, Option(metavar="TEXT", help="A reminder to yourself.")] = "",
    clear: Annotated[bool, Option("--clear", help="Take the mark away, or dismiss a study that has stopped.")] = False,
    lab: common.Lab = None,
) -> Output:
    """Mark a study or a candidate for morning review."""
    from nightlab.api.nights import list_marks

    if clear:
        nightlab.unmark(study, candidate, lab=lab)
    else:
        nightlab.mark(study, candidate, note, lab=lab)
    marks = list_marks(lab=lab)
    yield Answer(marks, f"Marks in the morning report: {len(marks)}.")


@command("night schedule --apply")
def schedule(
    apply: Annotated[bool, Option("--apply", help="Install it, after backing up what it replaces.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Undo the last install.")] = False,
    scheduler: Annotated[
        Literal["systemd", "launchd", "windows"] | None, Option(help="[default: this system's]")
    ] = None,
    lab: common.Lab = None,
) -> Output:
    """Preview or install nightly jobs: night, report, dashboard."""
    found = nightlab.schedule_nights(scheduler, apply=apply, rollback=rollback, lab=lab)
    yield Answer(found)
    for file in found.files:
        if found.action == "preview":
            yield Bold(f"{file.path}{' (replaces a file)' if file.replaces else ''}")
            yield file.text or ""
        else:
            yield f"{'Removed' if file.text is None else found.action.capitalize()}: {file.path}"
    ending = {
        "preview": ["Nothing was changed. --apply installs these."],
        "installed": [f"--rollback undoes this, from {found.backup}"],
        "rolled back": [f"What was taken away is kept in {found.backup}"],
    }
    yield "\n".join([*found.notes, *ending.get(found.action, [])])


def _report(found: "MorningReport", status: int = 0) -> Answer:
    from nightlab.night.text import markdown

    return Answer(found, markdown(found).rstrip(), status)


def _state_text(state: "NightState") -> str:
    from nightlab.night.window import clock_text

    if state.config_error and not state.paused:
        return f"No night can start until this is fixed: {state.config_error}"
    if state.paused:
        stopping = f"Night {state.running} is stopping. " if state.running else ""
        return f"{stopping}Nights are paused until `nightlab night continue`."
    if state.running:
        return f"Night {state.running} is running."
    if state.resumable:
        return f"`nightlab night run --resume` goes on with {state.resumable}."
    if state.scheduled:
        return f"The next night starts {clock_text(state.next_start)}."
    return "None is scheduled: `nightlab night run` starts one now, `nightlab night schedule` every night."


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise InputError(f"--to: {error}.") from error
