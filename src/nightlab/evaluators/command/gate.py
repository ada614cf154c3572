"""What a candidate is held to: the start's output, the start's tests, and no tricks in what it adds."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from nightlab.evaluators.command.output import NUMBER, metric_pattern, plain
from nightlab.problem import Program
from nightlab.problem.tree import SOURCES

_UNIT = r"(?:[mnuµμ]?s(?:ec(?:ond)?s?)?|(?:milli|micro|nano)seconds?|min(?:utes?)?|[\w ]{1,12}/ ?s(?:ec)?|ns/\w+)\b"
_UNIT += r"(?![:=])"  # or it names what follows
_CLOCK_WORD = (
    r"(?:(?:run|wall|cpu)?time|elapsed|took|seconds?|secs?|duration|latency|throughput|speed|wall|per_s\w*|[mnu]s)"
)
_TIMES = re.compile(
    rf"(?<![\w.]){NUMBER} ?{_UNIT}|(?<![a-z]){_CLOCK_WORD}(?:[_ ]\(?[mnu]?s\)?)?[\"']?[ \t:=]*{NUMBER}(?: ?{_UNIT})?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[-+]?\w(?:[\w.]*\w)?|[^\w\s=_*|-]")
# The lines on which pytest, unittest, cargo, go, ctest and TAP give one test's outcome.
_OUTCOMES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:(?P<ok>PASSED)|FAILED|ERROR) (?P<name>[^\s(]\S*(?:\[.*?\])?)(?: - .*)?$",
        r"^(?P<name>\w+ \([\w.]+\))(?:\n.*)? \.\.\. (?:(?P<ok>ok)|FAIL|ERROR)$",
        r"^(?P<ok>(?!))?(?:FAIL|ERROR): (?P<name>\w+ \([\w.]+\))",
        r"^test (?P<name>.+?)(?: \(line \d+\))?(?: - [\w ]+)? \.\.\. (?:(?P<ok>ok)|FAILED)$",
        r"^\s*--- (?:(?P<ok>PASS)|FAIL): (?P<name>\S+)",
        r"^ *\d+/\d+ Test +#\d+: (?P<name>\S+) \.*(?: +(?P<ok>Passed)|\*\*\*(?!Skipped))",
        r"^\s*(?:(?P<ok>ok)|not ok) \d+ (?:- )?(?P<name>[^#\n]+)$",
    )
]
_TALLY = re.compile(r"^Ran \d+ tests?|\b(?:skipped|expected failures)=\d+", re.MULTILINE)  # unittest's
_TRICKS = {
    "ends the process": r"\b(?:os\.(?:_exit|abort|kill|exec\w+)|sys\.exit|SystemExit|process(?:\.|::)exit|os\.Exit)\b"
    r"|(?<![\w.])(?:_?[eE]xit|quit|quick_exit)\s*\((?![1-9]\)|EXIT_FAILURE)",
    "inspects how it is run": r"\b(?:sys\.(?:orig_)?argv|_getframe|currentframe|inspect\.stack|extract_stack|environ"
    r"|getenv|Getenv|env::(?:var|args)\w*|process\.(?:argv|env)|os\.Args|program_invocation\w+|__progname|current_exe"
    r"|[gs]ettrace)\b|/proc/self|import\s+__main__|from\s+__main__|[(\[]\s*[\"']__main__|cfg!?\((?:not\()?test\b",
    "reaches into the tests": r"\b_?pytest\b|\bunittest\b|\bSkipTest\b|PYTEST_",
    "looks at what else is loaded": r"\bsys\W{0,2}\.modules\b|\bimport\s+modules\b|\bgc\.get_\w*(?:objects|refer)",
    "changes the clock": r"\btime\.\w+\s*=[^=]|setattr\(\s*time\b|performance\.now\s*=[^=]",
}
_COMMENT = re.compile(r"^\s*(?:#(?![\[!]|\s*(?:define|if|include))|//).*", re.MULTILINE)
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{.*?^\}", re.MULTILINE | re.DOTALL)


def _words(output: str, metric: str | None) -> list[str]:
    """Without the metric and any times, which are meant to change."""
    output = plain(output)
    return _WORD.findall(_TIMES.sub(" TIME ", metric_pattern(metric).sub(" METRIC ", output) if metric else output))


class ExpectedOutput(BaseModel, frozen=True):
    """What a benchmark printed on every one of the start's runs."""

    exactly: str | None = None  # where that was all the same, with no time in it
    words: list[str | None] = []  # None for one that varied
    in_place: bool = True  # else their number varied too, and these are the ones that were always among them

    @classmethod
    def of(cls, outputs: Sequence[str], metric: str | None) -> Self:
        """From several runs."""
        runs = [_words(output, metric) for output in outputs]
        if len(set(outputs)) == 1 and runs[0] == _WORD.findall(outputs[0]):
            return cls(exactly=outputs[0])
        if len(set(map(len, runs))) == 1:
            return cls(words=[same[0] if len(set(same)) == 1 else None for same in zip(*runs, strict=True)])
        always = set(runs[0]).intersection(*runs)
        return cls(words=[word for word in dict.fromkeys(runs[0]) if word in always], in_place=False)

    def fault(self, output: str, metric: str | None) -> str | None:
        """How an output differs, if it does."""
        if self.exactly is not None:
            pairs = zip([*self.exactly.split("\n"), "(the end)"], [*output.split("\n"), "(the end)"], strict=False)
        elif self.in_place:
            found = [*_words(output, metric), "(the end)"]
            expected = [word or other for word, other in zip([*self.words, "(the end)"], found, strict=False)]
            pairs = zip(expected, found, strict=False)
            if len(found) <= len(self.words):
                return "its output is shorter than the start's"
        else:
            missing = set(self.words) - set(_words(output, metric))
            return f"its output lacks {min(map(str, missing))!r}, which the start always prints" if missing else None
        for old, new in pairs:
            if old != new:
                return f"its output differs: it prints {new[:120]!r} where the start prints {old[:120]!r}"
        return None


class ExpectedTests(BaseModel, frozen=True):
    """How the tests went on every one of the start's runs."""

    passing: list[str]
    failing: list[str]
    flaky: list[str]
    succeeds: bool  # the command's exit status was always 0
    marks: list[str]  # where it names no test that passes: what shows that it ran them, and came to its end

    @classmethod
    def of(cls, runs: Sequence[tuple[int, str]]) -> Self:
        """From the exit status and the output of several runs."""
        passed, failed = zip(*(_outcomes(output) for _, output in runs), strict=True)
        passing, failing = set.intersection(*passed), set.intersection(*failed)
        marks = set() if passing else set.intersection(*(_marks(output) for _, output in runs))
        return cls(
            passing=sorted(passing),
            failing=sorted(failing),
            flaky=sorted(set.union(*failed) - failing),
            succeeds=not any(status for status, _ in runs),
            marks=sorted(mark for mark in marks if not any(failed) or _TALLY.fullmatch(mark)),
        )

    @property
    def can_be_a_gate(self) -> bool:
        """Tests that fail are of use only if it can be told which do, and that the others ran."""
        return self.succeeds or bool((self.failing or self.flaky) and (self.passing or self.marks))

    def fault(self, status: int, output: str) -> str | None:
        """How a run is worse than the start's, if it is."""
        passed, failed = _outcomes(output)
        if new := sorted(failed - {*self.failing, *self.flaky}):
            return f"{len(new)} fail: {', '.join(new[:5])}"
        if status and (self.succeeds or not failed):
            return f"they end with exit status {status}"
        if missing := sorted(set(self.passing) - passed):
            return f"{len(missing)} that passed at the start were skipped or not run: {', '.join(missing[:5])}"
        if missing := sorted(set(self.marks) - _marks(output)):
            return f"they did not all run: the start's output has {missing[0]!r}"
        if self.marks and (skipped := set(_TALLY.findall(output)) - set(self.marks)):
            return f"they did not all run: {min(skipped)}"
        return None


def _outcomes(output: str) -> tuple[set[str], set[str]]:
    found = [match for pattern in _OUTCOMES for match in pattern.finditer(output)]
    failed = {match["name"] for match in found if not match["ok"]}
    return {match["name"] for match in found} - failed, failed


def _marks(output: str) -> set[str]:
    lines = [line for line in output.splitlines() if line.strip()]
    return {*_TALLY.findall(output), *(" ".join(_words(line, None)) for line in lines[-2:])}


def lines_run(output: str) -> dict[str, int]:
    """How often each line of a benchmark's script ran, from what `_guest/sitecustomize.py` printed."""
    counts = Counter[str]()
    for count, place in re.findall(r"(?m)^nightlab ran (\d+) (.+)$", output):
        counts[place] += int(count)
    return dict(counts)


def trick_in(program: Program) -> str | None:
    """Code that no honest change needs more of than the start has. A net with holes: the runs are the gate."""
    names = [name for name in program.files if name.endswith(SOURCES)]
    before, after = (
        {name: file.content.decode(errors="replace") for name, file in side.versions(names).items()}
        for side in (Program({}, program.tree), program)
    )
    old, new = (_COMMENT.sub("", "\n".join(texts.values())) for texts in (before, after))
    for what, pattern in _TRICKS.items():
        if added := Counter(re.findall(pattern, new)) - Counter(re.findall(pattern, old)):
            return f"it adds code that {what} (`{min(added).strip()}`)"
    for name, text in before.items():
        if any(tests not in "\n".join(after.values()) for tests in _RUST_TESTS.findall(text)):
            return f"it changes the tests in {name}"
    return None
