"""In real Chromium, which must be on PATH."""

import contextlib
import os
import re
import shlex
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlparse

import pytest

import nightlab
from nightlab.api import atlas, nights
from nightlab.ledger import Ledger
from tests.support.mornings import MARKUP, SECRET, files_in, git, sql
from tests.support.pages import LONG_WORD
from tests.support.toy import cli, start_cli

pytestmark = pytest.mark.browser
OURS = ("http://127.0.0.1:", "file://")
LOCKED_OR_GONE = re.compile("status of 403|ERR_CONNECTION|ERR_EMPTY_RESPONSE")
PATIENCE = 120_000  # ms
PAGES = ["/", "/studies", "/nights", "/atlas", "/?arc_problem=cvrp-budgeted-routing", "/imports/results", "/studies/w"]
PAGES += [f"/studies/s{part}" for part in ("", "/candidates", "/candidates/4", "/pairs", "/solutions", "/calls")]
PAGES += ["/studies/s/calls/5", "/studies/s/release", "/plan", "/studies/w/threads/1"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "tests marked `browser` need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """It fails the test if a script of the page throws or opens a dialog, or if anything is refused or foreign."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "console",
            lambda line: line.type == "error" and not LOCKED_OR_GONE.search(line.text) and faults.append(line.text),
        )
        page.on("request", lambda request: request.url.startswith(OURS) or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def url(url, page):
    page.goto(f"{url}/atlas?token={SECRET}")
    return url


def press(page, name):
    """With the keyboard alone."""
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText") == name:
            with page.expect_navigation():
                return page.keyboard.press("Enter")
    raise AssertionError(f"Tab never reaches {name}")


def test_from_the_first_page_to_approval_and_a_push(lab, page):
    with start_cli("dashboard", "--port", 0) as server:
        try:
            assert "token=" in server.stdout.readline()
            page.goto(next(Path(os.environ["XDG_STATE_HOME"]).rglob("*.html")).as_uri())  # as `--open` does
            page.wait_for_url(re.compile(r"/~\w+/$"))
            assert "token" not in page.evaluate("document.referrer + document.cookie")
            assert "1 confirmed gain" in page.get_by_role("region", name="Last night").inner_text()
            assert "0.00 of 90 units" in page.get_by_role("region", name="Cost").inner_text()
            page.get_by_role("region", name="Confirmed").get_by_role("link", name="s", exact=True).click()
            page.wait_for_function("() => document.querySelector('.picture img')?.naturalWidth > 0")
            page.locator(".chart.progress .spot.champion").click()
            assert "+    return 1.5" in page.locator(".diff").inner_text()
            page.get_by_text("Brief", exact=True).click()
            page.get_by_text("Hand in the greatest effort.").wait_for()

            page.get_by_role("link", name="Morning").click()
            page.get_by_role("link", name="Review s").wait_for()
            press(page, "Review s")
            assert not sql("SELECT * FROM approvals")
            press(page, "Approve")
            assert not Path("lab/studies/s/bundle").exists()

            git("init", "--bare", "remote.git")
            command = shlex.split(page.locator("main .command").inner_text())
            assert cli(*command[1:], "--push", "remote.git", "--with-instances").returncode == 0
            git("clone", "-b", "nightlab/s", "remote.git", "clone")
            assert files_in("clone") == files_in("lab/studies/s/bundle")
            shown = page.request.get(page.url.replace("release", "evidence.json")).body()
            assert shown == Path("clone/evidence.json").read_bytes()
            page.reload()
            assert git("-C", "clone", "rev-parse", "HEAD")[:12] in page.inner_text("main")
            page.get_by_role("link", name="Morning").click()
            assert "Review" not in page.get_by_role("region", name="Needs a decision").inner_text()
        finally:
            page.close()  # it may still be loading something
            server.terminate()


def test_pausing_marking_and_choosing_a_mission(lab, url, page):
    page.goto(url)
    press(page, "Pause nights")
    assert nights.night_state().paused
    press(page, "Continue")
    assert not nights.night_state().paused
    page.goto(f"{url}/studies/s/candidates/1")
    page.get_by_label("Reminder").fill("why worse?")
    press(page, "Mark for morning review")
    page.goto(url)
    page.get_by_role("link", name="why worse?").click()
    page.get_by_role("button", name="Clear the mark").wait_for()
    assert page.url.endswith("/candidates/1")
    page.goto(f"{url}/atlas?q=primal")
    press(page, "Disable")
    assert [mission.enabled for mission in atlas.list_missions()] == [True, False]


@contextlib.contextmanager
def own_server(port=0):
    """Gives its link."""
    with start_cli("dashboard", "--port", port) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def test_a_page_follows_its_study_and_leaves_alone_what_the_reader_is_doing(second_lab, url, page):
    sql("UPDATE studies SET status = 'interrupted' WHERE name = 'agent'")
    page.goto(f"{url}/studies/agent")
    page.get_by_text("All that it changed").click()  # it was open
    page.get_by_label("Note to the proposer").fill("half a")
    for status in ("running", "stopped"):  # a notice goes, and another comes
        with Ledger() as ledger, ledger.lock("agent"):
            sql("UPDATE studies SET status = ?, elapsed = elapsed + 3600 WHERE name = 'agent'", status)
            page.locator("h1", has_text=status).wait_for()
        assert page.locator("#stop").count() == (status == "stopped")
    assert "2 h" in page.inner_text(".tiles") and not page.locator(".diff").is_visible()
    page.keyboard.type(" note")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "half a note" in page.inner_text("#note-1") and "- half a note" in nightlab.ask("agent").brief


def test_a_page_says_since_when_it_is_stale_and_a_restart_leaves_a_way_on(second_lab, page):
    nightlab.approve("agent")
    with own_server() as link:
        page.goto(link)
        page.get_by_role("link", name="Review agent").click()
        page.get_by_role("button", name="Revoke").wait_for()
    page.locator("#stale p:visible", has_text=re.compile(r"Not updated since .*\d\d:\d\d.* not answer")).wait_for()
    with own_server(urlparse(link).port) as link:
        page.locator("#stale p:visible", has_text="has been restarted").wait_for()
        page.get_by_role("button", name="Revoke").click()
        page.get_by_text("Nothing was changed").wait_for()
        page.reload()  # it does not send the form again
        page.get_by_text("This dashboard needs its link").wait_for()
        page.context.new_page().goto(link)
        page.reload()
        assert sql("SELECT revoked FROM approvals") == [(0,)]
        with page.expect_navigation():
            page.get_by_role("button", name="Revoke").click()
        page.get_by_role("button", name="Approve").wait_for()
        assert sql("SELECT revoked FROM approvals") == [(1,)]
        page.context.close()


def test_another_local_server_is_sent_nothing_of_the_secret(lab, url, page):
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    heard, home = [], urlparse(page.url).path.split("/")[1]
    with ThreadingHTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        for path in ("/", "/atlas", "/~0123456789abcdef/"):
            page.goto(f"{url}/studies")
            page.evaluate("address => { location = address }", f"http://127.0.0.1:{other.server_port}{path}")
            page.wait_for_url(f"http://127.0.0.1:{other.server_port}{path}")
            assert page.evaluate("document.cookie + JSON.stringify(localStorage)") == "{}"
        other.shutdown()
    assert len(heard) >= 3 and not any(secret in each for each in heard for secret in (SECRET, home, "Cookie"))
    page.goto(f"{url}/?arc_problem=cvrp-budgeted-routing")  # a plain address still works
    assert "Vehicle routing" in page.inner_text("h1")


def fits(page, url, addresses):
    """Gives each page's text. No page is wider than a phone, and no table hides a column."""
    page.set_viewport_size({"width": 360, "height": 700})
    for address in addresses:
        page.goto(url + address)
        page.wait_for_function("() => !document.querySelector('.chart:not([data-drawn])')")
        page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true })")
        edges = "[...document.querySelectorAll('html, main *:not(svg *)')].map((e) => e.getBoundingClientRect().right)"
        assert max(page.evaluate(edges)) <= 360 >= page.evaluate("document.documentElement.scrollWidth"), address
        yield page.inner_text("main")


def test_pages_fit_a_narrow_window_and_show_markup_as_text(lab, url, page):
    assert sum(MARKUP in text for text in fits(page, url, PAGES)) >= 5


def test_one_long_word_widens_no_page(second_lab, url, page):
    nightlab.mark("agent", None, LONG_WORD), nightlab.mark("agent", 3, LONG_WORD), nightlab.steer("agent", LONG_WORD)
    sql("UPDATE studies SET message = ?1, problem = ?1", LONG_WORD), sql("UPDATE calls SET route = ?", LONG_WORD)
    sql("UPDATE trials SET notes = ?", LONG_WORD), sql("UPDATE candidates SET proposer = ?", LONG_WORD)
    addresses = ["/", "/studies", "/studies/denied/calls", "/studies/denied/calls/1"]
    addresses += [f"/studies/agent{part}" for part in ("", "/candidates", "/candidates/3")]
    assert all(LONG_WORD[:30] in text for text in fits(page, url, addresses))


def test_a_chart_has_its_links_without_javascript(lab, url, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{url}/studies/s?token={SECRET}")
        (chart,) = (frame for frame in page.frames if "progress.svg" in frame.url)
        chart.locator(".spot.champion").click()
        page.wait_for_url(f"{url}/*/studies/s/candidates/3")


def test_the_theme_follows_the_system_until_it_is_switched(url, page):
    def is_dark():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 100

    page.goto(f"{url}/atlas")
    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    assert not is_dark()
