import json
import re
import subprocess
import sys

import numpy as np
import pytest

from topictool.web.topic_map import place_topics


def data_of(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page.read_text("utf-8"))[1])


def test_text_and_ids_appear_only_with_excerpts(make_model, run, workdir):
    make_model()
    (workdir / "n.csv").write_text("id,ward,text\nmrn4417,east,money loan for Zebedee\n")
    for option, quoted in (("", False), ("--excerpts", True)):
        run(f"report n.csv --by ward -o r.html {option}")
        page = (workdir / "r.html").read_text("utf-8")
        assert ("mrn4417" in page, "Zebedee" in page) == (quoted, quoted)
    assert "default-src 'none'" in page
    assert "http" not in page.replace("http-equiv", "")


def test_rankings_are_by_relevance(make_model, run, workdir):
    weights = np.random.default_rng(0).gamma(0.5, 10_000, (60, 3)).round()
    make_model(weights, [f"w{word}" for word in range(60)])
    run("report -o r.html")
    chances, overall = weights / weights.sum(axis=0), weights.sum(axis=1) / weights.sum()
    for number, topic in enumerate(data_of(workdir / "r.html")["topics"]):
        for stop, ranking in enumerate(topic["rankings"]):
            own, weight = chances[:, number] + 1e-12, stop / 10
            relevance = weight * np.log(own) + (1 - weight) * np.log(own / overall)
            expected = [f"w{word}" for word in np.argsort(-relevance)[:15]]
            assert [topic["words"][index][0] for index in ranking] == expected


def test_excerpts_are_the_purest_paragraphs_with_no_repeats(make_model, run, workdir):
    make_model()
    pure = "The money was a loan from the bank."
    texts = ["money river stream", f"{'river ' * 500}\n\n{pure}", f"> {pure}", "loan"]
    (workdir / "n.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    run("report n.jsonl --excerpts -o r.html")
    money, river = (topic["excerpts"] for topic in data_of(workdir / "r.html")["topics"])
    assert (money[0][0], "".join(money[0][2])) == ("n.jsonl:2", pure)
    assert "n.jsonl:3" not in [name for name, _, _ in money]
    assert max(len("".join(pieces)) for _, _, pieces in river) in range(400, 460)


def test_stdin_is_read_once_for_coherence_and_trends(make_model, run, workdir):
    make_model()
    table = "ward,text\na,money loan bank\nb,river stream bank\n"
    run("report - --input-format csv --by ward -o r.html", table)
    data = data_of(workdir / "r.html")
    assert np.allclose(data["trends"]["shares"], np.eye(2), atol=0.01)
    assert all(-1 < topic["coherence"] < 1 for topic in data["topics"])


def test_a_report_in_the_input_folder_is_replaced_but_a_document_is_not(
    make_model, run, refused, workdir
):
    make_model()
    (workdir / "in").mkdir()
    (workdir / "in/page.html").write_text("<p>money loan</p>")
    assert "is not a report" in refused("report in -o in/page.html")
    assert "input" in refused("report -o model.topics")
    assert (workdir / "in/page.html").read_text() == "<p>money loan</p>"
    run("report in -o in/r.html")
    first = (workdir / "in/r.html").read_bytes()
    run("report in -o in/r.html --threads 1")
    assert (workdir / "in/r.html").read_bytes() == first


def test_what_cannot_be_reported_is_refused(make_model, run, refused, workdir):
    make_model()
    assert "INPUT" in run("report --excerpts -o r.html", status=2).stderr
    assert ".html" in refused("report -o r.pdf")
    assert "No document has a word" in refused("report - -o r.html", "zebra")
    run("train corpora/triage/notes.txt --lines -k 2 --method lsa")
    assert "LSA" in refused("report -o r.html")
    assert "LSA" in refused("trends corpora/triage/visits.csv --by site")
    assert not (workdir / "r.html").exists()


@pytest.mark.parametrize("size", [3, 10])
def test_alike_topics_are_neighbours_on_the_map(size):
    family = np.arange(3 * size) % 3
    alike = np.where(family[:, None] == family, 0.6, 0.1) + 0.4 * np.eye(len(family))
    centres, _ = place_topics(alike, np.full(len(family), 1 / len(family)), 5)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 1e9 * np.eye(len(family))
    assert (family[distances.argmin(axis=1)] == family).all()


def test_a_map_keeps_together_more_families_than_a_projection_could():
    family = np.arange(60) % 20
    weights = np.random.default_rng(0).gamma(0.2, 1, (80, 500))
    roots = np.sqrt(weights[:60] + 2 * weights[60 + family])
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    centres, _ = place_topics(roots @ roots.T, np.full(60, 1 / 60), 1.5)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 1e9 * np.eye(60)
    nearest = distances.argsort()[:, :3]  # a circle may touch another family too
    assert (family[nearest] == family[:, None]).any(axis=1).all()


def test_a_map_of_few_topics_loads_no_heavy_library(make_model):
    make_model(np.random.default_rng(0).gamma(0.5, 100, (5, 12)))
    command = [sys.executable, "-X", "importtime", "-m", "topictool", "report", "-o", "r.html"]
    imported = subprocess.run(command, check=True, capture_output=True).stderr.split()
    assert {b"jinja2", b"numba", b"scipy", b"sklearn"} & set(imported) == {b"jinja2"}


def test_the_examples_in_the_help_run(run, workdir):
    run("train corpora/triage/notes.txt --lines -k 4 --iterations 20")
    for command, result in (("report", "report.html"), ("trends", "trends.svg")):
        run(re.search(r"Example:\s+topictool (.*)", run(f"{command} --help").stdout)[1])
        assert "2023-" in (workdir / result).read_text("utf-8")
