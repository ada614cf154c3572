"""A hypothesis study after its terms are locked: an improve study, with the null as its start program."""

from pathlib import Path

from nightlab.errors import InputError
from nightlab.kinds.hypothesis.records import KIND, Entry, digest
from nightlab.kinds.hypothesis.task import HypothesisTask
from nightlab.kinds.hypothesis.terms import HypothesisTerms
from nightlab.ledger import Ledger
from nightlab.problem import Problem
from nightlab.study.inputs import say_if_text_edited
from nightlab.study.study import Study, Watcher


class HypothesisStudy(Study):
    kind = KIND

    def __init__(self, ledger: Ledger, name: str, watcher: Watcher | None = None) -> None:
        super().__init__(ledger, name, watcher)
        self.entry = Entry(ledger, name)
        self.terms = HypothesisTerms.model_validate(self.entry.row.terms)

    def problem_at(self, folder: Path | str) -> Problem:
        return HypothesisTask(str(folder), self.terms, self.settings.sandbox)

    def check_lock(self) -> None:
        row, terms = self.entry.row, self.terms
        agreed = (row.lock, row.lock, terms.task_sha256, terms.time_limit, terms.tune)
        found = (digest(row.terms), terms.sha256, digest(self.frozen.first_inputs), self.settings.time_limit)
        if (*found, self.settings.search.tune) != agreed:
            raise InputError(f"The terms of {self.name} have changed since they were locked. Start a new study.")
        say_if_text_edited(self, row.path, self.ledger.text(terms.file_sha256))
