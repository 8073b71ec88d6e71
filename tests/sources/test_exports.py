"""Transcripts, Parquet, news, office files and files that are not what they seem."""

import datetime
import io
import sys
import zipfile
from compression import zstd
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pypdf import PdfWriter

from topictool.core.errors import InputError

ROLLING = """WEBVTT

NOTE made by a machine

00:01.000 --> 00:03.000 align:start position:0%
the<00:00:01.200><c> harvest</c> failed

00:03.000 --> 00:03.010
the harvest failed

00:03.010 --> 00:05.000
the harvest failed
in rain &amp; wind [Music]
"""
MEETING = """WEBVTT

1
00:00:01.000 --> 00:00:02.000
{0}Shall we start?

2
00:00:02.500 --> 00:00:03.000
{1}Yes.

3
00:00:03.500 --> 00:00:04.000
{1}Yes.
"""
SRT = "1\n00:00:01,000 --> 00:00:02,000\n<i>Two</i>\nlines\n\n"
SRT += "2\n00:01:00,000 --> 00:01:01,000\n1984\n"


@pytest.mark.parametrize(
    ("name", "content", "spoken"),
    [
        ("a.vtt", ROLLING, "the harvest failed in rain & wind"),
        ("zoom.vtt", MEETING.format("Chair: ", "Guest 2: "), "Shall we start?\n\nYes. Yes."),
        ("teams.txt", MEETING.format("<v Chair>", "<v Guest>"), "Shall we start?\n\nYes. Yes."),
        ("a.srt", SRT, "Two lines\n\n1984"),
        ("srt.txt", SRT.replace("\n", "\r\n"), "Two lines\n\n1984"),
    ],
)
def test_a_transcript_is_the_spoken_words_once(read, name, content, spoken):
    assert [(each.id, each.text) for each in read(name, content)] == [(name, spoken)]


def test_a_damaged_cue_is_named_and_the_others_are_read(read, caplog):
    (document,) = read("a.vtt", MEETING.format("", "").replace("02.500 -->", "0x -->"))
    assert document.text == "Shall we start? Yes."
    assert "1 damaged record as far as possible: a.vtt, line" in caplog.text


def parquet_bytes():
    rows = [
        {"id": n, "note": {"text": f"fever {n}"}, "day": datetime.date(2020, 1, n), "v": [0.5]}
        for n in (1, 2, 3)
    ]
    pq.write_table(pa.Table.from_pylist(rows), saved := io.BytesIO(), row_group_size=2)
    return saved.getvalue()


@pytest.mark.parametrize("name", ["a.parquet", "part-0", "a.parquet.zst"])
def test_parquet_is_a_table(read, name):
    data = zstd.compress(parquet_bytes()) if name.endswith("zst") else parquet_bytes()
    assert [each[:3] for each in read(name, data, keep=("day",))] == [
        (str(n), f"fever {n}", {"day": f"2020-01-0{n}"}) for n in (1, 2, 3)
    ]


def test_parquet_that_is_cut_off_or_lacks_its_library_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match=r"a\.parquet is cut off"):
        read("a.parquet", parquet_bytes()[:-20])
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(InputError, match=r"\[parquet\]"):
        read("a.parquet", parquet_bytes())


def test_a_download_of_news_gives_each_article(read):
    article = "{}\nThe Daily Sample\nMarch 3, {} Tuesday\nLength: 3 words\nBody\n{}\n"
    article += "Load-Date: March 4, 2022\nEnd of Document\n"
    both = article.format("Floods", 2020, "Rivers rose.") + article.format("Vote", 2021, "It won.")
    assert [(each.text, each.columns["year"]) for each in read("a.txt", both, keep=("year",))] == [
        ("Floods\n\nRivers rose.", "2020"),
        ("Vote\n\nIt won.", "2021"),
    ]


def test_the_whole_tweet_is_taken_for_the_cut_one(read):
    rows = (
        '{"id": 1, "text": "a lo…", "truncated": true, "extended_tweet": {"full_text": "a long"}}'
    )
    rows += '\n{"id": 2, "text": "short", "truncated": false}'
    assert [each.text for each in read("a.jsonl", rows)] == ["a long", "short"]


def test_the_questions_of_an_older_qualtrics_export_are_no_answer(read):
    rows = "V1,V2,Q2\nResponseID,ResponseSet,What could be better?\nR_1,Default,More fruit please"
    assert [each.text for each in read("a.csv", rows)] == ["More fruit please"]


def test_trec_keeps_its_lead_paragraph(read):
    story = "<DOC>\n<DOCNO> a </DOCNO><HL>Strike</HL><LP>Ports shut.</LP>"
    story += "<TEXT>long&hyph;term</TEXT></DOC>"
    assert read("a.trec", story)[0].text == "Strike\n\nPorts shut.\n\nlong-term"


@pytest.mark.parametrize(
    "space",
    [
        "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
        "http://purl.oclc.org/ooxml/wordprocessingml/main",
    ],
)
def test_word_gives_its_breaks_and_notes_in_either_form(read, space):
    def links(kind, target):
        return f'<Relationships><Relationship Type="x/{kind}" Target="{target}"/></Relationships>'

    hidden = "<r><rPr><vanish/></rPr><t>unseen</t></r>"
    with zipfile.ZipFile("a.docx", "w") as package:
        package.writestr("_rels/.rels", links("officeDocument", "/word/main.xml"))
        package.writestr("word/_rels/main.xml.rels", links("footnotes", "notes.xml"))
        body = f"<p><r><t>fever</t><cr/><t>cough</t></r>{hidden}</p>"
        package.writestr("word/main.xml", f'<document xmlns="{space}">{body}</document>')
        package.writestr("word/notes.xml", f'<a xmlns="{space}"><p><r><t>a note</t></r></p></a>')
    assert read("a.docx")[0].text == "fever\ncough\n\na note"


def test_a_formula_with_no_saved_value_is_joined_or_named(read, caplog):
    book = openpyxl.Workbook()
    for row in (["first", "text"], ["fever", '=A2&" cough"'], ["rash", "=UPPER(A3)"]):
        book.active.append(row)
    book.save("a.xlsx")
    assert [each.text for each in read("a.xlsx")] == ["fever cough", ""]
    assert "1 cell with an error or no saved value as empty (a.xlsx B3)" in caplog.text


def test_a_pdf_that_opens_without_a_password_is_read(read):
    writer = PdfWriter()
    writer.add_blank_page(10, 10)
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write("a.pdf")
    assert read("a.pdf")[0].text == ""


def test_repeated_ids_are_pointed_out(read, caplog):
    assert len(read("a.csv", "id,text\n1,a\n2,b")) == 2
    assert "repeated" not in caplog.text
    assert len(read("a.csv", "id,text\n5.7E+17,a\n5.7E+17,b")) == 2
    assert "1 row repeated an earlier id, perhaps rounded by a spreadsheet" in caplog.text


def test_a_path_that_fits_in_two_ways_needs_a_plus(read):
    name, keep = "1901_ann_lee_r.txt", ("name", "party")
    with pytest.raises(InputError, match=r"in two ways.*\{name\+\}"):
        read(name, "words", keep=keep, path_pattern="{year}_{name}_{party}.txt")
    (document,) = read(name, keep=keep, path_pattern="{year}_{name+}_{party}.txt")
    assert document.columns == {"name": "ann_lee", "party": "r"}


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("a.txt", "Title: t{0}\nAuthor: a{0}\nSummary: some words\n\n"),
        ("a.xml", "<item><title>t{0}</title></item>"),
    ],
)
def test_many_records_in_an_unknown_format_are_pointed_out(read, caplog, name, record):
    wrapped = "<all>{}</all>" if name.endswith("xml") else "{}"
    read(name, wrapped.format(record.format(1)))
    assert "many records" not in caplog.text
    read(name, wrapped.format("".join(map(record.format, range(9)))))
    assert f"Read {name} as one document, but it seems to hold many records" in caplog.text


def test_bibtex_is_refused_with_what_to_do(read):
    with pytest.raises(InputError, match="export them as RIS or CSV"):
        read("refs.txt", "@article{key,\n  title = {Orbits}\n}")


def test_saved_terms_among_the_notes_are_pointed_out(read, caplog):
    for number in range(5):
        read(f"in/{number}.txt", "Fever, and a cough.")
    Path("in/terms.txt").write_text("fever cough\n" * 5)
    read("in")
    assert "may be what `topictool tokenize` or `generate` wrote (terms.txt)" in caplog.text
