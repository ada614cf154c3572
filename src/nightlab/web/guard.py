"""Keeping others out. Any process on this machine, and any page in the user's browser, can send requests here.

A browser sends a host's cookies to all of its ports, but only for their own path. So a browser's pages lie under a
*home*, a path that no other server can guess, and its cookie is for that path alone.
"""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Awaitable, Callable
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse

from nightlab.web.pages import TEMPLATES

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)  # any port, for ssh -L
_MAX_FORM = 16 << 10
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form would send `Origin: null`
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
_HOME = re.compile(r"/~[0-9a-f]{16}(?=/)")
_STYLE_AND_FORM = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"

Answer = Callable[[Request], Awaitable[Response]]


async def guard(request: Request, answer: Answer) -> Response:
    """Every request passes here, so that no route can be left open.

    A foreign Host is a name that was pointed at 127.0.0.1; a foreign Origin is another site's script or form.
    """
    host, length = request.headers.get("host", ""), request.headers.get("content-length", "")
    response: Response
    if not _LOOPBACK.fullmatch(host) or request.headers.get("origin", f"http://{host}") != f"http://{host}":
        response = PlainTextResponse("The dashboard answers only its own pages, at 127.0.0.1 or localhost.", 403)
    elif request.method == "POST" and not (length.isdecimal() and int(length) <= _MAX_FORM):
        response = PlainTextResponse(f"A form must state its length, and have at most {_MAX_FORM} bytes.", 413)
    else:
        response = await _with_secret_only(request, answer)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


async def _with_secret_only(request: Request, answer: Answer) -> Response:
    """The secret comes once in the link, and from then on in a cookie."""
    secret, in_link = request.app.state.secret, request.query_params.get("token")
    offered = [*request.cookies.values(), (in_link or "").strip()]
    if not any(_same(value, secret) for value in offered):
        return locked(request)
    home = "/~" + hmac.new(secret.encode(), b"home", "sha256").hexdigest()[:16]
    asked = request.scope["root_path"] = home_in(request.url.path)
    if in_link is None:
        return await answer(request)
    is_browser = "sec-fetch-dest" in request.headers
    if "text/html" in request.headers.get("accept", ""):  # an address bar must not keep the secret
        path = (home if is_browser else "") + request.url.path.removeprefix(asked)
        response: Response = RedirectResponse(request.url.remove_query_params("token").replace(path=path), 303)
    else:
        response = await answer(request)
    name, path = ("nightlab", f"{home}/") if is_browser else (f"nightlab-{request.url.port}", "/")
    response.set_cookie(name, secret, path=path, httponly=True, samesite="lax")  # a strict one fails after `--open`
    return response


def home_in(path: str) -> str:
    """The home with which a path begins, of this start or of an earlier one; else an empty text."""
    found = _HOME.match(path)
    return found[0] if found else ""


def came_from(request: Request) -> str:
    """The path of the page that sent a form, without its home."""
    path = re.sub("^https?://[^/]*", "", request.headers.get("referer", ""))
    return quote("/" + path.removeprefix(home_in(path)).lstrip("/"), safe="/?=&%")


def locked(request: Request) -> Response:
    """The way in. It tells nothing of the lab, and has its own style and script, since the static files are locked."""
    page = TEMPLATES.get_template("locked.html").render(
        port=request.scope["server"][1],
        tried="token" in request.query_params,
        back=came_from(request) if request.method == "POST" and "referer" in request.headers else None,
    )
    script = page.partition("<script>")[2].partition("</script>")[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return HTMLResponse(page, 403, {"Content-Security-Policy": f"{_STYLE_AND_FORM}; script-src 'sha256-{digest}'"})


class StaleForm(Exception):
    """A form that no page of this start has given out."""


async def token_for_changes(request: Request) -> None:
    """A form must come from one of our pages. Every route depends on this, so that a new action cannot forget it."""
    if request.method != "GET" and not _same(str((await request.form()).get("token", "")), request.app.state.token):
        raise StaleForm


def _same(given: str, expected: str) -> bool:
    """In a time that does not tell how much of it was right."""
    return secrets.compare_digest(given.encode(errors="replace"), expected.encode())
