import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from tests.planted import planted_corpus
from topictool.core.errors import InputError
from topictool.corpus.corpus import Corpus
from topictool.corpus.vocabulary import Vocabulary
from topictool.text.analyzer import Analyzer
from topictool.text.shard import Shard
from topictool.topics.gibbs import training
from topictool.topics.settings import Settings, State
from topictool.topics.training import train_model


def corpus_of_noise(n_tokens, length, n_words=500):
    rng, terms, size = np.random.default_rng(0), [f"w{n}" for n in range(n_words)], 20_000
    ids, offsets = [""] * (size // length), np.arange(0, size + 1, length)
    shards = [
        Shard(ids, terms, rng.integers(n_words, size=size, dtype=np.int32), offsets)
        for _ in range(n_tokens // size)
    ]
    return Corpus(shards, Analyzer.for_terms(terms), Vocabulary.of_shards(shards))


@pytest.mark.parametrize("n_documents", [100, 1200], ids=["exact", "in stages"])
@pytest.mark.parametrize("n_topics", [5, 220], ids=["dense", "sparse"])
@pytest.mark.parametrize("seeded", [False, True], ids=["free", "seeded"])
def test_a_chain_goes_on_from_any_state_as_if_unbroken(n_documents, n_topics, seeded):
    corpus, _ = planted_corpus(5, n_documents, 50, seed=0)
    seed_words = {"First": tuple(corpus.vocabulary.words[:3])} if seeded else {}
    settings, states = Settings(n_topics, iterations=24, seed_words=seed_words), []

    def keep(step):
        if step.number in (0, 9, 12, 19, 24):  # around the warm-up's end, a check, and the last
            values, arrays = step.state()
            copies = {name: array.copy() for name, array in arrays.items()}
            states.append(State(json.loads(json.dumps(values)), copies))

    unbroken = train_model(corpus, settings, threads=1, on_step=keep)
    assert any(state.values["stages"] for state in states) == (n_documents > 1000)
    for state in states:
        resumed = train_model(corpus, replace(settings, resumed=state), threads=2)
        assert resumed.weights.tobytes() == unbroken.weights.tobytes()
        assert resumed.doc_prior.tobytes() == unbroken.doc_prior.tobytes()
        assert (resumed.word_prior, resumed.training) == (unbroken.word_prior, unbroken.training)


@pytest.mark.parametrize("length", [4, 500])
@pytest.mark.parametrize("n_topics", [5, 220])
def test_each_further_token_takes_at_most_16_bytes(length, n_topics):
    def peak(n_tokens):
        corpus = corpus_of_noise(n_tokens, length)
        assert corpus.n_documents == n_tokens // length
        tracemalloc.start()
        train_model(corpus, Settings(n_topics, iterations=1), threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(60_000)  # loads the kernels
    assert 3 < (peak(1_500_000) - peak(500_000)) / 1_000_000 <= 16


@pytest.mark.parametrize(
    ("n_words", "n_topics", "cure"), [(500, 5, "method='variational'"), (5000, 200, "fewer topics")]
)
def test_a_chain_that_cannot_fit_is_refused_before_it_starts(monkeypatch, n_words, n_topics, cure):
    monkeypatch.setattr(training, "memory_limit", lambda: 100e6)
    monkeypatch.setattr(training, "_already_used", lambda limit: 0)  # other tests may load PyTorch
    with pytest.raises(InputError, match=rf"100,000 tokens.* about \d+ MB.* 100 MB; .*{cure}"):
        train_model(corpus_of_noise(100_000, 100, n_words), Settings(n_topics), on_step=pytest.fail)
