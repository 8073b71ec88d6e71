"""pandas and Polars data frames, of text or of counts, in and out."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import topictool
from tests.made_models import bank_model
from topictool import InputError, TopicEstimator, TopicModel

VISITS = Path("corpora/triage/visits.csv")
COUNTS = {"river": [3, 0, 2], "money": [0, 4, 0], "bank": [1, 1, 0]}
TEXTS = ["river river river bank", "money money money money bank", "river river"]

frames = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


@frames
def test_a_frame_gives_what_its_file_does(library, workdir):
    frame, briefly = library.read_csv(VISITS), {"iterations": 5, "threads": 1}
    model, of_file = (topictool.train(given, 3, **briefly) for given in (frame, VISITS))
    assert np.array_equal(model.fitted.weights, of_file.fitted.weights)
    trends = [model.trends(given, by="date").to_text("tsv") for given in (frame, VISITS)]
    assert trends[0] == trends[1]
    assert model.infer(frame, keep="site").columns == {"site": list(frame["site"])}


@frames
def test_counts_are_matched_by_name(library):
    model = TopicModel(bank_model())
    found = model.infer(library.DataFrame(COUNTS))
    np.testing.assert_allclose(found.mixtures, model.infer(TEXTS).mixtures)
    assert topictool.train(library.DataFrame(COUNTS), 2).vocabulary.words == list(COUNTS)


@frames
def test_counts_may_have_ids_and_kept_columns_beside_them(library):
    frame = library.DataFrame({"name": ["a", "b", "c"], "year": [1999, 2000, 2000], **COUNTS})
    found = TopicModel(bank_model()).infer(frame, id_column="name", keep="year")
    assert (found.ids, found.columns) == (["a", "b", "c"], {"year": ["1999", "2000", "2000"]})
    assert found.unknown.tolist() == [0, 0, 0]


def test_sparse_counts_keep_their_index_and_gaps_are_refused():
    model, frame = TopicModel(bank_model()), pd.DataFrame(COUNTS, index=["x", "y", "z"])
    found = model.infer(frame.astype(pd.SparseDtype(int, 0)))
    assert (found.ids, found.tokens.tolist()) == (["x", "y", "z"], [4, 5, 2])
    with pytest.raises(InputError, match="whole numbers"):
        model.infer(frame.replace(0, np.nan))


def test_columns_without_names_go_by_position():
    counts = pd.DataFrame(COUNTS)
    model = topictool.train(counts.to_numpy(), 2)
    expected = model.infer(counts.to_numpy()).mixtures
    for frame in (counts, pd.DataFrame(counts.to_numpy())):
        assert np.array_equal(model.infer(frame).mixtures, expected)


def test_the_estimator_takes_its_words_from_a_frame():
    fitted = TopicEstimator(2, max_iter=2).fit(pd.DataFrame(COUNTS))
    assert fitted.model_.vocabulary.words == list(COUNTS)


def test_a_result_becomes_the_frame_that_its_csv_would():
    found = TopicModel(bank_model()).infer({"a": "river bank", "b": "zebra"})
    written = io.StringIO(found.to_text("csv"))
    pd.testing.assert_frame_equal(found.to_pandas(), pd.read_csv(written))
    assert found.to_polars()["best"].to_list() == ["River", None]


def test_a_corpus_carries_its_columns_in_memory_and_on_disk(workdir):
    corpus = topictool.ingest(VISITS, keep=["site", "date"], output="visits.corpus")
    rows = corpus.documents()
    assert rows["site"] == pd.read_csv(VISITS)["site"].tolist()
    assert rows["tokens"] == np.concatenate([bags.lengths for bags in corpus.bags()]).tolist()
    model = topictool.train(corpus, 3, iterations=5)
    sources = (VISITS, corpus, "visits.corpus")
    assert len({model.trends(source, by="site").to_text("tsv") for source in sources}) == 1
