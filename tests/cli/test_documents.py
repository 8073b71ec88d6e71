import json

import pytest

from tests.made_models import bank_model
from topictool import TopicModel

LONG = (
    "The bank made a loan of money to the baker on Monday, and by Friday most of that money was"
    " spent on flour, so another loan was asked of the same bank"
)


@pytest.fixture
def listed(run, workdir):
    TopicModel(bank_model()).save("model.topics")

    def listed(texts, options=""):
        rows = (json.dumps({"id": name, "text": text}) for name, text in texts.items())
        (workdir / "n.jsonl").write_text("\n".join(rows))
        lines = run(f"documents Money n.jsonl --format jsonl {options}").stdout.splitlines()
        return list(map(json.loads, lines))

    return listed


def test_rows_have_the_whole_text_and_the_share_that_infer_gives(listed, run):
    texts = {"mixed": "money river loan stream", "pure": f"{LONG}.\n\n{LONG}", "wet": "river " * 30}
    rows = listed(texts)
    assert [(row["id"], row["text"]) for row in rows] == [(k, texts[k]) for k in ("pure", "mixed")]
    inferred = map(json.loads, run("infer n.jsonl --format jsonl").stdout.splitlines())
    shares = {row["id"]: row["topics"][0] for row in inferred}
    assert [row["share"] for row in rows] == pytest.approx([shares["pure"], shares["mixed"]])


def test_copies_and_quotations_are_passed_over_however_many_they_are(listed):
    texts = {f"copy {n}": f"{LONG} {n}" for n in range(200)}
    texts |= {"shout": LONG.upper(), "quote": f"As you wrote before: {LONG}", "other": "a loan"}
    first, second = listed(texts)
    assert second["id"] == "other" != first["id"]


def test_passages_come_from_different_sources(listed):
    texts = {"a": "money loan bank\n\nloan money\n\nbank money money", "b": "money and a river"}
    assert [row["id"][:2] for row in listed(texts, "--split paragraphs")] == ["a#", "b#"]


def test_a_lone_word_does_not_beat_a_document(listed):
    assert listed({"word": "money " * 50, "long": LONG}, "-n 1")[0]["id"] == "long"


def test_a_stored_corpus_shows_its_terms_and_columns(run):
    run("ingest corpora/triage/visits.csv --keep site -o v.corpus")
    run("train v.corpus -k 4 --iterations 20")
    header, *rows = run("documents 1 v.corpus --keep site -n 2").stdout.splitlines()
    assert header.split() == ["id", "share", "text", "site"]
    assert len(rows) == 2 and all(all(row.split("\t")) for row in rows)
