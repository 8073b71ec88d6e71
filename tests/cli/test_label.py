import json
from dataclasses import replace
from pathlib import Path

import pytest

import topictool
from tests.made_models import bank_model
from topictool import TopicModel


@pytest.fixture(autouse=True)
def model(workdir):
    TopicModel(bank_model()).save("model.topics")


def labels(path="model.topics"):
    return topictool.load(path).labels


@pytest.mark.parametrize("topic", ["1", "topic_1", "River", "river"])
def test_a_name_is_saved_and_used_and_the_old_model_kept(run, topic):
    before, old = run("infer --format jsonl", "river").stdout, Path("model.topics").read_bytes()
    run(f"label {topic} 'Rivière/stream'")
    after = json.loads(run("infer --format jsonl", "river").stdout)
    assert after == json.loads(before) | {"best": "Rivière/stream"}
    assert "Rivière/stream" in run("topics").stdout
    assert Path("model.topics.previous").read_bytes() == old


def test_a_number_that_is_no_topic_can_be_a_name(run):
    run("label 0 1984")
    run("label 1984 Orwell")
    assert labels()[0] == "Orwell"


def test_repeating_a_name_does_not_lose_the_previous_model(run):
    run("label 0 Finance")
    run("label 0 Finance")
    assert labels("model.topics.previous")[0] == "Money"


@pytest.mark.parametrize(
    "content",
    [
        b"0: Cash, credit\n2: 2nd caf\xc3\xa9\n",
        b"# names\r\n\r\ntopic_0\tCash, credit\r\n2\t2nd caf\xe9\r\n",
        b'\xef\xbb\xbf0,"Cash, credit"\n1,\n2,2nd caf\xc3\xa9,\n',
        b"0 Cash, credit\n2. 2nd caf\xc3\xa9",
        "Our names\n\nLabel;Topic\nCash, credit;0\n;1\n2nd café;2\n".encode("utf-16"),
        b'{"topic": 0, "label": "Cash, credit"}\n{"topic": 2, "label": "2nd caf\\u00e9"}',
    ],
)
def test_a_file_of_names_is_read_however_it_was_typed(run, content):
    Path("names").write_bytes(content)
    run("label --from names")
    assert labels() == ("Cash, credit", "River", "2nd café")


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl"])
def test_the_edited_rows_of_topics_are_a_file_of_names(run, form):
    run("label --from -", run(f"topics --format {form}").stdout.replace("River", "Water"))
    assert labels() == ("Money", "Water", "Rest")


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl"])
def test_the_rows_of_topics_follow_a_topic_to_its_new_number(run, form):
    rows = run(f"topics --format {form}").stdout.replace("River", "Water").splitlines()
    run("drop Money")
    run("label --from -", "\n".join(row for row in rows if "Money" not in row))
    assert labels() == ("Water", "Rest")


def test_a_topic_whose_words_have_moved_a_little_is_known_by_its_former_label(run, refused):
    words = " ".join(topictool.load("model.topics").top_words()[1])
    row = "topic,label,former label,words\n0,Water,River,{}\n".format
    assert "no longer" in refused("label --from -", row("quite other words"))
    run("label --from -", row(f"{words} new"))
    assert labels() == ("Money", "Water", "Rest")


def test_topics_can_swap_names_and_keep_their_seed_words(run):
    TopicModel(replace(bank_model(), seed_words={"Money": ["loan"]})).save("model.topics")
    run("label --from -", "0: River\n1: Money\n")
    assert labels() == ("River", "Money", "Rest")
    assert topictool.load("model.topics").fitted.seed_words == {"River": ["loan"]}


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ("3 Other", None, "from 0 to 2"),
        ("Mony Other", None, "no topic 'Mony'"),
        ("0 ' '", None, "1 to 200 characters"),
        ("0 'a\x1b[2J'", None, "control code"),
        ("0 River", None, "Topics 0 and 1"),
        ("0 river", None, "Topics 0 and 1"),
        ("0 2", None, "already means topic 2"),
        ("0 Topic_1", None, "already means topic 1"),
        ("--from -", "0: A\n7: B\n", "stdin, line 2: There is no topic"),
        ("--from -", "0: A\n0: B\n", "line 2: Topic 0 is given two names"),
        ("--from -", "0: A\nB\n", "line 2: write a number"),
        ("--from -", "A\nB\n", "needs the columns"),
        ("--from -", "", "names no topic"),
    ],
)
def test_bad_names_change_nothing(refused, arguments, stdin, cause):
    assert cause in refused(f"label {arguments}", stdin)
    assert labels() == bank_model().labels
    assert not Path("model.topics.previous").exists()


@pytest.mark.parametrize("arguments", ["", "0", "0 Name --from names"])
def test_it_takes_one_name_or_one_file(run, arguments):
    assert "TOPIC and NAME" in run(f"label {arguments}", status=2).stderr
