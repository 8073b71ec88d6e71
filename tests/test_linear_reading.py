"""Inputs so large that a reader which scanned them again and again would take many minutes."""

import json
from pathlib import Path

import pytest

from topictool.bn.decisions.repairs import read_costs
from topictool.bn.formats import read_network
from topictool.bn.formats.sketch import read_graph
from topictool.bn.names import find_finding, split_assignment
from topictool.core.errors import InputError
from topictool.core.records import read_records
from topictool.core.text import decode
from topictool.sources.markup import _trec_text, as_declared, visible_text
from topictool.text.words import original_places
from topictool.topics.seeds import read_seed_words

pytestmark = pytest.mark.usefixtures("workdir")

LONG = 500_000
RAIN = """network n {}
variable Rain { type discrete [2] { ok, heavy }; %s }
variable "a=b" { type discrete [2] { "=c", d }; }
probability (Rain) { table 0.5, 0.5; }
probability ("a=b") { table 0.5, 0.5; }
"""


def saved(text):
    Path("input").write_text(text, encoding="utf-8")
    return Path("input")


def rows(text):
    table = read_records(text.splitlines(keepends=True), "input", ["text"])
    return [record.cells for record in table.records]


@pytest.fixture
def rain():
    return read_network(saved(RAIN % ""))


@pytest.mark.parametrize("odd", [":-}", ":-{", "}}", "}{"])
def test_a_brace_in_one_text_of_an_indented_envelope(odd):
    results = [{"text": odd}, *[{"text": "fine"}] * 40_000]
    assert rows(json.dumps({"results": results}, indent=2)) == results


def test_a_long_json_value_is_given_without_waiting_for_the_next():
    value = {"text": "a :-} b", "tags": {str(n): {"x": "y"} for n in range(20)}}
    for row in (value, {"text": "a", "words": ["word"] * 5000}):
        lines = iter([*json.dumps(row, indent=2).splitlines(keepends=True), "unread"])
        assert next(read_records(lines, "input").records).cells["text"] == row["text"]
        assert list(lines) == ["unread"]


def test_rows_that_each_leave_a_quote_open():
    found = rows("id,size,text\n" + '1,5","b\n' * 60_000)
    assert found == [{"id": "1", "size": '5"', "text": "b"}] * 60_000


def test_short_rows_under_a_very_wide_header():
    names = ["text", *(f"c{n}" for n in range(50_000))]
    for head, row in [
        (",".join(names), "a"),
        (json.dumps(dict.fromkeys(names, "")), '{"text": "a"}'),
    ]:
        lines = [f"{head}\n", *[f"{row}\n"] * 50_000]
        records = read_records(lines, "input", ["text"]).records
        assert sum(cells["text"] + cells["c7"] == "a" for _, cells in records) == 50_000


def test_a_finding_of_many_equals_signs(rain):
    assert split_assignment(rain, "Rain" + "=" * LONG) == (0, "=" * (LONG - 1))
    assert find_finding(rain, "A=B==c") == (1, 0)
    with pytest.raises(InputError, match="has no variable ''"):
        find_finding(rain, "=" * LONG)


@pytest.mark.parametrize("form", ["a -> %s", "digraph { a -> %s }", "digraph { a [x=%s }"])
@pytest.mark.parametrize("run", ['"\\', '\\"', "[", '" \\'])
def test_a_graph_with_a_run_of_open_marks(form, run):
    with pytest.raises(InputError, match="line 1: cannot read"):
        read_graph(saved(form % (run * 200_000 + "x" * (run != "["))))


def test_dot_attributes_and_comments_may_hold_open_marks():
    label = '"' + '\\"' * LONG
    text = f'digraph {{ // 5" [\n rankdir=LR\n a -> "b\\"" [label={label}\n"] }}'
    assert read_graph(saved(text)).parents == {"a": [], 'b"': ["a"]}


def test_arrows_between_two_long_lists():
    parents, children = (", ".join(f"{side}{n}" for n in range(30_000)) for side in "ab")
    with pytest.raises(InputError, match="node b0: the table spans 30,001 variables"):
        read_graph(saved(f"{parents} -> {children}"))


def test_a_costs_header_with_a_run_of_spaces(rain):
    text = f"variable,check,Repair _ cost,a{' ' * LONG}b\nRain,1,2,x\n"
    assert read_costs(saved(text), rain, 1) == {0: (0, 1, 2)}


def test_a_bif_type_with_a_run_of_spaces():
    with pytest.raises(InputError, match="needs one line like"):
        read_network(saved(RAIN.replace("[2]", " " * LONG + "x", 1) % ""))


def test_a_bif_property_with_a_run_of_escaped_quotes():
    network = read_network(saved(RAIN % ("property note " + '\\"' * 200_000 + ";")))
    assert network.passed_over == ("note",)


def test_a_faulty_last_row_and_many_findings_among_many_states():
    states = [f"s{n}" for n in range(100_000)]
    findings = "property observed s99999;" * 50_000
    labelled = "".join(f"({state}) 1;" for state in states)
    text = f"""variable a {{ type discrete {{ {",".join(states)} }}; {findings} }}
        variable b {{ type discrete {{ x }}; }} probability (b | a) {{ {labelled} (s) 1; }}"""
    with pytest.raises(InputError, match="this row names 's', but the states of a are s0, s1"):
        read_network(saved(text))


def test_many_netica_nodes_of_a_class_with_many_fields():
    fields = "".join(f"f{n} = 1;" for n in range(100_000))
    nodes = "".join(f"node n{n} (wide) {{ }};" for n in range(20_000))
    network = read_network(
        saved(f"bnet b {{ define node wide {{ states = (a); {fields} }}; {nodes} }};")
    )
    assert (len(network.variables), len(network.passed_over)) == (20_000, 100_001)


def test_a_netica_function_with_many_values_among_many_levels():
    levels = ",".join(map(str, range(100_001)))
    values = ",".join(f"{n}.5" for n in range(100_000))
    node = f"node a {{ discrete = FALSE; levels = ({levels}); functable = ({values}); }};"
    with pytest.raises(InputError, match="100,000 resulting states for 1 combination"):
        read_network(saved(f"bnet b {{ {node} }};"))


def test_seed_words_with_a_run_of_spaces_or_many_topics():
    with pytest.raises(InputError, match="line 1: write a topic"):
        read_seed_words(saved(" " * LONG + "fever"))
    with pytest.raises(InputError, match="line 100001: T7 is named twice"):
        read_seed_words(saved("".join(f"t{n}: a\n" for n in range(100_000)) + "T7: b"))


def test_a_page_of_unclosed_meta_tags():
    assert decode(as_declared(b"\xe9" + b"<meta " * 3_000_000)).startswith("é<meta")


def test_a_character_reference_of_endless_digits():
    text = f"a &#{'1' * LONG}; b"
    assert visible_text(text) == _trec_text(f"<TEXT>{text}</TEXT>") == "a \ufffd b"


def test_places_in_a_run_of_flags():
    assert original_places("🇫🇷" * 200_000)[-5:] == [399_996] * 2 + [399_998] * 2 + [400_000]
