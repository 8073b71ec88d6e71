import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

import topictool
from tests.made_models import model_of
from topictool import InputError, TopicModel

WORDS = [f"w{word}" for word in range(60)]
TOPICS = np.kron(np.eye(4), np.ones(15)) / 15 * 0.95 + 0.05 / 60


def study(priors, rng, length=100, **columns):
    """A frame of counts, with a document for each row of priors."""
    mixtures = rng.gamma(priors) + 1e-300
    counts = rng.multinomial(length, mixtures / mixtures.sum(axis=1, keepdims=True) @ TOPICS)
    return pd.DataFrame(counts, columns=WORDS).assign(**columns)


def priors_with(share):
    """Topic 0 has this share, and topic 3 is rare."""
    return 1.5 * np.column_stack([share, (0.98 - share) / 2, (0.98 - share) / 2, 0.02 + 0 * share])


@pytest.fixture(scope="module")
def model():
    return TopicModel(model_of(1e5 * TOPICS, WORDS, alpha=0.3))


def effects(model, frame, formula, **options):
    used = [name for name in frame if name in WORDS or name in f"{formula} {options}"]
    return model.effects(frame[used], formula, **options).to_pandas().set_index(["term", "topic"])


@pytest.fixture(scope="module")
def survey(model):
    rng, n = np.random.default_rng(0), 1200
    speaker, age = rng.integers(60, size=n), rng.uniform(20, 80, n)
    party = np.array(["d", "r", "g"])[speaker % 3]
    share = 0.1 + 0.1 * (party == "r") + age / 400 + rng.uniform(0, 0.2, 60)[speaker]
    frame = study(priors_with(share), rng, party=party, age=age, speaker=speaker)
    return frame, frame.assign(y=model.infer(frame[WORDS]).mixtures[:, 0])


@pytest.mark.parametrize(
    ("formula", "theirs"),
    [
        ("party + age", "party + age"),
        ("party * age", "party * center(age)"),  # as nobody is 0 years old
        ("party + party:log(age)", "party + party:center(np.log(age))"),
        ("party:age", "party:age"),
        ("C(party, 'R') + age", "C(party, Treatment('r')) + age"),
    ],
)
@pytest.mark.parametrize("errors_by", [None, "speaker"])
def test_estimates_and_errors_agree_with_statsmodels(model, survey, formula, theirs, errors_by):
    frame, shares = survey
    robust = (
        {"cov_type": "cluster", "cov_kwds": {"groups": frame.speaker}}
        if errors_by
        else {"cov_type": "HC2"}
    )
    fit = smf.ols(f"y ~ {theirs}", shares).fit(use_t=True, **robust)
    plain = re.compile(r"center\((.*)\)|C\((party).*\)\)|T\.")
    names = [plain.sub(r"\1\2", name).replace("np.", "") for name in fit.params.index[1:]]
    found = effects(model, frame, formula, errors_by=errors_by).xs(0, level="topic")
    assert sorted(found.index) == sorted(names)
    found, expected = found.loc[names], fit.conf_int().to_numpy()[1:]
    assert np.allclose(found.estimate, fit.params[1:], rtol=1e-7)
    widths = (found.high - found.low) / np.ptp(expected, axis=1)
    # Ours has fewer degrees of freedom, and for clusters CR2 in place of its CR1.
    assert widths.between(0.99, 1.1 if errors_by else 1.02).all()
    assert np.allclose(
        stats.norm.isf(found.p / 2), stats.norm.isf(fit.pvalues[1:] / 2), rtol=0.12, atol=0.15
    )


def test_a_group_s_effect_is_its_average_whatever_it_is_crossed_with(model, survey, caplog):
    caplog.set_level("INFO")
    frame = survey[0].assign(dose=lambda frame: frame.age - frame.age.min())
    alone = effects(model, frame, "party + age").estimate["party[r]", 0]
    for crossed in ("party * age", "party * s(age)"):
        assert effects(model, frame, crossed).estimate["party[r]", 0] == pytest.approx(alone, 0.05)
    assert "party is averaged over age; age is taken at party = d." in caplog.text
    at_zero = smf.ols("y ~ party * dose", frame.assign(y=survey[1].y)).fit().params["party[T.r]"]
    assert effects(model, frame, "party * dose").estimate["party[r]", 0] == pytest.approx(at_zero)
    assert "party is taken at dose = 0" in caplog.text


def test_q_corrects_for_all_topics_and_p_goes_with_the_interval(model, survey):
    found = effects(model, survey[0], "party * s(age)")
    assert ((found.p < 0.05) == (found.low * found.high > 0)).all()
    assert np.allclose(found.q["party[r]"], multipletests(found.p["party[r]"], method="fdr_bh")[1])
    one = effects(model, survey[0], "party * s(age)", topics=2, terms="Party")
    assert one.q.tolist() == [found.q["party[g]", 2], found.q["party[r]", 2]]


def test_a_smooth_term_spans_a_natural_spline_and_gives_its_heights(model, survey):
    frame, shares = survey
    found = effects(model, frame, "s(age, 4)").xs(0, level="topic")
    inner = [float(name[7:-1]) for name in found.index]
    fit = smf.ols(f"y ~ cr(age, knots={inner[:-1]}) - 1", shares).fit()
    heights = fit.predict(
        pd.DataFrame({"age": np.array([frame.age.min(), *inner]).clip(max=frame.age.max())})
    )
    assert np.allclose(found.estimate, heights[1:] - heights[0], atol=1e-6)


def test_a_planted_effect_is_recovered_and_covered(model):
    rng, treated, found = np.random.default_rng(0), np.arange(300) % 2, []
    for _ in range(400):
        frame = study(priors_with(0.2 + 0.15 * treated), rng, treated=treated)
        found.append(effects(model, frame, "treated").loc["treated", 0])
    found = pd.DataFrame(found)
    assert found.estimate.mean() == pytest.approx(0.15, rel=0.05)
    coverage = ((found.low < 0.15) & (found.high > 0.15)).mean()
    assert coverage == pytest.approx(0.95, abs=2.5 * np.sqrt(0.95 * 0.05 / 400))


def test_a_confounded_effect_vanishes_under_its_control(model):
    rng = np.random.default_rng(0)
    year = rng.uniform(1900, 2000, 2000)
    rise = np.exp(-(((year - 1975) / 20) ** 2))
    party = np.where(rng.random(2000) < 0.1 + 0.8 * rise, "r", "d")
    frame = study(priors_with(0.1 + 0.4 * rise), rng, year=year, party=party)
    assert effects(model, frame, "party").low["party[r]", 0] > 0.1
    controlled = effects(model, frame, "party + s(year)").loc["party[r]", 0]
    assert -0.06 < controlled.low < 0 < controlled.high < 0.06


@pytest.mark.parametrize(("small", "errors_by"), [(0.5, None), (0.03, None), (0.25, "speaker")])
def test_a_shuffled_column_is_seldom_significant(model, small, errors_by):
    rng, speaker, p = np.random.default_rng(0), np.arange(400) % 16, []
    for _ in range(200):
        share = rng.uniform(0.1, 0.6, 16)[speaker] if errors_by else np.full(400, 0.3)
        group = (
            rng.permutation(16)[speaker] < 16 * small
            if errors_by
            else rng.permutation(400) < 400 * small
        )
        frame = study(priors_with(share), rng, x=1 * group, speaker=speaker)
        p.append(effects(model, frame, "x", errors_by=errors_by).p)
    rates = (np.array(p) < 0.05).mean(axis=0)
    assert 0.01 < rates.mean() < 0.065 and rates.max() < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 200)


def test_clusters_in_several_passes_give_the_same_answer(model, survey, monkeypatch):
    expected = effects(model, survey[0], "party + age", errors_by="speaker")
    monkeypatch.setattr("topictool.topics.comparisons.regression._CELLS_AT_ONCE", 250)
    monkeypatch.setattr("topictool.topics.comparisons.effects._ROWS_AT_ONCE", 7)
    pd.testing.assert_frame_equal(
        effects(model, survey[0], "party + age", errors_by="speaker"), expected
    )


def test_what_rests_on_one_cluster_has_no_interval(model, survey, caplog):
    caplog.set_level("INFO")
    found = effects(model, survey[0], "age + C(speaker)", errors_by="speaker")
    assert found.p["age"].notna().all() and found.drop("age", level="term").p.isna().all()
    assert "no interval" in caplog.text
    with pytest.raises(InputError, match="The term party cannot be tested"):
        effects(model, survey[0], "party", errors_by="party")


@pytest.fixture
def table(model, workdir):
    """A command line for effects over a table with these columns, repeated to 24 rows."""
    model.save("model.topics")
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, 40, p=rng.dirichlet([1] * 4) @ TOPICS)) for _ in range(24)]

    def table(**columns):
        cells = {name: np.resize(np.array(each, object), 24) for name, each in columns.items()}
        pd.DataFrame(cells | {"text": texts}).to_csv("n.csv", index=False)
        return "effects n.csv --formula "

    return table


def test_cutting_documents_into_passages_adds_no_evidence(model, table):
    table(x=[0, 1])
    whole, cut = (model.effects("n.csv", "x", split=size).to_pandas() for size in (None, 20))
    assert np.allclose(cut.high - cut.low, whole.high - whole.low, rtol=0.15)


def test_columns_are_read_as_people_write_them(table, run):
    formula = "'party + `Dose (mg)` + when'"
    clean = {
        "party": ["d", "r", "r", ""],
        "Dose (mg)": ["", 1.5, 2, 3, 0.25],
        "when": ["2020-02-01", "2021-03-25", "2023-07-04"],
    }
    typed = {
        "party": [" d", "r", "r ", "N/A", "d", "R", "r", "NULL"],
        "Dose (mg)": [".", "1,5", "2.0", "+3", ".25"],
        "when": ["01/02/2020", "25 March 2021", "04.07.2023 10:00"],
    }
    typed["when"] += ["1 Feb 2020", "25/03/2021", "2023-07-04"]
    expected, result = run(table(**clean) + formula), run(table(**typed) + formula)
    assert result.stdout == expected.stdout and "party[r]" in result.stdout
    assert "Left out 10 documents with a missing value (empty, NA" in result.stderr
    assert "party in 6, Dose (mg) in 5" in result.stderr


def test_a_date_counts_in_years(model, table):
    table(when=["2000-01-01", "2004-01-01"], year=[2000, 2004])
    by_date, by_year = (model.effects("n.csv", name)["estimate"] for name in ("when", "year"))
    assert np.allclose(by_date, by_year, rtol=1e-3)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("a + twice", "term twice cannot be estimated"),
        ("g + h", "term h cannot be estimated, as the terms before it already determine h[y]"),
        ("same", "term same has the same value"),
        ("s(g)", "term s(g) needs numbers"),
        ("s(a, 9)", "term s(a) has only 3 values"),
        ("log(a)", "term log(a) needs numbers above 0"),
        ("each", "term each takes 23 coefficients"),
        ("slip", '"<5" (column slip of n.csv:2)'),
        ("unsure", '"1,234"'),
        ("when", "day from the month"),
        ("blank", "they lack blank in 24"),
        ("absent", "no column absent"),
        ("y ~ a", "no left side"),
        ("a + a^2", "cannot square a column"),
        ("log(a)**2", "cannot square a column"),
        ("C(g, 'z')", "g has no value z"),
        ("first", '"refused" (column first'),
        ("short", "write it like 2024-03-14, or write C(short)"),
        ("a - 1", "its intercept"),
        ("a +", "Cannot read --formula"),
        ("(a + g)**9", "powers of 2 or 3"),
        ("a" + "*g" * 9, "8 interaction signs"),
        ("(" * 400 + "a", "Cannot read --formula"),
    ],
)
def test_what_cannot_be_estimated_gets_one_line(table, refused, formula, cause):
    columns = {"a": [0, 1, 2], "twice": [0, 2, 4], "g": ["p", "q"], "h": ["x", "y"], "same": [3]}
    columns |= {"each": [f"n{n}x" for n in range(24)], "slip": [7, "<5"], "unsure": [1, "1,234"]}
    columns |= {"first": ["refused", 1, 2, 3], "short": ["01/01/23", "01/02/23"]}
    assert cause in refused(
        table(**columns, when=["01/02/2024", "03/04/2024"], blank=[""]) + f'"{formula}"'
    )


@pytest.mark.parametrize("wrap", ["{}", "{{{}}}", "s({})", "I({})", "C(a, {})", "`{}`", "a:{}"])
def test_a_formula_is_never_run(model, table, wrap):
    table(a=[0, 1])
    formula = wrap.format("open('ran', 'w')")
    with pytest.raises(InputError):
        model.effects("n.csv", formula)
    with pytest.raises(InputError):
        topictool.train("n.csv", 2, covariates=formula)
    assert not Path("ran").exists()


def test_charts_are_a_forest_plot_or_curves(table, run, workdir):
    command = (
        table(party=["d", "r"], when=[f"{2000 + n}-05-01" for n in range(24)]) + "'party * s(when)'"
    )
    run(f"{command} --chart c.svg")
    assert "party against d" in (workdir / "c.svg").read_text()
    run(f"{command} --term 's(when)' --topic 1 --chart c.svg")
    chart = (workdir / "c.svg").read_text()
    assert (
        chart.count('class="band"') == 2 and ">2010<" in chart and "Expected share by when" in chart
    )


def test_a_figure_is_190_mm_wide_and_has_no_boxes_for_letters(table, run, refused):
    run(table(party=["d", "Ж"]) + "party --chart c.pdf")
    assert b"/MediaBox [0 0 540 " in Path("c.pdf").read_bytes()  # in points
    unwritten = "\U00031350"  # of Unicode's rarest Han characters
    assert "No font here can draw" in refused(table(party=["d", unwritten]) + "party --chart d.png")


def test_worry_raises_talk_of_crime_and_welfare_as_roberts_and_others_found(data):
    answers = data / "texts/gadarian.csv"
    model = topictool.train(answers, 3, covariates="treatment * pid_rep")
    found = model.effects(answers, "treatment + pid_rep").to_pandas().set_index(["term", "topic"])
    (fearful,) = (
        k for k, words in enumerate(model.top_words(15)) if {"crime", "welfare"} <= set(words)
    )
    assert found.low["treatment", fearful] > 0.05 and found.estimate["pid_rep", fearful] > 0
    assert found.high["treatment"].min() < 0
