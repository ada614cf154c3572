import re
from pathlib import Path


def test_no_pattern_repeats_a_group_possessively():
    """Python 3.11.2, which Debian 12 has, keeps what a failed repeat consumed. An atomic group works there."""
    sources = [*(Path(__file__).parents[1] / "src").rglob("*.py")]
    assert sources
    assert not [path for path in sources if re.search(r"(?<!\\)\)([*+?]|\{[\d,]+\})\+", path.read_text())]
