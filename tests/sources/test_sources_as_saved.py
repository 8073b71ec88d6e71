"""Files as other programs, and topictool itself, really save them."""

import csv
import logging
from pathlib import Path

import pytest

from tests.made_models import bank_model
from tests.sources.test_sources_formats import LONG, OTHER, write_pdf
from topictool import TopicModel
from topictool.core.errors import InputError
from topictool.sources import read_documents
from topictool.sources.document import Reading


@pytest.fixture(autouse=True)
def _in_a_folder_with_notices(workdir, caplog):
    Path("in").mkdir()
    caplog.set_level(logging.INFO, "topictool")


def texts(name, content=None, **choices):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [document.text for document in read_documents([Path(name)], Reading(**choices))]


@pytest.mark.parametrize("choices", [{}, {"text_columns": ("note",)}])
@pytest.mark.parametrize(
    "content",
    [
        f"Smith,chest pain\nJones,{LONG}\nLee,{OTHER}",
        "Smith,chest pain,HIV\nJones,fever,none",
        f"34,chest pain\n7,{LONG}",
        f"Smith\n{LONG}",
        "Smith,chest pain",
        f"patient,chest pain\ndoctor,{OTHER}\npatient,{LONG}",
    ],
)
def test_a_first_row_that_may_be_data_is_neither_dropped_nor_quoted(content, choices, caplog):
    with pytest.raises(InputError, match="does not look like a header") as refusal:
        texts("t.csv", content, **choices)
    assert not any(cell in f"{refusal.value}{caplog.text}" for cell in ("Smith", "chest"))


@pytest.mark.parametrize(
    "content",
    [
        "Alter,Beschwerde\n34,dry cough\n7,rash",
        "Respondent ID,Date,What is wrong?\n1,3 Jan 2024,dry cough\n2,4 Jan 2024,rash",
        "ResponseId,Q1\nResponse ID,What is wrong?\nR_1,dry cough\nR_2,rash",
        "Respondent ID,What is wrong?\n,Open-Ended Response\n1,dry cough\n2,rash",
        'Q1,Age\nWhat is wrong?,Age\n"{""ImportId"":""QID1""}",x\ndry cough,3\nrash,4',
    ],
)
def test_a_survey_gives_its_answers_alone_or_in_a_folder(content):
    assert texts("in/t.csv", content) == texts("in") == ["dry cough", "rash"]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_excels_text_files_are_tables(encoding):
    content = f'id\tQ1\r\n1\t"café\n{LONG}"\r\n' + f"2\t{OTHER}\r\n" * 999
    assert texts("t.txt", content.encode(encoding)) == [f"café\n{LONG}"] + [OTHER] * 999


def test_other_text_with_tabs_is_one_document(caplog):
    for content in (f"Name\tDate\nLee\t2024\n{LONG}", f"\tNotes\n\t{LONG}", "\t", "<DOC> says hi"):
        assert texts("t.txt", content) == [content]
    assert not caplog.text.count("`text_columns`")
    assert len(texts("t.txt", f"Smith\t{LONG}\nJones\t{OTHER}")) == 1
    assert "`text_columns`" in caplog.text


@pytest.mark.parametrize(("title", "names"), [("Codebook", ["a", "b"]), ("Key", ["id", "Q1"])])
def test_a_workbook_gives_neither_its_codebook_nor_excels_escapes(title, names, caplog):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.title = title
    for row in (["variable", "description"], *([name, OTHER] for name in names)):
        book.active.append(row)
    answers = book.create_sheet("Answers")
    for row in (["id", "Q1"], [1, "dry_x000D_\ncough"]):
        answers.append(row)
    book.save("t.xlsx")
    assert texts("t.xlsx") == ["dry\r\ncough"]
    assert f"t.xlsx/{title}" in caplog.text


def test_docx_text_boxes_and_moves_are_read_once():
    docx = pytest.importorskip("docx")
    document, run = docx.Document(), "<w:r><w:t>{} </w:t></w:r>".format
    paragraph = f"""<w:p {docx.oxml.ns.nsdecls("w")}
      xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">
      <w:moveFrom>{run("moved")}</w:moveFrom><mc:AlternateContent>
      <mc:Choice>{run("box")}</mc:Choice><mc:Fallback>{run("box")}</mc:Fallback>
      </mc:AlternateContent><w:moveTo>{run("moved")}</w:moveTo></w:p>"""
    document.element.body.insert(0, docx.oxml.parse_xml(paragraph))
    document.save("a.docx")
    assert texts("a.docx") == ["box moved"]


def test_a_pdf_keeps_its_line_breaks():
    write_pdf("a.pdf", "govern-) Tj 0 -14 Td (ment")
    assert texts("a.pdf") == ["govern-\nment"]


def test_xml_gives_its_text():
    Path("in/a.xml").write_text(
        "<?xml version='1.0'?><TEI><teiHeader><title>Licence</title></teiHeader>"
        "<l><hi>F</hi>ever<lb/>and</l><s>R&amp;D</s><s><![CDATA[a <b]]></s></TEI>"
    )
    assert texts("in")[0].split() == ["Fever", "and", "R&D", "a", "<b"]


def test_a_stray_byte_spoils_no_other_word_and_markup_may_declare_its_encoding():
    assert texts("a.txt", "liberté ".encode() + b"\xa0 now") == ["liberté \ufffd now"]
    assert texts("a.txt", "„groß“".encode("cp1252")) == ["„groß“"]
    assert texts("a.html", '<meta charset="iso-8859-2">Łódź'.encode("iso-8859-2")) == ["Łódź"]
    assert texts("a.html", '<meta charset="iso-8859-1">cœur'.encode("cp1252")) == ["cœur"]


@pytest.mark.parametrize("row", ['{"text": "b"', '{"text": "b}', '{"text": "b",\n'])
def test_an_unclosed_json_row_is_reported_on_its_own_line(row):
    with pytest.raises(InputError, match="line 2:"):
        texts("t.jsonl", f'{{"text": "a"}}\n{row}\n{{"text": "c"}}\n')


def test_our_own_outputs_are_not_documents(run):
    TopicModel(bank_model()).save("model.topics")
    Path("in/a.txt").write_text("money bank")
    suffixes = {"topic-keys": "tsv", "doc-topics in/a.txt": "tsv", "pyldavis": "json"}
    for what, own in (suffixes | {"topic-words": "csv jsonl"}).items():
        for suffix in ("txt", *own.split()):
            run(f"export {what} -o in/{what.split()[0]}.{suffix}")
    for command in ("infer in/a.txt", "topics", "tokenize --explain in/a.txt"):
        for form in ("tsv", "csv", "jsonl"):
            rows = run(f"{command} --format {form}").stdout
            Path(f"in/{command.split()[0]}-{form}.txt").write_text(rows, "utf-8")
    assert texts("in") == ["money bank"]


QUESTIONS = ["Respondent", "Date", "Region", "Q1. What was good?", "Q2. What was bad?"]
ANSWERS = [
    [100 + n, "3/28/2025 02:05", "Île de France", f"{LONG} {n}", OTHER if n % 3 else None]
    for n in range(30)
]


def save_survey(name, rows):
    if name.endswith(".xlsx"):
        book = pytest.importorskip("openpyxl").Workbook()
        for row in rows:
            book.active.append(row)
        book.save(name)
        return
    separator, encoding = (";", "cp1252") if name.endswith(".csv") else ("\t", "utf-16")
    width = max(map(len, rows))
    with Path(name).open("w", encoding=encoding, newline="") as file:
        padded = (row + [None] * (width - len(row)) for row in rows)
        csv.writer(file, delimiter=separator).writerows(padded)


@pytest.mark.parametrize("name", ["s.xlsx", "s.csv", "s.txt"])
@pytest.mark.parametrize("stamp", [["Exported:", "3 Jan"], ["Exported:", "3 Jan", "by", "Sales"]])
def test_open_questions_under_a_title_are_offered_and_chosen_by_number(name, stamp):
    save_survey(name, [["Customer survey"], stamp, [], QUESTIONS, *ANSWERS])
    with pytest.raises(InputError, match=r"several to join.*Region, 'Q1\. What was good\?'"):
        texts(name)
    documents = list(read_documents([Path(name)], Reading(text_columns=("q2",))))
    assert [(d.id, d.text) for d in documents] == [(str(row[0]), row[4] or "") for row in ANSWERS]


def test_a_question_that_few_answer_is_the_text_and_not_the_choices_beside_it():
    rows = [["3/28/2025 02:05", "Not very satisfied", None if n % 10 else LONG] for n in range(50)]
    save_survey("s.csv", [["Date", "How was it?", "Why?"], *rows])
    assert texts("s.csv") == [row[2] or "" for row in rows]


def test_a_cell_that_only_says_it_has_no_answer_is_empty(caplog):
    blanks, answers = ["n/a", "#N/A", "NA", "None.", "no comment"], ["nothing works", "Na 131"]
    assert texts("t.csv", "\n".join(["text", *blanks, *answers])) == [""] * 5 + answers
    assert "Took 5 cells" in caplog.text


@pytest.mark.parametrize(("second", "ids"), [(8, ["7", "8"]), (7, ["t.csv:1", "t.csv:2"])])
def test_a_serial_number_is_the_id_unless_it_repeats(second, ids):
    Path("t.csv").write_text(f"Visit #,Note\n7,{LONG}\n{second},{OTHER}")
    assert [document.id for document in read_documents([Path("t.csv")], Reading())] == ids


def test_a_sheet_with_several_texts_is_not_passed_over_for_a_sheet_of_remarks():
    save_survey("s.xlsx", [QUESTIONS, *ANSWERS])
    book = pytest.importorskip("openpyxl").load_workbook("s.xlsx")
    remarks = book.create_sheet("About")
    for row in (["Notes"], [OTHER]):
        remarks.append(row)
    book.save("s.xlsx")
    with pytest.raises(InputError, match="What was good"):
        texts("s.xlsx")
