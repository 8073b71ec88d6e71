from pathlib import Path

import pytest

from topictool.bn.formats import read_network

LAWN = (Path(__file__).parent / "lawn/rows.bif").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.4, 0.6;", "0.4, 0.6, 0;", "line 21, node Wet: this row has 3 numbers for 2 states"),
        ("0.4, 0.6;", "0.4, 0.6", "line 21, node Wet: this row"),
        ("(no, low)", "(no, lo)", "line 21, node Wet: this row names 'lo', but the states of Hose"),
        ("(no, low)", "(low)", "line 21, node Wet: this row names 1 state for 2 parents"),
        ("(no, low)", "(no, off)", "line 21, node Wet: this row repeats (no, off)"),
        ("(no, low) 0.4, 0.6;", "", "line 18, node Wet: the row for Rain=no, Hose=low is missing"),
        ("(no, low) 0.4, 0.6;", "default 1;", "node Wet: the default row has 1 number"),
        ("(no, low) 0.4, 0.6;", "property function max;", "node Wet: it is a noisy-MAX node"),
        ("(no, low) 0.4, 0.6;", "table 1;", "node Wet: it has both a 'table' and labelled rows"),
        ("0.1, 0.3, 0.6", "0.4, 0.6", "line 15, node Hose: the table has 2 numbers but needs 3"),
        ("[ 3 ]", "[ 4 ]", "line 6, node Hose: it declares 4 states but lists 3"),
        ("high, low", "low, low", "line 6, node Hose: the state 'low' is listed twice"),
        ("variable Hose", "variable Rain", "line 6, node Rain: it is declared twice"),
        ("| Rain, Hose", "| Rain, Hoze", "line 18, node Wet: 'Hoze' is not a declared node"),
        ("| Rain, Hose", "| Rain, Rain", "node Wet: the parent Rain is listed twice"),
        ("| Rain, Hose", "| Rain, Wet", "node Wet: the arrow Wet -> Wet is a cycle"),
        ("( Hose )", "( Rain )", "line 15, node Rain: it has two tables"),
        ("discrete [ 3 ] { high, low, off }", "continuous", "node Hose: it needs one line like"),
        ("probability ( Rain ) {\n  table 0.2, 0.8;\n}", "", "line 3, node Rain: it has no prob"),
        ("( Rain ) {\n  table", "( Rain | Wet ) { default", "Rain -> Wet -> Rain form a cycle"),
    ],
)
def test_faults_are_named_with_their_place(refusal, old, new, message):
    assert message in refusal(LAWN.replace(old, new))


def test_comments_strings_and_properties_do_not_shift_line_numbers(refusal):
    preamble = '/* one\ntwo */ network x { property "three\nfour"; property a\n five; }\n'
    assert "line 25," in refusal(preamble + LAWN.replace("(no, low)", "(no, lo)"))


def test_a_default_row_fills_only_what_is_unlisted(read):
    text = LAWN.replace("(no, low)", "default").replace("(yes, off) 0.8, 0.2;", "")
    assert read(text).factors[2].table[..., 0].tolist() == [[0.99, 0.9, 0.4], [0.7, 0.4, 0.05]]


@pytest.mark.parametrize("state", ["<7.5", "Asy/Patch", "very high", "(1.5_3]", "property", "12+"])
def test_states_need_no_quotes(read, state):
    network = read(LAWN.replace("high", state))
    assert network.variables[1].states == (state, "low", "off")
    assert network.factors[2].table[1, 0, 0] == 0.7


@pytest.mark.parametrize("finding", ['"observed low"', "observed low", 'observed "low"'])
def test_a_saved_finding_is_kept_apart_from_the_tables(read, finding):
    network = read(LAWN.replace("off };", f"off }}; property {finding};"))
    assert network.saved_findings == {1: 1}
    assert network.factors[1].table.tolist() == [0.1, 0.3, 0.6]


def test_the_same_rows_are_placed_anew_for_a_parent_with_other_states(read):
    rows = "{ (a) 1, 0; (b) 0.3, 0.7; }"
    network = read(
        "variable P { type discrete [2] { a, b }; } variable Q { type discrete [2] { b, a }; }"
        "variable X { type discrete [2] { a, b }; } variable Y { type discrete [2] { a, b }; }"
        "probability (P) { table 1, 0; } probability (Q) { table 1, 0; }"
        f"probability (X | P) {rows} probability (Y | Q) {rows}"
    )
    assert [table[:, 0].tolist() for _, table in network.factors[2:]] == [[1, 0.3], [0.3, 1]]


def test_coarsely_rounded_rows_are_kept_as_written_and_mentioned(read, notices):
    network = read(LAWN.replace("0.1, 0.3, 0.6", "0.333, 0.333, 0.333"))
    assert network.factors[1].table.tolist() == [0.333] * 3
    assert "rows of Hose do not sum to 1 (one sums to 0.999)" in notices.text


def test_a_default_row_cannot_ask_for_an_enormous_table(refusal):
    names = [f"v{number}" for number in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a, b }}; }}" for name in names)
    assert "limit" in refusal(f"{text} probability ({' '.join(names)}) {{ default 0.5 0.5; }}")


def test_the_student_network_gives_the_lectures_answers(corpora, marginals):
    student = read_network(corpora / "networks/student.bif")
    assert marginals(student)["Letter"]["l1"] == pytest.approx(0.502336)
    assert marginals(student, {"Grade": "g3"})["Intelligence"]["i1"] == pytest.approx(0.0789474)
