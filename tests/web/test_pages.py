import html
import itertools
import json
import re
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

import pytest

from nightlab import InputError, NightlabError
from nightlab.api import atlas, nights
from nightlab.api.imports import import_log
from nightlab.api.release import approve, publish
from nightlab.ledger import Ledger
from nightlab.report.pairs import measured_pairs
from nightlab.report.study import read_study
from nightlab.study.study import Study
from nightlab.web.server import listen
from tests.support.hypotheses import proposal, run_scripted
from tests.support.mornings import MARKUP, SECRET, every_page, files_in, sql
from tests.support.pages import read
from tests.support.toy import cli, wait_until

CONFIRMED = re.compile(r'class="[^"]*\bgood\b|>confirmed<|Confirmed gain:')


def files_at_rest():
    """A page closes the ledger only after it has answered."""
    wait_until(lambda: not any(Path("lab").glob("ledger.sqlite-*")))
    return files_in(".")


def token(client):
    return re.search(r'name="token" value="([^"]+)"', client.get("/").text)[1]


def import_card():
    source = {"title": MARKUP, "url": "https://example.org/"}
    card = {"id": "ramsey", "title": f"Ramsey {MARKUP}", "statement": MARKUP, "verified": "2026-01-02"}
    Path("cards/data/atlas").mkdir(parents=True)
    Path("cards/data/atlas/ramsey.json").write_text(json.dumps(card | {"sources": [source]}))
    atlas.refresh_atlas("cards")


def test_every_page_answers_keeps_text_as_text_and_changes_nothing(lab, client):
    import_card()
    before = files_at_rest()
    pages = every_page(client)
    assert files_at_rest() == before
    told = {address for address, page in pages.items() if html.escape(MARKUP) in page.text}
    assert told >= {"/", "/studies/s/candidates/4", "/studies/s/calls/5", "/studies/w", "/imports/results"}
    assert "/?arc_problem=ramsey" in told
    shown = {address: page for address, page in pages.items() if "content-disposition" not in page.headers}
    assert not [address for address, page in shown.items() if re.search("<img src=x|<script>alert", page.text)]
    assert not any(SECRET in page.text for page in pages.values())
    assert not [address for address, page in pages.items() if "a fixed seed" in page.text]  # the world's secret
    assert any(page.headers["content-type"] == "image/svg+xml" and "solutions" in name for name, page in pages.items())
    assert all("default-src 'none'" in page.headers["content-security-policy"] for page in pages.values())


def test_a_candidates_page_has_its_diff_brief_reply_and_logs(lab, client):
    page = html.unescape(client.get("/studies/s/candidates/2").text)
    assert "<span class=\"added\">+    print('about to'); 1 / 0" in page
    assert "Hand in the greatest effort." in page and "IDEA: an idea" in page
    assert ">about to\n</pre>" in page and "ZeroDivisionError" in page


def test_the_figures_agree_with_the_evidence(lab, client):
    approve("s"), publish("s")
    sealed = json.loads(Path("lab/studies/s/bundle/sealed.json").read_text())["measurement"]["gain"]
    with Ledger() as ledger:
        study, results = Study(ledger, "s"), read_study(ledger, "s")
        for is_sealed, gain in ((False, study.standing.gain), (True, sealed)):
            assert fmean(row.gain for row in measured_pairs(study, sealed=is_sealed)) == pytest.approx(gain)
    assert f"{results.study.champion.gain:+.2%}" in client.get("/").text
    assert "seed noise" in client.get("/studies/s/progress.svg").text
    assert "sealed_case9001" in client.get("/studies/s/pairs").text


@pytest.mark.parametrize(
    ("change", "standing"),
    [
        ("frozen = json_set(frozen, '$.self_reported', json('true'))", "self-reported"),
        ("settings = json_set(settings, '$.sandbox', 'none')", "not sandboxed"),
    ],
)
def test_weak_evidence_never_looks_confirmed(lab, client, change, standing):
    pages = ["/", *(f"/studies/s{part}" for part in ("", "/candidates", "/candidates/3", "/pairs", "/release"))]
    assert all(CONFIRMED.search(client.get(page).text) for page in pages)
    sql(f"UPDATE studies SET {change} WHERE name = 's'"), sql("UPDATE slots SET result = NULL")
    for page in pages:
        text = client.get(page).text
        assert f">{standing}<" in text and not CONFIRMED.search(text), page
    assert "confirmed gain" not in client.get("/studies/s/progress.svg").text


def test_pages_and_tables_need_no_more_than_one_dev_trial_of_a_program(lab, client):
    first = "SELECT min(rowid) FROM trials WHERE label = 'dev' GROUP BY candidate"
    sql(f"DELETE FROM trials WHERE label = 'dev' AND rowid NOT IN ({first})")
    sql("UPDATE trials SET seed = rowid WHERE label = 'dev'")  # so that none is paired with the start's
    parts = ("", "/pairs", "/candidates", "/candidates/1", "/candidates/3", "/solutions", "/release", "/lineage.svg")
    pages = {f"/studies/s{part}": client.get(f"/studies/s{part}").raise_for_status() for part in parts}
    assert re.search(r"dev_case\d+</th>\s*<td [^>]*><b>\+\d", pages["/studies/s/pairs"].text)
    assert "seed noise" not in client.get("/studies/s/progress.svg").text
    with Ledger() as ledger:
        assert "no noise band" in read_study(ledger, "s").noise_source


def test_an_empty_lab_is_shown_and_not_created(client):
    assert "no study yet" in client.get("/").text
    assert all(client.get(page).status_code == 200 for page in ("/studies", "/nights", "/atlas"))
    assert client.get("/studies/s").status_code == 404
    assert not Path("lab").exists()


def test_bad_addresses_get_a_page_that_says_so(lab, client):
    huge = "9" * 30
    for page in ("studies/no", "?arc_problem=no", "imports/no", "nights/no", "studies/w/pairs", "docs"):
        assert client.get(f"/{page}").status_code == 404
    for part in (f"candidates/{huge}", "candidates/x", f"calls/{huge}", "solutions/99.svg", "candidates/1/layers.svg"):
        answer = client.get(f"/studies/s/{part}")
        assert answer.status_code in (400, 404) and "That cannot be shown" in answer.text
    assert "#5" in client.get(f"/studies/s/candidates?page={huge}").text


def test_foreign_hosts_and_origins_are_refused(lab, client, url):
    form = {"token": token(client)}
    foreign = [{"Host": host} for host in ("example.org", "127.0.0.1.example.org", "localhost@example.org")]
    foreign += [{"Origin": origin} for origin in ("https://example.org", "null", "http://127.0.0.1:1")]
    for headers in foreign:
        assert client.get("/", headers=headers).status_code == 403
        assert client.post("/pause", data=form, headers=headers).status_code == 403
    assert not nights.night_state().paused
    assert client.post("/pause", data=form, headers={"Origin": url}).status_code == 200
    assert nights.night_state().paused


def test_every_change_needs_the_token(lab, client):
    before = files_at_rest()
    actions = ["/pause", "/continue", "/mark", "/unmark", "/missions/cvrp-budgeted-routing"]
    form = {"study": "s", "choice": "disable", "seen": "0"}
    for action in [*actions, "/studies/s/approve", "/studies/s/revoke"]:
        for wrong in ({}, {"token": ""}, {"token": "é"}):
            assert client.post(action, data=form | wrong).status_code == 403
        assert client.get(action).status_code == 405
    assert client.post("/mark", data=form | {"token": token(client), "note": "x" * 20_000}).status_code == 413
    assert files_at_rest() == before


def test_actions_call_no_model_and_lead_back_only_to_this_site(lab, client, url):
    form, work = {"token": token(client)}, "SELECT (SELECT count(*) FROM calls), count(*) FROM trials"
    before = sql(work)
    for back in ("//example.org", "/\\example.org", "https://example.org"):
        answer = client.post("/pause", data=form | {"back": back}, follow_redirects=False)
        assert re.match(r"/[^/\\]", answer.headers["location"])
    client.post("/continue", data=form).raise_for_status()
    client.post("/missions/cvrp-budgeted-routing", data=form | {"choice": "first"}).raise_for_status()
    assert not nights.night_state().paused and atlas.list_missions()[0].first
    assert client.post("/missions/ramsey", data=form | {"choice": "first"}).status_code == 400
    assert sql(work) == before


def test_only_the_evidence_that_was_shown_is_approved(lab, client):
    seen = re.search(r'name="seen" value="(\w+)"', client.get("/studies/s/release").text)[1]
    sql("UPDATE trials SET seconds = seconds + 1")
    answer = client.post("/studies/s/approve", data={"token": token(client), "seen": seen})
    assert answer.status_code == 409 and "changed since you saw it" in answer.text
    approve("s")
    sql("UPDATE trials SET seconds = seconds + 1")
    assert all("void: the evidence has changed" in client.get(page).text for page in ("/", "/studies/s/release"))


def test_a_port_in_use_is_explained():
    with listen(0) as first, pytest.raises(NightlabError, match="another --port"):
        assert first.getsockname()[0] == "127.0.0.1"
        listen(first.getsockname()[1])


def test_an_imported_log_is_unvalidated_and_never_replaced(lab, client):
    page = client.get("/imports/results").text
    assert ">imported and unvalidated<" in page and not CONFIRMED.search(page)
    assert (import_log("results.tsv").name, import_log("results.tsv").best) == ("results", 1)
    Path("results.tsv").write_text("commit\tval_loss\tstatus\na\t5\tkeep\n")
    with pytest.raises(InputError, match="already"):
        import_log("results.tsv", name="results")
    assert import_log("results.tsv").name == "results-2"
    assert client.get("/imports/results").text == page
    with pytest.raises(InputError, match="no study"):
        approve("results")


def spots(client, address):
    svg = ElementTree.fromstring(client.get(address).raise_for_status().text)
    width, height = map(float, svg.get("viewBox").split()[2:])
    found = svg.findall(".//{*}circle")
    assert all(0 <= float(spot.get("cx")) <= width and 0 <= float(spot.get("cy")) <= height for spot in found)
    return found


@pytest.mark.parametrize(
    "scores", [[1.5], [0, -0.0, 5e-324], [1e300, -1e300, 1], [1e-300, 1e300], [*range(1000, 0, -1)]]
)
def test_any_scores_are_drawn_inside_the_chart(client, scores):
    rows = zip(scores, itertools.cycle(["keep", "discard", "crash"]), strict=False)
    Path("log.tsv").write_text("commit\tloss\tstatus\na\t1.5\tkeep\n" + "".join(f"b\t{a!r}\t{b}\n" for a, b in rows))
    import_log("log.tsv")
    drawn = len(spots(client, "/imports/log/progress.svg?width=300"))
    assert drawn == len(scores) + 1 if len(scores) < 400 else 334 < drawn < 800


def test_a_chart_links_to_each_candidate_and_follows_the_study(lab, client):
    sql("UPDATE candidates SET status = 'pending' WHERE number = 1")
    links = re.findall(r'href="/studies/s/candidates/(\d)"', client.get("/studies/s/lineage.svg").text)
    assert sorted(links) == [*"02345"] and links[-1] == "3"  # the champion lies on top
    sql("UPDATE candidates SET status = 'rejected' WHERE number = 1")
    assert len(spots(client, "/studies/s/lineage.svg")) == len(spots(client, "/studies/s/progress.svg")) == 6


def test_a_hypothesis_shows_its_verdict_gates_and_candidates(client):
    def judge():
        tiles.append(read(client, "/studies/h", ".tiles"))
        return json.dumps({"veto": True, "reason": MARKUP})

    tiles = []
    run_scripted([proposal(name=f"Sundial {MARKUP}"), judge])
    assert "End gates Running" in tiles[0] and "Not run" not in tiles[0]
    pages = every_page(client)
    page = pages["/studies/h"].text
    assert ">Refuted<" in page and ">vetoed<" in page and page.count(">passed<") == 6 and not CONFIRMED.search(page)
    assert page.count(html.escape(MARKUP)) == 3 and "<img src=x" not in page
    assert "calls/2" in pages["/studies/h/calls?role=judge"].text and "only veto it" in pages["/studies/h/calls/2"].text
    assert "shaped(fitted" in pages["/studies/h/candidates/1"].text
    assert ">discovery refuted<" in pages["/studies"].text
    assert client.get("/studies/h/release").status_code == 404

    sql("UPDATE studies SET state = json_set(state, '$.verdict', 'DISCOVERY_CONFIRMED')")
    assert all(CONFIRMED.search(client.get(address).text) for address in ("/", "/studies/h"))
    assert "passed every gate" in client.get("/").text
    sql("UPDATE studies SET settings = json_set(settings, '$.sandbox', 'none')")
    assert not any(CONFIRMED.search(client.get(address).text) for address in ("/", "/studies/h"))


def test_a_hypothesis_that_trained_nothing_is_offered_no_resume(client):
    with pytest.raises(NightlabError, match="no candidate was trained"):
        run_scripted(["no design"])
    assert "as a new study" in read(client, "/studies/h", "#stop")
    assert "resume" not in read(client, "/studies/h") + read(client, "/") + cli("show", "h").stdout


def test_a_hypothesis_that_waits_for_consent_says_how_to_give_it(client):
    run_scripted([], yes=False)
    page = every_page(client)["/studies/h"].text
    assert "not yet locked" in page and "--study h --yes" in page
    assert "--study h --yes" in read(client, "/", "#consent-h")
