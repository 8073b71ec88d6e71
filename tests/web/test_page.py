import html
import json
import re
import subprocess
import sys

import numpy as np


def data_of(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page.read_text("utf-8"))[1])


def test_text_and_ids_appear_only_with_excerpts(make_model, run, workdir):
    make_model()
    (workdir / "n.csv").write_text("id,ward,text\nmrn4417,east,money loan for Zebedee\n")
    for option, quoted in (("", False), ("--excerpts", True)):
        run(f"report n.csv --by ward -o r.html {option}")
        page = (workdir / "r.html").read_text("utf-8")
        assert ("mrn4417" in page, "Zebedee" in page) == (quoted, quoted)
    assert "default-src 'none'" in html.unescape(page)
    assert "connect-src 'none'" in html.unescape(page)


def test_rankings_are_by_relevance(make_model, run, workdir):
    weights = np.random.default_rng(0).gamma(0.5, 10_000, (60, 3)).round()
    make_model(weights, [f"w{word}" for word in range(60)])
    run("report -o r.html")
    chances, overall = weights / weights.sum(axis=0), weights.sum(axis=1) / weights.sum()
    for number, topic in enumerate(data_of(workdir / "r.html")["words"]):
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
    money, river = data_of(workdir / "r.html")["excerpts"]
    assert (money[0]["id"], "".join(money[0]["start"])) == ("n.jsonl:2", pure)
    assert "n.jsonl:3" not in [excerpt["id"] for excerpt in money]
    (long,) = (excerpt for excerpt in river if excerpt["cut"])
    assert len("".join(long["start"])) < 600 and "".join(long["whole"]).split() == ["river"] * 500


def test_passages_are_of_different_documents_and_only_telling_words_are_marked(run, workdir):
    notes = (workdir / "corpora/triage/notes.txt").read_text().splitlines()
    (workdir / "books.txt").write_text("\n".join(" ".join(notes[n::6]) for n in range(6)))
    run("train books.txt --lines --split 100 -k 2 --iterations 20")
    run("report books.txt --lines --split 100 --excerpts -o r.html")
    for excerpts in data_of(workdir / "r.html")["excerpts"]:
        assert len({excerpt["id"].partition("#")[0] for excerpt in excerpts}) == 3
        for pieces in (excerpt.get("whole", excerpt["start"]) for excerpt in excerpts):
            assert 0 < len(pieces[1::2]) <= 0.2 * len("".join(pieces).split())


def test_stdin_is_read_once_for_coherence_and_trends(make_model, run, workdir):
    make_model()
    table = "ward,text\na,money loan bank\nb,river stream bank\n"
    run("report - --input-format csv --by ward -o r.html", table)
    data = data_of(workdir / "r.html")
    assert np.allclose(
        [charts[0]["figures"][0] for charts in data["charts"]], 1000 * np.eye(2), atol=10
    )
    assert all(-1 < topic["coherence"] < 1 for topic in data["relations"]["topics"])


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


def test_a_report_loads_no_heavy_library(make_model):
    make_model(np.random.default_rng(0).gamma(0.5, 100, (5, 40)))
    command = [sys.executable, "-X", "importtime", "-m", "topictool", "report", "-o", "r.html"]
    imported = subprocess.run(command, check=True, capture_output=True).stderr.split()
    assert {b"jinja2", b"numba", b"scipy", b"sklearn"} & set(imported) == {b"jinja2"}


def test_the_examples_in_the_help_run(run, workdir):
    run("train corpora/triage/notes.txt --lines -k 4 --iterations 20")
    for command, result in (("report", "report.html"), ("trends", "trends.svg")):
        run(re.search(r"Example:\s+topictool (.*)", run(f"{command} --help").stdout)[1])
        assert "2023-" in (workdir / result).read_text("utf-8")


def test_a_notice_is_given_once(make_model, run, workdir):
    make_model()
    (workdir / "n.csv").write_text("date,text\n2020-01-05,money loan\n2020-02-05,river bank\n")
    assert run("report n.csv --by date -o r.html").stderr.count("Grouping the dates") == 1
