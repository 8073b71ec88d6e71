import re

import numpy as np
import pytest

import topictool
from tests.made_models import model_of
from topictool import TopicModel
from topictool.topics.evaluation import flag_topics
from topictool.topics.junk import junk_kinds, ranks_with_junk_last

SOUND = "rocket orbit moon launch shuttle probe lunar crew payload booster"
NOTICE = (
    "confidential notice intended recipient privileged material disclosure copying distribution"
    " prohibited destroy originals notify sender immediately"
)


def model_with(words):
    """Its second topic has these words."""
    words, falling = words.split(), list(range(100, 0, -10))
    topics = [falling + [0] * len(words), [0] * 10 + falling[: len(words)]]
    return model_of(topics, SOUND.split() + words)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("o e t c d b8f 0d max n m", "letters"),
        ("apr gmt in-reply-to x-newsreader tin version nntp-posting-host writes", "markup"),
        ("nbsp href amp http www font img br color size", "markup"),
        ("people think know thing time good want going say ball", "filler"),
        ("u ur lol im omg r idk pls ya plane", "filler"),
        ("x widget motif window server use lib set c r", None),
        ("x-ray chest vitamin_d hepatitis_b type_2 b12 k cpr t dose", None),
        ("transfer pending long take need go taking time good way", None),
        ("a b c", None),
    ],
)
def test_junk_is_known_by_its_words(words, kind):
    assert junk_kinds(model_with(words)) == [None, kind]


def test_a_topic_that_is_even_over_the_vocabulary_is_background():
    random = np.random.default_rng(0)
    peaked = np.kron(np.eye(3, 30), np.full(10, 500))
    assert junk_kinds(model_of([*peaked, random.poisson(9, 300)])) == [*[None] * 3, "background"]


def test_junk_ranks_last_however_coherent():
    scores = np.array([0.9, 0.1, 0.3, 0.95])
    assert ranks_with_junk_last(scores, ["letters", None, None, "markup"]) == [4, 2, 1, 3]


def notes_and(text):
    random = np.random.default_rng(0)
    notes = [" ".join(random.choice(SOUND.split(), 15)) for _ in range(60)]
    return "\n".join([*notes, *(f"{note[:20]}. {text}" for note in notes[:30])])


@pytest.mark.parametrize(
    ("text", "kind"),
    [(NOTICE, "template"), ("people think know thing time good want going say see", "filler")],
)
def test_train_says_so_in_every_format_and_the_saved_model_remembers(run, text, kind):
    result = run("train - --lines -k 2 --keep-boilerplate --no-phrases", notes_and(text))
    header, sound, junk = (line.split("\t") for line in result.stdout.splitlines())
    assert header == ["topic", "label", "share", "words"]
    assert "junk" not in sound[1] and junk[1].endswith(f"(junk: {kind})")
    assert run("topics --format table").stdout.count("junk") == 1
    flags = topictool.load("model.topics").evaluate([SOUND, text])["flags"]
    assert flags == [None, None, f"junk: {kind}"]


def test_people_see_the_mark_beside_a_label_that_lacks_it_and_programs_get_the_label():
    table = TopicModel(model_with("o e t c d l r n m b")).topics()
    assert "topic 1 (junk: letters)" in table.to_text("table")
    assert table["label"] == ["topic 0", "topic 1"] and "junk" not in table.to_text("tsv")


def test_the_report_ranks_junk_last():
    letters, random = "o e t c d l r n m b", np.random.default_rng(0)
    texts = [letters] * 5 + [" ".join(random.choice(SOUND.split(), 3)) for _ in range(50)]
    model = TopicModel(model_with(letters))
    _, sound, junk = model.evaluate(texts)["npmi"]
    assert junk > sound
    assert re.findall(r'"rank": ?(\d)', model.report(texts)) == ["1", "2"]


def test_sound_topics_over_a_small_shared_vocabulary_are_neither_background_nor_twins():
    common = np.tile(np.random.default_rng(0).uniform(20, 60, 300), (6, 1))
    topics = np.hstack([common, np.kron(np.eye(6), np.full(12, 250))])
    assert set(flag_topics(model_of(topics))) == {(None, None)}
