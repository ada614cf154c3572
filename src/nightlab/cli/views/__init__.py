"""How each kind of study is shown: a module here, named as the kind is."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol, cast

from nightlab.cli.commands import Answer, Output
from nightlab.cli.output import INTERRUPTED, say

Watch = Callable[[Any], None]


class KindView(Protocol):
    """What the terminal shows of one kind of study, while it runs and afterwards."""

    TELL_OPTIONS: str  # what `tell` needs besides the files

    def running(self) -> AbstractContextManager[Watch]: ...

    def telling(self) -> Watch | None: ...

    def say_summary(self, summary: Any, whole: bool) -> None: ...

    def say_told(self, told: Any, lab_option: str) -> None: ...


def view_for(kind: str) -> KindView:
    return cast(KindView, import_module(f"{__name__}.{kind}"))


def view_of(study: str, lab: Path | None) -> KindView:
    from nightlab.api.kinds import kind_of

    return view_for(kind_of(study, lab))


def run_and_report(action: Callable[..., Any], view: KindView, **arguments: Any) -> Output:
    """Run a study under the view's watch, and answer with its summary. Gives the exit status."""
    from nightlab.api.kinds import Interrupted

    try:
        with view.running() as watch:
            summary = action(watch=watch, **arguments)
        answer = Answer(summary, status=1, error=summary.message) if summary.status == "stopped" else Answer(summary)
    except Interrupted as interruption:
        answer = Answer(interruption.summary, status=INTERRUPTED)
    say("", err=True)  # between the progress and the result
    yield answer
    view.say_summary(answer.value, whole=False)
    return answer.status
