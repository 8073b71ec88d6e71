import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest

from topictool.bn.drawing import network_dot, render
from topictool.bn.model import Factor, Network, Variable

STUDENT = "corpora/networks/student.bif"
SQUARE = "MARKOV 4  2 2 2 2  3  2 0 1  2 1 2  3 0 2 3  4 1 2 3 4  4 1 2 3 4  8 1 2 3 4 5 6 7 8"

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def facts(result):
    return dict(line.split("\t") for line in result.stdout.splitlines()[1:])


def svg_texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    "statement",
    [
        "Difficulty Intelligence",
        "Difficulty SAT",
        "Grade SAT --given Intelligence",
        "Difficulty Letter --given Grade",
        "Letter SAT --given Grade",
        "letter sat --given intelligence",
    ],
)
def test_the_lectures_six_statements_hold(run, statement):
    assert run(f"bn independent {STUDENT} {statement}").stdout == "independent\n"


@pytest.mark.parametrize(("given", "reason"), [("Grade", "is given"), ("Letter", "given Letter")])
def test_a_known_effect_opens_the_path_between_its_causes(run, given, reason):
    result = run(f"bn independent {STUDENT} Difficulty Intelligence --given {given}")
    verdict, path, note = result.stdout.splitlines()
    assert (verdict, path) == ("dependent", "Open path: Difficulty -> Grade <- Intelligence")
    assert reason in note


def test_an_undirected_network_is_separated_by_plain_cuts(run):
    assert run("bn independent - 1 3 --given 0 --given 2", SQUARE).stdout == "independent\n"
    assert "1 -- 2 -- 3" in run("bn independent - 1 3 --given 0", SQUARE).stdout


def test_a_senseless_or_misspelt_question_is_refused(refused):
    assert "two different" in refused(f"bn independent {STUDENT} Grade grade")
    assert "leave it out" in refused(f"bn independent {STUDENT} Grade SAT --given SAT")
    assert "Did you mean Grade" in refused(f"bn independent {STUDENT} Grde SAT")


def test_info_gives_sizes_cost_factorisation_and_states(run):
    found = facts(run(f"bn info {STUDENT}"))
    assert found["factorisation"] == (
        "P(Difficulty) P(Intelligence) P(Grade | Intelligence, Difficulty) "
        "P(SAT | Intelligence) P(Letter | Grade)"
    )
    assert found["junction tree entries"] == str(12 + 4 + 6)
    assert found["states of Grade"] == "g1, g2, g3"
    alarm = facts(run("bn info corpora/networks/alarm.bif"))
    assert [alarm[size] for size in ("variables", "arrows", "free parameters")] == [
        "37",
        "46",
        "509",
    ]


def test_info_on_a_variable_gives_its_blanket_and_table(run):
    assert facts(run(f"bn info {STUDENT} Difficulty"))["Markov blanket"] == "Intelligence, Grade"
    assert facts(run(f"bn info {STUDENT} SAT"))["P(SAT | Intelligence=i1)"] == "0.2, 0.8"
    assert facts(run("bn info - 1", SQUARE))["Markov blanket"] == "0, 2"
    assert facts(run("bn info -", SQUARE))["factorisation"] == "f(0, 1) f(1, 2) f(0, 2, 3) / Z"


def test_a_grid_too_large_to_answer_is_still_described_and_drawn(run):
    pairs = [(v, v + 1) for v in range(1600) if (v + 1) % 40] + [(v, v + 40) for v in range(1560)]
    scopes = " ".join(f"2 {a} {b}" for a, b in pairs)
    grid = f"MARKOV 1600 {'2 ' * 1600} {len(pairs)} {scopes} {'4 2 1 1 2 ' * len(pairs)}"
    assert "does not fit" in facts(run("bn info -", grid))["exact inference"]
    drawn = run("bn draw -", grid)
    assert "without bars" in drawn.stderr
    assert drawn.stdout.count(" -- ") == len(pairs)


def test_a_drawing_has_the_arrows_the_posteriors_and_shaded_evidence(run):
    dot = run(f"bn draw {STUDENT} -e Grade=g3").stdout
    nodes = dict(re.findall(r'"(\w+)" \[(.*)', dot))
    assert dot.count(" -> ") == 4
    assert '"Grade" -> "Letter"' in dot
    assert "7.9%" in nodes["Intelligence"]
    assert [name for name, look in nodes.items() if "fillcolor" in look] == ["Grade"]
    assert "%" not in run(f"bn draw {STUDENT} --no-bars").stdout
    assert '-> "Grade"' not in run(f"bn draw {STUDENT} --do Grade=g1").stdout


@needs_graphviz
def test_the_junction_tree_is_drawn_with_its_separators(run, workdir):
    run(f"bn draw {STUDENT} --junction-tree -o tree.svg")
    cliques = {"Difficulty, Intelligence, Grade", "Intelligence, SAT", "Grade, Letter"}
    sizes = {"12 entries", "4 entries", "6 entries"}
    texts = set(svg_texts((workdir / "tree.svg").read_text()))
    assert texts == cliques | sizes | {"Intelligence", "Grade"}


@needs_graphviz
@pytest.mark.parametrize("name", ['a" -> "b', "<b>&amp;</b>", "\\N\\", "node", "é 漢", "a]b"])
def test_any_name_is_drawn_as_it_is(name):
    variable, table = Variable(name, (name, ">=7.5")), np.array([0.25, 0.75])
    network = Network(name, (variable,), (Factor((0,), table),))
    svg = render(network_dot(network, [table]), "svg")
    assert svg_texts(svg) == [name, name, "25.0%", ">=7.5", "75.0%"]


def test_without_graphviz_a_picture_is_refused_and_nothing_is_written(
    refused, workdir, monkeypatch
):
    monkeypatch.setenv("PATH", str(workdir))
    assert "install Graphviz" in refused(f"bn draw {STUDENT} -o student.svg")
    assert ".svg" in refused(f"bn draw {STUDENT} -o student.doc")
    assert not list(workdir.glob("student*"))


def test_samples_follow_the_network_and_its_interventions(run):
    lines = run(f"bn sample {STUDENT} -n 30000 --format jsonl").stdout.splitlines()
    letters = [json.loads(line)["Letter"] for line in lines]
    assert letters.count("l1") / 30000 == pytest.approx(0.502336, abs=0.012)
    forced = run(f"bn sample {STUDENT} -n 10000 --do Grade=g3").stdout
    assert forced.count("g3") == 10000
    assert forced.count("i1") / 10000 == pytest.approx(0.3, abs=0.02)


def test_a_seed_fixes_the_cases_whatever_their_number(run):
    few, many = (run(f"bn sample {STUDENT} -n {count}").stdout for count in (20, 50))
    assert many.startswith(few)
    assert few != run(f"bn sample {STUDENT} -n 20 --seed 1").stdout


def test_an_undirected_network_is_sampled_without_evidence(run):
    cases = run("bn sample - -n 20000", "MARKOV 2  2 2  1  2 0 1  4 1 2 3 4").stdout.splitlines()
    shares = [cases[1:].count(f"{a}\t{b}") / 20000 for a in "01" for b in "01"]
    assert shares == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=0.015)


TYPED = "A -> C <- B\nC -> D\nE -> F\nC: low, high\n"


def test_sets_are_independent_only_if_every_pair_is(run, refused):
    assert run("bn independent - A,E B", TYPED).stdout == "independent\n"
    assert "A -> C <- B" in run("bn independent - E,A B --given D", TYPED).stdout
    assert "E -> F" in run("bn independent - A,E D,F", TYPED).stdout
    assert "0 -- 3" in run("bn independent - 0,1 3", SQUARE).stdout
    assert "B is in both" in refused("bn independent - A,B B,C", TYPED)


def test_info_on_a_typed_graph_makes_nothing_up(run):
    def facts(names):
        lines = run(f"bn info - {names} --format tsv", TYPED).stdout.splitlines()
        return dict(line.split("\t") for line in lines[1:])

    whole = facts("")
    assert list(whole)[1:] == [
        "variables",
        "arrows",
        "most parents",
        "factorisation",
        "states of C",
    ]
    assert (whole["arrows"], whole["states of C"]) == ("4", "low, high")
    assert facts("A") == {"variable": "A", "Markov blanket": "C, B", "parents": "", "children": "C"}
