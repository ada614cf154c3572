"""`resume`, `finish`, `show`, `ask` and `tell` serve every kind of study. A kind is a module with those functions."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, cast

from nightlab.kinds.explore.records import KIND, PYTHON
from nightlab.ledger import Ledger
from nightlab.ledger.ledger import LabPath

if TYPE_CHECKING:
    from nightlab.study.create import Options

StrPath = str | os.PathLike[str]
Files = Sequence[Path] | Mapping[str, str]
Watch = Callable[[Any], None] | None  # an improve study gives it a `Progress`, and a world a line of text

_MODULES = {"improve": "improving", "explore": "exploring", "hypothesis": "hypotheses", "comparison": "comparisons"}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a study, which is left ready to resume."""

    def __init__(self, summary: Any) -> None:
        super().__init__(f"resume({summary.study!r}) goes on from here")
        self.summary = summary


class Kind(Protocol):
    """Each gives a pydantic model. A summary has `study`, `status` and `message`; `ask` has `brief` and `folder`."""

    def resume(self, study: str, lab: LabPath, watch: Watch) -> Any: ...

    def change(self, study: str, lab: LabPath, options: "Options") -> None: ...

    def finish(self, study: str, lab: LabPath, watch: Watch) -> Any: ...

    def show(self, study: str, lab: LabPath) -> Any: ...

    def ask(self, study: str, lab: LabPath, out: Path | None) -> Any: ...

    def tell(self, study: str, lab: LabPath, files: Files, idea: str, parent: str | None, watch: Watch) -> Any: ...


def kind_of(study: str, lab: LabPath) -> str:
    """An entry that is no study, such as a draft, goes to `improve`, which says what it is."""
    if study == PYTHON and not Ledger.exists(lab):  # the built-in world is in every lab
        return KIND
    with Ledger(lab) as ledger:
        kind = KIND if study == PYTHON and not ledger.studies.first(name=study) else ledger.study(study).kind
    return kind if kind in _MODULES else "improve"


def kind(study: str, lab: LabPath) -> Kind:
    """The module that serves this study."""
    return cast(Kind, import_module(f"nightlab.api.{_MODULES[kind_of(study, lab)]}"))
