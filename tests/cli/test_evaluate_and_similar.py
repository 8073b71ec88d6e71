import json
import subprocess
import sys

import numpy as np
import pytest

from tests.made_models import model_of
from topictool import TopicModel

CARS, EXAMPLES = "corpora/cars/documents.txt --lines", "corpora/cars/examples"


def rows(result):
    return list(map(json.loads, result.stdout.splitlines()))


@pytest.fixture
def bank(workdir):
    words = ["money", "loan", "bank", "river", "stream"]
    model = model_of([[50, 40, 30, 0, 0], [0, 0, 30, 40, 50]], words)
    TopicModel(model).save(workdir / "model.topics")
    (workdir / "query.txt").write_text("money loan\nriver")


@pytest.mark.parametrize("method", ["gibbs", "variational", "plsa", "lsa"])
def test_topics_mend_the_synonymy_and_polysemy_that_mislead_word_overlap(run, method):
    run(f"train {CARS} -k 2 --method {method}")
    found = rows(run(f"similar {EXAMPLES}/american.txt {EXAMPLES} --format jsonl"))
    assert [row["id"] for row in found] == ["american.txt", "british.txt", "markov.txt"]
    assert [row["shared_words"] for row in found[1:]] == [0, 3]
    assert found[0]["distance"] == pytest.approx(0, abs=1e-9)


def test_the_ranking_is_by_hellinger_distance_between_inferred_mixtures(run, bank):
    texts = run("generate -n 2500 --length 6 --alpha 1").stdout
    mixtures = [row["topics"] for row in rows(run("infer --lines --format jsonl", texts))]
    query = rows(run("infer query.txt --format jsonl"))[0]["topics"]
    apart = np.linalg.norm(np.sqrt(mixtures) - np.sqrt(query), axis=1) / np.sqrt(2)
    found = rows(run("similar query.txt - --lines -n 40 --format jsonl", texts))
    np.testing.assert_allclose([row["distance"] for row in found], np.sort(apart)[:40], atol=1e-9)
    lines = [int(row["id"].split(":")[-1]) - 1 for row in found]
    assert lines == np.argsort(apart, kind="stable")[:40].tolist()


def test_similar_keeps_columns_and_counts_documents_that_it_cannot_place(run, bank, workdir):
    (workdir / "t.csv").write_text("id,text,ward\na,stream,1\nb,zebra,2\nc,loan,3\n")
    result = run("similar - t.csv --keep ward --format jsonl", "money")
    assert [(row["id"], row["ward"]) for row in rows(result)] == [("c", "3"), ("a", "1")]
    assert "1 document had no word" in result.stderr


def test_passages_are_quoted_in_full_for_programs_and_briefly_in_a_table(run, bank, workdir):
    long = "money\nloan " * 50 + "bank"
    (workdir / "book.txt").write_text(f"river stream\n\n{long}\n\nbank river")
    command = "similar - book.txt --split paragraphs -n 2 --format"
    found = rows(run(f"{command} jsonl", long))
    assert [(row["id"], row["passage"]) for row in found] == [
        ("book.txt#2", long),
        ("book.txt#3", "bank river"),
    ]
    assert found[0]["distance"] == 0
    assert run(f"{command} table", long).stdout.splitlines()[1].endswith(" money loan money …")
    assert "passage" not in rows(run("similar - book.txt --format jsonl", long))[0]


def test_a_query_must_be_one_document_with_a_known_word(run, refused, bank):
    assert "stdin has no word" in refused("similar - query.txt", "zebra")
    assert "several documents" in refused(f"similar {EXAMPLES} query.txt")
    run("similar - -", "money", status=2)


def test_a_dropped_topic_is_not_taken_for_unknown_words(run, refused, bank, workdir):
    run("drop 1")
    (workdir / "n.txt").write_text("money loan\nriver stream river\n")
    assert "only dropped topics" in refused("similar - n.txt --lines", "river stream river")
    said = run("similar - n.txt --lines", "money").stderr
    assert said == "1 document had only dropped topics.\n"


def test_evaluate_gives_a_row_for_the_model_and_one_for_each_topic(run, bank):
    result = run("evaluate - --lines --top 3 --format jsonl", "money loan bank\nriver zebra\n\n")
    whole, *topics = rows(result)
    assert [row["topic"] for row in (whole, *topics)] == ["all", 0, 1]
    assert whole["npmi"] == pytest.approx((topics[0]["npmi"] + topics[1]["npmi"]) / 2)
    assert (whole["diversity"], whole["missing"]) == pytest.approx((5 / 6, 1))
    assert 3 < whole["perplexity"] < 4
    assert "4 tokens that the model knows, and 1 that" in result.stderr
    assert "leaves out 2 documents" in result.stderr


def test_evaluate_gives_the_same_figures_for_a_test_set_twice_over(run, bank):
    texts = run("generate -n 30 --length 15").stdout
    once, twice = (rows(run("evaluate - --lines --format jsonl", texts * n)) for n in (1, 2))
    assert twice[0] == pytest.approx(once[0])


@pytest.mark.parametrize("text", ["", "\n\n", "zebra crossing"])
def test_evaluate_refuses_input_with_no_known_word(refused, bank, text):
    assert "no word that the model knows" in refused("evaluate - --lines", text)


def test_the_documents_of_an_lsa_topic_have_coordinates(run):
    run(f"train {CARS} -k 3 --method lsa")
    assert run(f"documents 0 {CARS} --format csv").stdout.startswith("id,coordinate,text\n")


def test_lsa_has_coherence_and_diversity_but_no_perplexity(run):
    run(f"train {CARS} -k 3 --method lsa")
    result = run(f"evaluate {CARS} --format jsonl")
    whole = rows(result)[0]
    assert whole["perplexity"] is None and "no perplexity" in result.stderr
    assert -1 < whole["npmi"] < 1 and 0 < whole["diversity"] <= 1


def test_small_jobs_load_no_heavy_library(bank):
    script = (
        "import sys; from topictool.cli.main import topictool\n"
        "for line in ('generate', 'evaluate query.txt', 'similar query.txt query.txt'):\n"
        "    topictool(line.split(), standalone_mode=False)\n"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
