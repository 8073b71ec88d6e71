import csv
import io
import json
import math
import subprocess
import sys
from dataclasses import replace
from threading import Timer

import numpy as np
import pytest

from tests.oracles import joint_table, posterior
from topictool.bn.exact import plan
from topictool.bn.formats import network_writer, read_network
from topictool.bn.model import Factor, Network, Variable

STUDENT, ASIA = "corpora/networks/student.bif", "corpora/networks/asia.bif"
LUNG_GIVEN_XRAY = 0.4887114


def rows(result, separator="\t"):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter=separator))


def numbers(result):
    return [float(row["probability"]) for row in rows(result)]


def save(path, variables, factors):
    factors = tuple(Factor(scope, np.array(table, float)) for scope, table in factors)
    network_writer(path)(Network("test", tuple(Variable(*each) for each in variables), factors))


@pytest.fixture
def odd(workdir):
    """Awkward names: a level that causes a flag, and a lone variable with one state."""
    variables = [
        ("CO2", ("<7.5", ">=7.5", "Asy/Patch", "5%")),
        ("flag", ("True", "NA")),
        ("one", ("x",)),
    ]
    flag = [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6]]
    save(workdir / "odd.bif", variables, [((0,), [0.25] * 4), ((0, 1), flag), ((2,), [1])])
    return "odd.bif"


@pytest.fixture
def no_memory(monkeypatch):
    monkeypatch.setattr(plan, "usable_memory", lambda: 100)


def test_the_lectures_answers_on_the_student_network(run):
    assert numbers(run(f"bn query {STUDENT} Letter"))[1] == pytest.approx(0.502336)
    given = numbers(run(f"bn query {STUDENT} Intelligence -e Grade=g3"))
    assert given[1] == pytest.approx(0.0789474, abs=1e-7)
    everything = "-e Intelligence=i1 -e Difficulty=d0 -e Grade=g2 -e SAT=s1 -e Letter=l0"
    assert numbers(run(f"bn probability {STUDENT} {everything}")) == pytest.approx([0.004608])


def test_with_no_variable_every_marginal_is_given_in_three_columns(run):
    found = rows(run(f"bn query {STUDENT} -e Grade=g3"))
    assert len(found) == 11
    assert list(found[0]) == ["variable", "state", "probability"]
    assert [row["probability"] for row in found if row["variable"] == "Grade"] == ["0", "0", "1"]


def test_a_joint_has_a_row_for_each_combination(run):
    found = rows(run(f"bn query {STUDENT} SAT Intelligence --joint"))
    assert {row["variable"] for row in found} == {"SAT,Intelligence"}
    expected = {"s0,i0": 0.665, "s0,i1": 0.06, "s1,i0": 0.035, "s1,i1": 0.24}
    assert {row["state"]: float(row["probability"]) for row in found} == pytest.approx(expected)


def test_an_intervention_reaches_effects_but_not_causes(run):
    found = numbers(run(f"bn query {STUDENT} Intelligence Letter --do Grade=g3"))
    assert found == pytest.approx([0.7, 0.3, 0.99, 0.01])


def test_likelihoods_weigh_the_states_and_multiply(run):
    reports = "--likelihood Intelligence=1,2 --likelihood intelligence=0.3,0.35"
    assert numbers(run(f"bn query {STUDENT} Intelligence {reports}")) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("finding", "expected"), [("CO2=>=7.5", 0.2), ("co2=asy/patch", 0.3), ("CO2 = <7.5", 0.1)]
)
def test_odd_state_names_can_be_evidence(run, odd, finding, expected):
    found = numbers(run(f"bn query {odd} FLAG one -e '{finding}'"))
    assert found == pytest.approx([expected, 1 - expected, 1])


def test_two_copies_of_a_coin_sum_to_zero_or_two(run, workdir):
    total = [[[1, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 1]]]
    variables = [*((name, ("0", "1")) for name in "cab"), ("sum", ("0", "1", "2"))]
    factors = [((0,), [0.5, 0.5]), ((0, 1), np.eye(2)), ((0, 2), np.eye(2)), ((1, 2, 3), total)]
    save(workdir / "coins.bif", variables, factors)
    assert numbers(run("bn query coins.bif sum")) == [0.5, 0, 0.5]
    assert numbers(run("bn query coins.bif sum -e a=1.0")) == [0, 0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lnug", "Did you mean lung?"),
        ("-e xray=maybe", "its states are yes, no"),
        ("-e xray", "write VARIABLE=STATE"),
        ("lung xray=yes", "put -e before it"),
        ("-e xray=yes -e xray=no", "xray=yes together with xray=no"),
        ("--do xray=yes -e xray=no", "xray=no together with xray=yes"),
        ("--likelihood xray=1", "needs 2 weights"),
        ("--likelihood xray=1,-1", "needs 2 weights"),
        ("--likelihood xray=1,nan", "needs 2 weights"),
        ("--likelihood xray=0,0", "the likelihood of xray has probability 0"),
        ("--likelihood xray=1,1e300 --likelihood xray=1,1e300", "too extreme"),
        ("--evidence-file - --cases -", "Only one input"),
        (
            "smoke -e asia=no -e either=yes -e lung=no -e tub=no",
            ": either=yes, lung=no and tub=no ",
        ),
    ],
)
def test_bad_evidence_gets_one_line_with_the_cure(refused, arguments, message):
    assert message in refused(f"bn query {ASIA} {arguments}")


def test_a_joint_too_long_to_print_is_refused(refused):
    assert "name fewer" in refused("bn query corpora/networks/alarm.bif --joint")


@pytest.mark.parametrize(
    "text",
    [
        "# today\r\n\r\nXray = yes\r\n",
        '{"xray": "yes", "smoke": null}',
        "xray;smoke\nyes;\n",
        "State,Variable\nyes,xray\n",
        "1\n6 0\n",
    ],
)
def test_an_evidence_file_in_each_form(run, text):
    found = numbers(run(f"bn query {ASIA} lung --evidence-file -", text))
    assert found[0] == pytest.approx(LUNG_GIVEN_XRAY)


def test_a_fault_in_an_evidence_file_names_its_line(refused):
    assert "stdin, line 2" in refused(f"bn query {ASIA} --evidence-file -", "xray=yes\nsmok=no\n")


def test_saved_findings_are_mentioned_and_applied_only_on_request(run, monkeypatch):
    saved = replace(read_network(ASIA), saved_findings={6: 0})
    monkeypatch.setattr("topictool.bn.formats.read_network", lambda source: saved)
    left = run("bn query saved.dne lung")
    assert numbers(left)[0] == pytest.approx(0.055)
    assert "not applied (xray=yes)" in left.stderr
    applied = run("bn query saved.dne lung --saved-findings")
    assert numbers(applied)[0] == pytest.approx(LUNG_GIVEN_XRAY)
    assert numbers(run("bn query saved.dne xray --saved-findings -e xray=no")) == [0, 1]


def test_impossible_evidence_has_probability_zero_and_no_explanation(run, refused):
    clash = "-e either=no -e lung=yes"
    result = run(f"bn probability {ASIA} {clash}")
    assert numbers(result) == [0]
    assert "either=no and lung=yes" in result.stderr
    assert "either=no and lung=yes" in refused(f"bn explain {ASIA} {clash}")


def test_a_probability_below_the_smallest_float_is_not_printed_as_zero(run, workdir):
    variables = [(f"v{i}", ("a", "b")) for i in range(400)]
    save(workdir / "many.bif", variables, [((i,), [0.1, 0.9]) for i in range(400)])
    findings = "".join(f"v{i}=a\n" for i in range(400))
    (row,) = rows(run("bn probability many.bif --evidence-file -", findings))
    assert row["probability"] == "1e-400"
    assert float(row["log_probability"]) == pytest.approx(400 * math.log(0.1))


def test_an_undirected_network_is_normalised_as_a_whole(run, refused, workdir):
    (workdir / "pair.uai").write_text("MARKOV\n2\n2 2\n1\n2 0 1\n4\n1 2 3 4\n")
    (row,) = rows(run("bn probability pair.uai -e 0=1"))
    assert float(row["probability"]) == pytest.approx(0.7)
    assert float(row["log_partition"]) == pytest.approx(math.log(7))
    assert "use -e" in refused("bn query pair.uai --do 0=1")


def test_explain_gives_the_best_joint_state_and_its_probability(run):
    network = read_network(ASIA)
    joint = joint_table(network, {6: 0, 7: 0})
    best = np.unravel_index(joint.argmax(), joint.shape)
    result = run(f"bn explain {ASIA} -e xray=yes -e dysp=yes")
    states = [variable.states[i] for variable, i in zip(network.variables, best, strict=True)]
    assert [row["state"] for row in rows(result)] == states
    assert f"{joint.max() / joint.sum():.7g} given the evidence" in result.stderr


@pytest.mark.parametrize("output_format", ["table", "tsv", "csv", "jsonl"])
def test_auto_marks_an_approximation_in_every_format(run, no_memory, output_format):
    result = run(f"bn query {ASIA} lung -e xray=yes --format {output_format}")
    assert "approximate" in result.stderr
    assert all(word in result.stdout for word in ("method", "error", "likelihood-weighting"))


def test_the_junction_tree_says_how_much_memory_it_would_need(refused, no_memory):
    assert "needs about" in refused(f"bn query {ASIA} --method junction-tree")


def test_only_samplers_have_an_error_column(run):
    ask = f"bn query {STUDENT} Letter --method"
    assert list(rows(run(f"{ask} belief-propagation"))[0])[3:] == ["method"]
    assert list(rows(run(f"{ask} likelihood-weighting"))[0])[3:] == ["method", "error"]


CASES = "xray,either,lung\nyes,,\n,no,yes\n,,\nNA,yes,?\n"


@pytest.mark.parametrize(
    "text",
    [
        CASES,
        "Ward 3\r\n\r\n" + CASES.upper().replace(",", ";").replace("\n", "\r\n"),
        '{"xray":"yes"}\n{"either":"no","lung":"yes"}\n{}\n{"Either":"yes","xray":null}\n',
        '[{"xray":"yes"}, {"either":"no","lung":"yes"}, {"lung": null}, {"either":"yes"}]',
    ],
)
def test_cases_are_answered_in_order_past_an_impossible_one(run, text):
    result = run(f"bn query {ASIA} lung --cases -", text)
    first = [row for row in rows(result) if row["state"] != "no"]
    assert [row["case"] for row in first] == ["1", "2", "3", "4"]
    assert first.pop(1) == {"case": "2", "variable": "", "state": "impossible", "probability": ""}
    given_either = posterior(joint_table(read_network(ASIA), {5: 0}), 3)[0]
    found = [float(row["probability"]) for row in first]
    assert found == pytest.approx([LUNG_GIVEN_XRAY, 0.055, given_either])
    assert "1 of 4 cases" in result.stderr


def test_a_case_reads_as_the_same_question_asked_alone_in_every_format(run, odd):
    cases = 'id,flag\n"a,%s",NA\n'
    for output_format, separator in ("tsv", "\t"), ("csv", ","):
        ask = f"bn query {odd} CO2 one --joint --format {output_format}"
        (alone, batch) = run(f"{ask} -e flag=NA"), run(f"{ask} --cases -", cases)
        assert rows(batch, separator) == [{"case": "a,%s"} | r for r in rows(alone, separator)]
    lines = run(f"bn query {odd} CO2 --cases - --format jsonl", cases).stdout.splitlines()
    last = {"case": "a,%s", "variable": "CO2", "state": "5%", "probability": pytest.approx(0.2)}
    assert json.loads(lines[-1]) == last


def test_evidence_on_the_command_line_holds_for_every_case(run, refused):
    found = rows(run(f"bn query {ASIA} lung -e xray=yes --cases -", 'xray\n""\nno\n'))
    assert float(found[0]["probability"]) == pytest.approx(LUNG_GIVEN_XRAY)
    assert found[2]["state"] == "impossible"
    clash = "-e either=no -e lung=yes"
    assert "impossible" in refused(f"bn query {ASIA} {clash} --cases -", "xray\nyes\n")


def test_cases_that_cannot_be_exact_are_marked(run, no_memory):
    found = rows(run(f"bn query {ASIA} lung --cases -", CASES))
    assert (found[0]["method"], found[2]["state"]) == ("likelihood-weighting", "impossible")
    assert abs(float(found[0]["probability"]) - LUNG_GIVEN_XRAY) < 5 * float(found[0]["error"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("xary,smoke\n,no\n", "column 'xary'"),
        ('{"xray": "yes"}\n{"smok": null}\n', "line 2, column 'smok'"),
        ("xray,smoke\nyes,no\nyes,often\n", "line 3: smoke has no state 'often'"),
        ("xray,XRAY\nyes,no\n", "disagree"),
    ],
)
def test_a_fault_in_the_cases_is_an_error_with_its_place(refused, text, message):
    assert message in refused(f"bn query {ASIA} lung --cases -", text)


@pytest.mark.parametrize("text", ["xray,smoke\nyes,\n", '{"xray": "yes"}\n'])
def test_a_case_is_answered_while_stdin_is_still_open(workdir, text):
    command = [sys.executable, "-m", "topictool", "bn", "query", ASIA, "lung", "--cases", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = Timer(30, process.kill)
        watchdog.start()
        process.stdin.write(text.encode())
        process.stdin.flush()
        _, first = process.stdout.readline(), process.stdout.readline()
        watchdog.cancel()
    assert first.startswith(b"1\tlung\tyes\t0.4887")


def test_a_small_query_loads_no_heavy_library(workdir):
    command = [sys.executable, "-X", "importtime", "-m", "topictool", "bn", "query", ASIA]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports
    assert not any(library in imports for library in ("numba", "scipy", "sklearn", "tqdm"))


def test_approximate_cases_are_summed_up_in_one_line(run):
    cases = "either,lung\nyes,\nno,yes\nno,\n"
    assert run(f"bn query {ASIA} tub --cases - --method gibbs", cases).stderr.splitlines() == [
        "Answered 2 cases by gibbs.",
        "Marked 1 of 3 cases as impossible.",
    ]
    assert "R-hat" in run(f"bn query {ASIA} tub --method gibbs").stderr


def test_findings_run_together_are_not_taken_for_a_misspelt_state(refused):
    assert "several findings" in refused(f"bn query {ASIA} -e smoke=yes,xray=no")


def test_a_joint_escapes_commas_in_names(run, workdir):
    variables = [("dose", ("1", "1,5")), ("age", ("5,2", "2"))]
    save(workdir / "commas.net", variables, [((0,), [0.9, 0.1]), ((1,), [0.2, 0.8])])
    found = rows(run("bn query commas.net --joint"))
    states = [*csv.reader((row["state"] for row in found), escapechar="\\")]
    assert states == [["1", "5,2"], ["1", "2"], ["1,5", "5,2"], ["1,5", "2"]]
    assert rows(run("bn query commas.net dose"))[1]["state"] == "1,5"


@pytest.mark.parametrize("cases", ["", "--cases -"])
def test_samples_that_are_not_drawn_are_mentioned(run, cases):
    ask = f"bn query {ASIA} lung --samples 1000 {cases}"
    assert "--samples was not used" in run(ask, "xray\nyes\n").stderr
    assert "--samples" not in run(f"{ask} --method gibbs", "xray\nyes\n").stderr


def test_variables_may_be_listed_with_commas(run):
    assert rows(run(f"bn query {ASIA} lung,tub")) == rows(run(f"bn query {ASIA} lung, tub"))
    assert len(rows(run(f"bn query {ASIA} lung,tub"))) == 4


def test_a_row_of_a_cases_file_serves_as_an_evidence_file(run):
    found = run(f"bn query {ASIA} lung --evidence-file -", "id,xray,smoke\nA1,yes,NA\n")
    assert numbers(found)[0] == pytest.approx(LUNG_GIVEN_XRAY)
