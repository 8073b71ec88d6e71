import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.count_readers import read_with_a_peer
from tests.made_models import bank_model, model_of
from topictool import TopicModel

# Lines that MALLET 2.0.8 wrote, cut short: the shapes below must fit these as they fit ours.
MALLET_KEYS = "0\t1.66667\twith for urine itchy \n"
MALLET_DOC_TOPICS = "0\tn1\t0.20720720720720723\t0.5855855855855856\t0.20720720720720723\n"
WITH_INPUT = ("doc-topics", "pyldavis", "ldac", "uci", "mm")
KEYS_LINE = re.compile(r"\d+\t\d+(\.\d{1,5})?\t(\S+ )+\n")
DOC_TOPICS_LINE = re.compile(r"\d+\t\S+(\t[\d.]+([eE]-\d+)?){3}\n")


@pytest.fixture(autouse=True)
def files(workdir):
    TopicModel(bank_model()).save("model.topics")
    Path("notes.txt").write_text("money bank money zebra\n\nriver stream\nzebra\n")


@pytest.mark.parametrize(("name", "separator"), [("out.tsv", "\t"), ("out.csv", ",")])
def test_topic_words_has_each_words_probability_in_each_topic(run, name, separator):
    run(f"export topic-words -o {name}")
    header, *rows = csv.reader(Path(name).read_text("utf-8").splitlines(), delimiter=separator)
    table = {word: list(map(float, cells)) for word, *cells in rows}
    assert header == ["word", "topic_0", "topic_1", "topic_2"]
    assert table["bank"] == pytest.approx([80.01 / 300.08, 70.01 / 200.08, 0.01 / 100.08], 1e-7)
    assert np.sum(list(table.values()), axis=0) == pytest.approx(1)
    assert "café" in table


def test_a_word_cannot_become_a_formula(run):
    TopicModel(model_of([[1, 2]], ["=cmd()", "b"])).save("model.topics")
    run("export topic-words -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1].startswith("'=cmd()")


def test_topic_keys_are_laid_out_as_mallets(run):
    lines = run("export topic-keys -o -").stdout.splitlines(keepends=True)
    assert all(map(KEYS_LINE.fullmatch, [MALLET_KEYS, *lines]))
    assert lines[:2] == ["0\t0.5\tmoney loan bank \n", "1\t0.25\triver bank stream \n"]


def test_doc_topics_are_infers_numbers_laid_out_as_mallets(run):
    Path("notes.txt").rename("my\tnotes.txt")
    result = run("export doc-topics 'my\tnotes.txt' --lines -o -")
    lines = result.stdout.splitlines(keepends=True)
    assert all(map(DOC_TOPICS_LINE.fullmatch, [MALLET_DOC_TOPICS, *lines]))
    rows = [line.split() for line in lines]
    assert [row[:2] for row in rows] == [[str(n), f"my%09notes.txt:{n + 1}"] for n in range(4)]
    inferred = run("infer 'my\tnotes.txt' --lines").stdout.splitlines()[1].split("\t")
    assert rows[0][2:] == inferred[4:]
    assert list(map(float, rows[1][2:])) == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert "2 documents had no word" in result.stderr


@pytest.mark.parametrize("form", ["ldac", "uci", "mm"])
def test_other_libraries_read_the_counts(run, form):
    result = run(f"export {form} notes.txt --lines -o counts")
    words = Path("counts.vocab").read_text("utf-8").split()
    rows = read_with_a_peer("counts", form, len(words))
    bags = [{word: n for word, n in zip(words, row, strict=True) if n} for row in rows]
    assert bags == [{"money": 2, "bank": 1}, {}, {"river": 1, "stream": 1}, {}]
    assert "Left out 2 tokens" in result.stderr


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("inputs", "largest"), [("", 0), ("river.txt --lines", 1)])
def test_pyldavis_draws_the_topics_under_our_numbers(run, inputs, largest):
    pyldavis = pytest.importorskip("pyLDAvis")
    Path("river.txt").write_text("river stream river bank\n\nriver fever\n")
    run(f"export pyldavis {inputs} -o vis.json")
    prepared = pyldavis.prepare(**json.loads(Path("vis.json").read_text()), n_jobs=1)
    drawn = json.loads(prepared.to_json())["mdsDat"]
    assert drawn["topics"] == [0, 1, 2]
    assert np.argmax(drawn["Freq"]) == largest
    terms = prepared.topic_info
    assert terms[terms.Category == "Topic1"].nlargest(1, "logprob").Term.item() == "river"


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("topic-words -o model.topics", "model.topics"),
        ("topic-words -o other.topics", "other.topics"),
        ("doc-topics notes.txt -o notes.txt", "notes.txt"),
        ("doc-topics folder -o folder/a.txt", "folder/a.txt"),
        ("ldac words.vocab -o words", "words.vocab"),
        ("doc-topics missing.txt -o notes.txt", "notes.txt"),
    ],
)
def test_a_refused_export_loses_nothing(refused, command, kept):
    TopicModel(bank_model()).save("other.topics")
    Path("folder").mkdir()
    Path("folder/a.txt").write_text("money")
    Path("words.vocab").write_text("river")
    before = Path(kept).read_bytes()
    refused(f"export {command}")
    assert Path(kept).read_bytes() == before


def test_pyldavis_needs_two_topics_and_a_known_word(refused):
    assert "no word" in refused("export pyldavis - -o vis.json", stdin="zebra")
    TopicModel(model_of([[1, 2]])).save("model.topics")
    assert "-k 2" in refused("export pyldavis -o vis.json")
    assert not Path("vis.json").exists()


def test_a_model_given_as_input_is_a_usage_error(run):
    assert "use -m" in run("export topic-words model.topics -o out.tsv", status=2).stderr


def test_a_redirected_stdin_is_not_overwritten():
    before = Path("notes.txt").read_text()
    command = [sys.executable, "-m", "topictool", "export", "doc-topics", "-o", "notes.txt"]
    with Path("notes.txt").open() as notes:
        result = subprocess.run(command, stdin=notes, capture_output=True, text=True)
    assert "notes.txt is an input" in result.stderr
    assert Path("notes.txt").read_text() == before


@pytest.mark.parametrize(
    "what", ["topic-keys", "topic-words", *(f"{w} notes.txt --lines" for w in WITH_INPUT)]
)
def test_only_an_earlier_export_is_replaced(run, refused, what):
    Path("seeds.txt").write_text("money: bank")
    assert "seeds.txt exists and is not" in refused(f"export {what} -o seeds.txt")
    assert Path("seeds.txt").read_text() == "money: bank"
    for _ in range(2):
        run(f"export {what} -o out.txt")
