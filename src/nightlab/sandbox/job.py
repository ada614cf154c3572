"""What goes into a sandbox, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from nightlab.failures import FailureKind
from nightlab.sandbox.packing import Packed

Respond = Callable[[Any], object]  # answers the questions of a running job
OUTPUT_KEPT = 2000


@dataclass(frozen=True)
class Limits:
    """What one trial may use."""

    memory_mb: int = 2048
    threads: int = 1
    processes: int = 64  # threads count too
    output_mb: int = 8
    scratch_mb: int = 256
    mapped_mb: int = 0  # the problem's data, which may be mapped and does not count as memory
    usual_mb: int | None = None  # what a cluster sets aside for it, where `memory_mb` is far more than it needs


@dataclass(frozen=True)
class Job:
    """Files to run in a sandbox, with their input and time limit."""

    files: Mapping[str, str | bytes]
    instance: Packed  # from `encode` or `pack`
    seed: int
    time_limit: float
    imports: Sequence[str] = ()  # libraries to load before the clock starts
    entry: str = "solver.py"  # the file with `solve`
    command: str | None = None  # in place of `solve`
    # The solution of a build or a warm-up is the files that it made, as arrays of bytes by name.
    step: Literal["solve", "build", "warm_up", "shell"] = "solve"
    warm_up_limit: float = 0.0  # the time limit that `solve` is told in a warm-up
    warm: Sequence[str] = ()  # libraries for the helper to import once, for all later jobs; never a candidate's choice
    deadline: float | None = None  # it is stopped after so many seconds as outrun, and still told `time_limit`
    # Of a shell command in a repository, which takes a view with an `Overlay`:
    layers: Sequence[str] = ()  # over the tree, topmost first
    kept_as: str | None = None  # the layer that gets what it writes
    held_out: bool = False  # it sees the overlay's `held`


@dataclass(frozen=True)
class Run:
    """Either a solution, or the failure: a line that names it, perhaps followed by a traceback."""

    solution: Any
    failure: str | None = None
    seconds: float = 0.0
    output: str = ""  # the end of what it printed
    profile: dict[str, int] = field(default_factory=dict)  # milliseconds by FILE:LINE:FUNCTION, self-reported
    cut_off: bool = False  # by the deadline
    failure_kind: FailureKind | None = None


class Request(NamedTuple):
    """A job, encoded for the helper."""

    order: bytes  # all that the helper itself reads
    job: bytes
    instance: Packed
    time_limit: float


class Remains(NamedTuple):
    """What a trial left behind."""

    end: str  # why the helper ended it
    status: int
    seconds: float
    killer: str | None  # the signal that ended it, as its own system describes it
    output: str
    head: bytes  # of its mailbox, with any error and the profile
    solution: bytes
