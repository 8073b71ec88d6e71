"""What is particular to XMLBIF, NET, XDSL, DSC, DNE and UAI."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from topictool.bn.formats.uai import parse_evidence
from topictool.core.errors import InputError


def lawn(name, old="", new=""):
    text = (Path(__file__).parent / "lawn" / name).read_text()
    assert old in text
    return text.replace(old, new)


def with_xdsl_node(node):
    return lawn("genie.xdsl", "</nodes>", f"{node}</nodes>")


def with_dne_node(fields):
    return lawn("netica.dne", "node Wet {", f"node New {{ {fields} }}; node Wet {{")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("v03.xml", 'TYPE="nature"', 'TYPE="decision"', "line 8, node Rain: it is a decision node"),
        ("v03.xml", "</GIVEN><GIVEN>", "<GIVEN>", "line 15: the XML is cut off or faulty"),
        ("hugin.net", "discrete node", "continuous node", "line 4, node Hose: it is a continuous"),
        ("hugin.net", "discrete node", "decision", "node Hose: it is a decision node"),
        ("hugin.net", "discrete node", "utility", "node Hose: it is a utility node"),
        ("hugin.net", "net {", "class lawn {", "line 2: this network is made of several classes"),
        ("hugin.net", "data = (0.2 0.8)", "model_data = (1); data = (1 1)", "an expression"),
        ("hugin.net", "data = (0.2 0.8)", "model_data = (Distribution(1, 4))", "an expression"),
        ("hugin.net", "(0.2 0.8)", "(0 0)", "line 9, node Rain: the table sums to 0"),
        ("hugin.net", "{ data = (0.2", "{ experience = 1 data = (0.2", "runs into the next entry"),
        ("genie.xdsl", "</nodes>", '<utility id="U"/></nodes>', "node U: it is a utility node"),
        ("genie.xdsl", "</nodes>", '<equation id="E"/></nodes>', "node E: it is a continuous"),
        ("genie.xdsl", 'cpt id="Wet"', 'cpt id="Wet" dynamic="plate"', "a dynamic network"),
        ("msbn.dsc", "(1, 1) :", "(1, 3) :", "line 15, node Wet: this row names '3'"),
        ("msbn.dsc", "default : 0.05, 0.95", "function: max", "node Wet: it is a noisy-MAX node"),
        ("msbn.dsc", "discrete[3]", "continuous", "line 5, node Hose: it is of the type"),
        ("netica.dne", "kind = CONSTANT", "kind = DECISION", "node Caption: it is a decision"),
        ("netica.dne", "kind = CONSTANT", "kind = NATURE", "continuous node without levels"),
        ("netica.dne", "probs = (0.1, 0.3, 0.6)", 'equation = "p(Hose) = 1"', "equation but no"),
        ("netica.dne", "0.05, 0.95", "@imposs, @imposs", "node Wet: its table has entries marked"),
        ("netica.dne", "(Rain, Hose);", "(Rain, Hose); delays = ((1), (0));", "time-delay links"),
        ("netica.dne", "(Rain, Hose);", "(Rain, Caption);", "parent Caption is a constant"),
        ("netica.dne", "Rain (Weather)", "Rain (Sky)", "its class Sky is not defined"),
        ("netica.dne", "node Wet", "nod Wet", "line 10: found 'nod Wet'"),
        ("bayes.uai", "3 0 1 2", "3 0 1 3", "line 5: there is no variable 3"),
        ("bayes.uai", "3 0 1 2", "3 0 0 2", "line 5: this scope names a variable twice"),
        (
            "bayes.uai",
            "12\n",
            "10\n",
            "line 9: factor 0 declares 10 numbers but its scope needs 12",
        ),
        ("bayes.uai", "0.3 0.6", "0.3 0.6 1", "line 13: found '1' after the end"),
        ("bayes.uai", "0.3 0.6", "0.3 -1", "line 13: factor 2 holds a negative"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(refusal, name, old, new, message):
    assert message in refusal(lawn(name, old, new))


@pytest.mark.parametrize("definition", ['SYSTEM "lawn.txt"', '"&b;&b;&b;"'])
def test_xml_entities_are_neither_fetched_nor_expanded(refusal, definition):
    text = lawn("v03.xml", "]>", f'<!ENTITY b "<x>"><!ENTITY a {definition}>]>')
    assert "line 7: entities are never expanded" in refusal(text.replace(">lawn<", ">&a;<"))


def test_xmlbif_entries_are_placed_by_label(read):
    rows = (
        "<DEFAULT><TABLE>0.5 0.5</TABLE></DEFAULT>"
        "<ENTRY><VALUE>no</VALUE><VALUE>high</VALUE><TABLE>0.7 0.3</TABLE></ENTRY>"
    )
    table = "<TABLE>0.99 0.9 0.8 0.7 0.4 0.05 0.01 0.1 0.2 0.3 0.6 0.95</TABLE>"
    network = read(lawn("v02.xml", table, rows))
    assert network.factors[2].table[..., 0].tolist() == [[0.5, 0.5, 0.5], [0.7, 0.5, 0.5]]


def test_wekas_intervals_lose_their_quotes(read):
    network = read(lawn("v03.xml", ">high<", r">&apos;\&apos;(5.5-inf)\&apos;&apos;<"))
    assert network.variables[1].states[0] == "(5.5-inf)"


def test_hugins_weights_are_rescaled_aloud(read, notices):
    network = read(lawn("hugin.net", "(0.4 0.6)", "(1 1)"))
    assert network.factors[2].table[1].tolist() == [[0.7, 0.3], [0.5, 0.5], [0.05, 0.95]]
    assert "rows of Wet do not sum to 1 (one sums to 2); they are rescaled" in notices.text


@pytest.mark.parametrize(
    ("name", "table"),
    [("hugin.net", "data = (0.1 0.3 0.6);"), ("netica.dne", "probs = (0.1, 0.3, 0.6);")],
)
def test_a_missing_table_is_uniform_where_the_format_says_so(read, notices, name, table):
    assert read(lawn(name, table, "")).factors[1].table.tolist() == [1 / 3] * 3
    assert "no table for Hose; taken as uniform" in notices.text


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ("subtype = interval; state_values = (0 1 5 inf);", ("0 to 1", "1 to 5", "5 to inf")),
        ("subtype = number; state_values = (2 4 8);", ("2", "4", "8")),
        ("", ("0", "1", "2")),
    ],
)
def test_hugins_unlabelled_states_are_named_by_their_values(read, fields, states):
    network = read(lawn("hugin.net", '("high""low""off");', f'("" "" ""); {fields}'))
    assert network.variables[1].states == states


def test_a_hugin_class_is_read_unless_it_uses_others(read, refusal):
    members = "node Rain" + lawn("hugin.net").partition("node Rain")[2]
    text = (
        f'class garden {{ inputs = (); HR_Desc = "an instance of: x"; {members} }} % class garden'
    )
    network = read(text)
    assert network.name == "garden"
    np.testing.assert_equal(network.factors, read(lawn("hugin.net")).factors)
    instance = "instance Sky : Weather (In = Hose; Out = Rain) { }"
    assert "several classes" in refusal(text.replace("node Wet", f"{instance} node Wet"))


def test_a_deterministic_xdsl_node_has_one_state_for_each_row(read):
    node = (
        '<deterministic id="D"><state id="a"/><state id="b"/><parents>Rain Hose</parents>'
        "<resultingstates>a a b b a b</resultingstates></deterministic>"
    )
    table = read(with_xdsl_node(node)).factors[3].table
    assert table[..., 1].tolist() == [[0, 0, 1], [1, 0, 1]]


def noisy_max(width, parents, strengths, parameters):
    states = "".join(f'<state id="s{state}"/>' for state in range(width))
    return with_xdsl_node(
        f'<noisymax id="N">{states}<parents>{parents}</parents><strengths>{strengths}</strengths>'
        f"<parameters>{parameters}</parameters></noisymax>"
    )


def test_a_noisy_or_gives_the_known_answer(read):
    network = read(noisy_max(2, "Rain Wet", "0 1 0 1", "0.6 0.4 0 1 0.3 0.7 0 1 0.1 0.9"))
    assert network.factors[3].table[..., 0] == pytest.approx(np.array([[0.748, 0.64], [0.37, 0.1]]))


def test_a_noisy_max_is_the_strongest_of_independent_effects(read):
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    rows[[1, 4]] = [0, 0, 1]
    text = noisy_max(3, "Rain Hose", "1 0 1 2 0", " ".join(map(str, rows.ravel())))
    rain, hose = {1: rows[0], 0: rows[1]}, {1: rows[2], 2: rows[3], 0: rows[4]}
    expected = np.zeros((2, 3, 3))
    for r, h, *effects in itertools.product(rain, hose, range(3), range(3), range(3)):
        chance = rain[r][effects[0]] * hose[h][effects[1]] * rows[5][effects[2]]
        expected[r, h, min(effects)] += chance
    assert read(text).factors[3].table == pytest.approx(expected)


@pytest.mark.parametrize(
    ("strengths", "parameters", "cause"),
    [
        ("0 0", "1 0 0 1 0 1", "each state of Rain once"),
        ("0 1", "1 0 0 1", "4 parameters but needs 6"),
        ("0 1", "0.5 0 0 1 0 1", "sum to 1"),
    ],
)
def test_a_faulty_noisy_max_is_refused(refusal, strengths, parameters, cause):
    assert cause in refusal(noisy_max(2, "Rain", strengths, parameters))


def test_early_netica_files_leave_out_each_rows_last_number(read):
    network = read(
        with_dne_node("states = (a, b, c); parents = (Rain); probs = ((.1, .2), (1, 0));")
    )
    assert network.factors[2].table == pytest.approx(np.array([[0.1, 0.2, 0.7], [1, 0, 0]]))


def test_a_state_number_among_neticas_probabilities_is_a_certain_row(read):
    network = read(with_dne_node("states = (a, b, c); parents = (Rain); probs = (#2, .5, .5, 0);"))
    assert network.factors[2].table.tolist() == [[0, 0, 1], [0.5, 0.5, 0]]


@pytest.mark.parametrize(
    ("fields", "states", "results"),
    [
        ('statetitles = (, "a, b"); functable = (#1, #0, #0);', ("0", "a, b"), [1, 0, 0]),
        (
            "discrete = FALSE; levels = (0, 0, 9); functable = (0, 1, 9);",
            ("0 to 0", "0 to 9"),
            [0, 1, 1],
        ),
        ("states = (a, b); functable = (b, a, b);", ("a", "b"), [1, 0, 1]),
        ("numstates = 2; functable = (#1, #0, #0);", ("0", "1"), [1, 0, 0]),
        ("discrete = TRUE; levels = (5, -5); functable = (-5.0, 5, 5);", ("5", "-5"), [1, 0, 0]),
        ('statetitles = ("a b", "c"); functable = (#0, #0, #1);', ("a b", "c"), [0, 0, 1]),
        (
            "discrete = FALSE; levels = (0, 10, INFINITY); functable = (0, 10, 1e6);",
            ("0 to 10", "10 to INFINITY"),
            [0, 1, 1],
        ),
        (
            "discrete = FALSE; levels = (9, 5, 0); functable = (9, 5, 1);",
            ("9 to 5", "5 to 0"),
            [0, 0, 1],
        ),
    ],
)
def test_neticas_function_tables_name_states_in_several_ways(read, fields, states, results):
    network = read(with_dne_node(f"parents = (Hose); {fields}"))
    assert network.variables[2].states == states
    assert network.factors[2].table.tolist() == np.eye(2)[results].tolist()


def test_neticas_findings_are_kept_or_mentioned(read, notices):
    assert read(with_dne_node("states = (a, b); evidence = b;")).saved_findings == {2: 1}
    assert not read(with_dne_node("states = (a, b); likelihood = (1, 0.5);")).saved_findings
    assert "likelihood (1, 0.5)" in notices.text


def test_uai_tables_that_are_not_distributions_stay_as_written(read, notices):
    network = read(lawn("bayes.uai", "0.2 0.8", "2 0.8"))
    assert not network.directed
    assert network.factors[1].table.tolist() == [2, 0.8]
    assert "product of factors" in notices.text


def test_a_markov_network_has_its_last_scope_variable_fastest(read, marginals):
    network = read("MARKOV 3 2 3 2 2  2 1 0  0  6 1 2 3 4 5 6  1 7")
    assert marginals(network)["0"]["0"] == pytest.approx(9 / 21)
    assert marginals(network)["2"]["0"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("0", {}),
        ("1 1 2", {1: 2}),
        ("2\n0 1\n2 0\n", {0: 1, 2: 0}),
        ("1\n1 1 2", {1: 2}),
        ("1 0", {}),
    ],
)
def test_evidence_files_with_or_without_a_number_of_cases(read, text, evidence):
    assert parse_evidence(text, "a.evid", read(lawn("bayes.uai"))) == evidence


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file ends"),
        ("1 3 0", "there is no variable 3"),
        ("1 0 2", "variable 0 has no state 2"),
        ("2 0 1 0 0", "two states"),
        ("2 0 1", "the file ends"),
        ("2 0 1 1", "expected one case"),
        ("1 0 1 1 1", "after the end"),
        ("1 Rain yes", "found 'Rain'"),
    ],
)
def test_faulty_evidence_is_refused(read, text, cause):
    with pytest.raises(InputError, match=rf"a\.evid, line 1: .*{cause}"):
        parse_evidence(text, "a.evid", read(lawn("bayes.uai")))
