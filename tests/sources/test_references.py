"""The same two synthetic records, as each source of literature exports them."""

import pytest

RIS = """Record #1 of 2
TY  - JOUR
AU  - Author, A.
AU  - Author, B.
T1  - Soil after
drought
N2  - Wheat yields fell.
KW  - soil
KW  - wheat
PY  - 2019/03/01/
JF  - Field Notes
DO  - https://doi.org/10.1000/a
ER  -

TY  - JOUR
TI  - Orbits
AB  - Comets return. © 2021 The Publisher. All rights reserved.
Y1  - 2021
T2  - Sky Notes
ZZ  - a tag of the program's own
ER  -
"""
PUBMED = """
PMID- 11
DP  - 2019 Mar
TI  - Soil after
      drought
AB  - Wheat yields
      fell.
AU  - Author A
JT  - Field Notes

PMID- 12
DP  - 2021
TI  - Orbits
AB  - Comets return.
CI  - Copyright 2021.
JT  - Sky Notes
"""
WOS = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Author, A
   Author, B
TI Soil after
   drought
SO Field Notes
AB Wheat yields fell.
CR Someone, 2001, AN OLD JOURNAL
   Someone, 2002, ANOTHER
PY 2019
UT WOS:1
ER

PT J
TI Orbits
SO Sky Notes
AB Comets return.
PY 2021
UT WOS:2
ER

EF
"""
ROWS = "Soil after drought|Wheat yields fell.|2019|Field Notes|a\n"
ROWS += "Orbits|Comets return.|2021|Sky Notes|b\n"
EXPORTS = {
    "a.ris": RIS,
    "ris.txt": RIS,
    "a.nbib": PUBMED,
    "pubmed-set.txt": PUBMED,
    "savedrecs.txt": WOS,
    "tabbed.txt": "PT\tTI\tAB\tPY\tSO\tUT\n"
    + "".join(f"J\t{row}\t\n" for row in ROWS.replace("|", "\t").splitlines()),
    "scopus.csv": f"Title|Abstract|Year|Source title|EID\n{ROWS}".replace("|", ","),
    "zotero.csv": f"Title|Abstract Note|Publication Year|Publication Title|Key\n{ROWS}",
}
RECORDS = [
    ("Soil after drought\n\nWheat yields fell.", {"year": "2019", "journal": "Field Notes"}),
    ("Orbits\n\nComets return.", {"year": "2021", "journal": "Sky Notes"}),
]


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", EXPORTS)
def test_each_record_is_its_title_and_abstract(read, caplog, name, line_end, saved):
    content = EXPORTS[name].replace("\n", line_end).encode(saved)
    named = read(f"in/{name}", content, keep=("year", "journal"))
    for documents in (named, read("in", keep=("year", "journal"))):
        assert [(each.text, each.columns) for each in documents] == RECORDS
    assert "damaged" not in caplog.text


def test_ids_and_lists(read):
    first, second = read("a.ris", RIS, keep=("authors", "keywords", "doi"))
    assert list(first.columns.values()) == ["Author, A.; Author, B.", "soil; wheat", "10.1000/a"]
    assert second.id == "a.ris:2"
    assert [each.id for each in read("a.nbib", PUBMED)] == ["11", "12"]
    assert [each.id for each in read("a.txt", WOS)] == ["WOS:1", "WOS:2"]
    assert read("a.ris", text_columns=("title",))[1].text == "Orbits"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (RIS.replace("ER  -\n", "", 1), 2),
        (RIS.removesuffix("ER  -\n"), 15),
        (RIS.replace("\nTY  - JOUR\nTI", "\nTI"), 15),
    ],
)
def test_a_record_without_its_start_or_end_is_named_and_still_read(read, caplog, content, line):
    assert [each.text for each in read("a.ris", content)] == [text for text, _ in RECORDS]
    assert f"1 damaged record as far as possible: a.ris, line {line}." in caplog.text


def test_a_column_called_text_is_still_the_text(read):
    assert read("a.csv", "title,abstract,text\na,b,the whole paper")[0].text == "the whole paper"
