"""Runs a solver once on the instance that shell.py has saved, for the profile. Its argument is the time limit."""

import collections
import importlib
import pickle
import sys
from collections.abc import Generator
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, "")
    instance = pickle.loads(Path("instance.pickle").read_bytes())
    result = importlib.import_module("solver").solve(instance, 0, float(sys.argv[1]))
    if isinstance(result, Generator):
        collections.deque(result, maxlen=0)
