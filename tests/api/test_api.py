import doctest
import itertools
import json
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import topictool
from tests.made_models import bank_model
from topictool import InputError, Reading, TermChoices, TopicModel
from topictool.topics.checkpoints import train_resumably

NOTES, BANK = Path("corpora/triage/notes.txt"), Path("corpora/bank/documents.txt")
BRIEFLY = {"iterations": 5, "threads": 1}


def assert_same(model, path):
    other = topictool.load(path)
    assert (model.vocabulary.words, model.analyzer) == (other.vocabulary.words, other.analyzer)
    assert np.array_equal(model.fitted.weights, other.fitted.weights)


def test_texts_and_paths_train_the_commands_model_in_silence(run, capsys):
    run(f"train {NOTES} --lines --iterations 5 --seed 3 --min-documents 3")
    options = {"seed": 3, "choices": TermChoices(min_documents=3), **BRIEFLY}
    assert_same(topictool.train(iter(NOTES.read_text().splitlines()), **options), "model.topics")
    assert_same(topictool.train(str(NOTES), reading=Reading(lines=True), **options), "model.topics")
    assert capsys.readouterr() == ("", "")


def test_terms_and_counts_train_the_commands_model(run):
    from scipy.io import mmread

    run(f"train {BANK} --input-format terms -k 2 --iterations 5")
    terms = map(str.split, BANK.read_text().splitlines())
    assert_same(topictool.train(terms, 2, **BRIEFLY), "model.topics")
    run(f"export mm {BANK} --lines -o bank.mm")
    run("train bank.mm -k 2 --iterations 5")
    words = Path("bank.mm.vocab").read_text().split()
    assert_same(
        topictool.train(mmread("bank.mm", spmatrix=False), 2, vocabulary=words, **BRIEFLY),
        "model.topics",
    )


def test_blas_adds_no_threads_to_training_and_is_then_let_go(monkeypatch):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def noting_threads(*arguments):
        during.append(blas_threads())
        return train_resumably(*arguments)

    during = []
    monkeypatch.setattr("topictool.api.training.train_resumably", noting_threads)
    topictool.train(["river", "bank"], 2)  # loads every BLAS
    with threadpool_limits(2):
        before = blas_threads()
        topictool.train(["river", "bank"], 2, threads=1)
        assert during[-1] <= {1}
        assert blas_threads() == before


def test_seed_words_name_topics(workdir):
    seeds = {"Money": "loan", "River": ["stream"]}
    model = topictool.train(BANK.read_text().splitlines(), 2, seed_words=seeds, threads=1)
    assert model.labels[model.infer("money money").mixtures.argmax()] == "Money"


def test_every_form_of_a_document_gets_the_commands_mixture(run):
    model, text = TopicModel(bank_model()), "bank river zebra river"
    model.save("model.topics")
    Path("note.txt").write_text(text)
    expected = json.loads(run("infer note.txt --format jsonl").stdout)["topics"]
    row = [[Counter(text.split())[word] for word in model.vocabulary.words]]
    forms = [text, np.array([text]), {"a": text}, [text.split()], Path("note.txt"), np.array(row)]
    found = [model.infer(form) for form in [*forms, sparse.csc_matrix(row)]]
    found.append(model.infer(np.array([[2, 1, 1]]), vocabulary={"bank": 1, "river": 0, "zebra": 2}))
    for inferred in found:
        assert inferred.tokens.tolist() == [3]
        np.testing.assert_allclose(inferred.mixtures, [expected], rtol=5e-9)  # nine digits


def test_a_model_shows_its_size_and_its_top_words():
    assert repr(TopicModel(bank_model())) == "<TopicModel: 3 topics over 8 words, by gibbs>"
    expected = [["money", "loan"], ["river", "bank"], ["fever", "no_fever"]]
    assert TopicModel(bank_model()).top_words(2) == expected


def test_documents_without_known_words_keep_their_place_and_are_marked():
    inferred = TopicModel(bank_model()).infer({"a": "", "b": "river", "c": "zebra"})
    assert (inferred.ids, inferred.unknown.tolist()) == (["a", "b", "c"], [0, 0, 1])
    assert np.isnan(inferred.mixtures).all(axis=1).tolist() == [True, False, True]
    assert TopicModel(bank_model()).infer([]).mixtures.shape == (0, 3)


@pytest.mark.parametrize(
    ("documents", "options", "cause"),
    [
        (["river", float("nan")], {}, r"Document 1 \(float\)"),
        (["river", ["bank"]], {}, "one kind"),
        ([[(0, 2)], [(1, 1)]], {}, r"Document 0 \(list\)"),
        ([str(NOTES), str(BANK)], {}, "pathlib.Path"),
        (np.array([[0.5, 1], [1, 1]]), {}, "whole numbers"),
        (np.array([["a", "b"]]), {}, "one column"),
        (np.eye(2), {"vocabulary": ["a"]}, "2 columns"),
        (np.eye(2), {"choices": TermChoices(stem=True)}, "can only prune"),
        (["river", "bank"], {"reading": Reading(lines=True)}, "for files"),
        (["river", "bank"], {"method": "lda"}, "choose from gibbs"),
        (["the", ""], {}, "no terms"),
        ([], {}, "no documents"),
        ([["my card is lost"], ["no cash came out"]], {}, "whole texts"),
        ([["Card", "my new card has not come in the post"]] * 2, {}, "whole texts"),
        (
            ["river", "bank"],
            {"method": "lsa", "alpha": 1},
            "`alpha` does not apply to `method='lsa'`",
        ),
        (["river", "bank"], {"resume": True}, "`resume` needs the `output`"),
        (["river", "bank"], {"stop_words": "english"}, "english does not exist"),
        (["river", "bank"], {"max_share": 80}, "`max_share` must be above 0 and at most 1"),
        (["river", "bank"], {"keep": "ward"}, "no column ward; give a data frame"),
        (["river", "bank"], {"threads": 0}, "`threads` must be a whole number"),
        ([{"text": "fever"}], {}, r"Document 0 \(dict\)"),
        ([("a", "fever rash")], {}, r"dict\(pairs\)"),
        (["river", "bank"], {"n_topics": 2.5}, "`n_topics` must be a whole number"),
        (["river", "bank"], {"seed": -1}, "`seed` must be a whole number from 0"),
        ("missing", {}, "does not exist"),
    ],
)
def test_what_cannot_be_meant_is_refused(workdir, documents, options, cause):
    with pytest.raises(InputError, match=cause):
        topictool.train(documents, **options)


def test_names_load_only_what_they_need(workdir):
    TopicModel(bank_model()).save("model.topics")
    script = """import sys, topictool
assert "numpy" not in sys.modules
topictool.load("model.topics").infer("river")
assert not {"numba", "sklearn", "scipy", "click"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(topictool, name).__name__ == name for name in topictool.__all__)


def test_auto_finds_the_two_topics_of_the_bank(workdir):
    assert topictool.train(BANK.read_text().splitlines(), "auto", threads=1).n_topics == 2


def test_a_lone_name_stands_for_a_tuple_of_one(workdir):
    Path("notes.csv").write_text("body,ward\nriver,east\n")
    reading = Reading(text_columns="body", keep="ward")
    assert TopicModel(bank_model()).infer(Path("notes.csv"), reading=reading).columns == {
        "ward": ["east"]
    }


def test_the_examples_in_the_manual_run_as_printed(workdir, corpora):
    page = (corpora.parent / "docs/python.md").read_text().replace("```\n", "\n")
    examples = doctest.DocTestParser().get_doctest(page, {}, "python.md", None, 0)
    failed, tried = doctest.DocTestRunner().run(examples)
    assert tried and not failed


def test_an_lsa_model_exports_loadings_and_is_refused_where_probabilities_are_needed(run, refused):
    model = topictool.train(BANK.read_text().splitlines(), 2, method="lsa")
    model.save("model.topics")
    result = run("export topic-words -o -")
    table = np.loadtxt(result.stdout.splitlines(), skiprows=1, usecols=[1, 2])
    assert table == pytest.approx(model.fitted.weights)
    assert "loadings" in result.stderr
    for command in ("export topic-keys -o out", "export pyldavis -o out", "infer --explain"):
        assert "needs probabilities" in refused(command, "money")


def test_stop_words_are_words_or_files(workdir):
    Path("more.txt").write_text("clay\n")
    text, listed = "the soil and the clay and the loam", ["soil", Path("more.txt")]
    assert topictool.tokenize(text, extra_stop_words=listed)["terms"] == [["loam"]]
    assert topictool.tokenize(text, extra_stop_words="Soil")["terms"] == [["clay", "loam"]]
    assert topictool.tokenize(text, extra_stop_words="more.txt")["terms"] == [["soil", "loam"]]
    assert topictool.tokenize("the soil", stop_words=["soil"])["terms"] == [["the"]]
    assert topictool.tokenize("the soil", stop_words=[])["terms"] == [["the", "soil"]]


def test_a_misspelt_argument_is_not_ignored():
    with pytest.raises(TypeError, match="min_document"):
        topictool.train(["river", "bank"], min_document=1)
    with pytest.raises(TypeError, match="stem"):
        TopicModel(bank_model()).infer("river", stem=True)


def test_a_stream_is_read_only_as_far_as_its_rows_are(monkeypatch):
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 5000)
    numbers = itertools.count()
    endless = (f"river {number}" for number in numbers)
    table = TopicModel(bank_model()).infer(endless, stream=True, threads=1)
    assert "streaming" in repr(table)
    assert [row["best"] for row in itertools.islice(table, 3)] == ["River"] * 3
    assert next(numbers) < 300


def test_a_model_and_its_results_can_be_sent_to_other_processes(workdir):
    model = pickle.loads(pickle.dumps(TopicModel(bank_model())))
    answer = topictool.query("corpora/networks/asia.bif", "lung")
    for table in (model.infer(["river", "zebra"]), model.info(), answer):
        assert repr(pickle.loads(pickle.dumps(table))) == repr(table)


def test_edits_are_saved_only_when_asked(workdir):
    TopicModel(bank_model()).save("model.topics")
    model = topictool.load("model.topics")
    model.label("River", "Water")
    assert (model.labels[1], topictool.load("model.topics").labels[1]) == ("Water", "River")
    with topictool.edit("model.topics") as model:
        model.label(names={0: "Cash", "Rest": "Other"})
    with pytest.raises(ZeroDivisionError), topictool.edit("model.topics") as model:
        model.label(0, f"Half of {1 / 0}")
    assert topictool.load("model.topics").labels == ("Cash", "River", "Other")
