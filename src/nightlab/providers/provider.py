"""What every provider takes, gives and raises."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

if TYPE_CHECKING:
    from nightlab.providers.config import ModelsConfig

MAX_ANSWER_BYTES = 16 << 20
LONGEST_REPLY = 128_000  # tokens, with the thinking: the most that today's models write
LONGEST_WAIT = 31 * 86400
_MOST_TOKENS, _MOST_DOLLARS = 10**8, 10**4  # of one call; beyond them, a figure is nonsense

Stop = Literal["end", "length", "filtered"]
Origin = Literal["hosted", "own"]  # a service that bills its calls, or a model server that the user runs
ErrorKind = Literal[
    "auth",  # not logged in, or logged in in a way that would bill an API key
    "missing",  # its CLI is not installed
    "quota",  # a rate or usage limit
    "unknown_model",
    "refused",  # the request itself was turned down: too long, or with a setting that the model lacks
    "overload",  # also a server that cannot be reached
    "timeout",
    "garbage",  # an answer that does not follow the protocol
]
_NEVER_BILLED = ("auth", "missing", "quota", "unknown_model", "refused")


@dataclass(frozen=True)
class ToolSpec:
    """A function that a model may call."""

    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


@dataclass(frozen=True)
class ToolCall:
    """A model's request to call a function."""

    id: str
    name: str
    arguments: str  # JSON, unless the model has erred


@dataclass(frozen=True)
class Turn:
    """An earlier reply that called tools, with what each gave."""

    route: str
    text: str
    calls: Sequence[ToolCall]
    native: Any  # see `Reply`
    results: Sequence[str] = ()

    @property
    def answered(self) -> list[tuple[ToolCall, str]]:
        """Each call with its result."""
        return list(zip(self.calls, self.results, strict=True))

    def __str__(self) -> str:
        calls = (f"You called {call.name} with {call.arguments}\nIt gave:\n{result}" for call, result in self.answered)
        return "\n\n".join(["## An earlier turn of yours", *filter(None, [self.text]), *calls])


@dataclass(frozen=True)
class Prompt:
    """What a model is sent: its instructions and one message; with tools, also the turns that have followed."""

    system: str
    user: str
    tools: Sequence[ToolSpec] = ()
    turns: Sequence[Turn] = ()

    def __str__(self) -> str:
        return f"{self.system}\n\n{self.user}"

    @property
    def size(self) -> int:
        """No fewer than the bytes that the model reads."""
        text = json.dumps(asdict(self), ensure_ascii=False) if self.tools or self.turns else str(self)
        return len(text.encode(errors="replace"))

    def retold(self, count: int | None = None) -> "Prompt":
        """With its first `count` turns, or all, as part of the message."""
        told = self.turns[:count]
        return replace(self, user="\n\n".join([self.user, *map(str, told)]), turns=self.turns[len(told) :])


@dataclass(frozen=True)
class ModelRequest:
    """One attempt's input."""

    model: str
    prompt: Prompt
    max_tokens: int | None = None  # of the reply, with its thinking. The budget depends on it being passed on
    max_cost: float | None = None  # the dollars that the budget holds for this attempt
    unchanged: int = 0  # so many characters of `prompt.user` began the earlier calls too, and are worth caching


@dataclass(frozen=True)
class Billing:
    """What the allowance must know of a provider, beside its models' prices."""

    free: bool = False  # whatever the model
    local: bool = False  # on the user's own machine or network: free, unless it shows a price
    address: str | None = None  # the same model has different prices at different vendors
    can_cap: bool = True  # whether `max_tokens` bounds all that is paid for
    requests: int = 1  # an attempt costs at most as much as so many requests of full length
    is_gateway: bool = False  # not the vendor's own server, so that it has to show that it keeps to a cap


@dataclass(frozen=True)
class Usage:
    """The tokens that an attempt is billed for."""

    input_tokens: int  # those read from a cache and written to one included
    output_tokens: int  # the thinking included
    cached_tokens: int = 0
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Overage:
    """A subscription has billed a reply on top of its plan."""

    seconds: float | None = None  # until the plan covers calls again, if that is stated
    whole_plan: bool = False  # the provider's other models would be billed too


@dataclass(frozen=True)
class Reply:
    """What a model answered. One that was cut off or filtered is still a reply."""

    text: str  # without any reasoning that came in a field of its own
    stop: Stop = "end"
    model: str | None = None  # as the provider names it
    usage: Usage | None = None
    cost: float | None = None  # in dollars at API prices, if the provider reports it
    overage: Overage | None = None
    calls: Sequence[ToolCall] = field(default_factory=list)
    native: Any = None  # with calls: the message as the provider wants it back, with its signed reasoning; JSON
    origin: Origin | None = None  # who really answered, if the reply shows that

    def believable(self) -> "Reply":
        """Without figures that cannot be true. The call is then charged as one whose cost nobody knows."""
        counts = vars(self.usage).values() if self.usage else ()
        usage = self.usage if all(0 <= count <= _MOST_TOKENS for count in counts) else None
        return replace(self, usage=usage, cost=believable_cost(self.cost))


def believable_cost(cost: float | None) -> float | None:
    """None for a cost that no call can have."""
    return cost if cost is not None and 0 <= cost <= _MOST_DOLLARS else None


class ModelError(Exception):
    """An attempt that gave no reply. Its kind decides whether the model is tried again, rests or is off."""

    adjusted = False  # the provider will word its next request differently, so that another try is worth it

    def __init__(
        self, kind: ErrorKind, message: str, *, reset_after: float | None = None, cost: float | None = None
    ) -> None:
        """`reset_after` is how many seconds the provider says to wait. `cost` is None if the attempt may be billed."""
        super().__init__(" ".join(message.split())[:400])
        self.kind = kind
        self.reset_after = reset_after and min(reset_after, LONGEST_WAIT)
        self.cost = 0.0 if cost is None and kind in _NEVER_BILLED else believable_cost(cost)


class Provider(Protocol):
    """A way to reach models. Write `complete`, and set whichever of the other members differs from its default.

    Each call runs in an event loop of its own, and is cancelled at its time-out or when the study stops.
    The module is imported in many commands, so it should import a slow library only in the method that uses it.
    """

    default_model: ClassVar[str | None] = None  # what the provider's bare name stands for
    aliases: ClassVar[Mapping[str, str]] = {}  # short names of its models
    address_variable: ClassVar[str | None] = None  # ends in _BASE_URL or _HOST; a study remembers its value
    variables: ClassVar[Sequence[str]] = ()  # others that a scheduled night needs; never a secret
    takes_tools: ClassVar[bool] = False  # whether `complete` passes on a prompt's tools and turns
    billing: Billing = Billing()
    config: "ModelsConfig"

    def __init__(self, config: "ModelsConfig") -> None:
        self.config = config

    def lacking(self) -> str | None:
        """What the user must set up first, as far as that shows without starting or sending anything."""
        return None

    async def preflight(self) -> None:
        """Raise ModelError if no call should be made. It spends nothing."""
        return

    async def complete(self, request: ModelRequest) -> Reply:
        """One physical attempt, with no retry. Raises ModelError and nothing else."""
