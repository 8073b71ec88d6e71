"""20 Newsgroups in two halves: an updated model's held-out perplexity against training on both."""

import sys

import numpy as np

from benchmarks.corpora import NEWSGROUPS, prepared
from benchmarks.harness import THREADS, print_table
from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.text.shard import Shard
from topictool.topics.settings import Settings
from topictool.topics.training import train_model
from topictool.topics.updating import updated

N_TOPICS = 20


def splits(data):
    """Whether each training post is in the first half."""
    groups = [name.partition("/")[0] for shard in data.corpus.shards for name in shard.ids]
    numbers = np.unique(groups, return_inverse=True)[1]
    return {
        "random": np.random.default_rng(0).permutation(len(groups)) % 2 == 0,
        "by group: the first ten, then the rest": numbers < 10,
    }


def half(data, chosen):
    """Each half knows only its own words; the two together have those of the whole."""
    return Corpus.of_terms(data.spelled(data.train.documents_where(chosen)))


def perplexity(model, data):
    bags = model.vocabulary.encode(Shard.of_terms(data.spelled(data.test)))
    assert len(bags.words) == len(data.test.words), "every model must score the same tokens"
    with Workers(THREADS) as workers:
        return model.heldout(bags, workers).perplexity


def rows(methods):
    data = prepared(NEWSGROUPS)
    for method in methods:
        settings = Settings(N_TOPICS, method)
        both = perplexity(train_model(data.corpus, settings, threads=THREADS), data)
        for name, first in splits(data).items():
            model = train_model(half(data, first), settings, threads=THREADS)
            ours = perplexity(updated(model, half(data, ~first), threads=THREADS), data)
            yield method, name, both, ours, f"{ours / both - 1:+.1%}"


if __name__ == "__main__":
    header = ["Method", "Split", "Trained on both", "Updated", "Difference"]
    methods = sys.argv[1:] or ["gibbs", "variational", "plsa"]
    print_table(f"Updating: held-out perplexity, K = {N_TOPICS}", header, rows(methods))
