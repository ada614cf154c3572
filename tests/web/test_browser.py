"""In real Chromium, which must be on PATH."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from nightlab.api import atlas, nights
from nightlab.ledger import Ledger
from tests.support.mornings import MARKUP, SECRET, files_in, git, sql
from tests.support.toy import cli, start_cli

pytestmark = pytest.mark.browser
OURS = ("http://127.0.0.1:", "file://")
PATIENCE = 120_000  # ms
PAGES = ["/", "/studies", "/nights", "/atlas", "/?arc_problem=cvrp-budgeted-routing", "/imports/results", "/studies/w"]
PAGES += [f"/studies/s{part}" for part in ("", "/candidates", "/candidates/4", "/pairs", "/solutions", "/calls")]
PAGES += ["/studies/s/calls/5", "/studies/s/release"]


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
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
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
            command = shlex.split(page.locator(".command").inner_text())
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


def test_a_running_study_updates_in_place(lab, url, page):
    sql("UPDATE studies SET status = 'running' WHERE name = 's'")
    with Ledger() as ledger, ledger.lock("s"):
        page.goto(f"{url}/studies/s")
        assert "running" in page.inner_text("h1")
        page.get_by_role("link", name="Model calls").focus()
        sql("UPDATE studies SET status = 'finished'")
        page.locator("h1", has_text="finished").wait_for()
    assert page.evaluate("document.activeElement.innerText") == "Model calls"


def test_pages_fit_a_narrow_window_and_show_markup_as_text(lab, url, page):
    page.set_viewport_size({"width": 360, "height": 700})
    texts = []
    for address in PAGES:
        page.goto(url + address)
        page.wait_for_function("() => !document.querySelector('.chart:not([data-drawn])')")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        texts.append(page.inner_text("main"))
    assert sum(MARKUP in text for text in texts) >= 5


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
