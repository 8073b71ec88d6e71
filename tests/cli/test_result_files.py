import json
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from tests.made_models import bank_model
from topictool import TopicModel


@pytest.fixture
def notes(workdir):
    TopicModel(bank_model()).save("model.topics")

    def notes(*texts):
        rows = ({"id": f"00{n}", "ward": "1e3", "text": text} for n, text in enumerate(texts))
        (workdir / "n.jsonl").write_text("\n".join(map(json.dumps, rows)))

    return notes


def sheet(name="Documents"):
    return list(openpyxl.load_workbook("r.xlsx")[name].values)


def test_a_workbook_names_each_document_s_topic(notes, run):
    notes("money loan money loan river", "money loan river stream", "zebra", "fever " * 30)
    assert run("infer n.jsonl --keep ward -o r.xlsx").stdout == ""
    header, clear, tied, unknown, pure = sheet()
    assert header == ("id", "text", "topic", "share", "runner-up", "runner-up share", "ward")
    shares = TopicModel(bank_model()).infer("money loan money loan river").mixtures[0]
    assert clear[:3] == ("000", "money loan money loan river", "Money")
    assert clear[3:] == (pytest.approx(shares[0]), "River", pytest.approx(shares[1]), "1e3")
    assert tied[2:5] == ("unclear", None, "Money")
    assert unknown[2:6] == ("(no known words)", None, None, None)
    assert (pure[2], pure[4]) == ("Rest", None)
    assert [row[1:3] for row in sheet("Topics")[1:]] == [
        ("Money", 1),
        ("River", 0),
        ("Rest", 1),
        ("unclear", 1),
        ("(no known words)", 1),
    ]


def test_each_reason_for_having_no_topic_has_a_name_of_its_own(notes, run):
    notes("money loan " * 9, "money loan river stream", "fever " * 30)
    run("drop Rest")
    run("label Money Unclear")
    said = run("infer n.jsonl -o r.xlsx").stderr
    assert "stands out in 1 of 3" in said and "1 document had only dropped" in said
    labels = ["Unclear", "unclear (no topic)", "(only dropped topics)"]
    assert [row[2] for row in sheet()[1:]] == labels
    assert [row[1] for row in sheet("Topics")[1:] if row[2] == 1] == labels


def test_a_kept_column_has_numbers_or_dates_only_if_nothing_is_lost(notes, run, workdir):
    columns = {
        "topic": ["=1+1", "7"],
        "best": ["79", "NA"],
        "price": ["-1.50", "0.25"],
        "day": ["2023-01-31", "2023-02-01T09:30"],
        "zip": ["12345", "00123"],
        "card": ["1", "123456789012"],
        "fine": ["1", "0.30000000000000004"],
        "odd": ["2023-02-30", "1899-01-01"],
        "zoned": ["2023-02-01", "2023-02-01T09:30Z"],
    }
    pd.DataFrame(columns | {"text": "money"}).to_csv("n.csv", index=False)
    run(f"infer n.csv -o r.xlsx --keep {' --keep '.join(columns)}")
    kept = {name: cells for name, *cells in list(zip(*sheet(), strict=True))[6:]}
    columns["topic (kept)"] = columns.pop("topic")
    days = [datetime(2023, 1, 31), datetime(2023, 2, 1, 9, 30)]
    assert kept == columns | {"best": [79, "NA"], "price": [-1.5, 0.25], "day": days}
    page = openpyxl.load_workbook("r.xlsx")["Documents"]
    assert (page["G2"].data_type, page["I2"].number_format) == ("s", "0.00")


def test_no_documents_give_only_the_header_in_every_format(notes, run, workdir):
    (workdir / "n.csv").write_text("id,text\n")
    for name in ("r.csv", "r.xlsx", "r.parquet"):
        assert run(f"infer n.csv -o {name}").stderr == f"No text in 1 file: n.csv.\nWrote {name}.\n"
    assert len(sheet()) == 1
    assert list(pd.read_parquet("r.parquet")) == list(pd.read_csv("r.csv"))


def test_text_stays_text(notes, run):
    texts = [
        "=1+1",
        "{=SUM(A1)}",
        "http://example.org",
        "<r><t>a</t></r>",
        "<r>&</r>",
        "007",
        "a\nb",
    ]
    notes(*texts, "bell\a \ud83d")
    run("infer n.jsonl -o r.xlsx")
    cells = list(openpyxl.load_workbook("r.xlsx")["Documents"]["B"])[1:]
    assert [cell.value for cell in cells[:-1]] == texts
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_a_text_too_long_for_a_cell_is_marked_as_cut_but_read_whole(notes, run):
    notes("😀" * 17_000 + " river")
    assert "Cut 1 text" in run("infer n.jsonl -o r.xlsx").stderr
    _, (_, text, topic, *_) = sheet()
    assert topic == "River" and "cut here" in text
    assert 32_700 < len(text.encode("utf-16-le")) // 2 <= 32_767


def test_too_many_rows_are_refused_before_any_is_analysed(
    notes, run, refused, workdir, monkeypatch
):
    monkeypatch.setattr("topictool.topics.inference.results.EXCEL_ROWS", 4)
    run("infer --lines -o r.xlsx", "money\nloan\nriver\n")
    assert len(sheet()) == 4
    monkeypatch.setattr("topictool.text.analyzer.Analyzer.analyse", None)
    assert ".csv or .parquet" in refused("infer --lines -o r.xlsx", "money\n" * 4)
    assert len(sheet()) == 4


@pytest.mark.parametrize("form", ["csv", "tsv", "jsonl"])
def test_a_text_file_has_what_stdout_would(notes, run, workdir, form):
    notes("money loan", "zebra")
    for _ in range(2):
        run(f"infer n.jsonl --keep ward -o r.{form}")
    printed = run(f"infer n.jsonl --keep ward --format {form}").stdout
    assert (workdir / f"r.{form}").read_text() == printed


def test_parquet_has_typed_columns_even_after_a_batch_with_no_topics(notes, run, monkeypatch):
    notes("zebra", "money loan")
    monkeypatch.setattr("topictool.topics.model._CELLS_PER_BATCH", 3)
    for _ in range(2):
        run("infer n.jsonl -o r.parquet")
    expected = TopicModel(bank_model()).infer({"000": "zebra", "001": "money loan"}).to_pandas()
    pd.testing.assert_frame_equal(pd.read_parquet("r.parquet"), expected)


def test_no_other_file_is_replaced(notes, run, refused):
    notes("money")
    run("infer n.jsonl -o r.xlsx")
    run("infer n.jsonl -o r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    book.properties.lastModifiedBy = "a colleague"
    book.save("r.xlsx")
    pd.DataFrame({"a": [1]}).to_parquet("mine.parquet")
    for name in ("r.xlsx", "mine.parquet"):
        assert "is not results" in refused(f"infer n.jsonl -o {name}")
    assert "is an input" in refused("infer n.jsonl -o n.jsonl")
    assert ".xlsx, .csv" in refused("infer n.jsonl -o r.pdf")


def test_the_file_is_written_before_too_many_unknown_terms_are_refused(notes, refused):
    notes("money zebra")
    assert "--max-unknown" in refused("infer n.jsonl --max-unknown 0.1 -o r.xlsx")
    assert len(sheet()) == 2
