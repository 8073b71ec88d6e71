import math
from dataclasses import replace

import numpy as np
import pytest

from tests.made_models import model_of
from topictool.text.shard import Shard
from topictool.topics.choose_k import matched_likeness
from topictool.topics.evaluation import evaluation_table, flag_topics, topic_diversity

BLOCKS = 100 * np.kron(np.eye(5), np.ones(10))


def perplexity(model, *batches, ordered=True):
    shards = [replace(Shard.of_terms(batch), ordered=ordered) for batch in batches]
    return evaluation_table(model, shards, threads=1)["perplexity"][0]


def test_one_word_predicts_the_next_by_the_exact_posterior():
    counts = np.array([[8, 2, 0], [1, 3, 16]])
    chances = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)

    def predicted(seen, scored):
        posterior = chances[:, seen] / chances[:, seen].sum()
        return (posterior + 0.3) / 1.6 @ chances[:, scored]

    documents = [["w0", "strange", "w1"], ["w2"], [], ["w2", "w0"]]
    expected = 1 / math.sqrt(predicted(0, 1) * predicted(2, 0))
    assert perplexity(model_of(counts, alpha=0.3, beta=0.5), documents) == pytest.approx(expected)


def test_the_scored_half_has_no_say_in_the_mixture():
    model = model_of(BLOCKS[:2, :20], beta=1e-6)
    assert perplexity(model, [["w0", "w10"] * 5]) == pytest.approx(10 * 5.2 / 0.1, rel=1e-3)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_test_set_given_twice_over_or_backwards_has_the_same_perplexity(ordered):
    rng, model = np.random.default_rng(0), model_of(BLOCKS)
    texts = [[f"w{word}" for word in rng.integers(25, size=size)] for size in range(12)]
    once = perplexity(model, texts, ordered=ordered)
    assert perplexity(model, texts[::-1] + texts[:3], texts[3:], ordered=ordered) == pytest.approx(
        once, rel=1e-12
    )


def test_counts_are_shuffled_so_that_their_order_does_not_flatter():
    rng, model = np.random.default_rng(0), model_of(BLOCKS, alpha=0.5)
    texts = [[f"w{10 * block}" for block in rng.integers(5, size=10)] for _ in range(400)]
    counted = list(map(sorted, texts))
    fair = perplexity(model, texts)
    assert perplexity(model, counted) < 0.85 * fair
    assert perplexity(model, counted, ordered=False) == pytest.approx(fair, rel=0.05)


def test_diversity_averages_to_the_share_of_distinct_top_words():
    weights = model_of([[5, 4, 0, 0, 0], [5, 0, 4, 0, 0], [0, 0, 0, 5, 4]]).weights
    assert topic_diversity(weights, 2).tolist() == [0.75, 0.75, 1]


def test_distinct_topics_have_no_flags():
    assert [str(flags) for flags in flag_topics(model_of(BLOCKS))] == [""] * 5
    assert [str(flags) for flags in flag_topics(model_of(BLOCKS[:1]))] == [""]


def test_the_later_of_two_like_topics_is_the_duplicate():
    twin = BLOCKS[1] * np.linspace(0.2, 1, 50)
    flags = flag_topics(model_of([*BLOCKS, twin]))
    assert [flag.duplicate_of for flag in flags] == [None] * 5 + [1]


@pytest.mark.parametrize(("topic", "kind"), [(np.zeros(50), "empty"), (np.ones(50), "background")])
def test_a_topic_with_nothing_of_its_own_is_junk(topic, kind):
    flags = flag_topics(model_of([*BLOCKS, 10 * topic]))
    assert list(map(str, flags)) == [""] * 5 + [f"junk: {kind}"]


def test_topics_of_very_few_or_very_many_documents_are_junk():
    model = model_of(BLOCKS, document_counts=np.repeat([600, 50, 50, 50, 2], 10))
    assert [flags.junk for flags in flag_topics(model)] == ["background", *[None] * 3, "narrow"]


def test_topics_are_matched_by_spelling_across_vocabularies():
    ours = model_of([[1, 1, 0, 0], [0, 0, 1, 1]], ["a", "b", "c", "d"])
    theirs = model_of([[9, 9, 0, 0], [0, 0, 0, 1], [0, 0, 3, 0]], ["d", "c", "b", "new"])
    np.testing.assert_allclose(matched_likeness(ours, theirs), [math.sqrt(0.5), 1], rtol=1e-6)


def test_matching_is_one_to_one_even_when_two_topics_prefer_the_same_partner():
    ours, theirs = model_of([[9, 1, 0], [8, 0, 2]]), model_of([[1, 0, 0], [0, 0, 1]])
    assert ours.likeness(theirs).argmax(axis=1).tolist() == [0, 0]
    np.testing.assert_allclose(matched_likeness(ours, theirs), np.sqrt([0.9, 0.2]), rtol=1e-6)
