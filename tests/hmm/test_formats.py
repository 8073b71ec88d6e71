import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from topictool import hmm

pytestmark = pytest.mark.usefixtures("workdir")

WEATHER = "corpora/hmm/weather.json"
TRAIN = "hmm train - -o m.json --iterations 2"


def learnt():
    return json.loads(Path("m.json").read_text())


@pytest.mark.parametrize("bases", ["ACGT", "acgt"])
def test_fasta_gives_a_named_sequence_for_each_record(run, random_model, bases):
    fields = vars(random_model(np.random.default_rng(0), 2, 4)) | {"symbols": list(bases)}
    hmm.HiddenMarkovModel(**fields).save("m.json")
    fasta = ">chr1 the first\r\n; a remark\r\nACg\r\n\r\ntNn A\r\n> chr2\r\nr-T"
    plain = "A C G T ? ? A\n? ? T".translate(str.maketrans("ACGT", bases))
    expected = run("hmm smooth m.json", plain).stdout
    expected = expected.replace("\n1\t", "\nchr1\t").replace("\n2\t", "\nchr2\t")
    assert run("hmm smooth m.json", fasta).stdout == expected


@pytest.mark.parametrize(
    ("text", "options", "symbols"),
    [
        (">a\nACGTNacgtn\nAC\n", "", "A C G T"),
        (">a\nACGTN\n", "--no-gaps", "A C G N T"),
        (">protein\nMKNLXE*\n", "", "* E K L M N"),
        (">5 <5 >5\n<5 <5\n", "", "<5 >5"),
        ("0.5 1.0 1.5 0.5\n", "", "0.5 1.0 1.5"),
        ("the state of a symbol\n", "", "a of state symbol the"),
    ],
)
def test_train_finds_the_symbols(run, text, options, symbols):
    run(f"{TRAIN} --states 2 {options}", text)
    assert learnt()["symbols"] == symbols.split()
    run("hmm decode m.json --segments", text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sequence,symbol,state\nx,a,P\nx,,Q\nx,b,Q\ny,b,Q\ny,a,P\n", ""),
        ("Days\n\nState;Symbol;Sequence\nP;a;x\nQ;NA;\nQ;b;\nQ;b;y\nP;a;\n", ""),
        (
            "id\tword\ttag\n1\ta\tP\n1\t?\tQ\n1\tb\tQ\n2\tb\tQ\n2\ta\tP\n",
            "--sequence-column id --symbol-column word --state-column tag",
        ),
        (
            "-DOCSTART- O\n\n# text = a b\na P\n? Q\nb Q\n\n\nb\tQ\na\tP\n",
            "--symbol-column 1 --state-column 2",
        ),
        ("a_P ?_Q b_Q\nb_Q a_P\n", "--tag-separator _"),
    ],
)
def test_labels_in_any_form_give_the_same_model(run, text, options):
    run(f"{TRAIN} {options}", text)
    frame = pd.DataFrame(
        {"sequence": [1, 1, 1, 2, 2], "symbol": ["a", None, *"bba"], "state": list("PQQQP")}
    )
    hmm.train(frame, output="frame.json")
    assert Path("m.json").read_text() == Path("frame.json").read_text()
    assert learnt()["transition"][1] == [0.5, 0.5]


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl"])
def test_sampled_steps_are_read_back(run, form):
    table = run(f"hmm sample {WEATHER} --with-states --format {form}").stdout
    lines = run(f"hmm sample {WEATHER}").stdout
    assert run(f"hmm decode {WEATHER}", table).stdout == run(f"hmm decode {WEATHER}", lines).stdout
    run(TRAIN, table)
    assert learnt()["states"] == ["dry", "wet"]


@pytest.mark.parametrize("separator", [" ", "\n", ", "])
def test_measurements_are_refused(refused, separator):
    text = separator.join(f"{x:.3f}" for x in np.random.default_rng(0).normal(size=298))
    assert "put them into a few classes" in refused(f"{TRAIN} --states 2", text)


def test_many_whole_numbers_are_symbols_with_a_warning(run):
    result = run(f"{TRAIN} --states 2", " ".join(map(str, range(50))))
    assert "if they are measurements" in result.stderr


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (">a\nACGT\n>b\n>c\nAC\n", "", "line 3: the record is empty"),
        (">a\nACGT\nAC7T\n", "", "sequence a from line 1, position 7: '7' is not a base"),
        ("sequence,symbol\n1,a\n2,b\n1,a\n", "", "line 4: sequence 1 comes again"),
        ("sequence,symbol\n1,a\n1,b c\n", "", "position 2: 'b c' has white space"),
        ("x,y\na,b\n", "--symbol-column z", "no column 'z'; choose --symbol-column from x, y"),
        ("a P\nb\n", "--symbol-column 1 --state-column 2", "line 2: there is no column 2"),
    ],
)
def test_bad_input_is_named(refused, text, options, message):
    assert message in refused(f"{TRAIN} --states 2 {options}", text)


def test_segments_stop_before_an_impossible_sequence(run, model_file):
    model_file()
    result = run("hmm decode model.json --segments", "hum ? hum rattle\nrattle\n", status=1)
    assert result.stdout.splitlines()[1:] == ["1\tsound\t1\t3\t3", "1\tbroken\t4\t4\t1"]
    assert "impossible" in run("hmm decode model.json --segments", "rattle", status=1).stderr
