import csv
import io
import json
import random

import numpy as np
import pytest

from topictool import InputError, Table
from topictool.core.table_text import Grid

ODD = ["", "a", "=1+1", "-3", ' "q"', "a,b", "%s", "tab\t", "two\nlines", "\x1b[0m", "漢字", "@"]


def small():
    rows = [("a", [0.25, 0.75], 0.5), ("<b>", None, None)]
    return Table(["id", "topics", "p"], rows, bars=["p"], spread={"topics": ["t0", "t1"]})


def test_it_has_columns_rows_and_a_length():
    table = small()
    assert (len(table), table["id"], table["t1"][0]) == (2, ["a", "<b>"], 0.75)
    assert next(iter(table)) == {"id": "a", "topics": [0.25, 0.75], "p": 0.5}
    with pytest.raises(KeyError, match="id, t0, t1, p"):
        table["share"]


def test_it_prints_for_a_terminal_and_a_notebook():
    assert repr(small()).splitlines() == [
        "id       t0      t1  p",
        "a    0.2500  0.7500  0.5000 ██████████",
        "<b>",
    ]
    assert "&lt;b&gt;" in small()._repr_html_()
    long = Table(["n"], [(n,) for n in range(5000)])
    assert repr(long).splitlines()[-2:] == ["59", "... (5,000 rows in all)"]


def test_an_empty_table_keeps_its_header():
    empty = Table(["id", "topics"], [], spread={"topics": ["t0"]})
    assert [empty.to_text(form) for form in ("table", "csv", "jsonl")] == [
        "id  t0\n",
        "id,t0\n",
        "",
    ]
    assert list(empty.to_pandas().columns) == ["id", "t0"]


def test_a_stream_is_not_spent_by_printing_and_says_when_it_is():
    table = Table(["n"], ((n,) for n in range(3)))
    assert repr(table) == "<streaming Table: n>"
    assert list(table.rows()) == [(0,), (1,), (2,)]
    with pytest.raises(InputError, match="has been streamed"):
        table.to_pandas()


@pytest.mark.parametrize("form", ["table", "tsv", "csv", "jsonl"])
def test_the_quick_ways_write_what_one_cell_at_a_time_does(form):
    rng = random.Random(0)
    for _ in range(100):
        keys, labels = rng.sample(ODD, 2), [(rng.choice(ODD),) for _ in range(2)]
        grid, header = Grid(keys, labels, np.array([[0.1, 1e-9], [1.0, 0.0]])), ["k%", "l", "p"]
        rows = list(Table(header, batches=[grid]).rows())
        # A cell that is no text keeps its column off the quick way.
        slowly = Table(header, [*rows, (None, None, None)]).to_text(form)
        assert slowly.startswith(Table(header, rows).to_text(form))
        assert slowly.startswith(Table(header, batches=[grid]).to_text(form))


def test_other_readers_get_the_cells_back():
    texts = ["a,b", 'say "x"', "two\nlines", "漢字"]
    table = Table(["text", "n"], [(text, 1) for text in texts])
    assert [row["text"] for row in csv.DictReader(io.StringIO(table.to_text("csv")))] == texts
    assert [json.loads(line)["text"] for line in table.to_text("jsonl").splitlines()] == texts
