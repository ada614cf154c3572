"""Keeps a study's folder in step with the ledger: the champion's files, and the git lineage."""

import shutil
from functools import cached_property
from typing import TYPE_CHECKING

from nightlab.ledger import CandidateRow
from nightlab.problem.tree import SOURCES
from nightlab.study.study import CHAMPION, FRONT, LINEAGE, Study

if TYPE_CHECKING:
    from nightlab.ledger.lineage import Changes, Lineage


class StudyFolder:
    """A study's folder, which is a view of the ledger. Use it only while holding the study's lock."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._created = study.ledger.study(study.name).created
        self._copied = 0  # candidates
        self._seen: object = None
        if study.count:  # a new study's first model call does not wait for git
            self.update()

    @cached_property
    def _lineage(self) -> "Lineage":
        from nightlab.ledger.lineage import Lineage

        study = self._study
        return Lineage(study.folder / LINEAGE, study.standing.start if study.frozen.editable.tree else None)

    @cached_property
    def _commits(self) -> int:
        return self._lineage.main_length()

    @property
    def outdated(self) -> bool:
        """By more than candidates that changed nothing."""
        return self._seen != self._standing()

    def _standing(self) -> object:
        return self._study.standing.leaders, self._study.standing.attempts, self._study.state.front

    def update(self) -> None:
        study, standing = self._study, self._study.standing
        self._add(standing.start, None, "The start program", self._created)
        while (
            row := study.ledger.candidates.first(study=study.name, number=self._copied + 1)
        ) and row.status != "pending":
            if row.fingerprint:
                self._add(row.id, row.parent, row.idea or f"Candidate {row.number}", row.created)
            self._copied += 1
        if not self.outdated:
            return
        self._seen = self._standing()
        for at, id, title, row in self._milestones()[self._commits :]:
            message = f"{title} {id}" + (f"\n\n{row.idea}\n\n{row.reason}" if row else "")
            self._lineage.advance(self._files(id), message, at, champion=title == "Champion")
            self._commits += 1
        if standing.champion != standing.start:
            champion = study.program(standing.champion)
            if champion.tree:  # an earlier champion may have left a link where this one has a folder
                shutil.rmtree(study.folder / CHAMPION, ignore_errors=True)
            champion.write(study.folder / CHAMPION)
            for row in () if champion.tree else study.ledger.candidates.all(study=study.name, status="champion"):
                for name in study.program(row.id).files.keys() - champion.files.keys():
                    (study.folder / CHAMPION / name).unlink(missing_ok=True)
        for member in study.state.front:
            study.program(member).write(study.folder / FRONT / member)

    def _add(self, id: str, parent: str | None, message: str, at: float) -> None:
        if not self._lineage.has(id):
            self._lineage.add_candidate(id, parent, self._files(id), message, at)

    def _files(self, id: str) -> "Changes":
        """Of a repository, the lineage begins with the source files that may be edited."""
        program, start = self._study.program(id), self._study.program(self._study.standing.start)
        names = {*program.files, *(start.files if start.tree else ())}
        if program.tree and not self._lineage.has(start.id):
            names.update(name for name in program.texts if name.endswith(SOURCES))
        return {name: program.version(name) for name in names}

    def _milestones(self) -> list[tuple[float, str, str, CandidateRow | None]]:
        """In the order in which they happened, so that new ones only ever come at the end."""
        study = self._study
        leaders = study.ledger.candidates.all(study=study.name, led=True)
        events = [((row.number, 0), (row.created, row.id, "Leader", row)) for row in leaders]
        for attempt in study.ledger.attempts.all(study=study.name, objective=None):
            if attempt.outcome and attempt.outcome["measurement"]:
                row = next(row for row in leaders if row.id == attempt.candidate)
                events.append(((attempt.after, attempt.number), (attempt.created, row.id, "Champion", row)))
        later = [event for _, event in sorted(events, key=lambda event: event[0])]
        return [(self._created, study.standing.start, "Start", None), *later]

    def close(self) -> None:
        if "_lineage" in vars(self):
            self._lineage.close()
