"""The driver's side. A trial, or a pair of them, is one Ray task, which is sent again if its node is lost."""

import collections
import contextlib
import functools
import pickle
import queue
import sys
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from nightlab.errors import SandboxError
from nightlab.execute.cluster.connection import connection
from nightlab.execute.cluster.terms import NodeTerms, code_digest
from nightlab.execute.contract import Executor, Outcome, Placement, Site, Task, Then

MOST_LOSSES = 8  # of one task
PATIENCE = 600.0  # seconds without a node
_AHEAD = 256  # tasks that wait in Ray's queue, where an autoscaler can see them
_TICK = 0.25


@dataclass(eq=False)
class _Group:
    """Tasks that run one after the other in one sandbox."""

    machine: str | None
    then: Then[Any]
    tasks: dict[int, Task[Any]] = field(default_factory=dict)  # by place
    barred: frozenset[str] = frozenset()
    lost_on: list[str] = field(default_factory=list)  # a node for each loss; "" where Ray did not say


class RayExecutor(Executor):
    """Runs tasks on the nodes of a Ray cluster."""

    def __init__(self, cluster: str, terms: NodeTerms, workers: int | None, *, gpu: bool = False) -> None:
        """With `gpu`, each trial has one to itself, if the cluster has any."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(connection(cluster))
            import ray

            from nightlab.execute.cluster.nodes import Nodes
            from nightlab.execute.cluster.parcels import Store

            limits, cards = terms.limits, int(gpu and ray.cluster_resources().get("GPU", 0) >= 1)
            memory = limits.usual_mb or limits.memory_mb
            self._size = f"{limits.threads} cores, {memory} MB and {cards} GPUs"
            self._nodes = Nodes({"CPU": limits.threads, "memory": memory << 20, "GPU": cards})
            needs = {"num_cpus": limits.threads, "memory": memory << 20, "num_gpus": cards}
            self._function = ray.remote(max_retries=0, max_calls=0, enable_task_events=False, **needs)(_entry())
            self._resources = stack.pop_all()
        self._ray, self._terms, self._most = ray, pickle.dumps(terms), workers
        self._store = Store(sends_trees=cluster != "local")
        self._barring = functools.lru_cache(32)(self._function_barring)
        self._waiting: collections.deque[_Group] = collections.deque()
        self._flying: dict[Any, _Group] = {}
        self._landed: queue.SimpleQueue[tuple[Any, Any]] = queue.SimpleQueue()
        self._stopped = False
        self._alone_since: float | None = None

    @property
    def workers(self) -> int:
        self._nodes.look()
        return self._most or max(self._nodes.slots, 1)

    def start(self, tasks: Sequence[Task[Outcome]], placements: Sequence[Placement], then: Then[Outcome]) -> None:
        self._waiting.extend(_groups(tasks, placements, then))
        self._send()

    def wait(self) -> None:
        while True:
            self._waiting.extendleft(self._stranded())
            self._send()
            try:
                ref, future = self._landed.get(timeout=_TICK)
            except queue.Empty:
                continue
            if not (group := self._flying.pop(ref, None)):
                continue
            if done := self._results(group, future.result):
                break
            self._waiting.appendleft(group)
        self._send()  # first, since `then` verifies the result
        for place, outcome in zip(group.tasks, done[0], strict=True):
            group.then(place, outcome, done[1])

    def _send(self) -> None:
        while self._waiting and len(self._flying) < (self._most or 2 * self._nodes.slots + _AHEAD):
            group = self._waiting.popleft()
            group.barred, machine = self._nodes.barred(group.machine, group.lost_on)
            parcel, parts = self._store.pack([*group.tasks.values()])
            ref = self._barring(group.barred).remote(code_digest(), self._terms, machine, parcel, *parts)
            self._flying[ref] = group
            ref.future().add_done_callback(functools.partial(lambda ref, done: self._landed.put((ref, done)), ref))

    def _function_barring(self, nodes: frozenset[str]) -> Any:
        selector = {"ray.io/node-id": f"!in({','.join(sorted(nodes))})"}
        return self._function.options(label_selector=selector) if nodes else self._function

    def _results(self, group: _Group, reply: Callable[[], Any]) -> tuple[list[Any], Site] | None:
        """None if the group is to run again. Nothing that befalls a node is ever a result."""
        errors = self._ray.exceptions
        try:
            node, verdict, text, results = reply()
        except errors.RayTaskError as error:  # a bug in the task, which is ours
            raise error.cause from error
        except errors.RayError as error:
            node, verdict, text, results = "", "lost", str(error), b""
        if verdict == "lost":
            group.lost_on.append(node)
            if len(group.lost_on) >= MOST_LOSSES:
                cause = text.strip().partition("\n")[0]
                raise SandboxError(
                    f"A trial was lost {MOST_LOSSES} times on the cluster: {cause}\nFix the cluster, and resume."
                )
            return None
        if verdict == "refused":
            self._nodes.refuse(node, text)
            return None
        self._nodes.machines[node] = text
        if verdict == "elsewhere":
            return None
        # The worker made this pickle, from what the sandbox's channel let through.
        return pickle.loads(results), Site(self._nodes.name(node), text)

    def _stranded(self) -> list[_Group]:
        """Take back the tasks that wait for a kind of machine which is gone. Raises if there is nothing to wait for."""
        nodes = self._nodes
        if self._stopped:
            raise SandboxError("The sandbox stopped.")
        looked = nodes.look()
        if nodes.all_refused:
            node, reason = next(reversed(nodes.refused.items()))
            raise SandboxError(f"No node of the cluster can run trials. On {nodes.name(node)}: {reason}")
        if not looked:
            return []
        if not (usable := nodes.usable):
            self._wait_for_a_node()
            return []
        self._alone_since = None
        return [self._take_back(ref) for ref, group in [*self._flying.items()] if usable <= group.barred]

    def _wait_for_a_node(self) -> None:
        if self._alone_since is None:
            self._alone_since = time.monotonic()
            print(f"Waiting for a node with the {self._size} that a trial needs.", file=sys.stderr)
        if time.monotonic() - self._alone_since > PATIENCE:
            raise SandboxError(
                f"For {PATIENCE:g} s the cluster has had no node with {self._size}. Add one, and resume."
            )

    def _take_back(self, ref: Any) -> _Group:
        self._ray.cancel(ref, force=True)  # a worker's sandbox ends with it
        return self._flying.pop(ref)

    def stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        self.stop()
        with self._resources:
            for ref in [*self._flying]:
                self._take_back(ref)


def _groups(tasks: Sequence[Task[Outcome]], placements: Sequence[Placement], then: Then[Outcome]) -> list[_Group]:
    groups: dict[Hashable, _Group] = {}
    for place, placement in enumerate(placements or [Placement()] * len(tasks)):
        key = place if placement.pair is None else (placement.pair,)
        groups.setdefault(key, _Group(placement.machine, then)).tasks[place] = tasks[place]
    return [*groups.values()]


def _entry() -> Callable[..., tuple[str, str, str, bytes]]:
    """A nested function travels whole, so it can answer from a node that has another nightlab, or none."""

    def nightlab_trial(code: str, terms: bytes, machine: str | None, parcel: bytes, *parts: Any) -> Any:
        import ray

        node = ray.get_runtime_context().get_node_id()
        try:
            from nightlab.execute.cluster import terms as own
            from nightlab.execute.cluster.worker import serve
        except ImportError as error:
            return node, "refused", f"{error}; install the driver's nightlab there", b""
        if own.code_digest() != code:
            return node, "refused", "its nightlab is not the driver's; install the same one there", b""
        return node, *serve(terms, machine, parcel, parts)

    return nightlab_trial
