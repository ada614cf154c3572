"""What the driver knows of a cluster's nodes, and which of them a task may go to."""

import sys
import time
from collections.abc import Collection, Mapping

import ray

from nightlab.errors import SandboxError

_FRESH = 1.0  # seconds


class Nodes:
    """The cluster's nodes that can take a trial, as last seen."""

    def __init__(self, needs: Mapping[str, float]) -> None:
        """`needs` are one trial's, by Ray's names for resources."""
        self._needs = {name: amount for name, amount in needs.items() if amount}
        self._slots: dict[str, int] = {}  # of the nodes that are alive and large enough
        self._names: dict[str, str] = {}
        self._looked = -_FRESH
        self.machines: dict[str, str] = {}  # as far as they have said
        self.refused: dict[str, str] = {}  # with the reason
        self.look(now=True)

    def look(self, *, now: bool = False) -> bool:
        """Ask Ray again, if it is time to."""
        if not now and time.monotonic() - self._looked < _FRESH:
            return False
        before, self._slots, self._looked = self._slots, {}, time.monotonic()
        try:
            nodes = ray.nodes()
        except ray.exceptions.RayError as error:
            raise SandboxError("The cluster's head does not answer. Start it again, and resume.") from error
        for node in nodes:
            id = node["NodeID"]
            self._names[id] = f"{node['NodeManagerHostname']}/{id[:8]}"
            fits = min(int(node["Resources"].get(name, 0) // amount) for name, amount in self._needs.items())
            if node["Alive"] and fits:
                self._slots[id] = fits
        for id in before.keys() - self._slots.keys():
            print(f"Warning: the node {self._names[id]} is gone. Its unfinished trials will be rerun.", file=sys.stderr)
        return True

    def name(self, id: str) -> str:
        if id not in self._names:
            self.look(now=True)
        return self._names.get(id, id[:8])

    def refuse(self, id: str, reason: str) -> None:
        if id not in self.refused:
            self.refused[id] = reason
            print(f"Warning: the node {self.name(id)} gets no trials: {reason}", file=sys.stderr)

    @property
    def usable(self) -> set[str]:
        return self._slots.keys() - self.refused.keys()

    @property
    def all_refused(self) -> bool:
        return bool(self._slots) and not self.usable

    @property
    def slots(self) -> int:
        return sum(self._slots[id] for id in self.usable)

    def barred(self, machine: str | None, shunned: Collection[str]) -> tuple[frozenset[str], str | None]:
        """The nodes to keep a task from, and the kind to insist on: none, once every node is known to be of another.

        The `shunned` are used only if there is no choice. Naming the barred and not the allowed lets Ray use a node
        the moment that it joins.
        """
        usable = self.usable
        of_kind = {id for id in usable if not machine or self.machines.get(id, machine) == machine}
        allowed = of_kind or usable
        allowed = allowed.difference(shunned) or allowed
        return frozenset(usable - allowed).union(self.refused), machine if of_kind else None
