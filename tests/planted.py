"""Corpora drawn from known topics, by code that shares nothing with the product."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from topictool.corpus.corpus import Corpus


def planted_corpus(n_topics, n_documents, length, seed, n_words=300, alpha=0.1):
    """A corpus, and the topics it came from with a row for each word of its vocabulary."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(n_words, 0.05), n_topics)
    mixtures = rng.dirichlet(np.broadcast_to(alpha, n_topics), n_documents)
    drawn = (rng.choice(n_words, length, p=chances) for chances in mixtures @ topics)
    corpus = Corpus.of_terms([[f"w{word}" for word in words] for words in drawn])
    return corpus, topics.T[[int(word[1:]) for word in corpus.vocabulary.words]]


def matched(truth, learned):
    """For each true topic, its own learned topic and the total variation distance to that."""
    distances = np.abs(truth[:, :, None] - learned[:, None, :]).sum(axis=0) / 2
    true_topics, partners = linear_sum_assignment(distances)
    return partners, distances[true_topics, partners]
