"""`nightlab new DIR --from corpus.txt`: the problem `char_lm`, on the user's own text."""

import re
from pathlib import Path

from nightlab.errors import InputError
from nightlab.files import read_text
from nightlab.problem.config import SPLITS
from nightlab.problem.problem import BUILTIN
from nightlab.problem.scaffold import NewFolder, toml_text

MAX_BYTES = 1 << 30
_COPIED = ("program.md", "train.py", "verify.py")
_LEAST_TRAINED_ON = 20_000  # bytes
_MOST_HELD_OUT, _SHARE_HELD_OUT = 100_000, 0.05  # for each split
_PASSAGES = 8  # of each split, from all over the text
_LONG_LINE = 40  # bytes; a shorter one may well recur by chance


def corpus_problem(name: str, path: Path) -> NewFolder:
    """Passages are held out for each split. A long line of theirs is taken out of the training text too."""
    text = read_text(path, MAX_BYTES).encode()
    size = min(_MOST_HELD_OUT, int(_SHARE_HELD_OUT * len(text))) // _PASSAGES
    count, start = _PASSAGES * len(SPLITS), 0
    held, rest = dict.fromkeys(SPLITS, b""), []
    for number in range(count):
        first = _boundary(text, len(text) * (2 * number + 1) // (2 * count), size // 2)
        rest.append(text[start:first])
        start = _boundary(text, first + size, size // 2)
        held[SPLITS[number % len(SPLITS)]] += text[first:start]
    rest.append(text[start:])

    seen: set[bytes] = set()
    for split in reversed(SPLITS):
        held[split] = _without(seen, held[split])
        seen |= {line for line in map(bytes.strip, held[split].splitlines()) if len(line) >= _LONG_LINE}
    train = b"".join(_without(seen, part) for part in rest)
    repeated = len(text) - len(train) - sum(map(len, held.values()))
    if len(train) < _LEAST_TRAINED_ON or min(map(len, held.values())) < 1000 or len(set(held.values())) < len(held):
        cause = "repeats itself" if len(text) > 1.25 * _LEAST_TRAINED_ON else f"has only {len(text):,} bytes"
        raise InputError(f"{path} {cause}. A language model needs 25 KB of different lines; a table needs --target.")

    original = BUILTIN / "char_lm"
    files: dict[str, str | bytes] = {file: read_text(original / file) for file in _COPIED}
    settings = read_text(original / "problem.toml")
    fields = {"name": name, "description": f"A byte-level language model of {path.name}", "source": path.name}
    for field, value in (*((field, toml_text(words)) for field, words in fields.items()), ("public", "false")):
        settings = re.sub(rf"(?m)^{field} *=.*$", f"{field} = {value}".replace("\\", r"\\"), settings, count=1)
    files |= {"problem.toml": settings, "train.txt": train}
    files |= {f"instances/{split}.txt": part for split, part in held.items()}
    sizes = ", ".join(f"{len(part):,} {split}" for split, part in [("train", train), *held.items()])
    notes = ["It trains a language model. The score is the bits per byte on held-out passages.", f"Bytes: {sizes}."]
    notes += [f"Lines that repeat a held-out line are left out: {repeated:,} bytes."] if repeated else []
    return NewFolder(files, notes)


def _boundary(text: bytes, position: int, reach: int) -> int:
    """The start of the next line if that is within reach, and else of the next character."""
    if (found := text.find(b"\n", position, position + reach)) >= 0:
        return found + 1
    while position < len(text) and text[position] & 0xC0 == 0x80:
        position += 1
    return position


def _without(lines: set[bytes], text: bytes) -> bytes:
    return b"".join(line for line in text.splitlines(keepends=True) if line.strip() not in lines)
