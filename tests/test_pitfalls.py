"""Faults that users have met in other topic and network tools, one test for each.

All go through the command line, and expect values that can be worked out by hand.
"""

import json
import math
import os
import pickle
import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from tests.made_models import bank_model, model_of
from topictool import TopicModel, load

NOTES = "corpora/triage/notes.txt --lines"
ASIA = "corpora/networks/asia.bif"
MODEL = Path("model.topics")


@pytest.fixture
def rows(run):
    def rows(command, stdin=None):
        return list(map(json.loads, run(f"{command} --format jsonl", stdin).stdout.splitlines()))

    return rows


@pytest.fixture
def chances(rows):
    return lambda query: [row["probability"] for row in rows(f"bn query {query}")]


@pytest.fixture
def terms(run):
    return lambda text: run("tokenize", text).stdout.split()


@pytest.fixture
def bank(workdir):
    """The default model has the topics Money, River and Rest."""
    TopicModel(bank_model()).save(MODEL)


def write_network(states, tables):
    """Write net.bif. `tables` has the rows of each family, such as "b | a"."""
    Path("net.bif").write_text(
        "network net {}\n"
        + "".join(
            f"variable {name} {{ type discrete [ {len(own)} ] {{ {', '.join(own)} }}; }}\n"
            for name, own in states.items()
        )
        + "".join(f"probability ( {family} ) {{ {rows} }}\n" for family, rows in tables.items())
    )


# Terms


def test_a_denied_symptom_differs_from_a_present_one(terms):
    found = terms("no chest pain, back pain")
    assert found[-2:] == ["back", "pain"]
    assert found[:-2] and all(term.startswith("no_") for term in found[:-2])


def test_clinical_shorthand_is_kept(terms):
    found = terms("L arm, hep B, O2 92%, c/o CP, covid-19")
    assert set(found) >= {"l", "arm", "hep", "b", "o2", "c/o", "cp", "covid-19"}


def test_other_scripts_give_whole_words(terms):
    assert terms("हिन्दी भाषा") == ["हिन्दी", "भाषा"]
    assert "ไทย" in set(terms("ดนตรีของไทย")) & set(terms("อาหารไทย"))
    assert "学习" in set(terms("机器学习很有趣")) & set(terms("他们学习中文"))
    assert terms("caf\u00e9 cafe\u0301") == ["caf\u00e9"] * 2


# Inferring


def test_lines_with_no_known_word_keep_their_rows_and_are_marked(rows, bank):
    found = rows("infer --lines", "money\n\nquokka wombat\nriver\n")
    assert [row["best"] for row in found] == ["Money", None, None, "River"]
    assert [row["topics"] is None for row in found] == [False, True, True, False]


def test_one_word_is_enough_to_lean_on(rows, bank):
    (row,) = rows("infer", "fever")  # the word of the topic with the least prior weight
    assert row["topics"] == pytest.approx(np.array([0.5, 0.25, 1.125]) / 1.875, abs=1e-3)


def test_a_note_is_not_swayed_by_its_neighbours(rows, bank):
    note, others = "bank river loan bank\n", "money loan\nriver fever bank stream\n" * 500
    (alone,) = rows("infer", note)
    twice, among = rows("infer --lines", note * 2), rows("infer --lines", note + others + note)
    for row in (*twice, among[0], among[-1]):
        assert row["topics"] == pytest.approx(alone["topics"], abs=1e-9)


def test_small_shares_of_a_hundred_topics_do_not_vanish(run, rows):
    TopicModel(model_of(100 * np.eye(100))).save(MODEL)
    (row,) = rows("infer", "w3 w3 w7")
    assert (len(row["topics"]), sum(row["topics"])) == (100, pytest.approx(1))
    table = run("infer --format table", "w3 w3 w7").stdout
    assert "others)" in table
    assert sum(map(float, re.findall(r"0\.\d{4}", table))) == pytest.approx(1, abs=1e-3)


# Training, and the model file


@pytest.mark.parametrize("method", ["gibbs", "variational", "plsa"])
def test_seed_zero_is_a_seed_and_threads_change_nothing(run, corpora, method):
    notes = (corpora / "triage/notes.txt").read_text() * 20  # enough to be shared out

    def trained(options):
        run(f"train - --lines -k 10 --method {method} --iterations 10 {options}", notes)
        return load(MODEL).fitted.weights.tobytes()

    assert trained("--seed 0 --threads 1") == trained("--seed 0 --threads 2") != trained("--seed 1")


WATCHED = """
import sys, threading, threadpoolctl
from topictool.cli.main import main

started = []
threading.settrace(lambda *event: started.append(event))
try:
    main()
finally:
    print(len(started), max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))
"""


@pytest.mark.parametrize("method", ["variational", "lsa"])
def test_one_thread_means_one_even_in_blas(workdir, method):
    arguments = f"train {NOTES} --method {method} --iterations 5 --threads 1".split()
    greedy = os.environ | {"OPENBLAS_NUM_THREADS": "8", "OMP_NUM_THREADS": "8"}
    printed = subprocess.check_output([sys.executable, "-c", WATCHED, *arguments], env=greedy)
    assert printed.splitlines()[-1] == b"0 1"


def test_a_file_that_is_no_sound_model_is_refused_and_not_run(refused, bank):
    class Marker:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    whole = MODEL.read_bytes()
    for content, cause in [
        (whole[: len(whole) // 2], "cut off"),
        (pickle.dumps(Marker()), "not a topictool model"),
        (whole.replace(b'version\\": 2', b'version\\": 9', 1), "later topictool"),
    ]:
        MODEL.write_bytes(content)
        assert cause in refused("infer", "money")
    assert not Path("ran").exists()


def test_saving_loses_nothing_and_stores_no_documents(run, rows, corpora):
    train, text = (
        "train - --lines -k 2 --iterations 20",
        (corpora / "bank/documents.txt").read_text(),
    )
    assert rows(train, text) == rows("topics")
    load(MODEL).save("again")
    assert Path("again").read_bytes() == MODEL.read_bytes()
    run(f"{train} -o hundredfold", text * 100)
    assert Path("hundredfold").stat().st_size < MODEL.stat().st_size + 64  # for longer numbers


def test_an_update_learns_new_words_and_keeps_the_topics(run, rows, bank):
    run("update - --lines", "money loan bitcoin\nmoney bitcoin")
    assert [row["label"] for row in rows("topics")] == ["Money", "River", "Rest"]
    assert [row["best"] for row in rows("infer --lines", "bitcoin\nstream")] == ["Money", "River"]


# Judging and showing


def test_perplexity_does_not_depend_on_the_size_of_the_test_set(rows, bank, corpora):
    text = (corpora / "bank/documents.txt").read_text()
    once, twice = (rows("evaluate - --lines", text * n)[0]["perplexity"] for n in (1, 2))
    assert twice == pytest.approx(once, rel=1e-9)


def test_coherence_survives_empty_texts_and_absent_words(rows, bank):
    overall, *_ = rows("evaluate - --lines", "money loan\n\n\nriver bank\nbank money\n")
    assert overall["missing"] > 0
    assert all(math.isfinite(overall[measure]) for measure in ("npmi", "umass", "c_v"))


def test_lsa_axes_point_the_same_way_with_any_seed(run):
    for seed in range(3):
        run(f"train {NOTES} -k 4 --method lsa --seed {seed} -o {seed}.topics")
        cosines = (load(f"{seed}.topics").fitted.weights * load("0.topics").fitted.weights).sum(
            axis=0
        )
        assert cosines.min() > 0.99


@pytest.mark.parametrize("topics", [[[3, 1]], [[3, 1], [1, 2]], [[3, 1], [3, 1], [3, 1]]])
def test_a_report_of_few_or_twin_topics_is_whole_and_offline(run, rows, topics):
    """tests/web/test_browser.py also draws such pages."""
    TopicModel(model_of(topics)).save(MODEL)
    run("report -o report.html")
    page = Path("report.html").read_text()
    data = re.search(r"<script[^>]*application/json[^>]*>(.*?)</script>", page, re.DOTALL)[1]
    shown = json.loads(data, parse_constant=pytest.fail)["model"]  # NaN would draw nothing
    assert shown["labels"] == [row["label"] for row in rows("topics")]
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", page)


# Networks


def test_bif_rows_go_by_their_labels_and_must_fit(refused, chances):
    states, root = {"a": "ny", "b": "ny"}, {"a": "table 0.75, 0.25;"}
    write_network(states, root | {"b | a": "(y) 0.1, 0.9; (n) 0.6, 0.4;"})
    assert chances("net.bif b -e a=y") == pytest.approx([0.1, 0.9])
    write_network(states, root | {"b | a": "(y) 0.1, 0.9;\n(n) 0.6, 0.2, 0.2;"})
    assert "line 6, node b" in refused("bn query net.bif")


def test_lone_constant_and_unconnected_nodes_are_answered(chances):
    write_network({"lone": "ny"}, {"lone": "table 0.3, 0.7;"})
    assert chances("net.bif") == pytest.approx([0.3, 0.7])
    tables = {"lone": "table 0.3, 0.7;", "sure": "table 1;", "b | sure": "(y) 0.2, 0.8;"}
    write_network({"lone": "ny", "sure": "y", "b": "ny"}, tables)
    assert chances("net.bif") == pytest.approx([0.3, 0.7, 1, 0.2, 0.8])


def test_impossible_evidence_is_an_error_that_names_only_the_clash(refused):
    error = refused(f"bn query {ASIA} -e smoke=yes -e either=yes -e lung=no -e tub=no")
    assert "impossible" in error
    assert set(re.findall(r"\w+=\w+", error)) == {"either=yes", "lung=no", "tub=no"}


def test_wrong_names_get_the_right_ones_and_odd_states_can_be_findings(refused, chances):
    odd = ["True", "Asy/Patch", ">=7.5"]
    table = " ".join(f"({state}) 0.{n}, 0.{10 - n};" for n, state in enumerate(odd, 1))
    write_network({"scan": odd, "ill": "ny"}, {"scan": "table 0.2, 0.3, 0.5;", "ill | scan": table})
    assert "scan, ill" in refused("bn query net.bif scam")
    assert ", ".join(odd) in refused("bn query net.bif -e scan=Ture")
    found = [chances(f"net.bif ill -e 'scan={state}'")[0] for state in odd]
    assert found == pytest.approx([0.1, 0.2, 0.3])


def test_a_grid_too_wide_for_memory_is_costed_instead_of_tried(refused, workdir):
    cells = np.arange(1600).reshape(40, 40)
    edges = [pair for line in (*cells, *cells.T) for pair in pairwise(line)]
    scopes, tables = "".join(f"2 {a} {b}\n" for a, b in edges), "4 2 1 1 2\n" * len(edges)
    Path("grid.uai").write_text(f"MARKOV\n1600\n{'2 ' * 1600}\n{len(edges)}\n{scopes}{tables}")
    assert re.search(r"\d [TP]B", refused("bn query grid.uai 0 --method junction-tree"))


def test_gibbs_sampling_is_not_trapped_by_a_deterministic_node(rows):
    yes, _ = rows(f"bn query {ASIA} lung -e xray=yes --method gibbs")
    assert yes["error"] < 0.01
    assert yes["probability"] == pytest.approx(0.4887, abs=4 * yes["error"])


def test_a_loop_is_answered_exactly_unless_the_answer_says_otherwise(rows, chances):
    copy = "(0) 1, 0; (1) 0, 1;"
    total = "(0, 0) 1, 0, 0; (0, 1) 0, 1, 0; (1, 0) 0, 1, 0; (1, 1) 0, 0, 1;"
    tables = {"coin": "table 0.5, 0.5;", "a | coin": copy, "b | coin": copy, "sum | a, b": total}
    write_network({"coin": "01", "a": "01", "b": "01", "sum": "012"}, tables)
    assert chances("net.bif sum") == pytest.approx([0.5, 0, 0.5])
    loopy = rows("bn query net.bif sum --method belief-propagation")
    assert [row["method"] for row in loopy] == ["belief-propagation"] * 3


def test_thousands_of_findings_do_not_underflow(rows, chances):
    signs = [f"s{n}" for n in range(2000)]
    tables = {f"{sign} | ill": "(n) 0.9, 0.1; (y) 0.1, 0.9;" for sign in signs}
    write_network(dict.fromkeys(["ill", *signs], "ny"), {"ill": "table 0.3, 0.7;", **tables})
    findings = " ".join(f"-e {sign}={'ny'[n % 2]}" for n, sign in enumerate(signs))
    assert chances(f"net.bif ill {findings}") == pytest.approx([0.3, 0.7])  # they cancel
    (row,) = rows(f"bn probability net.bif {findings}")
    assert row["log_probability"] == pytest.approx(1000 * math.log(0.09))


def test_a_million_steps_do_not_underflow(rows):
    chain = {"start": [0.5, 0.5], "transition": [[0.9, 0.1], [0.2, 0.8]]}
    names = {"states": ["a", "b"], "symbols": ["x", "y"]}
    Path("hmm.json").write_text(json.dumps(names | chain | {"emission": [[0.25, 0.75]] * 2}))
    (row,) = rows("hmm score hmm.json", "x y " * 500_000)
    assert row["log_probability"] == pytest.approx(500_000 * math.log(0.25 * 0.75))
