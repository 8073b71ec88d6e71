from pathlib import Path

import pytest

from tests.count_readers import read_with_a_peer
from topictool.corpus.choices import TermChoices
from topictool.corpus.documents import Reading
from topictool.corpus.ingest import read_corpus

TEXT = "bank money bank\n\nriver bank café\n\n"
WORDS = ["bank", "café", "money", "river"]
COUNTS = [[2, 0, 1, 0], [0, 0, 0, 0], [1, 1, 0, 1], [0, 0, 0, 0]]
TERMS = "bank bank money\n\nbank café river\n\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
ENTRIES = "1 1 2\n1 3 1\n3 1 1\n3 2 1\n3 4 1\n"
# As gensim 4.4 writes COUNTS.
BY_GENSIM = {
    "ldac": "2 0:2 2:1\n0 \n3 0:1 1:1 3:1\n0 \n",
    "uci": f"{4:<20}\n{4:<20}\n{5:<20}\n{ENTRIES}",
    "mm": f"{BANNER}{'4 4 5':<50}\n{ENTRIES}",
}


@pytest.fixture
def words(workdir):
    Path("words").write_text("\r\n".join(WORDS) + "\r\n\r\n", encoding="utf-8-sig")


@pytest.mark.parametrize("form", BY_GENSIM)
def test_other_libraries_read_what_we_write(run, form):
    run(f"ingest - --lines -o out.{form}", TEXT)
    assert read_with_a_peer(f"out.{form}", form, len(WORDS)) == COUNTS
    assert Path(f"out.{form}.vocab").read_text().splitlines() == WORDS


@pytest.mark.parametrize("form", BY_GENSIM)
def test_we_read_what_gensim_writes(run, words, form):
    Path("theirs").write_text(BY_GENSIM[form])
    assert run(f"tokenize theirs --input-format {form} --vocabulary words").stdout == TERMS


@pytest.mark.parametrize(
    ("options", "content", "terms"),
    [
        ("ldac", "2 0:1 0:1\r\n0\r\n\r\n", "bank bank\n\n"),
        ("uci", "2\n4\n2\n2 1 1\n1 4 2\n", "river river\nbank\n"),
        ("mm", BANNER.replace("real", "pattern") + "% note\n1 4 1\n1 3\n", "money\n"),
        ("mm --transpose", BANNER + "4 2 1\n3 2 2.0e0\n", "\nmoney money\n"),
    ],
)
def test_the_forms_that_other_tools_write_are_read(run, words, options, content, terms):
    assert run(f"tokenize --vocabulary words --input-format {options}", content).stdout == terms


@pytest.mark.parametrize(
    ("form", "content", "message"),
    [
        ("ldac", "1 0:1\n2 0:1\n", "line 2: expected the number of pairs"),
        ("ldac", "1 4:1\n", "line 1: word 4 is beyond"),
        ("ldac", "1 0:999999999999999999\n", "than memory holds"),
        ("uci", "1\n4\n2\n1 1 1\n", "its header says 2"),
        ("uci", "1\n4\n2\n1 1 1\n1 0 1\n", "line 5: expected a row from 1"),
        ("uci", "999999999999999\n4\n0\n", "more than the limit"),
        ("uci", "", "does not start with its numbers"),
        ("mm", BANNER + "1 4 1\n1 1 0.5\n", "line 3: .* not weights"),
        ("mm", BANNER + "4 9 0\n", "try --transpose"),
        ("mm", "1 4 0\n", "line 1: expected %%MatrixMarket"),
        ("text", "1 0:1\n", "add --input-format ldac"),
    ],
)
def test_bad_counts_are_refused_with_the_place(words, form, content, message):
    Path("counts").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_corpus([Path("counts")], Reading(form, vocabulary=Path("words")), TermChoices())


def test_counts_are_taken_as_they_are(run):
    Path("c.ldac").write_text("1 2:3\n" * 99 + "1 0:1\n")
    Path("c.ldac.vocab").write_text("the\nunused\nMoney\n")
    run("ingest c.ldac -o c.corpus")
    for source in ("c.ldac", "c.corpus"):
        corpus = read_corpus([Path(source)], Reading(), TermChoices())
        assert corpus.vocabulary.words == ["the", "unused", "Money"]
        assert corpus.vocabulary.term_counts.tolist() == [1, 0, 297]
        assert corpus.analyzer("The money.") == ["the", "Money"]
