import numpy as np
import pandas as pd
import pytest

from tests.made_models import model_of
from topictool import InputError, TopicModel

COMMON, RARE = [f"c{n}" for n in range(20)], [f"r{n}" for n in range(300)]
WORDS = ["estate", "death", "goal", *COMMON, *RARE]
TAX = np.array([300, 300, 0, *[400] * 20, *[2] * 300])


@pytest.fixture
def model():
    return TopicModel(model_of([TAX, np.eye(len(WORDS))[2] * 5000], WORDS))


def speeches(count=300, seed=0):
    """One party says `estate` and the other `death`. The first also talks of another topic."""
    rng, texts = np.random.default_rng(seed), []
    for number in range(count):
        weights = TAX * np.array([*([1.7, 0.3], [0.3, 1.7])[number % 2], *[1] * (len(WORDS) - 2)])
        words = [
            *rng.choice(WORDS, 40, p=weights / weights.sum()),
            *["goal"] * 10 * (1 - number % 2),
        ]
        texts.append(" ".join(words))
    return pd.DataFrame(
        {"party": np.resize(["d", "r"], count), "year": 1800 + np.arange(count), "text": texts}
    )


def test_each_group_s_own_word_wins_and_rare_or_repeated_ones_do_not(model):
    frame = speeches()
    frame.loc[0, "text"] += " r7" * 200
    found = model.wording(0, frame, "party", top=5).to_pandas().groupby("group")
    assert found.word.first().to_dict() == {"d": "estate", "r": "death"}
    assert all(rows.score.is_monotonic_decreasing for _, rows in found)
    assert found.score.first().min() > 6 and found.score.nth(1).max() < 3.5
    assert not {"goal", "r7"} & set(found.obj.word)


def test_scores_are_those_of_a_score_test_over_documents(model):
    frame = speeches(60)
    counts = np.array([[text.split().count(word) for word in WORDS] for text in frame.text])
    counts[:, 2], is_d = 0, (frame.party == "d").to_numpy()
    sizes = counts.sum(axis=1)
    part = sizes[is_d].sum() / sizes.sum()
    terms = (is_d - part) * (counts[:, 0] - sizes * counts[:, 0].sum() / sizes.sum())
    variance = max((terms**2).sum(), part * (1 - part) * counts[:, 0].sum())
    assert model.wording(0, frame, "party")["score"][0] == pytest.approx(
        terms.sum() / variance**0.5, rel=1e-3
    )


def test_passages_of_one_document_are_one_piece_of_evidence(model):
    whole, cut = (model.wording(0, speeches(), "party", top=1, split=size) for size in (None, 5))
    assert cut["score"] == pytest.approx(whole["score"], rel=0.01)


def test_many_years_are_compared_as_a_few_ranges(model, workdir):
    frame = speeches().sort_values("party", kind="stable").assign(year=1800 + np.arange(300))
    found = model.wording(0, frame, "year", top=1, chart="w.svg")
    assert found["group"][::5] == ["1800 to 1849", "2050 to 2099"]
    assert found["word"] == ["estate"] * 3 + ["death"] * 3
    assert "1800 to 1849" in (workdir / "w.svg").read_text()
    assert len(model.wording(0, frame, "year", top=1, per="decade")) == 30


def test_a_dropped_topic_s_words_stay_out(model):
    model.drop(1)
    assert "goal" not in model.wording(0, speeches(), "party")["word"]


def test_one_group_is_refused(model):
    with pytest.raises(InputError, match="party makes 1 group"):
        model.wording(0, speeches().assign(party="d"), "party")
