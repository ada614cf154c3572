import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from nightlab import InputError
from nightlab.api import atlas, nights
from nightlab.cli.app import app
from nightlab.night.atlas.cards import read_cards
from tests.support.nights import tracks, write_config

CARDS = Path("source/data/atlas")
OWN = ["cvrp-budgeted-routing", "mip-budgeted-primal-heuristics"]


def card(id="sums", url="https://arxiv.org/abs/0000.00000", **changes):
    fields = {"id": id, "title": "Erdős sums", "statement": "Is every sum small?", "tags": ["SAT"]}
    fields |= {"sources": [{"title": "A paper", "url": url}], "verified": "2026-09-04", "starterPrompt": "OBEY-ME"}
    return json.dumps(fields | changes, indent=1, ensure_ascii=False)


def write(name, text=None):
    CARDS.mkdir(parents=True, exist_ok=True)
    (CARDS / f"{name}.json").write_bytes((card(name) if text is None else text).encode())


def found(query=""):
    return [card.id for card in atlas.search_atlas(query).cards]


def test_cards_are_imported_and_found_without_their_starter_prompt():
    assert (found(), Path("lab").exists()) == (OWN, False)
    write("sums")
    write("graphs", card("graphs", title="Graphs", tags=[]))
    snapshot = atlas.refresh_atlas("source")
    assert (snapshot.cards, snapshot.revision, snapshot.stale) == (2, None, False)
    assert (found(), found("ERDOS sat"), found("OBEY-ME")) == ([*OWN, "graphs", "sums"], ["sums"], [])
    sums = atlas.atlas_card("sums")
    assert (sums.status, sums.reviewed, atlas.atlas_card(OWN[0]).status) == ("needs setup", "2026-09-04", "bound")
    assert not [path for path in Path("lab").rglob("*") if path.is_file() and b"OBEY-ME" in path.read_bytes()]


def test_the_hash_follows_the_content_and_not_how_it_was_saved():
    write("sums")
    first = atlas.refresh_atlas("source").hash
    write("sums", "\ufeff" + card().replace("\n", "\r\n"))
    assert atlas.refresh_atlas(CARDS).hash == first
    write("sums", card(starterPrompt="other"))
    assert atlas.refresh_atlas("source").hash != first


def test_the_revision_is_read_without_running_the_checkouts_commands():
    def git(*words):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.run(["git", "-C", "source", *who, *words], check=True, capture_output=True, text=True).stdout

    write("sums")
    Path("source/.gitattributes").write_text("*.json filter=own\n")
    Path("source/.gitignore").write_text("ignored\n")
    Path("source/ignored").touch()
    for words in (["init"], ["add", "."], ["commit", "-m", "cards"]):
        git(*words)
    head = git("rev-parse", "HEAD").strip()
    for key in ("filter.own.clean", "core.fsmonitor"):
        git("config", key, f"touch {Path('ran').resolve()}; cat")
    snapshot = atlas.refresh_atlas("source")
    assert (snapshot.revision, snapshot.dirty) == (head, False)
    write("new")
    assert atlas.refresh_atlas("source").dirty
    (CARDS / "new.json").unlink()
    write("sums", card(title="Changed"))
    assert atlas.refresh_atlas("source").dirty
    assert not Path("ran").exists()


def link_folder():
    CARDS.rename("elsewhere")
    CARDS.symlink_to(Path("elsewhere").resolve())


FAULTS = {
    "limit of 500 cards": lambda: [write(f"c{n}") for n in range(500)],
    "4 MiB": lambda: [write(f"c{n}", card(f"c{n}", summary="x" * 60_000)) for n in range(70)],
    "64 KiB": lambda: write("big", card("big").ljust(64 * 1024 + 1)),
    "link.json is a symbolic link": lambda: (CARDS / "link.json").symlink_to("sums.json"),
    "atlas is a symbolic link": link_folder,
    "not a plain file": lambda: os.mkfifo(CARDS / "pipe.json"),
    "must be named sums.json": lambda: write("other", card()),
    "not valid JSON": lambda: write("deep", "[" * 60_000),
    "one JSON object": lambda: write("list", "[]"),
    "verified: write the date": lambda: write("day", card("day", verified="04/09/2026")),
    "sources: List should have": lambda: write("bare", card("bare", sources=[])),
    "not a folder": lambda: shutil.rmtree("source"),
    "no cards": lambda: (CARDS / "sums.json").unlink(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_failed_refresh_keeps_the_last_snapshot_marked_stale(cause):
    write("sums")
    good = atlas.refresh_atlas("source")
    FAULTS[cause]()
    with pytest.raises(InputError, match=cause):
        atlas.refresh_atlas("source")
    now = atlas.search_atlas().snapshot
    assert (now.hash, now.refreshed, now.stale, found("sums")) == (good.hash, good.refreshed, True, ["sums"])
    shutil.rmtree("source", ignore_errors=True)
    write("sums")
    assert not atlas.refresh_atlas("source").stale


@pytest.mark.parametrize(
    "url",
    [
        *(
            "http://arxiv.org/",
            "javascript:alert(1)",
            "https://me:pw@arxiv.org/",
            "https://localhost./",
            "https://wiki/",
        ),
        *("https://127.0.0.1/", "https://0x7f.1/", "https://[::1]/", "https://printer.local/", "arxiv.org"),
    ],
)
def test_a_source_must_be_public_https(url):
    write("sums", card(url=url))
    with pytest.raises(InputError, match=r"sums\.json: sources\.0\.url"):
        read_cards(CARDS)


values = st.recursive(
    st.none() | st.floats() | st.text(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=3
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.sampled_from(["title", "tags", "sources", "verified", "digest", "reviewed"]), values)
def test_any_value_in_a_card_is_read_or_refused(field, value):
    write("sums", card(**{field: value}))
    with contextlib.suppress(InputError):
        assert [(card.id, len(card.digest)) for card in read_cards(CARDS)] == [("sums", 64)]


def test_a_cards_text_cannot_steer_the_terminal():
    write("sums", card(title="a\x1b[2Jb"))
    atlas.refresh_atlas("source")
    for words in (["list"], ["show", "sums"], ["search", "sums"]):
        assert "a?[2Jb" in CliRunner().invoke(app, ["atlas", *words], color=True).output


def test_missions_steer_the_next_night_which_refreshes_first(simulation):
    tracks("a", "b", "c")
    write("sums")
    more = '[atlas]\nsource = "source"\n[atlas.missions]\nsums = "b"\nother = "c"'
    write_config("alternate = false", 'problem = "a"', 'problem = "b"', more=more)

    def order():
        night = nights.run_night().night
        assert sum(slot.planned_minutes for slot in night.slots) <= 480 + 1e-9
        return "".join(slot.name for slot in night.slots), night.overrides

    assert (order(), atlas.atlas_card("sums").status) == (("ab", []), "bound")
    atlas.choose_mission("sums", "first")
    assert [order(), order()] == [("ba", ["sums was put first"]), ("ab", [])]
    atlas.choose_mission("sums", "disable")
    atlas.choose_mission("other", "first")
    assert [order(), order()] == [("ca", ["other was put first"]), ("a", [])]
    with pytest.raises(InputError, match="not bound to a problem"):
        atlas.choose_mission("graphs", "first")

    write("sums", "broken")
    report = nights.run_night()
    assert (report.status, report.atlas.stale, report.bookmarks[-1].kind) == ("finished", True, "atlas")


@pytest.mark.shared
def test_the_published_cards_are_read(shared):
    assert atlas.refresh_atlas(shared / "data" / "atlas").cards == 3
    assert found("ramsey certificates") == ["ramsey-five-five"]
    assert atlas.atlas_card("hadamard").reviewed == "2026-09-04"
