"""The two places where a page's markup is made outside a template. Neither lets another's text become a tag."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from nightlab.report.wording import printable

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False}).enable("table").disable(["image", "link", "autolink", "reference"])
)


def from_markdown(text: str) -> Markup:
    """Headings, lists, tables, emphasis and code. Tags, links and images stay as they were typed."""
    tokens = _MARKDOWN.parse(printable(text))
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = "h3"  # below those of the page
        token.attrs.pop("style", None)  # a column's alignment; a page allows no inline style
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def labelled(cells: Markup, columns: Sequence[str]) -> Markup:
    """A row's cells, each with its column's name, which a narrow window shows in place of the table's head."""
    names = iter(columns)
    named = re.sub("<t[dh](?=[ >])", lambda tag: f'{tag[0]} data-label="{escape(next(names).lstrip("="))}"', str(cells))
    return Markup(re.sub(r">\s+</td>", "></td>", named))
