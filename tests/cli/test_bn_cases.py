"""`predict` and `evaluate`, and what else takes a table of cases."""

import json
import math
from itertools import groupby

import numpy as np
import pytest

from tests.bn.questions import FAIR, network_of
from tests.cli.test_bn_query import ASIA, LUNG_GIVEN_XRAY, rows
from tests.oracles import joint_table, random_network
from topictool import bn
from topictool.bn.exact.plan import Plan

LABELLED = "id,xray,lung\np1,yes,no\np2,yes,yes\n"


@pytest.mark.parametrize("named", ["lung", "lung tub", "lung tub --joint", "lung --method gibbs"])
def test_a_query_does_not_give_labels_back_as_certainties(run, named):
    ask = f"bn query {ASIA} {named} --cases -"
    result = run(ask, LABELLED)
    assert result.stdout == run(ask, "id,xray\np1,yes\np2,yes\n").stdout
    assert result.stderr.count("cells of lung are not used as evidence") == 1


def test_with_no_variable_named_every_cell_is_evidence(run):
    found = rows(run(f"bn query {ASIA} --cases -", LABELLED))
    assert {float(row["probability"]) for row in found if row["variable"] == "lung"} == {0, 1}


def test_predict_never_reads_the_target(run):
    cases = "xray,lung,either,tub\nyes,yes,,\nyes,pending,NULL,\n,,no,yes\n"
    result = run(f"bn predict {ASIA} lung --cases -", cases)
    *found, last = rows(result)
    assert [row["best"] for row in found] == ["no", "no"]
    assert [float(row["probability"]) for row in found] == pytest.approx([1 - LUNG_GIVEN_XRAY] * 2)
    assert last == {"case": "3", "best": "impossible", "probability": ""}
    assert "1 of 3 cases" in result.stderr


def test_other_columns_are_named_unless_they_look_misspelt(run, refused):
    ask = f"bn predict {ASIA} lung --cases -"
    result = run(ask, "IDnum,NumCases,xrays,xray,ward\nA,2,3,yes,east\n")
    assert rows(result)[0]["case"] == "A"
    assert result.stderr == "Passed over 2 columns that the network lacks: xrays, ward.\n"
    assert "Did you mean xray?" in refused(ask, "xrays,smoke\nyes,no\n")


@pytest.mark.parametrize(("column", "option"), [("NumCases", ""), ("n", "--weights n")])
def test_a_weight_stands_for_repeated_cases(run, column, option):
    ask = f"bn evaluate {ASIA} --target lung --cases - --format table"
    weighted = run(f"{ask} {option}", f"{column},xray,lung\n3,yes,yes\n1,no,no\n0,no,yes\n")
    assert weighted.stdout == run(ask, "xray,lung\n" + "yes,yes\n" * 3 + "no,no\n").stdout


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("", "", "nothing to score"),
        ("", "ward\neast\n", "nothing to score"),
        ("--target lung", "xray\nyes\n", "no case with a state of lung"),
        ("--target lnug", "xray\nyes\n", "Did you mean lung"),
        ("--weights n", "xray\nyes\n", "no column 'n'"),
        *(("", f"NumCases,xray\n{n},yes\n", "line 2") for n in ("", "-1", "nan", "inf", "many")),
    ],
)
def test_cases_that_cannot_be_scored_are_refused(run, options, text, message):
    result = run(f"bn evaluate {ASIA} --cases - {options}", text, status=1)
    assert message in result.stderr.splitlines()[-1]


def test_scores_that_no_case_defines_are_null(run):
    ask = f"bn evaluate {ASIA} --target lung --cases - --format jsonl"
    for cases in ("lung\nyes\n", "lung,tub,either\nyes,yes,no\n"):
        found = map(json.loads, run(ask, cases).stdout.splitlines())
        assert {row["measure"]: row["value"] for row in found}["auc"] is None


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_probabilities_and_explanations_agree_with_enumeration(seed, directed, alone, monkeypatch):
    network, rng = random_network(seed, 7, directed=directed), np.random.default_rng(seed)
    soft = {0: rng.uniform(0.1, 2, network.state_counts[0])} if seed % 2 else {}
    if not (total := joint_table(network).sum()):
        return
    if alone:
        monkeypatch.setattr(Plan, "fits", property(lambda plan: plan.per_case is None))
    drawn = rng.integers(network.state_counts, size=(70, 7)).tolist()
    findings = [{v: s for v, s in enumerate(case) if rng.random() < 0.5} for case in drawn]
    variables = network.variables
    cases = [{variables[v].name: variables[v].states[s] for v, s in f.items()} for f in findings]
    options = {"cases": cases, "likelihoods": {variables[v].name: w for v, w in soft.items()}}
    joints = [joint_table(network, case, soft) for case in findings]
    found = bn.probability(network, **options)["probability"]
    assert found == pytest.approx([joint.sum() / total for joint in joints])
    explanations = groupby(bn.explain(network, **options), lambda row: row["case"])
    for (_, own), case, joint in zip(explanations, cases, joints, strict=True):
        own = list(own)
        if not joint.any():
            assert [row["state"] for row in own] == ["impossible"]
            continue
        best = (v.states.index(row["state"]) for v, row in zip(variables, own, strict=True))
        assert joint[tuple(best)] == pytest.approx(joint.max())
        assert {row["variable"]: row["state"] for row in own if row["source"] == "given"} == case


def test_a_tiny_probability_of_a_case_does_not_pass_for_zero():
    coins = network_of(*(((v,), FAIR) for v in range(1100)))
    found = bn.probability(coins, cases=[{f"v{v}": 0 for v in range(1100)}, {"v0": 0}])
    assert found["probability"] == [None, 0.5]
    assert found["log_probability"][0] == pytest.approx(1100 * math.log(0.5))
    assert "1,7.362152e-332," in found.to_text("csv")


@pytest.mark.parametrize("command", ["probability", "explain"])
def test_shared_evidence_holds_for_every_case(run, refused, command):
    result = run(f"bn {command} {ASIA} -e xray=yes --cases -", 'xray\n""\nno\n')
    alone = rows(run(f"bn {command} {ASIA} -e xray=yes"))
    assert rows(result)[:-1] == [{"case": "1"} | row for row in alone]
    assert "1 of 2 cases as impossible" in result.stderr
    clash = "-e either=no -e lung=yes"
    assert "cannot hold" in refused(f"bn {command} {ASIA} {clash} --cases -", "xray\nyes\n")
