import inspect
import json
import logging
import pickle
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import topictool
from tests.bn.questions import FAIR, network_of
from tests.oracles import joint_table, posterior
from topictool import InputError, bn
from topictool.bn.model import METHODS, Factor, Network, Variable
from topictool.cli.bn import bn as commands

pytestmark = pytest.mark.usefixtures("workdir")

ASIA, STUDENT = "corpora/networks/asia.bif", "corpora/networks/student.bif"
CAR, COSTS = "corpora/networks/car-start.bif", "corpora/networks/car-costs.csv"
SEVERITY = Network(
    "severity",
    (Variable("Injury", ("None", "nan", "Severe")), Variable("Cost", ("low", "high"))),
    (
        Factor((0,), np.array([0.6, 0.3, 0.1])),
        Factor((0, 1), np.array([[0.95, 0.05], [0.5, 0.5], [0.1, 0.9]])),
    ),
)
NULLS = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT]
TABLES = [list, iter, pd.DataFrame, pl.DataFrame]


def test_query_gives_the_lectures_answers(corpora):
    student = topictool.read_network(corpora / "networks/student.bif")
    assert topictool.query(student)["Letter"]["l1"] == pytest.approx(0.502336)
    for given in ({"evidence": {"grade": "G3"}}, {"likelihoods": {"Grade": np.array([0, 0, 0.5])}}):
        answer = topictool.query(student, "Intelligence", **given)
        assert answer == {"Intelligence": pytest.approx({"i0": 0.9210526, "i1": 0.0789474})}
        assert (answer.method, answer.errors) == ("junction-tree", None)
    forced = topictool.query(student, ["Intelligence", "Letter"], do={"Grade": "g3"})
    assert (forced["Intelligence"]["i1"], forced["Letter"]["l1"]) == pytest.approx((0.3, 0.01))


def test_a_sampled_answer_says_so_and_impossible_evidence_is_an_error(corpora):
    asia = topictool.read_network(corpora / "networks/asia.bif")
    answer = topictool.query(asia, "lung", {"xray": "yes"}, method="likelihood-weighting")
    assert answer.method == "likelihood-weighting"
    assert answer["lung"]["yes"] == pytest.approx(0.4887, abs=4 * answer.errors["lung"]["yes"])
    with pytest.raises(InputError, match="`samples` must be a whole number"):
        topictool.query(asia, method="gibbs", samples=-5)
    with pytest.raises(InputError, match="impossible"):
        topictool.query(asia, "smoke", {"either": "yes", "lung": "no", "tub": "no"})


def test_the_released_names_are_the_same_objects():
    assert all(getattr(topictool, n) is getattr(bn, n) for n in ("query", "Answer", "read_network"))


def test_each_command_has_a_call_that_no_module_shadows():
    assert not {module.name for module in pkgutil.iter_modules(bn.__path__)} & set(bn.__all__)
    for name in commands.commands:
        call = getattr(bn, name)
        assert call.__doc__
        assert inspect.signature(call).return_annotation
    [method] = (each for each in commands.commands["query"].params if each.name == "method")
    assert tuple(method.type.choices) == METHODS


def test_a_query_loads_only_what_it_needs():
    script = f"""import sys
from topictool import bn
assert "numpy" not in sys.modules
bn.query("{ASIA}", "lung", "xray=yes")
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    unneeded = {f"topictool.bn.{name}" for name in ("learning", "approximate", "cases", "drawing")}
    assert not loaded & {*unneeded, "narwhals", "pandas", "click", "topictool.topics"}


@pytest.mark.parametrize("output_format", ["table", "tsv", "jsonl"])
@pytest.mark.parametrize(
    ("command", "call"),
    [
        (f"query {ASIA} lung tub --joint", lambda: bn.query(ASIA, ["lung", "tub"], joint=True)),
        (f"probability {ASIA} -e xray=yes", lambda: bn.probability(ASIA, {"xray": True})),
        (f"explain {ASIA} --do tub=yes", lambda: bn.explain(Path(ASIA), do="tub=yes")),
        (
            f"diagnose {ASIA} tub=yes -e xray=yes",
            lambda: bn.diagnose(ASIA, {"tub": "yes"}, "xray=yes"),
        ),
        (f"info {ASIA} lung", lambda: bn.info(bn.read_network(ASIA), "lung")),
        (f"sample {ASIA} -n 5 --seed 3", lambda: bn.sample(ASIA, 5, seed=3)),
        (
            f"troubleshoot {CAR} Starts=no --costs {COSTS}",
            lambda: bn.troubleshoot(CAR, {"Starts": "no"}, pd.read_csv(COSTS)),
        ),
    ],
)
def test_a_call_gives_the_commands_rows(run, command, call, output_format):
    assert call().to_text(output_format) == run(f"bn {command} --format {output_format}").stdout


def test_an_answer_is_a_dict_and_a_table(run):
    answer = bn.query(STUDENT, "Intelligence", {"Grade": "g3"})
    assert json.loads(json.dumps(answer)) == pickle.loads(pickle.dumps(answer)) == dict(answer)
    assert (list(answer), len(answer)) == (["Intelligence"], 1)
    shown = run(f"bn query {STUDENT} Intelligence -e Grade=g3 --format table").stdout
    assert f"{answer}\n" == shown
    frame = answer.to_pandas()
    assert list(frame) == ["variable", "state", "probability"]
    assert frame["probability"].tolist() == pytest.approx([0.9210526, 0.0789474])


@pytest.mark.parametrize("null", NULLS)
def test_a_null_is_unobserved_even_beside_a_state_of_that_name(null):
    for case in ({"Injury": null}, pd.Series({"id": 7, "Injury": null}, dtype=object)):
        for given in ({"evidence": case}, {"do": case}):
            assert bn.query(SEVERITY, "Cost", **given)["Cost"]["high"] == pytest.approx(0.27)
    rows = bn.query(SEVERITY, "Cost", cases=[{"Injury": each} for each in (null, "None", "nan")])
    assert rows["probability"][1::2] == pytest.approx([0.27, 0.05, 0.5])


def test_evidence_in_each_form():
    expected = posterior(joint_table(bn.read_network(ASIA), {2: 1, 6: 0}), 3)
    case = {"xray": "yes", "smoke": "no"}
    frames = pd.DataFrame([case]), pl.DataFrame([case])
    for evidence in (case, pd.Series(case), ["xray=yes", "smoke=no"], *frames):
        assert [*bn.query(ASIA, "lung", evidence)["lung"].values()] == pytest.approx(expected)
    with pytest.raises(InputError, match="one row, not 2; give a table as `cases`"):
        bn.query(ASIA, "lung", pd.DataFrame([case, case]))
    with pytest.raises(InputError, match="give findings as `evidence`"):
        bn.query(ASIA, pd.Series(case))


def test_names_and_states_may_be_numbers():
    variables = Variable("0", ("-1", "1")), Variable("1", ("0", "1"))
    factors = Factor((0,), FAIR), Factor((0, 1), np.array([[0.9, 0.1], [0.2, 0.8]]))
    pair = Network("numbered", variables, factors)
    for evidence in ({0: -1}, {np.int64(0): -1.0}, pd.Series([-1, np.nan])):
        assert bn.query(pair, 1, evidence) == {"1": pytest.approx({"0": 0.9, "1": 0.1})}
    for weights in ([0, 3], {1: 3, -1: 0}, pd.Series([0, 3])):
        answer = bn.query(pair, np.arange(2), likelihoods={0: weights, 1: None})
        assert answer["1"]["1"] == pytest.approx(0.8)
    assert not bn.independent(pair, 0, 1)
    assert bn.diagnose(pair, 0, {1: 1})["probability"][0] == pytest.approx(8 / 9)


@pytest.mark.parametrize("table", TABLES)
def test_cases_from_memory(table):
    cases = [
        {"id": "a", "xray": "yes", "either": None, "lung": None},
        {"id": "b", "xray": None, "either": "no", "lung": "yes"},
        {"id": "c", "xray": None, "either": None, "lung": None},
    ]
    found = bn.query(ASIA, "lung", cases=table(cases))
    assert found["case"] == ["a", "a", "b", "c", "c"]
    assert found["state"] == ["yes", "no", "impossible", "yes", "no"]
    assert found["probability"] == pytest.approx([0.4887114, 0.5112886, None, 0.055, 0.945])
    with pytest.raises(InputError, match="The table, row 2: xray has no state 'maybe'"):
        bn.query(ASIA, cases=table([{"xray": "yes"}, {"xray": "maybe"}]))


def test_cases_stream_only_on_request():
    cases = [{"xray": "yes"}] * 5000
    assert len(bn.query(ASIA, "lung", cases=cases)) == 10_000
    streaming = bn.query(ASIA, "lung", cases=cases, stream=True)
    assert "streaming" in repr(streaming)
    assert [len(batch[0]) for batch in streaming.batches()] == [8192, 1808]


@pytest.mark.parametrize("table", TABLES)
def test_fit_counts_cases_from_memory_and_writes_only_if_asked(table):
    Path("graph.txt").write_text("Dose -> Cured")
    cases = [{"Dose": d, "Cured": c} for d, c in [(10, True), (10, False), (2, False), (10, True)]]
    network = bn.fit("graph.txt", table(cases), prior=0)
    assert [each.states for each in network.variables] == [("2", "10"), ("False", "True")]
    assert network.factors[1].table == pytest.approx(np.array([[1, 0], [1 / 3, 2 / 3]]))
    bn.fit(network, table(cases), "again.net", prior=0)
    assert bn.query("again.net") == bn.query(network)


def test_independence_is_true_or_false_and_prints_its_reason():
    assert bn.independent(STUDENT, "Difficulty", "Intelligence")
    found = bn.independent(STUDENT, "Difficulty", "Intelligence", given="Letter")
    assert not found
    assert list(found) == [{"independent": False, "path": ["Difficulty", "Grade", "Intelligence"]}]
    assert repr(found).startswith("dependent\nOpen path: Difficulty -> Grade <- Intelligence")


def test_a_probability_too_small_for_a_float_is_none_and_not_zero():
    coins = network_of(*(((coin,), [0.1, 0.9]) for coin in range(400)))
    [row] = bn.probability(coins, {f"v{coin}": 0 for coin in range(400)})
    assert row == {"probability": None, "log_probability": pytest.approx(400 * np.log(0.1))}


def test_convert_and_draw_return_what_they_write_and_pass_the_guard():
    assert bn.convert(ASIA, "asia.net") == Path("asia.net").read_text()
    assert bn.convert(ASIA, to="uai").startswith("BAYES")
    assert bn.draw(ASIA, "xray=yes", output="asia.dot") == Path("asia.dot").read_text()
    with pytest.raises(InputError, match="is an input"):
        bn.convert("asia.net", "asia.net")
    with pytest.raises(InputError, match="exists and is not"):
        bn.draw(ASIA, output="asia.net", picture_format="dot")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_an_svg_shows_in_a_notebook():
    assert "<svg" in bn.draw(ASIA, picture_format="svg")._repr_svg_()
    assert bn.draw(ASIA, picture_format="png").startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bn.query(ASIA, method="magic"), "no `method` 'magic'"),
        (lambda: bn.query(ASIA, method="mean-field", joint=True), "drop `joint`"),
        (lambda: bn.query(ASIA, cases={"xray": "yes"}), "a list of dicts"),
        (lambda: bn.query(ASIA, likelihoods={"xray": 0.5}), "needs 2 weights"),
        (lambda: bn.sample(ASIA, 0), "`count` must be"),
        (lambda: bn.fit(ASIA, [{"xray": "yes"}], prior=-1), "`prior` must be"),
        (lambda: bn.convert(ASIA, to="xdsl"), "no `to` 'xdsl'"),
        (lambda: bn.draw(ASIA, picture_format="gif"), "no `picture_format` 'gif'"),
        (lambda: bn.diagnose(ASIA), "as `targets`"),
        (lambda: bn.troubleshoot(CAR, {}, COSTS), "`problem` must be"),
        (lambda: bn.troubleshoot(CAR, "Starts=no", COSTS, after="Lights=dim"), "needs `repaired`"),
    ],
)
def test_errors_name_parameters(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_notices_are_logged_and_nothing_is_printed(caplog, capsys):
    caplog.set_level(logging.INFO, "topictool")
    bn.query(ASIA, samples=100)
    bn.explain(ASIA)
    assert caplog.messages[0].startswith("`samples` was not used")
    assert caplog.messages[1].startswith("This explanation has probability")
    assert capsys.readouterr() == ("", "")
