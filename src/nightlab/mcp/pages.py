"""Results of a size that a client shows its model. Claude Code puts one of over 50,000 characters in a file."""

import json
import secrets
from typing import Any

from nightlab.errors import InputError

MAX_RESULT = 40_000  # characters of JSON, which leaves room below the clients' limits in tokens
_SHORT_FIELD = 1000
_KEPT_PAGES = 256


class Pages:
    """Cuts a long result into pages, and keeps the later ones for the tool `more`."""

    def __init__(self) -> None:
        self._kept: dict[str, str] = {}  # the text from each page on

    def first(self, result: dict[str, Any]) -> dict[str, Any]:
        """The result if it fits. Else its short fields, and the first page of its long text or of its long fields."""
        if len(json.dumps(result)) <= MAX_RESULT:
            return result
        long = {name: value for name, value in result.items() if len(json.dumps(value)) > _SHORT_FIELD}
        short = {name: value for name, value in result.items() if name not in long}
        match list(long.items()):
            case [(name, str(text))]:
                return self._page(short, name, text)
        return self._page(short, "text", json.dumps(long, indent=1, ensure_ascii=False))

    def more(self, page: str) -> dict[str, Any]:
        """Read on in a result that was cut. `page` is that result's `next_page`."""
        if page not in self._kept:
            raise InputError(f"There is no page '{page}' any more. Call the tool that gave it again.")
        return self._page({}, "text", self._kept[page])

    def _page(self, fields: dict[str, Any], name: str, text: str) -> dict[str, Any]:
        room, end = MAX_RESULT - len(json.dumps(fields)) - _SHORT_FIELD, len(text)
        while (size := len(json.dumps(text[:end]))) > room:
            end = end * room // size
        if end == len(text):
            return fields | {name: text}
        end = text.rfind("\n", end // 2, end) + 1 or end
        page = secrets.token_hex(4)
        self._kept[page] = text[end:]
        for old in list(self._kept)[:-_KEPT_PAGES]:
            self._kept.pop(old, None)
        note = f"`{name}` goes on for {len(text) - end:,} characters. Call `more` with `next_page` to read them."
        return fields | {name: text[:end], "next_page": page, "note": note}
