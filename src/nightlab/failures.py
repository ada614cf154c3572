"""The ways in which a trial can end without a score."""

from enum import StrEnum


class FailureKind(StrEnum):
    """Why a trial has no score. Code branches on this, and the words beside it are only for people and models."""

    CRASH = "crash"  # an exception, a signal or an exit status other than 0
    BUILD = "build"  # the build command failed, or took too long
    TIME_OUT = "time-out"
    OUTRUN = "outrun"  # a timed run was stopped, since it had already lost to the leader
    MEMORY = "memory"
    OUTPUT = "output"  # it printed more than the limit
    NO_SOLUTION = "no solution"  # it ended without handing anything in
    MALFORMED = "malformed"  # what it handed in cannot be used
    INFEASIBLE = "infeasible"
    VERIFIER_ERROR = "verifier error"
    DIVERGED = "diverged"  # a training run's loss exploded
    HOPELESS = "hopeless"  # a training run was stopped early, since its validation score was far behind
    CRITERION = "failure criterion"  # a training run met one of its hypothesis's failure criteria
