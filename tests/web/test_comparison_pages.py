"""A comparison on the dashboard."""

from tests.kinds.comparison.test_comparisons import effort, hypothesis, run
from tests.support.mornings import MARKUP, every_page


def test_a_comparison_shows_its_terms_and_then_its_verdict_diff_and_release(client):
    hypothesis(f"{effort(1.5)}  # {MARKUP}")
    run(yes=False, trials=14)
    assert "--study s --yes" in client.get("/studies/s").text and "--study s --yes" in client.get("/").text
    gain = run(trials=14).gain
    pages = every_page(client)
    page = pages["/studies/s"].text
    assert "the treatment is better" in page and f"{gain:+.2%}" in page and "return 1.5" in page and MARKUP not in page
    assert f"{gain:+.2%}" in pages["/"].text and {"/studies/s/release", "/studies/s/pairs"} <= pages.keys()
