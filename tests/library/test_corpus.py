"""`nightlab new DIR --from corpus.txt`."""

import random
from pathlib import Path

import pytest

import nightlab
from nightlab import InputError
from nightlab.library.corpus import corpus_problem
from nightlab.problem import open_problem

DRAW = random.Random(0)
LINES = [" ".join(DRAW.choices(["süß", "und", "die", "Nacht", "Labor", "schläft"], k=12)) + "\n" for _ in range(1500)]
TEXT = "".join(LINES)


def files_from(content):
    Path("my \\1 text.txt").write_bytes(content)
    return corpus_problem("mine", Path("my \\1 text.txt")).files


def texts(files):
    return [files[name] for name in files if name.endswith(".txt")]


def test_a_text_gives_char_lm_on_that_text():
    Path("poems.txt").write_text(TEXT)
    written, problem = nightlab.new("mine", "poems.txt"), open_problem("mine")
    assert written.instances == {"dev": 1, "confirm": 1, "sealed": 1} and "poems.txt" in written.description
    assert not problem.config.instances.public and problem.start == open_problem("char_lm").start
    assert b"mine/train.txt" in problem.verifier.load(problem.splits["dev"][0].path).public[:]
    kept = [line for path in Path("mine").rglob("*.txt") for line in path.read_text().splitlines(keepends=True)]
    assert sorted(kept) == sorted(LINES)


def test_no_long_line_is_in_two_splits_and_the_encoding_does_not_matter():
    files = files_from((TEXT + TEXT[:20_000]).encode())
    lines = [{line for line in text.splitlines() if len(line) >= 40} for text in texts(files)]
    assert all(lines) and sum(map(len, lines)) == len(set().union(*lines))
    assert files_from((TEXT + TEXT[:20_000]).replace("\n", "\r\n").encode("utf-16")) == files
    one_line = TEXT.replace("\n", " ")
    assert sum(len(text.decode()) for text in texts(files_from(one_line.encode()))) == len(one_line)


@pytest.mark.parametrize(
    ("text", "cause"), [("", "has only 0"), (TEXT[:900], "has only"), (LINES[0] * 900, "repeats")], ids=range(3)
)
def test_too_little_text_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        files_from(text.encode())
