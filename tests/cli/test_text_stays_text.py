"""No cell or name becomes a formula or a terminal's code, and what we print reads back."""

import csv
import json
from pathlib import Path

import pytest

from tests.made_models import bank_model, model_of
from topictool import TopicModel

FORMULAS = ['=HYPERLINK("http://example.org")', "@SUM(A1)", "-1+1", "+cmd|x", " =A1", "＝A1"]
HARMLESS = ["+", "-", "+/-", "++", "-5", "-1.5e3", "+12%", "a=b", "'quoted'", '"=A1"', '"open']
ESCAPE = "\x1b]0;x\x07"


@pytest.mark.parametrize(("form", "separator"), [("tsv", "\t"), ("csv", ",")])
def test_only_what_a_spreadsheet_would_run_is_guarded(run, form, separator):
    TopicModel(bank_model()).save("model.topics")
    cells = FORMULAS + HARMLESS
    rows = "".join(json.dumps({"id": cell, "text": "money", "=c": cell}) + "\n" for cell in cells)
    command = "infer --input-format jsonl --keep =c --format"
    header, *shown = csv.reader(
        run(f"{command} {form}", rows).stdout.splitlines(), delimiter=separator
    )
    assert header[-1] == "'=c"
    assert [row[-1] for row in shown] == [f"'{cell}" for cell in FORMULAS] + HARMLESS
    assert shown[0][0] == f"'{FORMULAS[0]}"
    exact = map(json.loads, run(f"{command} jsonl", rows).stdout.splitlines())
    assert [row["=c"] for row in exact] == cells


def test_exports_are_guarded_and_read_back(run):
    TopicModel(model_of([[5, 0], [0, 5]], ["=a", "b"])).save("model.topics")
    row = '{"id": "=A1", "text": "b"}'
    assert run("export doc-topics --input-format jsonl -o -", row).stdout.startswith("0\t'=A1\t")
    assert "\t'=a " in run("export topic-keys -o -").stdout
    run("export topic-words -o words.tsv")
    assert "=a" in run("generate -m words.tsv --mixture 1,0").stdout.split()
    run("label 0 =Money")
    assert "No name is new" in run("label --from -", run("topics").stdout).stderr


def fit(run, states):
    Path("graph.txt").write_text('"=Test" -> Ill')
    cases = (json.dumps({"=Test": state, "Ill": ill}) for state in states for ill in "ny")
    return run("bn fit graph.txt", "\n".join(cases)).stdout


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl"])
def test_sampled_cases_read_back_whatever_the_states(run, form):
    states = ["+", "-", "+ve", "-5 to 0", "=x", '"q"', "a\tb", f"a{ESCAPE}"]
    Path("a.bif").write_text(fit(run, states))
    Path("cases").write_text(run(f"bn sample a.bif -n 200 --format {form}").stdout)
    drawn = map(json.loads, run("bn sample a.bif -n 200 --format jsonl").stdout.splitlines())
    answers = run("bn query a.bif --cases cases --format jsonl").stdout.splitlines()
    tests = (row for row in map(json.loads, answers) if row["variable"] == "=Test")
    certain = [row["state"] for row in tests if row["probability"] == 1]
    assert certain == [case["=Test"] for case in drawn]
    assert len(set(certain)) == len(states)
    assert run("bn fit graph.txt cases").stdout.count("type discrete [ 8 ]") == 1


NETWORK = f"""network "n{ESCAPE}" {{}}
variable "a{ESCAPE}" {{ type discrete [ 2 ] {{ "y{ESCAPE}", "n\x9b" }}; }}
variable b {{ type discrete [ 2 ] {{ y, n }}; }}
probability ( "a{ESCAPE}" ) {{ table 0.5, 0.5; }}
probability ( b | "a{ESCAPE}" ) {{ table 0.9, 0.2, 0.1, 0.8; }}
"""
HMM = {"states": [f"s{ESCAPE}"], "symbols": [f"a{ESCAPE}", "b\x9b"], "start": [1]}
HMM |= {"transition": [[1]], "emission": [[0.5, 0.5]]}


@pytest.mark.parametrize(
    "command",
    [
        *(f"bn convert a.bif --to {form}" for form in ("bif", "xmlbif", "net", "uai")),
        *(f"bn {name} a.bif" for name in ("query", "explain", "info", "draw", "sample")),
        f"bn diagnose a.bif 'a{ESCAPE}' -e b=y --format table",
        f"bn independent a.bif 'a{ESCAPE}' b",
        "bn fit a.bif cases.csv",
        "hmm sample hmm.json",
        "hmm sample hmm.json --with-states",
        "hmm decode hmm.json symbols.txt",
        "hmm smooth hmm.json symbols.txt",
    ],
)
def test_no_control_code_is_passed_on(run, command):
    Path("a.bif").write_text(NETWORK)
    Path("cases.csv").write_text(f"a{ESCAPE},b\ny{ESCAPE},y\n")
    Path("hmm.json").write_text(json.dumps(HMM))
    Path("symbols.txt").write_text(run("hmm sample hmm.json").stdout)
    assert not {*"\x1b\x07\x9b"} & set(run(command).output)


def test_no_control_code_is_in_a_usage_error_or_a_written_model(run):
    Path("a.bif").write_text(NETWORK)
    assert r"a\x1b" in run("bn diagnose a.bif -e b=y", status=2).stderr
    run("hmm train - --states 1 -o hmm.json", "a b\x9b a b\x9b a\n" * 5)
    assert "\x9b" not in Path("hmm.json").read_text()
    assert json.loads(Path("hmm.json").read_text())["symbols"] == ["a", "b\x9b"]
