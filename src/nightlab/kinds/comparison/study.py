"""A comparison in the ledger: a study whose start program is the control, and whose one candidate is the treatment."""

from nightlab.errors import InputError
from nightlab.kinds.comparison.terms import ComparisonTerms
from nightlab.kinds.hypothesis.records import Entry, digest
from nightlab.ledger import Ledger
from nightlab.study.inputs import say_if_text_edited
from nightlab.study.study import COMPARISON, Study, Watcher


class ComparisonStudy(Study):
    """Its file, terms and evidence are in a hypothesis's row."""

    kind = COMPARISON

    def __init__(self, ledger: Ledger, name: str, watcher: Watcher | None = None) -> None:
        super().__init__(ledger, name, watcher)
        self.entry = Entry(ledger, name)

    @property
    def terms(self) -> ComparisonTerms | None:
        """None until there is a treatment."""
        return ComparisonTerms.model_validate(terms) if (terms := self.entry.row.terms) else None

    def locked_terms(self) -> ComparisonTerms:
        """Raises InputError unless the study still is what was agreed."""
        row, terms = self.entry.row, self.terms
        assert terms
        agreed = row.lock, terms.problem_sha256, terms.time_limit, terms.control_id, terms.treatment_id
        programs = (self.program(id).id for id in (self.standing.start, terms.treatment_id))
        if (terms.sha256, digest(self.frozen.first_inputs), self.settings.time_limit, *programs) != agreed:
            raise InputError(f"The terms of {self.name} have changed since they were locked. Start a new study.")
        say_if_text_edited(self, row.path, self.ledger.text(terms.file_sha256))
        return terms
