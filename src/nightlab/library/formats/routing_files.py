"""A routing file's entries, whether it is in VRPLIB's layout or Solomon's. A spreadsheet is told what it lacks."""

import re
from pathlib import Path

from nightlab.library.formats.numeric_text import NUMBER, Line, refuse_if_cut
from nightlab.library.formats.tsplib_distances import MAX_MATRIX_NODES
from nightlab.library.formats.tsplib_file import MAX_FILE_BYTES, Entries, Entry, entries_of, without_comments

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_COLUMNS = ("CUST", "X", "Y", "DEMAND", "READY", "DUE", "SERVICE")
_ROW = "number x y demand ready due service"
_SPREADSHEET = """\
this looks like a spreadsheet of stops. Routing also needs a depot and the vehicles' capacity, in a text file such as:

    NAME : deliveries
    COMMENT : unrounded
    VEHICLE
    NUMBER  CAPACITY
    8       200
    CUSTOMER
    CUST NO.  XCOORD.  YCOORD.  DEMAND  READY TIME  DUE DATE  SERVICE TIME
    0         40       50       0       0           600       0
    1         45       68       10      120         180       15

Row 0 is the depot; paste your stops below it. Coordinates lie in a plane, and travel takes as long as its distance. \
For latitudes and longitudes, or for road distances, use the VRPLIB layout: see docs/problems/vrptw.md."""


def routing_entries(path: Path) -> Entries:
    """The content decides the layout."""
    if path.suffix.lower() in _WORKBOOKS:
        raise ValueError(_SPREADSHEET)
    text = without_comments(path, MAX_FILE_BYTES)
    if re.search(r"(?i)_SECTION", text):
        return entries_of(text)
    head = text[:10_000].upper()
    if re.search(r"(?m)^\W*VEHICLE", head) and re.search(r"(?m)^\W*CUST.*READY", head):
        return _solomon(text)
    rows = [row for row in head.split("\n") if not re.match(r"[\w ]+\t*:", row)]
    tabular = sum(len(re.findall(r"[,;\t]", row)) > 1 or len(re.findall(r"\d+ +(?=[-\d])", row)) > 1 for row in rows)
    if tabular > 1 and not re.search(r"(?m)^\W*ROUTE\W*\d", head):
        raise ValueError(_SPREADSHEET)
    return entries_of(text)


def _solomon(text: str) -> Entries:
    """As the entries of the VRPLIB file that says the same."""
    if text.count("\n") > 5 * MAX_MATRIX_NODES:
        raise ValueError(f"the file is too long: with time windows there may be {MAX_MATRIX_NODES:,} nodes.")
    refuse_if_cut(text)
    numbered = enumerate(text.upper().split("\n"), 1)
    lines = [Line(number, row.strip()) for number, row in numbered if not re.fullmatch(r"[\W_]*(EOF)?\s*", row)]
    header = next(place for place, line in enumerate(lines) if re.match(r"\W*CUST.*READY", line.text))
    words = [word for word in re.findall(r"[A-Z]+", lines[header].text) if word.startswith(_COLUMNS)]
    if len(words) != len(_COLUMNS) or not all(map(str.startswith, words, _COLUMNS)):
        raise lines[header].error(f"Solomon's layout has the columns '{_ROW}', in that order.")
    entries = _fleet(lines[:header])
    entries.comment = "\n".join(line.text for line in lines[:header])
    rows = _customers(lines[header + 1 :], entries["CAPACITY"].number())
    entries["EDGE_WEIGHT_TYPE"] = Entry("EDGE_WEIGHT_TYPE", 1, "EUC_2D")
    sections = {"NODE_COORD": (1, 2), "DEMAND": (3,), "TIME_WINDOW": (4, 5), "SERVICE_TIME": (6,)}
    for name, columns in sections.items():
        body = [""] * (rows[-1].number - rows[0].number + 1)  # each row on its own line, for messages
        for node, row in enumerate(rows, 1):
            body[row.number - rows[0].number] = " ".join([str(node), *(row.fields[column] for column in columns)])
        entries[f"{name}_SECTION"] = Entry(f"{name}_SECTION", rows[0].number, "\n".join(body))
    return entries


def _fleet(lines: list[Line]) -> Entries:
    """The two numbers after the word VEHICLE, whether they stand beside their labels or below them."""
    starts = [place for place, line in enumerate(lines) if re.match(r"\W*VEHICLES?\W*($|NUMBER|\d)", line.text)]
    block = lines[starts[0] :] if starts else []
    found = [(line, word) for line in block for word in line.fields if NUMBER.fullmatch(word)]
    if len(found) != 2 or re.search(r"CAPACITY.*NUMBER", " ".join(line.text for line in block)):
        raise ValueError("between VEHICLE and the customers there must be two numbers: NUMBER, and then CAPACITY.")
    names = ("VEHICLES", "CAPACITY")
    return Entries({name: Entry(name, line.number, word) for name, (line, word) in zip(names, found, strict=True)})


def _customers(lines: list[Line], capacity: float) -> list[Line]:
    """In the order of their numbers, which start at the depot with 0 or 1."""
    if len(lines) < 2:
        raise ValueError(f"the depot and at least one customer must follow the columns' names, each as '{_ROW}'.")
    first = 1 if lines[0].fields[0] == "1" else 0
    for expected, line in enumerate(lines, first):
        if len(values := line.decimals()) != len(_COLUMNS):
            raise line.error(f"'{line.text[:60]}' is not '{_ROW}', with spaces between.")
        number, _, _, demand, ready, due, _ = values
        if number != expected:
            raise line.error(f"this is customer {number}, where {expected} should be. Number the rows in turn from 0.")
        if not 0 <= float(demand) <= (0 if expected == first else capacity):
            allowed = "0 at the depot, which is the first row" if expected == first else f"from 0 to {capacity:g}"
            raise line.error(f"the demand is {demand}, and must be {allowed}.")
        if not 0 <= ready <= due:
            raise line.error(f"the window is {ready} to {due}. It must open at 0 or later, and close no earlier.")
    return lines
