from pathlib import Path

import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array

from tests.count_readers import read_with_a_peer
from topictool import ingest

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


@pytest.mark.parametrize("kind", [np.uint32, np.int64, float])
@pytest.mark.parametrize("layout", [np.array, coo_array])
@pytest.mark.parametrize(
    "counts", [COUNTS, [[2, 0, 1, 0], [0, 0, 3, 0], [1, 3, 0, 0], [0, 0, 0, 1]]]
)
def test_we_read_what_scipy_writes(run, words, counts, layout, kind):
    mmwrite("theirs.mtx", layout(np.array(counts, kind)))
    lines = run("tokenize theirs.mtx --vocabulary words").stdout.splitlines()
    assert [[line.split().count(word) for word in WORDS] for line in lines] == counts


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
        ("mm", BANNER + "4 9 0\n", "try `transpose=True`"),
        ("mm", "1 4 0\n", "line 1: expected %%MatrixMarket"),
        ("text", "1 0:1\n", "add `input_format='ldac'`"),
    ],
)
def test_bad_counts_are_refused_with_the_place(words, form, content, message):
    Path("counts").write_text(content)
    with pytest.raises(ValueError, match=message):
        ingest([Path("counts")], input_format=form, vocabulary=Path("words"))


ZEBRAS = {
    "mm": "%%MatrixMarket matrix coordinate integer general\n2 3 3\n1 1 2\n1 3 1\n2 2 3\n",
    "uci": "2\n3\n3\n1 1 2\n1 3 1\n2 2 3\n",
    "ldac": "2 0:2 2:1\n1 1:3\n",
}


@pytest.mark.parametrize("form", ZEBRAS)
@pytest.mark.parametrize(
    "vocabulary",
    [
        "word\nzebra\napple\nmango\n",
        "2\n1\tapple\t1\n2\tmango\t1\n0\tzebra\t1\n",  # gensim's Dictionary.save_as_text
        '"x"\n"zebra"\n"apple"\n"mango"\n',  # R's write.csv, without and with row names
        '"","x"\n"1","zebra"\n"2","apple"\n"3","mango"\n',
        ",0\n0,zebra\n1,apple\n2,mango\n",  # pandas
        "id;term\r\n3;mango\r\n1;zebra\r\n2;apple\r\n",
        "apple 1\nmango 2\nzebra 0\n",
        "zebra\t3\napple\t2\nmango\t1\n",
        "word,count\nzebra,20\napple,30\nmango,10\n",
        '{"apple": 1, "mango": 2, "zebra": 0}',  # scikit-learn's vocabulary_
        '{\n "0": "zebra",\n "1": "apple",\n "2": "mango"\n}',
        '["zebra", "apple", "mango"]',
    ],
)
def test_a_vocabulary_gives_the_right_words_however_it_was_saved(run, form, vocabulary):
    Path("words").write_text(vocabulary)
    Path(f"counts.{form}").write_text(ZEBRAS[form])
    terms = run(f"tokenize counts.{form} --vocabulary words").stdout
    assert terms == "zebra zebra mango\napple apple apple\n"


@pytest.mark.parametrize(
    ("vocabulary", "message"),
    [
        ("Wort\nzebra\napple\nmango\n", "has 3 words but its vocabulary 4"),
        ("My words\nword\nzebra\napple\nmango\n", "has 3 words but its vocabulary 5"),
        ("0\tzebra\n4\tapple\n9\tmango\n", "no list of words"),
        ("zebra\tnoun\napple\tnoun\nmango\tnoun\n", "no list of words"),
        ('["zebra", 1, "mango"]', "no list of words"),
    ],
)
def test_a_vocabulary_that_could_shift_the_words_is_refused(refused, vocabulary, message):
    Path("counts.mm").write_text(ZEBRAS["mm"])
    Path("counts.mm.vocab").write_text(vocabulary)
    assert message in refused("tokenize counts.mm")


@pytest.mark.parametrize("form", ZEBRAS)
def test_a_first_word_that_only_looks_like_a_heading_stays(run, form):
    Path(f"counts.{form}").write_text(ZEBRAS[form])
    Path("words").write_text("word\napple\nmango\n")
    assert run(f"tokenize counts.{form} --vocabulary words").stdout.startswith("word word mango")


def test_counts_are_taken_as_they_are(run):
    Path("c.ldac").write_text("1 2:3\n" * 99 + "1 0:1\n")
    Path("c.ldac.vocab").write_text("the\nunused\nMoney\n")
    run("ingest c.ldac -o c.corpus")
    for source in ("c.ldac", "c.corpus"):
        corpus = ingest([Path(source)])
        assert corpus.vocabulary.words == ["the", "unused", "Money"]
        assert corpus.vocabulary.term_counts.tolist() == [1, 0, 297]
        assert corpus.analyzer("The money.") == ["the", "Money"]
