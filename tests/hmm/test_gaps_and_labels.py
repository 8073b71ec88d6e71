import math
from itertools import groupby, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from topictool import hmm
from topictool.core.errors import InputError, UsageError

pytestmark = pytest.mark.usefixtures("either_way")


def every_path(model, steps):
    """P(path, what was seen) for each path, given (symbol, state) steps. None is unknown."""
    weights = {}
    for path in product(range(len(model.states)), repeat=len(steps)):
        weight = model.start[path[0]] * model.transition[path[:-1], path[1:]].prod()
        for state, (symbol, label) in zip(path, steps, strict=True):
            fillings = [model.symbols.index(symbol)] if symbol else slice(None)
            weight *= model.emission[state, fillings].sum() * (label in (None, model.states[state]))
        weights[path] = weight
    return weights


def marginals(model, steps):
    shares = np.zeros((len(steps), len(model.states)))
    for path, weight in every_path(model, steps).items():
        shares[range(len(steps)), path] += weight
    return shares / shares.sum(axis=1, keepdims=True)


def drawn(model, count, length, symbols_seen, states_seen, seed=0):
    rng = np.random.default_rng([seed, 1])  # so that what is hidden is independent of the draws
    rows = hmm.sample(model, count=count, length=length, with_states=True, seed=seed)
    steps = [
        (
            row["symbol"] if rng.random() < symbols_seen else None,
            row["state"] if rng.random() < states_seen else None,
        )
        for row in rows
    ]
    return [steps[first : first + length] for first in range(0, len(steps), length)]


@pytest.mark.parametrize(("zeros", "decades"), [(0, 0), (0.4, 0), (0.2, 320)])
@pytest.mark.parametrize(("n_states", "length"), [(1, 2), (3, 5), (9, 3)])
def test_gaps_agree_with_enumeration(random_model, n_states, length, zeros, decades):
    for seed in range(6):
        model = random_model(np.random.default_rng(seed), n_states, 3, zeros, decades)
        (steps,) = drawn(model, 1, length, 0.5, 0, seed)
        line, weights = [" ".join(symbol or "?" for symbol, _ in steps)], every_path(model, steps)
        (score,) = hmm.score(model, line)["log_probability"]
        assert score == pytest.approx(math.log(sum(weights.values())), abs=1e-10)
        filtered = [marginals(model, steps[: end + 1])[-1] for end in range(length)]
        assert_allclose(hmm.filter(model, line)["probabilities"], filtered, atol=1e-12)
        smoothed = hmm.smooth(model, line)
        assert_allclose(smoothed["probabilities"], marginals(model, steps), atol=1e-12)
        assert smoothed["symbol"] == [symbol for symbol, _ in steps]
        (best,) = hmm.decode(model, line)
        path = tuple(map(model.states.index, best["states"]))
        assert math.exp(best["log_probability"]) == pytest.approx(max(weights.values()))
        assert weights[path] == pytest.approx(max(weights.values()))


@pytest.mark.parametrize("states_seen", [0, 0.4, 1])
@pytest.mark.parametrize("in_logs", [False, True])
def test_an_iteration_agrees_with_enumeration(random_model, states_seen, in_logs):
    model = random_model(np.random.default_rng(0), 3, 3)
    if in_logs:
        model.transition[0, :2] = model.transition[0, :2].sum(), 1e-300
    data = drawn(model, 20, 4, 0.7, states_seen)
    start, transition, emission = np.zeros(3), np.zeros((3, 3)), np.zeros((3, 3))
    for steps in data:
        weights = every_path(model, steps)
        for path, weight in weights.items():
            share = weight / sum(weights.values())
            start[path[0]] += share
            np.add.at(transition, (path[:-1], path[1:]), share)
            for state, (symbol, _) in zip(path, steps, strict=True):
                if symbol:
                    emission[state, model.symbols.index(symbol)] += share
    learnt = hmm.train(data, start_from=model, iterations=1)
    for name, counts in {"start": start, "transition": transition, "emission": emission}.items():
        assert_allclose(getattr(learnt, name), counts / counts.sum(-1, keepdims=True), atol=1e-12)
    likelihood = sum(math.log(sum(every_path(learnt, steps).values())) for steps in data)
    assert learnt.runs["log_likelihood"] == [pytest.approx(likelihood)]


def test_known_states_are_counted_within_each_sequence():
    model = hmm.train(["a/X 1/2/X ?/Y b/Y", "b/Y a/X"], tag_separator="/")
    assert (model.states, model.symbols) == (("X", "Y"), ("1/2", "a", "b"))
    assert_allclose(model.start, [0.5, 0.5])
    assert_allclose(model.transition, [[0.5, 0.5], [0.5, 0.5]])
    assert_allclose(model.emission, [[1 / 3, 2 / 3, 0], [0, 0, 1]], atol=1e-30)
    assert model.runs["iteration"] == [0]
    assert hmm.decode(model, ["a new b"], unknown_as_gap=True)["states"][0][::2] == ["X", "Y"]


def test_a_few_labels_name_the_states_and_the_likelihood_never_falls(make_model):
    truth = make_model([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.1, 0.9]])
    data = drawn(truth, 20, 100, 0.9, 0.05)
    model = hmm.train(data, restarts=1, curve=True)
    assert np.diff(model.runs["log_likelihood"]).min() > -1e-9
    assert_allclose(model.emission, truth.emission, atol=0.06)


def test_states_that_no_label_names_can_be_added():
    model = hmm.train(["a/s0 b b a/X"], tag_separator="/", n_states=3, iterations=2)
    assert model.states == ("X", "s0", "s1")


@pytest.mark.parametrize(
    ("line", "options", "error", "message"),
    [
        ("a/s0 a/s1 a/s0", {"start_from": ...}, InputError, "position 3: .* state 's0' cannot"),
        ("a/s0 a/s7", {"start_from": ...}, InputError, "position 2: unknown state 's7'"),
        ("a/s0 c/s0", {"start_from": ...}, InputError, "position 2: unknown symbol 'c'"),
        ("a/X b/Y", {"n_states": 3}, UsageError, "leave out `n_states`"),
        ("a/X b/Y a", {"n_states": 1}, UsageError, "raise `n_states`"),
        ("a_X b_Y", {"n_states": 2}, InputError, "check `tag_separator`"),
        ("?/X NA/Y", {}, InputError, "only gaps"),
    ],
)
def test_labels_that_do_not_fit_are_refused(make_model, line, options, error, message):
    if "start_from" in options:
        options = {"start_from": make_model([1, 0], [[0.5, 0.5], [0, 1]], [[1], [1]])}
    with pytest.raises(error, match=message):
        hmm.train([line], tag_separator="/", **options)


def test_a_symbol_of_the_model_is_no_gap():
    model = hmm.train(["a ? NA ?"], n_states=1, gaps=False)
    assert model.symbols == ("?", "NA", "a")
    scores = hmm.score(model, ["?", "NaN", [None, math.nan]])["log_probability"]
    assert scores == pytest.approx([math.log(0.5), 0, 0])
    assert hmm.train(["a ? NA na"], n_states=1).symbols == ("a", "na")


def test_segments_are_the_runs_of_the_path(random_model):
    model = random_model(np.random.default_rng(4), 3, 4, decades=2)
    data = hmm.sample(model, count=30, length=6)["symbols"]
    expected = []
    for row in hmm.decode(model, data):
        end = 0
        for state, run in groupby(row["states"]):
            start, end = end + 1, end + len(list(run))
            expected.append((row["sequence"], state, start, end, end - start + 1))
    assert len(expected) > 30
    assert list(hmm.decode(model, data, segments=True).rows()) == expected
