"""All that is agreed before a comparison's first trial, and locked."""

from collections.abc import Iterator

from pydantic import BaseModel

from nightlab.decide.effect import Effect
from nightlab.kinds.hypothesis.records import digest
from nightlab.study.frozen import some_of
from nightlab.study.wording import counted


class ComparisonTerms(BaseModel, frozen=True):
    """What a comparison will test, and how. The lock covers every field, so a new one would break stored locks."""

    thesis: str
    file_sha256: str
    problem: str
    problem_sha256: str  # of its verifier, instances and limits
    measure: str  # what the score is
    direction: str
    instances: str  # those of the test, in words
    time_limit: float
    control: str  # in words
    treatment: str
    control_id: str
    treatment_id: str
    files: list[str]  # in which the two differ
    diff: str  # from the control to the treatment; the end of a very long one is cut
    left_out: list[str]  # files that came with either, and that no trial gets
    same_code: bool  # they differ only in comments and layout
    written_by: str | None  # the model or agent that wrote the treatment
    smallest_effect: float
    relative: bool  # that is a share of the control's score, and not in the score's units

    @property
    def sha256(self) -> str:
        """The lock."""
        return digest(self.model_dump(mode="json"))

    @property
    def effect(self) -> Effect:
        """The smallest that matters."""
        return Effect(self.smallest_effect, self.relative)

    @property
    def effect_text(self) -> str:
        """As it was typed: 2%, or 0.01."""
        return f"{100 * self.smallest_effect:.10g}%" if self.relative else f"{self.smallest_effect:.10g}"

    @property
    def tested(self) -> str:
        """The statement that a verdict is about. No word of it comes from the thesis."""
        files = some_of(self.files, ", ") if len(self.files) < 4 else counted(len(self.files), "file")
        return (
            f"The treatment ({self.treatment}), which changes {files}, gives a "
            f"{'higher' if self.direction == 'max' else 'lower'} {self.measure} than the control ({self.control}) on "
            f"{self.instances}. A gain under {self.effect_text} is too small to matter."
        )

    def rows(self) -> Iterator[tuple[str, str]]:
        """In words, for consent."""
        yield "Tested", self.tested
        if self.thesis:
            yield "Thesis", f"{self.thesis} (The verdict is about the change, whatever the thesis calls it.)"
        yield "Trials", f"Pairs with the same fresh seed, up to {self.time_limit:g} s a run. A pilot sets their number."
        yield from self.remarks()

    def remarks(self) -> Iterator[tuple[str, str]]:
        """What a reader of the diff might not expect."""
        if self.left_out:
            yield "Left out", f"{some_of(self.left_out, ', ')}: not editable, so both run with the problem's own files."
        if self.same_code:
            yield "Note", "The two differ only in comments or layout."
