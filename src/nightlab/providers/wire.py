"""What the providers that speak JSON over HTTP have in common."""

import contextlib
import email.utils
import functools
import importlib
import json
import os
import re
import ssl
import threading
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from pydantic import AliasPath, BaseModel, Field, ValidationError
from pydantic_core import from_json

from nightlab.providers.addresses import is_local
from nightlab.providers.config import ModelsConfig
from nightlab.providers.faults import cost_of_status, kind_of_status, seconds_until_reset
from nightlab.providers.provider import MAX_ANSWER_BYTES, Billing, ErrorKind, ModelError, ModelRequest, Provider

if TYPE_CHECKING:
    import httpx2

Shape = TypeVar("Shape", bound=BaseModel)

_MOST_REDIRECTS = 20
_ANTHROPICS_MARK = {"cache_control": {"type": "ephemeral"}}


def at(key: str, *path: str | int, default: object = None) -> Any:
    """A field of an answer's model that lies deeper in the answer."""
    return Field(default, validation_alias=AliasPath(key, *path))


class HttpProvider(Provider):
    """A provider with an address and perhaps a key. No request is retried, and no answer may be longer than 16 MiB."""

    takes_tools = True
    default_address: ClassVar[str] = ""
    key_variables: Sequence[str]  # the first that is set holds the key
    if_unreachable: ClassVar[str] = "is the server running?"
    bad_requests: ClassVar[Mapping[str, ErrorKind]] = {}  # words that show a status of 400 to be another kind of error

    def __init__(self, config: ModelsConfig, address: str | None = None) -> None:
        self.config = config
        self.address = (address or config.address(self.address_variable) or self.default_address).rstrip("/")
        self.host = urlsplit(self.address).netloc.rpartition("@")[2]
        self.key = next(filter(None, (os.environ.get(name, "").strip() for name in self.key_variables)), "")
        local = is_local(self.address, has_key=bool(self.key))
        is_gateway = not local and self.address != self.default_address
        self.billing = Billing(local=local, address=self.address, is_gateway=is_gateway)

    def lacking(self) -> str | None:
        if not self.address.startswith(("http://", "https://")):
            return f"{self.address_variable} must be a URL such as {self.default_address}"
        if not (self.key.isascii() and self.key.isprintable()):
            return f"the key in {self.key_variables[0]} has an invalid character; copy it again"
        if self.address == self.default_address and not self.key and not self.billing.local:
            return f"set {' or '.join(self.key_variables)}, or {self.address_variable} for a server of your own"
        return None

    async def preflight(self) -> None:
        """It checks nothing, and has the first call's libraries loaded while the start program is scored."""
        threading.Thread(target=self._load_libraries).start()

    def _load_libraries(self) -> None:
        with contextlib.suppress(OSError):  # the call reports it
            _ = self._certificates
        if not self.billing.free:
            importlib.import_module("genai_prices")

    def headers(self) -> dict[str, str]:
        """Those that every request has: above all the key."""
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    async def post(self, path: str, body: Mapping[str, object]) -> tuple[bytes, Mapping[str, str]]:
        """The content and headers of an answer that is no error."""
        import httpx2  # slow to import

        headers = self.headers() | {"Content-Type": "application/json"}
        try:
            async with httpx2.AsyncClient(verify=self._certificates, timeout=None) as client:
                request = client.build_request("POST", self.address + path, content=json.dumps(body), headers=headers)
                response = await self._send(client, request)
                content = bytearray()
                async for chunk in response.aiter_bytes():  # after any decompression
                    content += chunk
                    if len(content) > MAX_ANSWER_BYTES:
                        raise ModelError("garbage", f"{self.host} sent more than {MAX_ANSWER_BYTES >> 20} MiB")
        except (httpx2.ConnectError, httpx2.ProxyError, httpx2.InvalidURL) as error:  # nothing was sent
            message = f"cannot reach {self.host} ({error}); {self.if_unreachable}"
            raise ModelError("overload", message, cost=0.0) from error
        except httpx2.HTTPError as error:
            raise ModelError("overload", f"an incomplete answer from {self.host}") from error
        if not response.is_success:
            raise self.failure(response.status_code, content.decode(errors="replace"), response.headers)
        return bytes(content), response.headers

    async def _send(self, client: "httpx2.AsyncClient", request: "httpx2.Request") -> "httpx2.Response":
        """It follows a redirect only on the same host: the brief and the key go nowhere else."""
        for _ in range(_MOST_REDIRECTS):
            response = await client.send(request, stream=True)
            if not response.next_request:
                return response
            await response.aclose()
            if response.next_request.url.host != request.url.host:
                moved = f"{self.host} redirects to {response.next_request.url.host}; give that as the server's address"
                raise ModelError("refused", moved)
            request = response.next_request
        raise ModelError("garbage", f"{self.host} redirects without end")

    @functools.cached_property
    def _certificates(self) -> ssl.SSLContext:
        import httpx2

        context = httpx2.create_ssl_context()
        if self.address.startswith("https:"):
            context.load_default_certs()  # a company's own authority is among the system's
        return context

    def failure(self, status: int, text: str, headers: Mapping[str, str]) -> ModelError:
        """The error that an answer with this status and body stands for."""
        message = _message(text)
        if len(self.key) > 7:
            message = message.replace(self.key, "[key]")
        kind, wait = kind_of_status(status), _stated_wait(text, headers)
        if status == 400:
            kind = next((other for words, other in self.bad_requests.items() if words in text), kind)
        return ModelError(kind, f"{self.host}: {status} {message}", reset_after=wait, cost=cost_of_status(status))

    def read(self, shape: type[Shape], content: bytes | str) -> Shape:
        """The parts of an answer that `shape` names, checked."""
        try:
            return shape.model_validate_json(content)
        except ValidationError as error:
            raise ModelError("garbage", f"the answer from {self.host} does not follow the protocol") from error


def _message(text: str) -> str:
    with contextlib.suppress(ValueError):
        match from_json(text):
            case {"error": {"message": str(message), "metadata": {"raw": vendors_words}}}:  # OpenRouter
                return f"{message} {vendors_words}"
            case {"error": str(message) | {"message": str(message)}} | [{"error": {"message": str(message)}}]:
                return message  # Gemini sends the list
    return text


def _stated_wait(text: str, headers: Mapping[str, str]) -> float | None:
    """From the header, in seconds or as a date; else from the body, in Google's field or in words."""
    header = headers.get("retry-after", "")
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    with contextlib.suppress(ValueError, OverflowError):
        return max(email.utils.parsedate_to_datetime(header).timestamp() - time.time(), 0.0)
    if delay := re.search(r'"retryDelay\\?":\s*\\?"(\d+(?:\.\d+)?)s', text):
        return float(delay[1])
    return seconds_until_reset(text[:4000], time.time())


def cached_blocks(
    request: ModelRequest, mark: Mapping[str, object] = _ANTHROPICS_MARK
) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """The system prompt and the brief as blocks of text, with a mark for the cache on each that does not change."""
    marked = {"type": "text", **mark}
    prompt = request.prompt
    start, rest = prompt.user[: request.unchanged], prompt.user[request.unchanged :]
    system: list[dict[str, object]] = [{**marked, "text": prompt.system}] if prompt.system.strip() else []
    if not start.strip() or not rest.strip():  # a blank block is refused
        return system, [{"type": "text", "text": prompt.user}]
    return system, [{**marked, "text": start}, {"type": "text", "text": rest}]
