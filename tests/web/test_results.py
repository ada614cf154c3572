"""The winning code is easy to get, and a loser is shown against what beat it."""

import io
import zipfile
from pathlib import Path

import nightlab
from tests.support.mornings import git
from tests.support.pages import read, soup, words
from tests.support.toy import solver


def test_one_candidate_is_the_champion_and_the_overview_hands_it_over(second_lab, client):
    statuses = [words(cell) for cell in soup(client, "/studies/agent/candidates").select("[data-label=Status]")]
    assert statuses == ["duplicate", "rejected", "champion", "earlier champion"]
    assert "earlier champion" in read(client, "/studies/agent/candidates/1", "h2")
    page = soup(client, "/studies/agent")
    assert [words(badge) for badge in page.select(".items .badge")].count("champion") == 1
    assert page.select_one(".tile.good a")["href"] == "/studies/agent/candidates/2"
    assert "- return 1.0 + return 1.6" in words(page.select_one("#winner .diff"))  # the whole, and not the last step

    files, patch = (client.get(link["href"]) for link in page.select("#winner a[download]"))
    assert zipfile.ZipFile(io.BytesIO(files.content)).read("solver.py").decode() == solver("return 1.6")
    assert patch.headers["content-disposition"] == 'attachment; filename="agent-2.patch"'
    assert "nightlab export agent" in words(page.select_one("#winner"))  # `apply` needs git
    git("init", "toy")
    assert "nightlab apply agent" in read(client, "/studies/agent", "#winner")
    Path("whole.patch").write_bytes(patch.content)
    git("-C", "toy", "apply", "../whole.patch")
    assert Path("toy/solver.py").read_text() == solver("return 1.6")


def test_a_best_solution_downloads_in_the_format_that_verify_reads(second_lab, client):
    link = soup(client, "/studies/agent/solutions").select_one("tbody a[download]")
    Path("best.txt").write_bytes(client.get(f"/studies/agent/{link['href']}").content)
    assert nightlab.verify("toy", "toy/dev/dev_case100.json", "best.txt").score == 160
    assert client.get("/studies/agent/solutions/99/download").status_code == 404


def test_a_near_miss_is_shown_against_the_leader_that_beat_it(second_lab, client):
    page = soup(client, "/studies/agent/candidates/3")
    text, bold = words(page.main), [words(each) for each in page.select("main b")]
    assert "It did not take the lead from #2." in bold and "-1.00%" in bold
    assert "Its race against #2" in text and "leader only" not in text
    assert "+59.00%" in text and not any("+59" in each for each in bold)
    assert all(words(cell).startswith("0 of") for cell in page.select("[data-label='Pairs won']"))


def test_a_worlds_markdown_is_rendered_and_its_threads_open(lab, client):
    text = "# Rules\n\nIt is **odd**.\n\n- one\n\n<script>x</script> ![a](https://example.org/a) [b](javascript:x)"
    Path("w-folder/world.md").write_text(text)
    page = soup(client, "/studies/w")
    prose = page.select_one(".prose")
    assert {tag.name for tag in prose.find_all()} == {"h3", "p", "strong", "ul", "li"}
    assert "<script>x</script>" in prose.text and "**" not in prose.text
    thread = read(client, page.select_one("tbody a")["href"])
    assert "result = query(1)" in thread and "[10, 42]" in thread
    assert all(client.get(f"/studies/{path}").status_code == 404 for path in ("w/threads/9", "s/threads"))
