import pytest

from tests.planted import planted_corpus
from topictool.topics.choose_k import select_topic_count
from topictool.topics.settings import Settings


@pytest.mark.parametrize("planted", [5, 12, 30])
def test_the_planted_number_of_topics_is_found_within_a_fifth(planted):
    corpus, _ = planted_corpus(planted, 1100, 60, seed=planted, n_words=600)
    best = select_topic_count(corpus, Settings(2), threads=1).best
    assert best.n_topics == pytest.approx(planted, rel=0.2)
    assert best.stability > 0.7


def test_train_auto_shows_the_evidence_and_saves_the_chosen_number(run):
    result = run("train corpora/bank/documents.txt --lines -k auto")
    assert "perplexity" in result.stderr and "stability" in result.stderr
    chosen = [line.split()[0] for line in result.stderr.splitlines() if line.endswith("chosen")]
    assert chosen == ["2"]
    assert len(run("topics").stdout.splitlines()) == 1 + 2


@pytest.mark.parametrize("method", ["variational", "plsa"])
def test_the_other_methods_find_the_planted_number_too(method):
    corpus, _ = planted_corpus(3, 100, 40, seed=1, n_words=100)
    best = select_topic_count(corpus, Settings(2, method), threads=1).best
    assert best.n_topics == 3


def test_the_choice_is_the_same_at_any_thread_count():
    corpus, _ = planted_corpus(3, 60, 20, seed=0)
    alone, shared = (select_topic_count(corpus, Settings(2), threads=n) for n in (1, 2))
    assert alone == shared


def test_too_few_documents_to_hold_some_out_are_refused(refused):
    assert "needs 10 documents" in refused("train - --input-format terms -k auto", "a b\nb c\n")


def test_lsa_has_no_perplexity_to_choose_by(refused):
    assert "probabilities" in refused(
        "train corpora/bank/documents.txt --lines -k auto --method lsa"
    )


@pytest.mark.parametrize("count", ["many", "0", "2.5", "10001", "''"])
def test_other_numbers_of_topics_are_usage_errors(run, count):
    run(f"train corpora/bank/documents.txt --lines -k {count}", status=2)
