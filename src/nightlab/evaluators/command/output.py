"""A command's result, and the metrics in what it printed."""

import re
from collections.abc import Mapping
from dataclasses import replace

from nightlab.failures import FailureKind
from nightlab.sandbox import Run

NUMBER = r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VALUE = rf"({NUMBER}|[-+]?(?i:nan|inf(?:inity)?)\b)"
_LINE = re.compile(rf"\s*(?:METRIC\s+(.{{1,100}}?)|([\w/.-]{{1,60}}))\s*[:=]\s*{_VALUE}\s*")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def checked(run: Run) -> Run:
    """A command could have written to the mailbox, in which its result comes back."""
    match run.solution:
        case {"status": int(), "stdout": str(), "stderr": str()}:
            return run
    return run if run.failure else replace(run, failure="it gave no result", failure_kind=FailureKind.MALFORMED)


def plain(output: str) -> str:
    """Without a terminal's colours."""
    return _COLOUR.sub("", output)


def metrics_in(output: str) -> dict[str, float]:
    """Those that have a line to themselves, each with its last value."""
    lines = (_LINE.fullmatch(line) for line in plain(output).splitlines() if len(line) < 300)
    return {line[1] or line[2]: float(line[3].replace(",", "")) for line in lines if line}


def metric_pattern(metric: str) -> re.Pattern[str]:
    """`NAME: 1.2`, `NAME=1.2`, `METRIC NAME=1.2`, or the same in JSON."""
    return re.compile(rf"(?<![\w./-]){re.escape(metric)}[\"']?[ \t]*[:=][ \t]*[\"']?{_VALUE}")


def metric_in(metric: str, result: Mapping[str, str]) -> float | None:
    """Its last value on stdout, else on stderr. A `METRIC` line with just that name comes before any other."""
    for output in map(plain, (result["stdout"], result["stderr"])):
        stated = re.findall(rf"(?m)^METRIC {re.escape(metric)}={_VALUE}", output)
        if values := stated or metric_pattern(metric).findall(re.sub(r"(?m)^METRIC [^=\n]*=\S*$", "", output)):
            return float(values[-1].replace(",", ""))
    return None
