"""From `--cluster` to an executor. Ray is imported only once a cluster is named."""

import contextlib
import re
from collections.abc import Sequence

from nightlab.errors import InputError
from nightlab.execute.contract import AnySandbox, Executor
from nightlab.execute.local import LocalExecutor
from nightlab.problem.environment import require_extra
from nightlab.sandbox import Limits, Sandbox, SandboxKind, View, settled


def checked_cluster(text: str | None) -> str | None:
    """None is this machine, without Ray. Nothing is contacted."""
    if text is None or text == "none":
        return None
    address = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", text)
    if text not in ("local", "auto") and not (address and 0 < int(address[1]) < 65536):
        raise InputError(
            f"--cluster: '{text}' is not HOST:PORT, local, auto or none. Give the address that `ray start --head` "
            "printed, and run nightlab on one of the cluster's nodes."
        )
    require_extra("ray", "--cluster")
    return text


def connected(cluster: str | None) -> contextlib.AbstractContextManager[None]:
    """Keeps the connection, or the local cluster, alive between one executor and the next."""
    if not checked_cluster(cluster):
        return contextlib.nullcontext()
    from nightlab.execute.cluster.connection import connection

    return connection(str(cluster))


def open_executor(
    cluster: str | None,
    kind: SandboxKind,
    limits: Limits,
    workers: int | None,
    view: View,
    *,
    gpu: bool = False,
    requirements: Sequence[str] = (),
    extra: str | None = None,
) -> Executor:
    """With no number of `workers`, all that there are. `requirements` and `extra` are what a node must match."""
    if not checked_cluster(cluster):
        return LocalExecutor(kind, limits, workers, view, gpu=gpu)
    from nightlab.execute.cluster.executor import RayExecutor
    from nightlab.execute.cluster.terms import terms_for

    return RayExecutor(str(cluster), terms_for(settled(kind), limits, view, requirements, extra), workers, gpu=gpu)


def open_sandbox(kind: SandboxKind, view: View, cluster: str | None) -> AnySandbox:
    """One sandbox, here or on a cluster."""
    if not checked_cluster(cluster):
        return Sandbox(kind, view=view)
    from nightlab.execute.cluster.line import RemoteSandbox

    return RemoteSandbox(open_executor(cluster, kind, Limits(), 1, view))
