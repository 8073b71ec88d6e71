"""The files in lawn/ are one network, written in every format and dialect."""

import gzip
import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from topictool.core.errors import InputError

LAWN = {path.name: path.read_text() for path in sorted((Path(__file__).parent / "lawn").iterdir())}
TABLES = [
    ((0,), [0.2, 0.8]),
    ((1,), [0.1, 0.3, 0.6]),
    ((0, 1, 2), [[[0.99, 0.01], [0.9, 0.1], [0.8, 0.2]], [[0.7, 0.3], [0.4, 0.6], [0.05, 0.95]]]),
]
NAMED = [name for name in LAWN if name != "bayes.uai"]
SAVED_AS = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "marked": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "padded": lambda text: ("\n\n" + text.replace("\n", " \t\n") + "\x1a").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", LAWN)
def test_every_dialect_gives_the_same_tables(read, notices, name, saved_as):
    network = read(SAVED_AS[saved_as](LAWN[name]))
    assert [(scope, table.tolist()) for scope, table in network.factors] == TABLES
    assert network.directed
    assert not notices.text


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("name", NAMED)
def test_names_and_states_keep_their_accents(read, name, encoding):
    network = read(LAWN[name].replace("high", "élevé").encode(encoding))
    assert network.name == "lawn"
    assert [variable[:2] for variable in network.variables] == [
        ("Rain", ("yes", "no")),
        ("Hose", ("élevé", "low", "off")),
        ("Wet", ("wet", "dry")),
    ]


@pytest.mark.parametrize("name", ["genie.xdsl", "msbn.dsc", "netica.dne"])
def test_display_names_become_labels(read, name):
    assert [variable.label for variable in read(LAWN[name]).variables] == ["", "", "Wet grass"]


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [("-0.95", "negative"), ("nan", "not finite"), ("O.95", "'O.95'"), ("0.95 0", "number")],
)
def test_a_bad_number_is_refused_with_its_line_and_node(refusal, name, wrong, cause):
    message = refusal(LAWN[name].replace("0.95", wrong))
    assert re.match(r"model, line \d+, node Wet: ", message)
    assert cause in message


@pytest.mark.parametrize("name", [name for name in NAMED if name != "hugin.net"])
def test_a_row_that_does_not_sum_to_one_is_named(refusal, name):
    message = refusal(LAWN[name].replace("0.95", "0.941"))
    assert "node Wet: the row for Rain=no, Hose=off sums to 0.991" in message


@pytest.mark.parametrize("name", LAWN)
def test_a_file_cut_off_anywhere_is_refused(read, name):
    text = LAWN[name].rstrip(";6\n")
    for length in range(0, len(text), 3):
        try:
            network = read(text[:length])
        except InputError:
            continue
        pytest.fail(f"read {len(network.variables)} variables from {length} characters")


def mutated(text, rng):
    pieces = re.findall(r"\w+|\W", text)
    strays = [
        *'{}()[]<>";,|=%#\\\n&',
        "/*",
        "//",
        "-1",
        "0",
        "1e999",
        "9" * 30,
        "99999999",
        "é",
        "²",
    ]
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at : at + rng.choice([0, 1, 1, 1, 5])] = rng.choice(
            [[], [rng.choice(strays)], [rng.choice(pieces)], pieces[at : at + 12] * 2]
        )
    return "".join(pieces)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LAWN)
def test_a_mutated_file_is_a_sound_network_or_one_line_of_error(read, name):
    rng = random.Random(name)
    for _ in range(500):
        try:
            network = read(mutated(LAWN[name], rng))
        except InputError as error:
            assert "model" in str(error)
            assert "\n" not in str(error)
            continue
        for scope, table in network.factors:
            assert table.shape == tuple(network.state_counts[variable] for variable in scope)
            assert table.min() >= 0
            assert not network.directed or np.allclose(table.sum(axis=-1), 1, atol=0.002)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,text\n1,hello\n", "is not a network file"),
        (b"\x00\x01\xfe\xff binary", "is not a network file"),
        ("<html></html>", "the root element is <html>"),
        ("network x {}", "declares no variables"),
        ("network x " + "{" * 5000, "nested over 100 deep"),
        ("<BIF>" * 5000, "nested over 100 deep"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_files_are_refused(refusal, content, cause):
    assert cause in refusal(content)


def test_reading_bif_loads_no_other_reader_and_nothing_heavy(corpora):
    script = (
        "import sys; from topictool.bn.formats import read_network; "
        "read_network(sys.argv[1]); print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, corpora / "networks/alarm.bif"]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "topictool.bn.formats.bif" in loaded
    assert not loaded & {"bs4", "numba", "scipy", "xml", "topictool.bn.formats.net"}
