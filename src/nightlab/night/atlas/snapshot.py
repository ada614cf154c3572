"""The lab's copy of the cards. Every refresh is written down, and the last good one is in force."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from nightlab.errors import InputError
from nightlab.ledger import Ledger
from nightlab.night.atlas.cards import Card, cards_folder, read_cards

_CARDS = TypeAdapter(list[Card])


@dataclass(frozen=True)
class RefreshRow:
    """One attempt to import the cards."""

    number: int | None  # given by the ledger
    source: str
    snapshot: str | None = None  # blob; None if it failed
    cards: int = 0
    revision: str | None = None
    dirty: bool = False
    error: str | None = None
    created: float = field(default_factory=time.time)


class AtlasSnapshot(BaseModel):
    """Which cards are in force, and how old they are."""

    hash: str | None  # None if no refresh has succeeded yet
    source: str
    cards: int
    revision: str | None
    dirty: bool | None  # None without a revision
    refreshed: float | None  # seconds since 1970
    age_days: float | None
    stale: bool  # the last refresh failed
    error: str | None


def refresh(ledger: Ledger, source: Path) -> AtlasSnapshot:
    """Raises InputError, after marking the snapshot stale, if any card is refused."""
    table = ledger.table("refreshes", RefreshRow)
    try:
        folder = cards_folder(source)
        cards = read_cards(folder)
    except InputError as error:
        table.add(RefreshRow(None, str(source), error=str(error)))
        raise
    blob = ledger.put_bytes(_CARDS.dump_json(cards))
    from nightlab.git import revision_of  # slow to import

    row = table.add(RefreshRow(None, str(source), blob, len(cards), *revision_of(folder.parents[1])))
    return _state(row, row)


def snapshot_state(ledger: Ledger) -> AtlasSnapshot | None:
    """None until the first refresh."""
    table = ledger.table("refreshes", RefreshRow)
    latest, good = table.latest(1), table.latest(1, error=None)
    return _state((good or latest)[0], latest[0]) if latest else None


def imported_cards(ledger: Ledger) -> list[Card]:
    """Those of the last refresh that succeeded."""
    state = snapshot_state(ledger)
    return _CARDS.validate_json(ledger.content(state.hash)) if state and state.hash else []


def _state(good: RefreshRow, last: RefreshRow) -> AtlasSnapshot:
    return AtlasSnapshot(
        hash=good.snapshot,
        source=good.source,
        cards=good.cards,
        revision=good.revision,
        dirty=good.dirty if good.revision else None,
        refreshed=good.created if good.snapshot else None,
        age_days=max(time.time() - good.created, 0) / 86400 if good.snapshot else None,
        stale=last.error is not None,
        error=last.error,
    )
