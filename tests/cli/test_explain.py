import csv
import json
import os
import subprocess
import sys

import pytest

from tests.made_models import bank_model
from topictool import TopicModel

NOTE = "Denies fever.\r\nThe Café 🙂 bank lent money, 12 loan zebra"


@pytest.fixture(autouse=True)
def model(workdir):
    TopicModel(bank_model()).save("model.topics")


@pytest.fixture
def explained(run):
    def explained(text, options=""):
        lines = run(f"infer --explain --format jsonl {options}", text).stdout.splitlines()
        return list(map(json.loads, lines))

    return explained


def test_bank_goes_with_its_company(explained):
    notes = explained("the bank lent money as a loan\na stream met the river bank", "--lines")
    banks = [word for note in notes for word in note["words"] if word["text"] == "bank"]
    assert [bank["topic"] for bank in banks] == [0, 1]


def test_json_has_infers_row_and_each_words_place(run, explained):
    (note,) = explained(NOTE)
    assert json.loads(run("infer --format jsonl", NOTE).stdout).items() <= note.items()
    assert note["text"] == NOTE
    assert all(NOTE[word["start"] : word["end"]] == word["text"] for word in note["words"])
    fates = {word["text"]: word["dropped"] or word["topic"] for word in note["words"]}
    assert (fates["Café"], fates["zebra"], fates["The"]) == (2, "unknown", "stop word")


def test_a_note_is_explained_alike_whatever_surrounds_it(explained):
    (alone,) = explained("bank river money", "--lines")
    _, among, _ = explained("loan loan\nbank river money\nfever", "--lines")
    assert alone | {"id": ""} == among | {"id": ""}


def test_a_few_words_look_less_sure_than_a_page(explained):
    short, page = explained("money river\n" + "money river " * 200, "--lines")
    assert short["high"][0] - short["low"][0] > 0.7
    assert page["high"][0] - page["low"][0] < 0.12


def test_in_a_piped_table_words_are_tagged_and_escape_codes_spelt_out(run):
    page = run("infer --explain --format table", NOTE + " \x1b[2J").stdout
    assert "Denies[-] fever[2, denied].\nThe[-] Café[2]" in page
    assert "money[0], 12[-] loan[0] zebra[?]" in page
    assert "\x1b" not in page
    assert "95% interval" in page
    assert "Money" in page


def test_a_pipe_gets_a_row_a_document_and_marks_one_with_no_known_word(run):
    result = run("infer --explain --lines", "river\n\nzebra\n")
    rows = list(csv.DictReader(result.stdout.splitlines(), delimiter="\t"))
    assert [row["text"] for row in rows] == ["river[1]", "", "zebra[?]"]
    assert (
        float(rows[0]["topic_1_low"]) < float(rows[0]["topic_1"]) < float(rows[0]["topic_1_high"])
    )
    assert rows[2]["best"] == rows[2]["topic_0"] == rows[2]["topic_0_high"] == ""
    assert "2 documents had no word" in result.stderr


def test_overlapping_terms_show_each_character_once(run):
    tagged = run("infer --explain --format table", "患者发热咳嗽").stdout.splitlines()[1]
    assert tagged.replace("[?]", "") == "患者发热咳嗽"


def test_on_a_terminal_words_are_coloured_and_no_heavy_library_is_loaded():
    leader, follower = pytest.importorskip("pty").openpty()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "topictool", "infer", "--explain"],
        input=b"money river",
        stdout=follower,
        stderr=subprocess.PIPE,
        env=os.environ | {"NO_COLOR": ""},
        check=True,
    )
    page = os.read(leader, 10_000).decode()
    os.close(leader), os.close(follower)
    assert "\x1b[38;5;32mmoney" in page
    assert "\x1b[38;5;166mriver" in page
    assert not {b"numba", b"sklearn", b"scipy"} & set(done.stderr.split())
