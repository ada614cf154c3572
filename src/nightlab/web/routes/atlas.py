"""The atlas's cards, and choosing missions."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from nightlab.api import atlas as api
from nightlab.night.atlas.missions import Choice
from nightlab.web.pages import Lab, page_of, render, see

router = APIRouter()


@router.get("/atlas")
def _atlas(request: Request, lab: Lab, q: str = "", page: int = 1) -> Response:
    """The cards that have the words of `q`."""
    found = api.search_atlas(q, lab=lab)
    return render(request, "atlas.html", atlas=found, page=page_of(found.cards, page), q=q)


def card_page(request: Request, lab: Path, id: str) -> Response:
    """One card."""
    card, atlas = api.atlas_card(id, lab=lab), api.search_atlas(lab=lab)
    return render(request, "card.html", card=card, atlas=atlas, path="/atlas")


@router.post("/missions/{id}")
def _choose(
    request: Request, lab: Lab, id: str, choice: Annotated[Choice, Form()], back: Annotated[str, Form()] = "/atlas"
) -> Response:
    api.choose_mission(id, choice, lab=lab)
    return see(request, back)
