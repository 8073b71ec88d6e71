import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from tests.made_models import model_of
from topictool import TopicModel

WORDS = ["money", "river", "fever", "rocket"]
MODEL = TopicModel(model_of(100 * np.eye(4), WORDS))


@pytest.fixture
def saved(workdir):
    MODEL.save("model.topics")


def pairings():
    random = np.random.default_rng(0)
    topics = random.integers(4, size=300)
    yield np.where(random.random(300) < 0.6, 3 * topics, random.integers(12, size=300)), topics
    yield random.integers(2, size=300), topics
    yield from [([0], [2]), ([0, 0], [1, 1]), ([0, 1], [1, 1]), ([0, 0], [1, 3]), ([0, 1], [2, 3])]


@pytest.mark.parametrize(("known", "topics"), list(pairings()))
def test_the_scores_are_scikit_learns(known, topics):
    known, topics = np.array(known), np.array(topics)
    frame = pd.DataFrame({"text": [WORDS[topic] for topic in topics], "kind": known})
    whole, *groups = MODEL.evaluate(frame, against="kind")
    purity = metrics.cluster.contingency_matrix(known, topics).max(axis=0).sum() / len(known)
    assert whole["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(known, topics))
    assert whole["ari"] == pytest.approx(metrics.adjusted_rand_score(known, topics))
    assert (whole["purity"], whole["documents"]) == (pytest.approx(purity), len(known))
    assert whole["f1"] == pytest.approx(np.mean([row["f1"] for row in groups]))
    for value, row in zip(np.unique(known), groups, strict=True):
        scores = [
            metrics.precision_recall_fscore_support(
                known == value, topics == topic, average="binary", zero_division=0
            )[:3]
            for topic in range(4)
        ]
        best = int(np.argmax([f1 for *_, f1 in scores]))
        assert (row["group"], row["documents"]) == (str(value), (known == value).sum())
        assert (row["topic"], row["label"]) == (best, f"topic {best}")
        assert (row["precision"], row["recall"], row["f1"]) == pytest.approx(scores[best])


def test_documents_that_cannot_be_scored_are_counted(saved, run):
    Path("notes.csv").write_text("text,label\nmoney,a\nriver,b\nriver,\nfever,NA\nzebra,a\n")
    result = run("evaluate notes.csv --against Label --format jsonl")
    assert json.loads(result.stdout.splitlines()[0])["documents"] == 2
    assert "Scored 2 of 5 documents" in result.stderr
    assert "2 documents had no value in Label" in result.stderr
    assert "1 document had no word that the model knows" in result.stderr


def test_folders_are_labels(saved, run):
    for name in ("cash/1", "cash/2", "water/1"):
        (path := Path(f"notes/{name}.txt")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("money" if "cash" in name else "river")
    lines = run("evaluate notes --against folder").stdout.splitlines()
    expected = [["all", "3", ""], ["cash", "2", "0"], ["water", "1", "1"]]
    assert [line.split("\t")[:3] for line in lines[1:]] == expected


@pytest.mark.parametrize(
    ("rows", "column", "message"),
    [
        ("money,a", "colour", "colour"),
        ("money,", "kind", "No document has a value in kind"),
        ("zebra,a", "kind", "a word that the model knows"),
    ],
)
def test_a_column_that_gives_nothing_to_score_is_refused(saved, refused, rows, column, message):
    Path("notes.csv").write_text(f"text,kind\n{rows}\n")
    assert message in refused(f"evaluate notes.csv --against {column}")
