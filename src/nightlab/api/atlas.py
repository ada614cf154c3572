"""The atlas of open problems, and its missions."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nightlab.api.kinds import StrPath
from nightlab.api.nights import readable_config, reading, writing
from nightlab.config import beside_config, load_config
from nightlab.errors import InputError
from nightlab.ledger.ledger import LabPath
from nightlab.night.atlas import missions, snapshot
from nightlab.night.atlas.cards import Card
from nightlab.night.atlas.missions import OWN_CARDS, Choice, Mission
from nightlab.night.atlas.snapshot import AtlasSnapshot, imported_cards, snapshot_state


class AtlasCard(Card):
    """A card, with where it came from and whether nights work on it."""

    origin: Literal["nightlab", "ARC-AGI-N"]
    status: Literal["needs setup", "bound", "first", "disabled"]
    mission: Mission | None

    @property
    def state(self) -> str:
        """Whether the next night works on it, in words."""
        return self.mission.state if self.mission else self.status


class Atlas(BaseModel):
    """The result of a search of the cards."""

    snapshot: AtlasSnapshot | None  # None until the first refresh
    total: int  # before the search
    cards: list[AtlasCard]  # missions first
    config_error: str | None = None  # why nightlab.toml cannot be read; its missions are then left out


def refresh_atlas(source: StrPath | None = None, *, lab: LabPath = None) -> AtlasSnapshot:
    """Import the cards of an ARC-AGI-N checkout. If any is refused, the last good snapshot stays, marked stale."""
    configured = load_config().atlas.source
    folder = Path(os.path.expanduser(source)).resolve() if source else configured and beside_config(configured)
    if not folder:
        raise InputError("Name a checkout of ARC-AGI-N with --source, or as `source` under [atlas] in nightlab.toml.")
    with writing(lab) as diary:
        return snapshot.refresh(diary.ledger, folder)


def search_atlas(query: str = "", *, lab: LabPath = None) -> Atlas:
    """The snapshot's state, and the cards that have every word of the query, whatever its case and accents."""
    config, error = readable_config()
    with reading(lab) as diary:
        state = snapshot_state(diary.ledger) if diary else None
        imported = imported_cards(diary.ledger) if diary else []
        bound = {mission.id: mission for mission in missions.list_missions(config, diary)}
    own, words = {card.id: card for card in OWN_CARDS.values()}, _plain(query).split()
    cards = [*own.values(), *(card for card in imported if card.id not in own)]
    found = [card for card in cards if not words or all(map(_text(card).__contains__, words))]
    shown = [_shown(card, bound.get(card.id), card.id in own) for card in found]
    shown.sort(key=lambda card: card.mission is None)
    return Atlas(snapshot=state, total=len(cards), cards=shown, config_error=error)


def atlas_card(id: str, *, lab: LabPath = None) -> AtlasCard:
    """One card, with its mission if it has one."""
    for card in search_atlas(lab=lab).cards:
        if card.id == id:
            return card
    raise InputError(f"The atlas has no card '{id}'. `nightlab atlas list` shows those that it has.")


def list_missions(*, lab: LabPath = None) -> list[Mission]:
    """The cards that are bound to a problem, and what has been chosen for each."""
    with reading(lab) as diary:
        return missions.list_missions(load_config(), diary)


def choose_mission(id: str, choice: Choice, *, lab: LabPath = None) -> list[Mission]:
    """Enable or disable a mission, or put it first for the next night, which records that as an override.

    Putting it first enables it. Enabling or disabling it takes that back.
    """
    if id not in (bound := [mission.id for mission in list_missions(lab=lab)]):
        raise InputError(
            f"'{id}' is not bound to a problem. The missions are {', '.join(bound)}. "
            "Bind a card under [atlas.missions] in nightlab.toml."
        )
    with writing(lab) as diary, diary.ledger.transaction():
        chosen = diary.switch("missions") or {}
        disabled = [other for other in chosen.get("disabled", ()) if other != id]
        if choice == "disable":
            disabled.append(id)
        first = id if choice == "first" else None if chosen.get("first") == id else chosen.get("first")
        diary.set_switch("missions", {"disabled": disabled, "first": first})
    return list_missions(lab=lab)


def _shown(card: Card, mission: Mission | None, own: bool) -> AtlasCard:
    status = "needs setup" if not mission else "first" if mission.first else "bound" if mission.enabled else "disabled"
    more = {"origin": "nightlab" if own else "ARC-AGI-N", "status": status, "mission": mission}
    return AtlasCard.model_validate(dict(card) | more)


def _text(card: Card) -> str:
    texts = [card.id, card.title, card.field, card.subfield, card.summary, card.statement, card.why_open]
    return _plain(" ".join([*texts, card.smallest_step, *card.tags, *card.tools]))


def _plain(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()
