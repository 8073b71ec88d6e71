"""One measure of quality for every tool, which shares no code with any of them."""

import numba
import numpy as np

_ALPHA_MASS = 5.0
_ROUNDS = 30


def perplexity(word_topic_weights, test, doc_prior=None):
    """Document completion: fit a mixture to every other token, and score the rest.

    The weights have a row per word and any scale, and include the tool's smoothing. Without
    `doc_prior`, every tool is given the same one.
    """
    weights = np.asarray(word_topic_weights, np.float64)
    probabilities = np.ascontiguousarray(weights / weights.sum(axis=0), np.float32)
    n_topics = weights.shape[1]
    prior = np.full(n_topics, _ALPHA_MASS / n_topics) if doc_prior is None else doc_prior
    return _complete(probabilities, np.array(prior, np.float32), test.words, test.offsets)


def model_perplexity(model, test):
    return perplexity(model.word_probabilities(), test, model.doc_prior)


def training_perplexity(topics, matrix, rounds=50):
    """With each document's best mixture, by EM; `topics` has a row per word, of any scale."""
    topics = topics / np.maximum(topics.sum(axis=0), 1e-300) + 1e-15
    log_likelihood = 0.0
    for doc in range(matrix.shape[0]):
        entries = slice(*matrix.indptr[doc : doc + 2])
        rows, counts = topics[matrix.indices[entries]], matrix.data[entries]
        mixture = np.ones(topics.shape[1])
        for _ in range(rounds):
            mixture *= (counts / (rows @ mixture)) @ rows
        log_likelihood += counts @ np.log(rows @ mixture / mixture.sum())
    return np.exp(-log_likelihood / matrix.sum())


@numba.njit(cache=True, fastmath={"reassoc"})
def _complete(probabilities, prior, words, offsets):
    log_likelihood, scored = 0.0, 0
    for doc in range(len(offsets) - 1):
        tokens = words[offsets[doc] : offsets[doc + 1]]
        seen = probabilities[tokens[::2]]
        mixture = prior + np.float32(len(seen) / len(prior))
        for _ in range(_ROUNDS):
            pull = np.zeros_like(mixture)
            for row in seen:
                total = np.float32(0)
                for topic in range(len(row)):
                    total += row[topic] * mixture[topic]
                scale = np.float32(1) / total
                for topic in range(len(row)):
                    pull[topic] += row[topic] * scale
            mixture = prior + mixture * pull
        mixture /= mixture.sum()
        for word in tokens[1::2]:
            log_likelihood += np.log((probabilities[word] * mixture).sum())
            scored += 1
    return np.exp(-log_likelihood / scored)
