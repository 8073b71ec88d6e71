"""`learn` and `fit` on tables as people have them, and what may then be asked."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import CategoricalNB

from topictool import InputError, bn

pytestmark = pytest.mark.usefixtures("workdir")


def patients(count=4000, seed=0):
    """Synthetic: age and smoking raise the pressure, which with age makes illness likelier."""
    rng = np.random.default_rng(seed)
    age, smokes = rng.integers(30, 71, count), rng.random(count) < 0.4
    pressure = (90 + 0.7 * age + 15 * smokes + rng.normal(0, 9, count)).round(1)
    ill = rng.random(count) < 1 / (1 + np.exp(-(pressure - 152) / 9))
    columns = {"patient_id": rng.permutation(10 * count)[:count], "age": age, "pressure": pressure}
    words = {"smokes": np.where(smokes, "yes", "no"), "ill": np.where(ill, "yes", "no")}
    return pd.DataFrame(columns | words | {"ward": rng.choice(list("ABC"), count)})


def arrows(network):
    return {(row["from"], row["to"]): row["oriented"] for row in network.arrows}


def tables(network):
    return np.concatenate([factor.table for factor in network.factors], axis=None)


def test_a_table_with_measurements_and_gaps_needs_nothing_else(run):
    frame = patients()
    gapped = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)
    gapped.to_csv("p.csv", index=False, na_rep="NULL")
    result = run("bn learn p.csv -o m.bif")
    assert result.stdout.splitlines()[1:] == [
        *("age\tpressure\tyes", "smokes\tpressure\tyes", "pressure\till\tyes")
    ]
    assert "Left out, as they identify cases: patient_id." in result.stderr
    assert "age at 40/50/60" in result.stderr
    assert bn.query("m.bif")["ill"]["yes"] == pytest.approx((frame.ill == "yes").mean(), abs=0.01)
    risk = (frame.ill == "yes")[frame.age.between(50, 59)].mean()
    assert bn.query("m.bif", "ill", {"age": 52})["ill"]["yes"] == pytest.approx(risk, abs=0.02)
    assert pyagrum.loadBN("m.bif").sizeArcs() == 3


def test_alarm_s_graph_is_found_at_any_number_of_threads(corpora):
    alarm = bn.read_network(corpora / "networks/alarm.bif")
    cases = bn.sample(alarm, 10_000).to_pandas()
    one, two = (bn.learn(cases, threads=threads, bootstrap=2) for threads in (1, 2))
    truth = {frozenset(alarm.names([p, v])) for (*own, v), _ in alarm.factors for p in own}
    assert len(truth ^ set(map(frozenset, arrows(one)))) <= 4
    assert list(one.arrows) == list(two.arrows)


def test_weights_count_as_repeated_cases():
    frame = patients()[["smokes", "ill", "ward"]]
    counts = frame.value_counts().reset_index()
    assert set(map(frozenset, arrows(bn.learn(counts, weights="count")))) == {
        frozenset(["smokes", "ill"])
    }
    Path("g.txt").write_text("smokes, ward -> ill")
    weighted = bn.fit("g.txt", counts.rename(columns={"count": "NumCases"}))
    assert np.allclose(tables(weighted), tables(bn.fit("g.txt", frame)))
    scores = [
        bn.learn(table, weights=name, folds=5).validation["value"][0]
        for table, name in ((counts, "count"), (frame, None))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=0.005)


def test_required_and_forbidden_arrows_hold(refused):
    frame = patients()
    found = arrows(bn.learn(frame, require="ward -> ill", forbid=["* -> pressure"]))
    assert found["ward", "ill"] == "yes" and "pressure" not in {child for _, child in found}
    frame.to_csv("p.csv", index=False)
    for options, cause in {
        "--require 'age -> ill -> age'": "form a cycle",
        "--require 'age -> ill' --forbid 'age -> *'": "age -> ill is both required and forbidden",
        "--require 'aeg -> ill'": "Did you mean age?",
        "--forbid age": "has no arrow",
        "--target death": "no variable 'death'",
        "--weights ward": "ward holds numbers",
    }.items():
        assert cause in refused(f"bn learn p.csv {options}")


def test_sparse_rows_do_not_drag_a_marginal_from_the_data():
    frame = patients(300).assign(ill=["yes"] * 30 + ["no"] * 270)
    Path("g.txt").write_text("age, pressure, smokes, ward -> ill")
    assert bn.query(bn.fit("g.txt", frame, bins=8))["ill"]["yes"] == pytest.approx(0.1, abs=0.015)
    assert bn.query(bn.fit("g.txt", frame, bins=8, prior=1))["ill"]["yes"] > 0.3


@pytest.mark.parametrize("count", [300, 12_000])  # the larger is held as numbers
def test_measurements_are_read_as_people_write_them(count):
    frame = patients(count).assign(pressure=lambda f: f.pressure + np.arange(count) / 1e5)
    clean = frame.assign(pressure=frame.pressure.mask(frame.index == count - 1))
    typed = frame.assign(ill=frame.ill.mask(frame.index % 7 == 6, frame.ill.str.upper()))
    typed["pressure"] = [*(f"{each:.5f}".replace(".", ",") for each in frame.pressure[:-1]), "."]
    typed.to_csv("p.csv", sep=";", index=False)
    assert np.allclose(tables(bn.learn("p.csv")), tables(bn.learn(clean)))
    Path("g.txt").write_text("pressure -> ill")
    assert np.allclose(tables(bn.fit("g.txt", "p.csv")), tables(bn.fit("g.txt", clean)))
    typed.loc[count - 2, "pressure"] = "<90"
    with pytest.raises(InputError, match=f"row {count - 1}: pressure holds numbers, and '<90'"):
        bn.learn(typed)


def test_identifiers_are_told_from_measurements(caplog):
    caplog.set_level("INFO")
    rng = np.random.default_rng(0)
    drawn = rng.permutation(10**6)[:500]
    ids = {"RANDID": drawn, "row": np.sort(drawn), "name": [f"p{n}" for n in drawn]}
    kept = {"uric acid": rng.normal(size=500), "cell number": drawn % 400, "income": drawn}
    assert bn.learn(pd.DataFrame(ids | kept)).names(range(3)) == list(kept)
    assert "identify cases: RANDID, row." in caplog.text


def test_a_coded_state_is_the_same_however_its_number_is_written():
    Path("g.txt").write_text("dose -> ill")
    network = bn.fit("g.txt", [{"dose": dose, "ill": "no"} for dose in ("0,5", "0.50", "1", "1,0")])
    assert network.variables[0].states == ("0.5", "1")
    assert bn.query(network, evidence={"dose": "0,5"})["dose"]["0.5"] == 1


def test_many_zeros_get_an_interval_of_their_own():
    rng = np.random.default_rng(0)
    frame = patients().assign(cigarettes=rng.integers(1, 41, 4000) * (rng.random(4000) < 0.4))
    assert bn.learn(frame).variables[-1].states[0] == "below_1"


def test_a_target_is_predicted_at_least_as_well_as_by_naive_bayes(corpora):
    cases = bn.sample(corpora / "networks/alarm.bif", 6000).to_pandas()
    train, test = cases[:1000], cases[1000:]
    codes = cases.drop(columns="HYPOVOLEMIA").apply(lambda own: own.astype("category").cat.codes)
    naive = CategoricalNB(min_categories=4).fit(codes[:1000], train.HYPOVOLEMIA)
    theirs = roc_auc_score(test.HYPOVOLEMIA, naive.predict_proba(codes[1000:])[:, 1])
    network = bn.learn(train, target="HYPOVOLEMIA")
    scores = {
        row["measure"]: row["value"]
        for row in bn.evaluate(network, cases=test, target="HYPOVOLEMIA")
    }
    assert scores["auc"] >= theirs - 0.01
    assert scores["accuracy"] >= naive.score(codes[1000:], test.HYPOVOLEMIA)


def test_folds_find_no_skill_in_noise_and_some_where_there_is():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(400, 30))).assign(ill=rng.choice(["yes", "no"], 400))
    for frame, least, most in ((noise, 0.4, 0.58), (patients(1000), 0.75, 0.9)):
        rows = bn.learn(frame, target="ill", folds=4).validation
        assert least < next(row["value"] for row in rows if row["measure"] == "auc") < most


@pytest.mark.parametrize("name", ["m.bif", "m.net", "m.xmlbif"])
def test_strengths_and_unknown_directions_are_saved_drawn_and_heeded(name):
    frame = patients().drop(columns="smokes")
    learned = bn.learn(frame, name, bootstrap=10)
    assert {(row["oriented"], row["strength"]) for row in learned.arrows} == {("no", 1.0)}
    assert bn.draw(name).count('[dir=none, style=dashed, label=" 100%"') == 2
    with pytest.raises(InputError, match="depends on whether"):
        bn.query(name, "ill", do={"pressure": 150})
    assert bn.query(name, "ward", do={"pressure": 150})["ward"] == bn.query(name)["ward"]
    bn.learn(frame, name, forbid="* -> age")
    seen, made = (bn.query(name, "ill", **{how: {"pressure": 150}}) for how in ("evidence", "do"))
    assert made["ill"] == pytest.approx(seen["ill"])


@pytest.mark.parametrize(
    ("graph", "is_identified"),
    [
        ("U -> x, y; x -> y", False),
        ("z -> x -> y; U -> x, y", False),  # an instrument
        ("U -> x, z; x -> z -> y", False),
        ("U -> x; U -> V -> y; x -> y", False),
        ("U -> x, y; x -> z -> y", True),  # the front door
        ("U -> z, x; z, x -> y", True),  # the back door
        ("x -> U -> y", True),
        ("w -> z -> x -> y; U -> w, x; V -> w, y", True),  # Pearl's napkin
        ("U -> x, y", True),
    ],
)
def test_an_effect_that_a_hidden_variable_confounds_is_refused(graph, is_identified):
    Path("g.txt").write_text(graph + "".join(f"; {name}: a, b" for name in "UV" if name in graph))
    rng = np.random.default_rng(0)
    cases = pd.DataFrame({name: rng.choice(["p", "q"], 50) for name in "wxyz" if name in graph})
    bn.fit("g.txt", cases, "m.bif", prior=5)
    assert sum(bn.query("m.bif", "y", {"x": "p"})["y"].values()) == pytest.approx(1)
    if is_identified:
        assert sum(bn.query("m.bif", "y", do={"x": "p"})["y"].values()) == pytest.approx(1)
    else:
        with pytest.raises(InputError, match="the unobserved U"):
            bn.query("m.bif", "y", do={"x": "p"})


def root_with(states):
    listed = ", ".join(f'"{state}"' for state in states)
    return f"""network n {{}} variable A {{ type discrete [3] {{ {listed} }}; }}
    probability (A) {{ table 0.2, 0.3, 0.5; }}"""


@pytest.mark.parametrize(
    ("text", "at_bound"),
    [
        (root_with(["below_40", "from_40_to_65", "from_65"]), 1),
        (root_with(["s1_below_40", "s2_40_65", "s3_65_up"]), 1),
        (root_with(["<40", "40-65", ">65"]), 1),
        (root_with(["(-inf-40]", "(40-65]", "(65-inf)"]), 0),
        (
            "bnet B { node A { kind = NATURE; discrete = FALSE; states = (young, mid, old);"
            " levels = (0, 40, 65, INFINITY); parents = (); probs = (0.2, 0.3, 0.5); }; };",
            1,
        ),
        (
            'net {} node A { states = ("young" "mid" "old"); subtype = interval;'
            " state_values = (-infinity 40 65 120); } potential (A) { data = (0.2 0.3 0.5); }",
            1,
        ),
        (
            '<smile id="n"><nodes><cpt id="A"><state id="a"/><state id="b"/><state id="c"/>'
            "<intervals>0 40 65 120</intervals><probabilities>0.2 0.3 0.5</probabilities>"
            "</cpt></nodes></smile>",
            1,
        ),
    ],
)
def test_a_number_is_evidence_for_the_interval_that_holds_it(text, at_bound):
    Path("given").write_text(text)
    bn.convert("given", "converted.bif")
    for name in ("given", "converted.bif"):
        for number, state in {"39.5": 0, "40": at_bound, "52,5": 1, "1e2": 2}.items():
            assert list(bn.query(name, evidence=[f"A={number}"])["A"].values())[state] == 1
