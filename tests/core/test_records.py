import csv
import io
import json
import random

import pytest

from topictool.core.errors import InputError
from topictool.core.records import read_records

ROWS = [{"id": "1", "text": "fever, cough"}, {"id": "2", "text": "rash"}]


def table(text, expected=("id", "text")):
    return read_records(io.StringIO(text, newline=""), "t.csv", expected)


def rows(text, expected=("id", "text")):
    return [record.cells for record in table(text, expected).records]


@pytest.mark.parametrize("expected", [("ID", "Text"), ()])
@pytest.mark.parametrize(
    "text",
    [
        'id,text\n1,"fever, cough"\n2,rash',
        'id,text\r1,"fever, cough"\r2,rash\r',
        "id;text\r\n1;fever, cough\r\n2;rash\r\n",
        "id\ttext\n1\tfever, cough\n2\trash\n",
        "id|text\n1|fever, cough\n2|rash\n",
        '"id", "text" \n"1", "fever, cough" \n"2" , "rash" \n',
        "sep=;\nid;text\n1;fever, cough\n2;rash\n",
        'Ward report,\n,\nid,text\n1,"fever, cough"\n\n2,rash\n,\n  \n',
        "Ward report\nid;text\n1;fever, cough\n2;rash\n",
        'Text\n\nid,text\n1,"fever, cough"\n2,rash\n',
        '# Exported: May 3, 2020\n# Source: ward\nid,text\n1,"fever, cough"\n2,rash\n',
        'id,text,\n1,"fever, cough",\n2,rash,\n',
        '```csv\nid,text\n1,"fever, cough"\n2,rash\n```\n',
        '{"id": 1, "text": "fever, cough"}\n\n{}\n{"Text": "rash", "ID": "2"}\n',
        json.dumps(ROWS),
        json.dumps(ROWS, indent=2),
        json.dumps({"count": 2, "results": ROWS}, indent=2),
        "// exported\n" + "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_rows(text, expected):
    assert rows(text, expected) == ROWS


@pytest.mark.parametrize("separator", ",;\t")
def test_any_cells_written_by_the_csv_module_come_back(separator):
    rng = random.Random(0)
    pieces = ["a", "é", ",", ";", "\n\t", '"', "\n", "\r\n", "text", "#"]
    written = [
        {"id": str(n), "text": "".join(["x", *rng.choices(pieces, k=rng.randrange(9)), "x"])}
        for n in range(300)
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, ["id", "text"], delimiter=separator)
    writer.writeheader()
    writer.writerows(written)
    assert rows(file.getvalue()) == written


def test_a_value_that_is_an_expected_name_is_not_taken_for_the_header():
    assert len(rows(",complaint,kind\n0,fever,call\n1,rash,text\n2,cough,call\n")) == 3


def test_a_single_column_keeps_its_commas():
    assert rows("text\nfever, cough\nrash\n") == [{"text": "fever, cough"}, {"text": "rash"}]


def test_quotes_in_unquoted_tsv_are_text_and_swallow_no_row():
    texts = ['"open', "plain", '"Hello" she said', '5" nail', '"One.', "Two.", 'Three."']
    found = rows("id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert [row["text"] for row in found] == texts


def test_rows_know_their_lines_and_short_rows_are_filled():
    records = list(table('Title\n\nid,text\n1,"a\nb"\n\n2\n').records)
    assert records == [(4, {"id": "1", "text": "a\nb"}), (7, {"id": "2", "text": ""})]


def test_an_empty_text_that_is_written_out_is_a_row():
    assert rows('text\n""\n\n') == rows('{"text": ""}\n{}\n') == [{"text": ""}]


def test_a_cell_may_be_very_long():
    assert len(rows('id,text\n1,"' + "word, " * 500_000 + 'end"\n')[0]["text"]) == 3_000_003


def test_json_values_become_text_as_they_were_written():
    line = '{"id": 1.10, "a": null, "b": true, "c": {"d": ["x", 2]}, "e": NaN}'
    assert rows(line) == [{"id": "1.10", "a": "", "b": "true", "c.d": "x 2", "e": ""}]


@pytest.mark.parametrize(
    "lines",
    [
        ["id,text\n", '1,"fever, cough"\n'],
        ["Title\n", "id;text\n", "1;fever, cough\n"],
        ['{"id": 1, "text": "fever, cough"}\n'],
        ["[\n", "{\n", '"id": 1,\n', '"text": "fever, cough"\n', "},\n"],
    ],
)
def test_a_row_is_given_before_the_next_line_is_asked_for(lines):
    def still_open():
        yield from lines
        pytest.fail("waited for more input")

    assert next(read_records(still_open(), "stdin", ["text"]).records).cells == ROWS[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,ok\n2,secret, cough\n", "line 3: the row has 3 cells"),
        ('id,text\n1,"secret\n2,rash\n', "line 2: a quoted cell is not closed"),
        ('id,text\n1,"secret\n2,"rash"\n', "line 2: a quoted cell is not closed"),
        ("text,text\nsecret,b\n", "line 1: two columns are called text"),
        ('{"text": "a"}\n{"text": secret}\n', "line 2: not valid JSON"),
        ('{"text": "a"}\n{"text": "secret', "line 2: the JSON is cut off"),
        ('[{"text": "secret"},\n', "cut off"),
        ('[["secret"]]', "a row is a list"),
        ('[{"text": "a"}, true]', "neither an object nor a string"),
        ('{"a":' * 60 + "1" + "}" * 60, "nested more than 50"),
        ("[" * 100_000, "nested more than 50"),
        ("a," * 100_001, "limit of 100,000 columns"),
    ],
    ids=range(12),
)
def test_a_broken_table_is_refused_with_its_line_and_without_its_text(text, message):
    with pytest.raises(InputError, match=message) as refusal:
        rows(text)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("text", ["", "\n\n", "[]", ",,\n", "id,text\n"])
def test_a_table_may_have_no_rows(text):
    assert rows(text) == []


@pytest.mark.parametrize(
    "text",
    [
        ",\na,b\n,\n\n1,2\n,\n",
        'a\n""\n\n1\n""\n',
        '[{\n}, {"a": 1}, {\n"a": null,\n"b": null\n}]',
    ],
)
def test_empty_rows_can_be_kept_but_blank_lines_are_never_rows(text):
    table = read_records(io.StringIO(text), "t", ["a", "b"], keep_empty=True)
    assert [record.cells.get("a", "") for record in table.records] == ["", "1", ""]
