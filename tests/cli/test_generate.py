import json
from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from tests.made_models import model_of
from tests.planted import matched
from topictool import TopicModel
from topictool.topics.storage import load_model

BANK = "generate -m corpora/bank/topics.tsv"


def test_words_and_topics_are_drawn_with_their_probabilities(run, workdir):
    (workdir / "t.csv").write_text("word,a,b\nx,0.7,0\ny,0.3,0.1\nz,0,0.9\n")
    lines = run("generate -m t.csv -n 3000 --length 7 --mixture 0.8,0.2 --explain").stdout
    documents = [line.split() for line in lines.splitlines()]
    assert (len(documents), set(map(len, documents))) == (3000, {7})
    chances = {"x/0": 0.56, "y/0": 0.24, "y/1": 0.02, "z/1": 0.18}
    for tokens in (lines.split(), [terms[0] for terms in documents]):
        seen = Counter(tokens)
        assert seen.keys() == chances.keys()
        expected = [len(tokens) * chance for chance in chances.values()]
        assert chisquare([seen[token] for token in chances], expected).pvalue > 1e-4


def test_rows_carry_the_dirichlet_mixture_that_each_document_was_drawn_from(run):
    output = run(f"{BANK} -n 2000 --length 200 --alpha 2 --explain --format jsonl").stdout
    rows = list(map(json.loads, output.splitlines()))
    shares = np.array([row["topics"][0] for row in rows])
    assert (shares.mean(), shares.var()) == pytest.approx((0.5, 0.05), rel=0.1)
    assert np.abs([row["text"].count("/0") / 200 for row in rows] - shares).max() < 0.2
    assert [row["id"] for row in rows] == list(map(str, range(1, 2001)))


def test_the_seed_alone_decides_the_output(run):
    command = f"{BANK} -n 7 --length 100000"
    alone, shared = (run(f"{command} --threads {threads}").stdout for threads in (1, 2))
    assert alone == shared != run(f"{command} --seed 1").stdout
    assert len(set(alone.splitlines())) == 7


def test_training_recovers_the_bank_topics_from_a_few_dozen_documents(run, workdir):
    run("train --input-format terms - -k 2", run(f"{BANK} -n 48 --length 30").stdout)
    model = load_model(workdir / "model.topics")
    topics = [{"money", "loan", "bank"}, {"river", "stream", "bank"}]
    truth = np.array([[word in topic for topic in topics] for word in model.vocabulary.words]) / 3
    assert matched(truth, model.word_probabilities())[1].max() < 0.1


def test_a_model_and_its_exported_table_are_the_same_process(run, workdir):
    TopicModel(model_of([[60, 30, 10], [5, 5, 2900]], beta=2)).save(workdir / "model.topics")
    run("export topic-words -o words.tsv")
    options = "-n 50 --length 20 --alpha 0.3"
    assert run(f"generate {options}").stdout == run(f"generate -m words.tsv {options}").stdout
    assert len(run("generate -n 1").stdout.split()) == 3  # the training mean


@pytest.mark.parametrize(
    "table",
    [
        "\ufeffMy topics\r\n\r\nWord;A;B\r\nsore throat;0,25;\r\n;;\r\ncough;0,75;1\r\n",
        "term\ta\tb\nsore throat\t1/4\t0\ncough\t3/4\t1\n",
        ",0,1\nsore_throat,25%,0%\ncough,75%,100%\n",
        "word,a,b,Notes\nsore throat,0.25,0,rare\ncough,0.75,1,\nTotal,1,1,\n",
        "a,word,b\n10,sore throat,0\n30,cough,7\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_typed(run, table):
    clean = run("generate -m -", "word,a,b\nsore_throat,0.25,0\ncough,0.75,1\n").stdout
    assert run("generate -m -", table.encode()).stdout == clean


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ("", "neither a model nor a table"),
        ("x,0.5\ny,0.5\n", "column called word"),
        ("topic,word,probability\n1,x,0.5\n1,y,0.5\n", "column called word"),
        ("word,a\n", "no words"),
        ("word,a\nx,1\nx,2\n", "line 3: this word is listed twice"),
        ("word,a\nx,1\n,2\n", "line 3: the word is missing"),
        ("word,a,b\nx,1,-1\n", "line 2, column b"),
        ("word,a,b\nx,nan,1\n", "line 2, column a"),
        ("word\ta\nx\t1,200\n", "two readings"),
        ("word,a,b\nx,1,0\n", "column b: give some word"),
    ],
)
def test_a_faulty_table_is_refused_with_the_place(refused, table, fault):
    assert fault in refused("generate -m -", table)


def test_a_mixture_must_suit_the_topics(run, refused):
    assert "3 shares for 2 topics" in refused(f"{BANK} --mixture 1,1,1")
    for options in ("--mixture 0,0", "--mixture a,b", "--alpha nan", "--alpha 1 --mixture 1,1"):
        run(f"{BANK} {options}", status=2)


def test_a_missing_model_and_an_lsa_model_are_refused(run, refused):
    assert "topictool train" in refused("generate")
    run("train corpora/bank/documents.txt --lines -k 2 --method lsa")
    assert "needs probabilities" in refused("generate")
