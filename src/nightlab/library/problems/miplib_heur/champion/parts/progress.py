"""What the threads know of each other."""

import threading
import time

import numpy as np


class History:
    """The best value of one side, over time."""

    def __init__(self):
        self._steps = [(0.0, np.inf)]

    def add(self, seconds, value):
        if value < self._steps[-1][1]:
            self._steps.append((seconds, value))

    def at(self, seconds):
        return next(value for then, value in reversed(self._steps[:]) if then <= seconds)


class Progress:
    def __init__(self, time_limit, deadline):
        self.time_limit, self.deadline, self._began = time_limit, deadline, time.monotonic()
        self.done, self.proved = threading.Event(), False
        self.ours, self.theirs = History(), History()  # of our searches, and of the branch and bound
        self.branched = None  # the best point of the branch and bound
        self.cuts = None  # of its root node, in its own presolved model: a matrix and its two sides

    def elapsed(self):
        return time.monotonic() - self._began

    def left(self):
        return 0.0 if self.done.is_set() else max(0.0, self.deadline - time.monotonic())
