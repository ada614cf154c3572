"""The one registry of proposers, providers, evaluators and problems: nightlab's own, and those of installed packages.

A name stands for `module:attribute`, which is imported only when the name is used. Another package adds a name with an
entry point in the group `nightlab.proposers`, `nightlab.providers`, `nightlab.evaluators` or `nightlab.problems`.
"""

import functools
import pkgutil
from typing import Any, Literal

from nightlab.errors import InputError

Group = Literal["proposers", "providers", "evaluators", "problems"]

_PROPOSERS = {
    "tuner": "nightlab.proposers.tuner:Tuner",
    "repeat": "nightlab.proposers.repeat:Repeater",
    "agent": "nightlab.proposers.agent:OutsideAgent",
}

_PROVIDERS: dict[str, str] = {
    "claude": "nightlab.providers.claude_cli:ClaudeProvider",
    "codex": "nightlab.providers.codex_cli:CodexProvider",
    "openai": "nightlab.providers.openai_api:OpenAIProvider",
    "anthropic": "nightlab.providers.anthropic_api:AnthropicProvider",
    "google": "nightlab.providers.google_api:GoogleProvider",
    "openrouter": "nightlab.providers.openrouter_api:OpenRouterProvider",
    "ollama": "nightlab.providers.ollama_api:OllamaProvider",
}

_EVALUATORS = {
    "solver": "nightlab.evaluators.solver:SolverEvaluator",
    "training": "nightlab.evaluators.training.evaluator:TrainingEvaluator",
    "command": "nightlab.evaluators.command.evaluator:CommandEvaluator",
}

_BUILT_IN: dict[Group, dict[str, str]] = {
    "proposers": _PROPOSERS,
    "providers": _PROVIDERS,
    "evaluators": _EVALUATORS,
    "problems": {},  # the built-in ones are the folders in library/problems
}


def names(group: Group) -> list[str]:
    """Every name in a group, nightlab's own first."""
    return list(dict.fromkeys([*_BUILT_IN[group], *_installed(group)]))


def has(group: Group, name: str) -> bool:
    """Whether the name is registered. Installed packages are searched only for a name that is not built in."""
    return name in _BUILT_IN[group] or name in _installed(group)


def load(group: Group, name: str) -> Any:
    """Import what a name stands for. A package cannot take over a built-in name."""
    if name in _BUILT_IN[group]:
        return pkgutil.resolve_name(_BUILT_IN[group][name])
    if not (target := _installed(group).get(name)):
        known = ", ".join(names(group)) or "none"
        raise InputError(f"'{name}' is not among the {group} ({known}). Install the package that provides it.")
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The plugin '{name}' ({target}) cannot be loaded: {error}. Install it again.") from error


@functools.cache
def _installed(group: Group) -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import

    return {point.name: point.value for point in entry_points(group=f"nightlab.{group}")}
