"""Commands for the atlas."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import nightlab
from nightlab.cli import options as common
from nightlab.cli.commands import Answer, Bold, Output, command, family
from nightlab.errors import InputError

if TYPE_CHECKING:
    from nightlab.night.atlas.snapshot import AtlasSnapshot

family("atlas list", "Browse open problems, and choose missions.")


@command("atlas refresh --source ../arc-agi-n")
def refresh(
    source: Annotated[Path | None, Option(metavar="DIR", help="A checkout. [default: from nightlab.toml]")] = None,
    lab: common.Lab = None,
) -> Output:
    """Import ARC-AGI-N's cards. It runs and fetches nothing."""
    snapshot = nightlab.refresh_atlas(source, lab=lab)
    yield Answer(snapshot, _snapshot_text(snapshot))


@command("atlas list")
def list_cards(lab: common.Lab = None) -> Output:
    """List the cards."""
    yield from _cards("", lab)


@command("atlas search ramsey certificates")
def search(
    words: Annotated[list[str], Argument(metavar="WORD...", help="Find the cards that have all of these words.")],
    lab: common.Lab = None,
) -> Output:
    """Find cards by their words."""
    yield from _cards(" ".join(words), lab)


def _cards(query: str, lab: Path | None) -> Output:
    from nightlab.night.text import columns

    found = nightlab.search_atlas(query, lab=lab)
    yield Answer(found)
    rows = [[card.id, card.state, card.reviewed or "", " ".join(card.title.split())] for card in found.cards]
    yield "\n".join(columns([["Card", "Status", "Reviewed", "Title"], *rows])) if rows else "No card has those words."
    yield f"\n{_snapshot_text(found.snapshot)}"
    if found.config_error:
        yield f"Your own missions are not shown: {found.config_error}"


@command("atlas show cvrp-budgeted-routing")
def show(id: Annotated[str, Argument(metavar="CARD")], lab: common.Lab = None) -> Output:
    """Show one card."""
    card, snapshot = nightlab.atlas_card(id, lab=lab), nightlab.search_atlas(lab=lab).snapshot
    yield Answer(card)
    setup = f'bind it under [atlas.missions] in nightlab.toml, as in {card.id} = "my_problem"'
    rows = [
        ("Status", f"{card.state}: {card.mission.problem if card.mission else setup}"),
        ("Field", ", ".join(filter(None, [card.field, card.subfield]))),
        ("Question", card.statement),
        ("Why open", card.why_open),
        ("Step", card.smallest_step),
        ("Success", card.success_criterion),
        ("Tags", ", ".join(card.tags)),
        *(("Sources", f"{source.title}: {source.url}") for source in card.sources),
        ("Reviewed", f"{card.reviewed}, by the card's author" if card.reviewed else ""),
        ("Imported", "" if card.origin == "nightlab" else _snapshot_text(snapshot)),
    ]
    yield Bold(f"{' '.join(card.title.split())}\n")
    yield [(label, text) for label, text in rows if text]


@command("atlas missions --first mip-budgeted-primal-heuristics")
def missions(
    disable: Annotated[str | None, Option(metavar="CARD", help="Leave its problem out of nights.")] = None,
    enable: Annotated[str | None, Option(metavar="CARD", help="Undo --disable or --first.")] = None,
    first: Annotated[str | None, Option(metavar="CARD", help="Run it first in the next night only.")] = None,
    lab: common.Lab = None,
) -> Output:
    """List the cards that are bound to a problem, and choose among them."""
    from nightlab.night.text import columns

    if sum(map(bool, (disable, enable, first))) > 1:
        raise InputError("Give one of --disable, --enable and --first at a time.")
    if id := disable or enable or first:
        nightlab.choose_mission(id, "disable" if disable else "enable" if enable else "first", lab=lab)
    found = nightlab.list_missions(lab=lab)
    rows = [[mission.id, mission.state, mission.problem] for mission in found]
    yield Answer(found, "\n".join(columns([["Mission", "Status", "Problem"], *rows])))
    for mission in found:
        if mission.cost_of_first:
            yield f"{mission.id}: {mission.cost_of_first}"


def _snapshot_text(snapshot: "AtlasSnapshot | None") -> str:
    from nightlab.report.wording import counted

    if not snapshot:
        return "No cards have been imported: nightlab atlas refresh --source DIR"
    stale = f"\nStale, because the last refresh failed: {snapshot.error}" if snapshot.stale else ""
    if not snapshot.hash:
        return f"No cards have been imported. {snapshot.error}"
    revision = (
        f"revision {snapshot.revision[:10]}{', dirty' if snapshot.dirty else ''}"
        if snapshot.revision
        else "no git revision"
    )
    age = f"{counted(int(snapshot.age_days or 0), 'day')} old"
    cards = f"{counted(snapshot.cards, 'card')} from {snapshot.source}"
    return f"Snapshot {snapshot.hash[:10]}, {age}: {cards} ({revision}).{stale}"
