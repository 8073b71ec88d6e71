import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from topictool.text.shard import Shard
from topictool.topics.coherence import Cooccurrences


def measured(topics, *shards):
    counter = Cooccurrences(topics)
    for shard in shards:
        counter.add(shard if isinstance(shard, Shard) else Shard.of_terms(shard))
    return counter.coherence()


def by_brute_force(words, documents):
    """NPMI, UMass and C_v from a list of every window."""

    def share_in(width):
        windows = [
            set(terms[start : start + width])
            for terms in filter(None, documents)
            for start in range(max(1, len(terms) - width + 1))
        ]
        return lambda *some: sum(window.issuperset(some) for window in windows) / len(windows)

    def npmi(p, a, b):
        both = p(a, b) + 1e-12
        return 1 if p(a, b) == 1 else math.log(both / (p(a) * p(b))) / -math.log(both)

    narrow, whole, wide = share_in(10), share_in(10**6), share_in(110)
    pairs = list(combinations(words, 2))
    vectors = np.array([[npmi(wide, a, b) for b in words] for a in words])
    total = vectors.sum(axis=0)
    return (
        np.mean([npmi(narrow, a, b) for a, b in pairs]),
        np.mean([math.log((whole(a, b) + 1e-12) / whole(a)) for a, b in pairs]),
        np.mean([u @ total / math.hypot(*u) / math.hypot(*total) for u in vectors]),
    )


@pytest.mark.parametrize("seed", range(4))
def test_coherence_agrees_with_a_list_of_every_window(seed):
    rng = np.random.default_rng(seed)
    lengths = [0, 1, 9, 10, 11, 109, 110, 111, *rng.integers(0, 300, 8), 0]
    documents = [[f"w{word}" for word in rng.zipf(1.3, length) % 60] for length in lengths]
    used = sorted({word for terms in documents for word in terms})
    topics = [["w1", *rng.choice(used[2:], 4, replace=False)] for _ in range(3)]
    result = measured(topics, documents[:5], [[]], documents[5:])
    expected = [by_brute_force(words, documents) for words in topics]
    np.testing.assert_allclose(np.transpose(result[:3]), expected, atol=1e-9)


def test_the_largest_number_of_top_words_is_counted_rightly():
    rng = np.random.default_rng(0)
    words = [f"w{word}" for word in range(64)]
    documents = [list(rng.choice(words, 8)) for _ in range(20)] + [words[-5:], words[:60]]
    result = measured([words], documents)
    np.testing.assert_allclose(np.ravel(result[:3]), by_brute_force(words, documents), atol=1e-9)


def test_coherence_agrees_with_gensim_where_no_word_repeats_in_a_window():
    words = [f"w{word}" for word in range(211)]  # a prime, so that no stride meets a word twice
    texts = [
        [words[(text**2 + place * (1 + 3 * text)) % 211] for place in range(3 + text * 37 % 147)]
        for text in range(40)
    ]
    ours = measured([words[:6], words[4:10]], texts)
    # CoherenceModel of gensim 4.4 gave these as c_npmi, u_mass and c_v, with topn=6.
    theirs = [[0.0459885, 0.1115818], [-0.7555525, -0.7298392], [0.6644098, 0.6842806]]
    np.testing.assert_allclose([ours.npmi, ours.umass, ours.c_v], theirs, atol=1e-6)


def test_a_top_word_that_the_texts_lack_is_left_out_and_counted():
    texts = [["a", "b"], ["a", "c"], ["c"], []]
    result = measured([["a", "gone", "b"], ["a", "gone", "lost"]], texts)
    assert result.missing.tolist() == [1, 2]
    expected = [by_brute_force(["a", "b"], texts), (-1, math.log(1e-12), 0)]
    np.testing.assert_allclose(np.transpose(result[:3]), expected)


def test_empty_texts_give_the_worst_finite_figures():
    np.testing.assert_allclose(np.ravel(measured([["a", "b"]], [[], []])), [-1, -27.631021, 0, 2])


def test_a_pair_in_every_context_is_perfectly_coherent():
    result = measured([["a", "b"]], [["a", "b"], ["b", "x", "a"]])
    np.testing.assert_allclose(np.ravel(result), [1, 0, 1, 0], atol=1e-9)


def test_counts_have_no_order_so_a_document_is_one_window():
    far_apart = Shard.of_terms([["a", *["x"] * 200, "b"], ["x"]])
    assert measured([["a", "b"]], far_apart).npmi[0] < 0
    assert measured([["a", "b"]], replace(far_apart, ordered=False)).npmi[0] == pytest.approx(1)
