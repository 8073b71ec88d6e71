from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import topictool
from tests.made_models import model_of
from topictool import TopicModel


@pytest.fixture
def families():
    """Topic k is of family k % 4. All share the first 50 words, and a family its own 40."""
    rng, topics = np.random.default_rng(0), np.zeros((24, 50 + 4 * 40 + 24 * 10))
    for topic, row in enumerate(topics):
        row[:50] = rng.poisson(40, 50)
        row[50 + topic % 4 * 40 :][:40] = rng.gamma(0.7, 30, 40)
        row[210 + topic * 10 :][:10] = rng.poisson(100, 10)
    return TopicModel(model_of(topics))


def groups(table):
    themes = dict(zip(table["topic"], table["theme"], strict=True))
    return {name: {k for k in themes if themes[k] == name} for name in themes.values()}


def test_families_are_found_and_named_by_the_words_that_they_share(families):
    found = groups(families.themes(4))
    assert sorted(map(sorted, found.values())) == [list(range(k, 24, 4)) for k in range(4)]
    for name, topics in found.items():
        assert {(int(word[1:]) - 50) // 40 for word in name.split(", ")} == {min(topics)}


def test_themes_nest_and_every_topic_has_one(families):
    levels = [groups(families.themes(count)).values() for count in range(1, 25)]
    for count, (fewer, more) in enumerate(pairwise(levels), 1):
        assert len(fewer) == count and sum(map(len, fewer)) == 24
        assert all(any(small <= large for large in fewer) for small in more)


def test_merging_down_joins_the_themes_and_keeps_other_labels(families):
    expected = groups(families.themes(20))
    numbers = families.merge(to=20)
    merged = {
        name: {row["old"] for row in numbers if row["label"] == name} for name in families.labels
    }
    assert merged == expected
    assert all(name == f"topic {min(old)}" for name, old in merged.items() if len(old) == 1)


def test_newsgroups_fall_into_sport_religion_and_computing(data):
    posts = data / "texts/20news-bydate.tar.xz"
    model = topictool.train(posts, 100, include="*-test/*")
    themes = {row["topic"]: row["theme"] for row in model.themes()}
    placed = model.infer(posts, include="*-test/*")
    best = [themes[topic] for topic in np.nan_to_num(placed.mixtures).argmax(axis=1)]
    names = set()
    for group, word in (("sport", "team"), ("christian", "god"), ("comp.windows", "window")):
        theirs = Counter(
            theme for theme, name in zip(best, placed.ids, strict=True) if group in name
        )
        ((name, count),) = theirs.most_common(1)
        assert count > 0.6 * theirs.total() and word in name
        names.add(name)
    assert len(names) == 3
