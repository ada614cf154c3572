"""What a node must be, for its trials to mean what the driver's would."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from nightlab.errors import SandboxError
from nightlab.files import sha256
from nightlab.problem.data_files import DataFiles
from nightlab.problem.environment import packages_for, require_the_same, requirements_of_extra, version_of, versions_in
from nightlab.sandbox import Limits, SandboxKind, View, in_container
from nightlab.sandbox.selfcheck import self_check


@dataclass(frozen=True)
class NodeTerms:
    """The sandbox, libraries and tools that a node must provide."""

    kind: SandboxKind
    limits: Limits
    view: View  # the driver's
    requirements: Sequence[str]
    libraries: Sequence[str]
    inventory: Mapping[str, str]

    @functools.cached_property
    def key(self) -> str:
        return sha256(repr(self))[:16]

    def own_view(self) -> View:
        """On a node. The first use may install the problem's packages, which the driver has installed already."""
        if not self.view.packages:
            return self.view
        return replace(self.view, packages=packages_for(self.requirements, agreed=True))

    def check(self) -> None:
        """On a node. Raises a NightlabError that says why it cannot be used."""
        require_the_same(_inventory(self.own_view(), self.libraries), self.inventory)
        # Twice, since a node that is busy starting its workers may miss the check's short deadline.
        if self.kind != "none" and _broken(self.kind) and (broken := _broken(self.kind)):
            raise SandboxError(f"its sandbox fails the self-check ({', '.join(broken)}); see `nightlab doctor` there")


def _broken(kind: SandboxKind) -> list[str]:
    return [finding.promise for finding in self_check(kind) if not finding.holds]


def terms_for(
    kind: SandboxKind, limits: Limits, view: View, requirements: Sequence[str], extra: str | None
) -> NodeTerms:
    """The terms, from what this machine has."""
    of_extra = [need.name for need in requirements_of_extra(extra)] if extra else []
    libraries = [] if in_container(kind) else ["numpy", "scipy", "numba", *of_extra]
    return NodeTerms(kind, limits, view, requirements, libraries, _inventory(view, libraries))


def _inventory(view: View, libraries: Sequence[str]) -> dict[str, str]:
    """What a candidate may rely on. Were any of it lacking on a node, the candidate would take the blame."""
    installed = (found for name in libraries for found in [*metadata.distributions(name=name)][:1])
    found = {package.name: package.version.partition("+")[0] for package in installed}  # torch's +cpu is the device's
    found |= versions_in(view.packages) if view.packages else {}
    found |= {str(compiler): version_of(compiler) for compiler in view.compilers if compiler.exists()}
    digests = DataFiles(view.data).digests
    return found | {f"the data {view.data[name]}": f"SHA-256 {digest[:16]}" for name, digest in digests.items()}


@functools.cache
def code_digest() -> str:
    """Of the part of nightlab that runs on nodes."""
    package, parts = Path(__file__).parents[2], ("evaluators", "execute", "sandbox")
    return sha256(b"".join(path.read_bytes() for part in parts for path in sorted((package / part).rglob("*.py"))))
