"""The pages of the plan and of scheduled nights."""

import time

import nightlab
from nightlab.api.nights import writing
from nightlab.night.text import markdown, plan_lines
from tests.support.model_server import Answer
from tests.support.nights import simulation as simulation
from tests.support.nights import tracks, write_config
from tests.support.pages import press, read, soup, words
from tests.support.toy import serving


def test_a_scheduled_night_shows_its_failed_slots_cause_and_log_and_the_night_that_was_missed(client):
    tracks("a")
    start = time.strftime("%H:%M", time.localtime(time.time() - 60))
    write_config(f'start = "{start}"\nworkers = 1', 'problem = "a"\nmodel = "openai:m"', 'problem = "gone"')
    with writing(None) as diary:
        diary.set_switch("schedule", {"start": f"{start}:00", "minutes": 480, "since": time.time() - 36 * 3600})
    assert "Next night:" in read(client, "/") and read(client, "/", "h1") == "Last night did not run"

    with serving([Answer("MODEL-WORDS", status=401)]):
        report = nightlab.run_night(scheduled=True)

    for address in ("/", f"/nights/{report.night.id}"):
        failed, missing = soup(client, address).select("[aria-label=Slots] tbody tr")
        assert "the key or login was refused" in failed.text and "401 MODEL-WORDS" in failed.text
        assert "could not run" in missing.text and "neither a folder" in missing.text
        assert f"nightlab resume a-{report.night.id}" in read(client, address)
    assert "1 slot failed" in report.headline and "nothing confirmed" not in markdown(report) + failed.text
    assert "Scheduled" in read(client, address, ".eyebrow")
    log = read(client, failed.select("a")[-1]["href"], "pre")
    assert log.startswith("$ nightlab run") and "MODEL-WORDS" in log
    assert read(client, "/nights", "[aria-label=Nights] [data-label=Status]") == "failed missed"
    assert client.get(f"{address}/logs/3").status_code == 404


def test_the_plan_is_shown_and_the_atlas_says_what_putting_first_costs(client, simulation):
    tracks("a")
    write_config(
        "minutes = 100", 'problem = "a"\ntrials = 40', more='[atlas.missions]\nmip-budgeted-primal-heuristics = "a"'
    )

    def plan():
        return [words(row).split()[:3] for row in soup(client, "/plan").select("tbody tr")]

    assert plan() == [["a", "improve", "100"]] and "At most 40 trials" in read(client, "/plan")
    routing, ours = map(words, soup(client, "/atlas").select("article"))
    assert "not in the plan" in routing and "takes 50% of every other slot" in routing
    assert "not in the plan" not in ours and "in the plan" in ours and "other slot" not in ours
    press(client, "/atlas?q=routing", "Put first next night")
    assert plan() == [["cvrp", "improve", "50"], ["a", "improve", "50"]]
    assert all("takes 50%" in text for text in (read(client, "/plan"), "".join(plan_lines(nightlab.plan_night()))))
