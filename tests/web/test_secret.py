"""Only the printed link lets anyone in."""

import contextlib
import os
import re
import stat
from pathlib import Path
from urllib.parse import urlparse

import httpx
from typer.testing import CliRunner

from nightlab.api import nights
from nightlab.api.release import approve
from nightlab.cli.app import app
from nightlab.web.app import ROUTES
from tests.support.mornings import SECRET, sql
from tests.support.toy import start_cli, wait_until

BROWSER = {"Accept": "text/html"}


def get(address, **options):
    return httpx.get(address, trust_env=False, timeout=300, **options)


@contextlib.contextmanager
def started(*options):
    """Gives the link that it printed."""
    with start_cli("dashboard", "--port", 0, *options) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
        assert server.communicate() == ("", "")


def test_a_stranger_can_read_and_do_nothing(lab, client, url):
    approve("s")
    routes = [route.path for module in ROUTES for route in module.router.routes]
    pages = [re.sub(r"\{\w+\}", "1", path.replace("{name}", "s")) for path in (*routes, "/static/base.css")]
    form = {"token": re.search(r'name="token" value="([^"]+)"', client.get("/studies/s").text)[1], "seen": "0"}
    approvals = sql("SELECT * FROM approvals")
    assert "/studies/s/evidence.json" in pages and "/studies/s/candidates/1/files.zip" in pages
    with httpx.Client(base_url=url, trust_env=False, timeout=300) as stranger:
        answers = [stranger.get(page) for page in (*pages, "/no/such/page")]
        answers += [
            stranger.post(action, data=form) for action in ("/pause", "/studies/s/approve", "/studies/s/revoke")
        ]
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1
        assert answers[0].status_code == 403 and "nightlab dashboard --open" in answers[0].text
        (cookie,) = client.cookies
        for wrong in ("", SECRET[:-1], f"{SECRET}x", "%C3%A9", form["token"]):
            assert stranger.get(f"/?token={wrong}").status_code == 403
            assert stranger.get("/", headers={"Cookie": f"{cookie}={wrong}"}).status_code == 403
        assert not stranger.cookies
    assert not nights.night_state().paused and sql("SELECT * FROM approvals") == approvals


def test_the_secret_moves_from_a_browsers_address_into_a_cookie_for_that_port(url):
    answer = get(f"{url}/atlas?q=primal&token={SECRET}", headers=BROWSER)
    assert (answer.status_code, answer.headers["location"]) == (303, f"{url}/atlas?q=primal")
    assert re.match(f"nightlab-{urlparse(url).port}=.*HttpOnly.*SameSite=lax", answer.headers["set-cookie"])
    stale = get(f"{url}/atlas?token=old", headers=BROWSER | {"Cookie": answer.headers["set-cookie"].partition(";")[0]})
    assert stale.headers["location"] == f"{url}/atlas"
    assert get(f"{url}/atlas?token={SECRET}").status_code == 200  # a script needs no cookies


def test_a_browsers_cookie_is_for_a_path_that_only_the_link_gives_away(lab, url):
    answer = get(f"{url}/studies?token={SECRET}", headers=BROWSER | {"Sec-Fetch-Dest": "document"})
    home = re.fullmatch(f"{url}(/~[0-9a-f]{{16}})/studies", answer.headers["location"])[1]
    assert f"Path={home}/;" in answer.headers["set-cookie"] and home[2:] not in SECRET
    assert get(f"{url}{home}/").status_code == 403 and home not in get(url).text
    for page in ("/", "/studies/s", "/studies/s/progress.svg", "/studies/s/candidates/3"):
        text = get(url + home + page, cookies={"nightlab": SECRET}).text
        links = re.findall('(?:href|src|action)="(/[^"]*)', text)
        assert links and all(link.startswith(f"{home}/") for link in links), page


def test_a_form_from_before_a_restart_leads_back_to_its_page(lab, client, url):
    approve("s")
    for sender in (client, httpx.Client(base_url=url, trust_env=False)):  # with the new link's cookie, and without
        headers = {"Referer": f"{url}/~0123456789abcdef/studies/s/release"}
        answer = sender.post("/studies/s/revoke", data={"token": "old"}, headers=headers)
        assert answer.status_code == 403 and 'id="back" href="/studies/s/release"' in answer.text
    sender.close()
    assert sql("SELECT revoked FROM approvals") == [(0,)]


def test_open_keeps_the_secret_off_the_command_line_and_from_other_users(monkeypatch):
    Path("browser").write_text('#!/bin/sh\necho "$@" > partial && mv partial arguments\n')
    Path("browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(Path("browser").resolve()))
    with started("--open") as link:
        assert get(link).status_code == 200 and get(link.partition("?")[0]).status_code == 403
        wait_until(Path("arguments").exists)
        opened = Path("arguments").read_text().strip()
        file = Path(urlparse(opened).path)
        assert link.partition("token=")[2] not in opened and link in file.read_text()
        assert [stat.S_IMODE(os.stat(path).st_mode) for path in (file, file.parent)] == [0o600, 0o700]


def test_a_scheduled_dashboard_logs_no_secret_and_the_command_gives_its_link():
    with started("--scheduled") as address:
        assert "token" not in address and get(address).status_code == 403
        again = CliRunner().invoke(app, f"dashboard --port {urlparse(address).port}")
        assert again.exit_code == 0 and get(re.search(r"http://\S+", again.stdout)[0]).status_code == 200
        other_lab = CliRunner().invoke(app, f"dashboard --port {urlparse(address).port} --lab other")
        assert other_lab.exit_code == 1 and "token" not in other_lab.output
