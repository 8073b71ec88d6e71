import numpy as np
import pytest

from tests.oracles import joint_table, posterior
from topictool.bn.formats import read_network

STUDENT = "corpora/networks/student.bif"
CASES = "Rain,Wet grass,Slip\nyes,yes,1\nyes,yes,10\nno,no,2\nyes,no,2\n"


@pytest.fixture
def fitted(run, workdir):
    def fitted(graph, cases, options=""):
        (workdir / "graph.txt").write_text(graph)
        run(f"bn fit graph.txt -o out.bif {options}", cases)
        return read_network(workdir / "out.bif")

    return fitted


def families(network):
    names = [variable.name for variable in network.variables]
    return {name: [names[p] for p in network.parents(v)] for v, name in enumerate(names)}


@pytest.mark.parametrize("form", ["tsv", "csv", "jsonl"])
def test_fitting_to_samples_recovers_the_tables(run, form):
    cases = run(f"bn sample {STUDENT} -n 20000 --format {form}").stdout
    run(f"bn fit {STUDENT} -o learned.net", cases)
    truth, learned = read_network(STUDENT), read_network("learned.net")
    for (scope, table), (_, estimate) in zip(truth.factors, learned.factors, strict=True):
        row_counts = 20000 * posterior(joint_table(truth), *scope).sum(-1, keepdims=True)
        assert (abs(estimate - table) < 4 * np.sqrt(table * (1 - table) / row_counts)).all()


@pytest.mark.parametrize(
    "graph",
    [
        "Rain -> Wet grass -> Slip\nRain -> Slip",
        "# why we fall: a guess\r\nRain->Wet grass; Wet grass, Rain -> Slip  # both\r\n",
        'Rain\n"Wet grass" <- Rain\nSlip <- Wet grass, Rain\nRain -> Slip',
        'digraph g {\n rankdir=LR; node [shape=box]\n Rain -> "Wet grass" [label="]"];\n'
        ' "Wet grass" -> Slip; Rain -> Slip }\n',
        "[Rain][Wet grass|Rain][Slip|Wet grass:Rain]\n",
    ],
)
def test_a_graph_needs_no_tables_and_no_states(fitted, graph):
    network = fitted(graph, CASES, "--prior 0")
    assert families(network) == {"Rain": [], "Wet grass": ["Rain"], "Slip": ["Wet grass", "Rain"]}
    assert network.variables[2].states == ("1", "2", "10")
    assert network.factors[1].table == pytest.approx(np.array([[1, 0], [1 / 3, 2 / 3]]))


def test_listed_states_keep_their_order_and_need_not_occur(fitted):
    network = fitted("Rain: YES, no, NA, hail", "id,rain,other\n1,yes,x\n2,NA,y\n3,?,z\n")
    assert network.variables[0].states == ("YES", "no", "NA", "hail")
    assert network.factors[0].table == pytest.approx(np.array([2, 1, 2, 1]) / 6, abs=1e-3)


def test_gaps_unused_columns_and_empty_rows_of_tables_are_reported(run, workdir):
    (workdir / "graph.txt").write_text("A: x, y, z\nA -> B")
    notices = run("bn fit graph.txt", "A,B,C\nx,u,1\ny,NA,1\ny,v,1\n").stderr
    for words in ("not used: C", "B (u, v)", "1 row of B", "3 cases with 1 missing cell"):
        assert words in notices


def test_a_json_key_that_comes_late_is_missing_until_then(fitted):
    cases = '{"A": "x"}\n' * 2000 + '{"A": "y", "B": "u"}\n{"A": "y", "B": "v"}\n' * 10
    network = fitted("A -> B", cases, "--prior 0")
    assert network.factors[0].table == pytest.approx([2000 / 2020, 20 / 2020])


def test_states_that_csv_guards_from_spreadsheets_come_back(fitted, run):
    first = fitted("Test: +, -", "Test\n+\n-\n")
    cases = run("bn sample out.bif --format csv").stdout
    assert fitted("Test: +, -", cases).variables == first.variables


@pytest.mark.parametrize(
    ("graph", "cases", "words"),
    [
        ("A -> B\nB -> A", "A,B\nx,y\n", "cycle"),
        ("A -> B\nB -- C", "A,B\nx,y\n", "line 2: cannot read 'B -- C'"),
        ("A -> B ->", "A,B\nx,y\n", "line 1: cannot read"),
        ("A -> Bee", "A,Be\nx,y\n", "no column for Bee, and no variable for Be"),
        ("A -> B", "A\nx\n", "no case gives B"),
        ("A -> B", "A,B\n", "no cases"),
        ("A -> B", "A,B\nAa,u\naa,u\n", "both 'Aa' and 'aa'"),
        ("A -> B\nB: u, v", "A,B\nx,u\nx,w\n", "line 3: B has no state 'w'"),
        ("A -> B", "A,B\n" + "".join(f"a{n},u\n" for n in range(300)), "group them"),
    ],
)
def test_faults_are_named(refused, workdir, graph, cases, words):
    (workdir / "graph.txt").write_text(graph)
    assert words in refused("bn fit graph.txt", cases)


def test_the_graph_is_never_overwritten(run, refused):
    run(f"bn convert {STUDENT} -o mine.bif")
    assert "is an input" in refused("bn fit mine.bif -o mine.bif", "Grade\ng1\n")


def test_arrows_can_come_from_a_pipe(run, workdir):
    (workdir / "cases.csv").write_text(CASES)
    run("bn fit - cases.csv -o out.bif", "Rain -> Wet grass -> Slip")
    assert families(read_network(workdir / "out.bif"))["Slip"] == ["Wet grass"]
