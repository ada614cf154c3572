"""`nightlab new DIR --from table.csv --target COLUMN`."""

import csv
import io
import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

import nightlab
from nightlab import InputError
from nightlab.library.tables.folder import table_problem
from nightlab.problem import environment, open_problem
from tests.support.toy import cli


def houses(count=120):
    draw, rows = random.Random(0), []
    for number in range(count):
        city, area = draw.choice(["Köln", "New York", "Paris"]), round(draw.uniform(30, 1900), 2)
        note = " ".join(draw.choices(["nice", "old", "garden", "quiet,", '"dark"', "noisy"], k=6))
        price = round(10 * area + 9000 * (city == "Paris") + draw.gauss(0, 99), 1)
        built = f"{draw.randint(1950, 2020)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
        rows.append({"Area": area if number % 11 else "", "City": city, "Note": note, "Built": built, "Price": price})
    return rows


def text_of(rows, separator=",", spell=lambda name, cell: cell):
    writer = csv.writer(file := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerows([rows[0], *([spell(name, cell) for name, cell in row.items()] for row in rows)])
    return file.getvalue()


def made_from(content, target="price"):
    content = text_of(content) if isinstance(content, list) else content
    Path("table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return table_problem("mine", Path("table.csv"), target)


def rows_by_part(made):
    parts = {"train": [], "dev": [], "confirm": [], "sealed": []}
    for name, text in made.files.items():
        if name.endswith(".csv"):
            parts[Path(name).stem.partition("-")[0]] += csv.DictReader(io.StringIO(text))
    return parts


def kinds(made):
    return json.loads(made.files["table.json"])["columns"]


def assert_apart(made, key):
    seen = [{key(row) for row in rows} for rows in rows_by_part(made).values()]
    assert all(seen) and sum(map(len, seen)) == len(set().union(*seen))


@pytest.mark.parametrize(("target", "at_most"), [("PRICE", 3500), ("city", 0.7)])
def test_a_table_gives_a_problem_whose_start_program_learns(target, at_most):
    Path("houses.csv").write_text(text_of(houses(200)))
    done = cli("new", "mine", "--from", "houses.csv", "--target", target)
    assert done.returncode == 0 and " train, " in done.stdout and "pip install" not in done.stdout
    assert nightlab.solve("mine", "mine/instances/dev/dev-1.csv").score < at_most  # a constant gets 6,900 and 1.1

    problem = open_problem("mine")
    loaded = problem.verifier.load(problem.splits["confirm"][0].path)
    shown = json.loads(loaded.public[8:])
    assert target.lower() not in shown["test"].lower().partition("\n")[0] and "labels" not in shown
    assert [path.name for path in Path("mine/data").iterdir()] == ["train.csv"]
    count = shown["test"].count("\n") - 1
    for solution in (None, [[1], []], "1", [], np.full((count, 3), 0.5), np.full(count, np.nan), [True] * count):
        assert problem.assess(loaded, solution).status == "infeasible"


def german(name, cell):
    if name == "Built":
        return ".".join(reversed(cell.split("-")))
    return f"{cell:,}".translate(str.maketrans(".,", ",.")) if isinstance(cell, float) else cell


CLEAN = text_of(houses())
SAVED = {
    "semicolons and decimal commas": text_of(houses(), ";", german),
    "a byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 with tabs": text_of(houses(), "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title": f'sep=,\n"Price, by house",,,,\nTarget:,Price\n\n{CLEAN}',
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "a header again, totals and a source": f"{CLEAN}Area,City,Note,Built,Price\nTotal,,,,123456\nSource: us\n",
    "currency": text_of(houses(), ",", lambda name, cell: f"${cell:,}" if name == "Price" else cell),
    "words for a gap": text_of(houses(), ",", lambda name, cell: cell or "#N/A"),
    "decomposed letters and spaces": CLEAN.replace("ö", "o\u0308").replace("New York", " New\xa0York "),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_is_the_same_however_it_was_saved(how):
    clean = made_from(CLEAN)
    assert kinds(clean) == {"Area": "number", "City": "category", "Note": "text", "Built": "date"}
    assert made_from(SAVED[how]) == clean


def test_line_breaks_in_cells_and_the_spelling_of_classes():
    rows = [row | {"Note": row["Note"].replace(" ", "\n", 1)} for row in houses()]
    rows[3]["City"], rows[4]["City"], rows[5]["City"] = "PARIS ", "paris", ""
    made = made_from(rows, " City")
    assert json.loads(made.files["table.json"])["classes"] == ["Köln", "New York", "Paris"]
    found = [row for part in rows_by_part(made).values() for row in part]
    assert sorted(row["Note"] for row in found) == sorted(row["Note"] for row in rows if row["City"])
    assert "left out: 1." in made.notes[-1]


def test_rows_that_repeat_under_other_numbers_stay_together_and_columns_that_tell_the_answer_go():
    rows = [row | {"Note": note} for row in houses() for note in (row["Note"], row["Note"].upper())]
    rows = sorted(rows, key=lambda row: row["Price"])
    more = [{"Seq": n, "Code": f"h{n * 7}", "Euros": row["Price"] * 0.9} | row for n, row in enumerate(rows)]
    made = made_from(more)
    assert [*kinds(made)] == ["Area", "City", "Note", "Built"]
    assert_apart(made, lambda row: row["Note"].lower())
    renamed = [row | {"Letter": row["City"][0]} for row in houses()]
    assert "Letter" not in kinds(made_from(renamed, "city"))


@pytest.mark.parametrize("name", ["patient_id", "PatientID", "Customer"])
def test_the_rows_of_one_person_stay_together(name):
    rows = [row | {name: 500 + n % 30 * 3, "Age": n % 30 + 0.5} for n, row in enumerate(houses())]
    made = made_from(rows)
    assert_apart(made, lambda row: row["Age"])
    assert name not in kinds(made)


@pytest.mark.parametrize("form", ["2020-{month:02}-{day:02}", "{day}/{month}/2020", "{month}/{day}/2020"])
def test_a_table_in_the_order_of_time_is_tested_on_its_future(form):
    rows = [
        row | {"Built": form.format(month=1 + n // 10, day=1 + n % 10), "Note": n} for n, row in enumerate(houses())
    ]
    parts = [[row["Built"] for row in part] for part in rows_by_part(made_from(rows[::-1])).values()]
    assert all(max(early) < min(late) for early, late in itertools.pairwise(parts))
    assert max(parts[-1]).startswith("2020-12-10") and parts[-1] != sorted(parts[-1], reverse=True)


def test_a_rare_class_is_trained_on_and_a_slip_in_a_number_is_named():
    rows = houses()
    rows[7] |= {"City": "Oslo", "Area": "large"}
    made = made_from(rows, "city")
    assert "Oslo" in {row["City"] for row in rows_by_part(made)["train"]}
    assert "line 9: 'large' in 'Area' is not a number" in " ".join(made.notes)


@pytest.mark.parametrize(
    ("content", "target", "message"),
    [
        (CLEAN, None, "which column .* one of: Area, City, Note, Built, Price"),
        (CLEAN, "cost", "no column is called 'cost'"),
        (CLEAN, "note", "Name a column of numbers, or of a few classes"),
        (CLEAN.replace("City", "PRICE", 1), "price", "2 columns are called"),
        (f"{CLEAN}1,Paris,a,2000-01-01,dear\n", "price", "line 122: 'dear' in 'Price' is not a number"),
        (f"{CLEAN}1,Paris,a,b,2000-01-01,5\n", "price", "line 122: 6 cells under 5 column names"),
        (f'{CLEAN}1,Paris,"a,2000-01-01,5\n', "price", "line 122: .*Close each quotation mark"),
        ("x;y\n" + "".join(f"{n % 7};{n},125\n" for n in range(1, 50)), "y", "decimal comma or a thousands"),
        ("x,y\n" + "1,a\n2,b\n3,a\n" * 30, "y", "only 3 rows differ"),
        ("x,y\n" + "".join(f"{n * n},a\n" for n in range(30)), "y", "the same in every row"),
        ("id,y\n" + "".join(f"{n},{n % 2}\n" for n in range(30)), "y", "no column is left.*'id' is left out"),
        ("x,y\n1,2\n", "y", "at least 20"),
        ("", "y", "no header"),
        (b"PK\3\4\0\0\0\0", "y", "not text"),
    ],
    ids=range(14),
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(content, target, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        made_from(content, target)


def test_nothing_is_installed_and_a_refusal_writes_nothing(monkeypatch):
    Path("houses.csv").write_text(CLEAN)
    for source, target, message in [
        ("houses.csv", "x", "no column"),
        ("no.csv", None, "no such file"),
        ("cvrp", "x", "a table"),
    ]:
        with pytest.raises(InputError, match=message):
            nightlab.new("mine", source, target=target)
    assert not Path("mine").exists()
    monkeypatch.setattr(environment, "is_installed", lambda need: False)
    assert nightlab.new("mine", "houses.csv", target="price").needs == "pip install 'pandas>=2.2' 'scikit-learn>=1.4'"
    with pytest.raises(InputError, match="pip install"):
        nightlab.check("mine")
