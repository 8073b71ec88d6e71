"""Tables, markup, office files, added columns and passages."""

import datetime
import json
import random
import sys
from pathlib import Path

import pytest

from topictool.core.errors import InputError

LONG, OTHER = "a dry cough for three days", "sent home with fluids and rest"


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content, encoding="utf-8", newline="")


def pairs(documents):
    return [(document.id, document.text) for document in documents]


@pytest.mark.parametrize(
    ("content", "name", "column"),
    [
        (f"Plan,TEXT,Id\n{OTHER},{LONG},n1", "n1", "TEXT"),
        (f"Note Text,visit_id,plan\n{LONG},n1,{OTHER}", "n1", "Note Text"),
        (f"ward,chief complaint,notes\nNorth,{LONG},", "t.csv:1", "chief complaint"),
        (f"complaint\n{LONG}", "t.csv:1", "complaint"),
    ],
)
def test_obvious_columns_are_found_and_named(read, caplog, content, name, column):
    assert pairs(read("t.csv", content)) == [(name, LONG)]
    assert f"text from column {column} " in caplog.text


@pytest.mark.parametrize(
    ("content", "choices", "message"),
    [
        (
            f"id,history,plan\n1,{LONG},{OTHER}",
            {},
            "`text_columns`; its columns are id, history, pl",
        ),
        ("id,text\n1,a", {"text_columns": ("note",)}, "no column note; .* are id, text"),
        ("id,text\n1,a", {"id_column": "key"}, "no column key;"),
        ("id,text\n1,a", {"keep": ("ward",)}, "no column ward;"),
        (f"{LONG}\n{OTHER}", {}, "does not look like a header"),
        (f"n1,dry cough\nn2,{OTHER}", {}, "does not look like a header"),
    ],
)
def test_a_column_is_never_guessed_at(read, content, choices, message):
    with pytest.raises(InputError, match=message) as refusal:
        read("t.csv", content, **choices)
    assert "cough" not in str(refusal.value)


@pytest.mark.parametrize("content", ["", "ward,complaint\n"])
def test_a_table_without_rows_is_named(read, caplog, content):
    assert read("t.csv", content) == []
    assert caplog.messages == ["No text in 1 file: t.csv."]


def test_chosen_columns_are_joined_and_kept_and_a_row_without_text_stays(read):
    content = "Key;Title;Body;Ward Name\nk;Flu;fever;North\n;;;\n;;;South\n"
    choices = {"text_columns": ("title", "body"), "id_column": "key", "keep": ("ward_name",)}
    assert [document[:3] for document in read("export.txt", content, **choices)] == [
        ("k", "Flu\n\nfever", {"ward_name": "North"}),
        ("export.txt:2", "", {"ward_name": "South"}),
    ]


def test_a_file_of_numbers_and_their_labels_has_no_text(read):
    model = {"states": ["wet", "dry"], "symbols": list("abcde"), "emission": [[0.2] * 5] * 2}
    with pytest.raises(InputError, match="`text_columns`"):
        read("model.json", json.dumps(model))


def test_json_rows_may_nest_and_leave_out_keys(read):
    content = '{"note": {"text": "a"}, "tags": [{"x": 1}]}\n{"note": {"text": "b"}, "ward": 3}'
    documents = read("t.jsonl", content, keep=("ward",))
    assert [(d.text, d.columns["ward"]) for d in documents] == [("a", ""), ("b", "3")]


def test_the_first_json_row_may_lack_the_text_and_the_id(read):
    content = json.dumps([{"ward": "North"}, {"ward": "South", "id": "n2", "complaint": LONG}])
    assert pairs(read("t.json", content)) == [("t.json:1", ""), ("n2", LONG)]


def test_an_array_on_one_long_line_is_read_in_pieces(read, monkeypatch):
    monkeypatch.setattr("topictool.core.text.TEXT_LIMIT", 1_000_000)
    rows = [{"text": f"é {{{n}}} " * 20, "more": {"n": n}} for n in range(10_000)]
    documents = read("t.json", json.dumps(rows, ensure_ascii=False))
    assert [document.text for document in documents] == [row["text"] for row in rows]


def test_files_get_columns_from_a_table_and_from_their_paths(read, caplog):
    for name in ("in/north/2020-a.txt", "in/south/2021-b.txt", "in/c.txt"):
        write(name, name)
    write("in/about.csv", "Age;File;text\n30;north/2020-a.txt;x\n40;2021-b;y\n")
    choices = {"metadata": Path("in/about.csv"), "path_pattern": "{ward}/{year}-*"}
    documents = read("in", keep=("year", "age", "ward"), **choices)
    assert [list(document.columns.values()) for document in documents] == [
        ["", "", ""],
        ["2020", "30", "north"],
        ["2021", "40", "south"],
    ]
    assert caplog.text.count("has no match for 1 input (c.txt)") == 2
    with pytest.raises(InputError, match=r"no column sex.*ward, year, Age"):
        read("in", keep=("sex",), **choices)


def test_a_year_is_found_anywhere_in_a_name(read):
    write("in/Polk 2 - Messages (1848).txt", "x")
    assert read("in", keep=("year",), path_pattern="*{year}*")[0].columns == {"year": "1848"}


def test_metadata_that_contradicts_itself_is_refused(read):
    write("about.csv", "file,age\na,1\na,2\n")
    with pytest.raises(InputError, match=r"about\.csv, line 3"):
        read("a", "x", keep=("age",), metadata=Path("about.csv"))


def test_mallet_lines_have_a_name_a_label_and_text(read):
    content = "n1 flu high fever\n\nn 2\tno flu\ta\tb\nn3, x, rash\nn4 x\n"
    documents = read("m.txt", content, input_format="mallet", keep=("label",))
    assert [(d.id, d.columns["label"], d.text) for d in documents] == [
        ("n1", "flu", "high fever"),
        ("n 2", "no flu", "a\tb"),
        ("n3", "x", "rash"),
        ("n4", "x", ""),
    ]


def test_trec_files_give_their_headlines_and_texts(read):
    content = (
        "<DOC>\n<DOCNO> AP-1 </DOCNO>\n<FILEID>x9</FILEID>\n<HEAD>Oil</HEAD>\n"
        "<TEXT>\n<P>R&amp;D</P>\n</TEXT>\n</DOC><DOC><DOCNO>AP-2</DOCNO>bare</DOC>\n"
    )
    words = [(d.id, d.text.split()) for d in read("ap88", content)]
    assert words == [("AP-1", ["Oil", "R&D"]), ("AP-2", ["bare"])]
    with pytest.raises(InputError, match="line 9: <DOC> and </DOC> do not pair"):
        read("ap88", content + "<DOC>\ncut")


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("<style>p{}</style><script>if(a<b)x()</script><!-- no --><p>caf&eacute;", "café"),
        ("<ul><li>one<li>t<b>w</b>o</ul><td>a<td>b<br>c", "one two a b c"),
        ("<p hidden>no<p>yes<div style='display: none'><div>no</div>no</div>too", "yes too"),
        ("<![odd]>a < b<svg/> c <d", "a < b c <d"),
        ("<div>" * 20_000 + "deep", "deep"),
    ],
    ids=range(5),
)
def test_html_gives_its_visible_text(read, page, seen):
    assert read("p.html", page)[0].text.split() == seen.split()


def test_markdown_loses_front_matter_and_link_targets(read):
    source = "---\nlayout: post\n---\n# Flu\nSee [this](img/chart.png)<br> if a < b > c"
    assert " ".join(read("a.md", source)[0].text.split()) == "# Flu See [this] if a < b > c"


def write_pdf(name, words):
    pypdf = pytest.importorskip("pypdf")
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def entries(**values):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in values.items()})

    writer, content = pypdf.PdfWriter(), DecodedStreamObject()
    content.set_data(f"BT /F 12 Tf 9 9 Td ({words}) Tj ET".encode())
    font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page = writer.add_blank_page(200, 200)
    page.update(entries(Resources=entries(Font=entries(F=font))))
    page.replace_contents(content)
    writer.write(name)


def test_pdfs_without_text_are_named_and_still_documents(read, caplog):
    write("in/broken.pdf", "%PDF-1.4 cut")
    write_pdf("in/note.pdf", LONG)
    write_pdf("in/scan.pdf", "")
    assert pairs(read("in")) == [("broken.pdf", ""), ("note.pdf", LONG), ("scan.pdf", "")]
    assert "No text in 2 files: broken.pdf, scan.pdf." in caplog.messages
    with pytest.raises(InputError, match="damaged"):
        read("in/broken.pdf")


def test_docx_gives_paragraphs_and_tables_in_order(read):
    document = pytest.importorskip("docx").Document()
    document.add_paragraph("fe").add_run("ver")
    document.add_table(1, 1).cell(0, 0).text = "cough"
    document.add_paragraph("rash")
    document.save("a.docx")
    assert [d.text for d in read("a.docx", split="paragraphs")] == ["fever", "cough", "rash"]


def test_each_sheet_of_a_workbook_is_a_table(read, caplog):
    book = pytest.importorskip("openpyxl").Workbook()
    day = datetime.datetime(2020, 5, 3)
    for row in (["Ward report"], [], ["ID", "Text", "Day"], [7, 'a\t"b"\nc', day], [], [8]):
        book.active.append(row)
    book.create_sheet("Totals").append(["count", "sum"])
    book["Totals"].append([2, 15])
    book.save("t.xlsx")
    assert [document[:3] for document in read("t.xlsx", keep=("day",))] == [
        ("7", 'a\t"b"\nc', {"day": "2020-05-03"}),
        ("8", "", {"day": ""}),
    ]
    assert "t.xlsx/Totals" in caplog.text


@pytest.mark.parametrize(("suffix", "module"), [("pdf", "pypdf"), ("xlsx", "openpyxl")])
def test_a_missing_library_gives_the_install_command(read, monkeypatch, suffix, module):
    monkeypatch.setitem(sys.modules, module, None)
    write(f"in/a.{suffix}", "")
    with pytest.raises(InputError, match=r"pip install 'topictool\[documents\]'"):
        read("in")


@pytest.mark.parametrize(
    ("text", "split", "passages"),
    [
        ("a b\r\nc.\r\n \r\nd\r\n", "paragraphs", ["a b\nc.", "d"]),
        ("One is\nwrapped.\nTwo.", "paragraphs", ["One is\nwrapped.", "Two."]),
        (" a b  c\nd e", 2, ["a b", "c\nd", "e"]),
        ("发烧咳嗽头", 2, ["发烧", "咳嗽", "头"]),
        ("", 5, [""]),
    ],
)
def test_passages_can_be_traced_to_their_document(read, text, split, passages):
    assert [(d.id, d.text, d.source) for d in read("a", text, split=split)] == [
        (f"a#{number}", passage, "a") for number, passage in enumerate(passages, 1)
    ]


@pytest.mark.parametrize("split", ["paragraphs", 150])
def test_a_speech_on_one_line_is_cut_and_loses_no_word(read, split):
    words = random.Random(0).choices(["we", "shall", "end.", "“go!”"], [9, 9, 1, 1], k=3000)
    passages = [document.text.split() for document in read("a", " ".join(words), split=split)]
    assert [word for passage in passages for word in passage] == words
    assert all(150 <= len(passage) < 250 for passage in passages[:-1])
    assert len(passages) > 10


def test_options_become_a_reading_and_bad_values_are_usage_errors(run):
    options = "--split 2 --text-column a --text-column b --input-format CSV"
    assert run(f"tokenize {options}", "a,b\nriver bank,loan\n").stdout == "river bank\nloan\n"
    for bad in ("--split 0", "--split words", "--encoding nonsense", "--encoding hex"):
        run(f"tokenize {bad}", "", status=2)
