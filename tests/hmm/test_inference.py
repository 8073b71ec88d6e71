import math
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from topictool.core.errors import InputError


def every_path(model, sequence):
    """All paths of states, and the log probability of each together with the sequence."""
    paths = np.array(list(product(range(len(model.states)), repeat=len(sequence))))
    with np.errstate(divide="ignore"):
        logs = np.log(model.start[paths[:, 0]])
        logs += np.log(model.transition[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
        logs += np.log(model.emission[paths, sequence]).sum(axis=1)
    return paths, logs


def marginals(model, sequence):
    paths, logs = every_path(model, sequence)
    weights = np.exp(logs - np.logaddexp.reduce(logs))
    return np.array([np.bincount(states, weights, len(model.states)) for states in paths.T])


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("zeros", "decades"), [(0, 0), (0.5, 0), (0.3, 120), (0.3, 320)])
@pytest.mark.parametrize(("n_states", "length"), [(1, 3), (2, 1), (3, 7), (8, 4), (11, 3)])
def test_every_answer_agrees_with_enumeration(
    random_model, infer, n_states, length, zeros, decades
):
    rng = np.random.default_rng(0)
    for _ in range(12):
        model = random_model(rng, n_states, 3, zeros, decades)
        sequence = rng.integers(3, size=length)
        inference, batch = infer(model), [sequence]
        paths, logs = every_path(model, sequence)
        prefixes = [sequence[:end] for end in range(1, length + 1)]
        assert next(inference.score(batch)) == pytest.approx(np.logaddexp.reduce(logs), abs=1e-10)
        if logs.max() == -math.inf:
            possible = sum(every_path(model, prefix)[1].max() > -math.inf for prefix in prefixes)
            for question in (inference.filter, inference.smooth, inference.decode):
                with pytest.raises(InputError, match=f"position {possible + 1}: .* impossible"):
                    next(question(batch))
            continue
        filtered = [marginals(model, prefix)[-1] for prefix in prefixes]
        assert_allclose(next(inference.filter(batch)), filtered, rtol=1e-9, atol=1e-250)
        assert_allclose(next(inference.smooth(batch)), marginals(model, sequence), 1e-9, 1e-250)
        best = next(inference.decode(batch))
        assert best.log_probability == pytest.approx(logs.max())
        assert logs[(paths == best.states).all(axis=1)] == pytest.approx(logs.max())


@pytest.mark.parametrize("n_states", [8, 21, 64])
def test_many_sequences_agree_with_hmmlearn(random_model, infer, peer, n_states):
    rng = np.random.default_rng(1)
    model = random_model(rng, n_states, 20)
    sequences = [rng.integers(20, size=length) for length in rng.integers(1, 200, size=60)]
    inference, twin, batch = infer(model), peer(model), sequences
    answers = inference.score(batch), inference.smooth(batch), inference.decode(batch)
    for sequence, score, smoothed, best in zip(sequences, *answers, strict=True):
        expected_score, expected_beliefs = twin.score_samples(sequence[:, None])
        assert score == pytest.approx(expected_score)
        assert_allclose(smoothed, expected_beliefs, atol=1e-10)
        assert best.log_probability == pytest.approx(twin.decode(sequence[:, None])[0], rel=1e-12)
        steps = model.transition[best.states[:-1], best.states[1:]]
        terms = [model.start[best.states[0]], *steps, *model.emission[best.states, sequence]]
        assert np.log(terms).sum() == pytest.approx(best.log_probability, rel=1e-12)


def test_a_million_steps_do_not_underflow(random_model, infer, peer):
    rng = np.random.default_rng(2)
    model, sequence = random_model(rng, 3, 4), rng.integers(4, size=1_000_000)
    inference, batch = infer(model), [sequence]
    twin = peer(model, implementation="scaling")
    score, beliefs = twin.score_samples(sequence[:, None])
    assert next(inference.score(batch)) == pytest.approx(score, rel=1e-10)
    assert_allclose(next(inference.smooth(batch)), beliefs, atol=1e-10)
    best_score = twin.decode(sequence[:, None])[0]
    assert next(inference.decode(batch)).log_probability == pytest.approx(best_score, rel=1e-10)


@pytest.mark.usefixtures("either_way")
def test_a_path_too_faint_for_a_float_can_become_the_only_one(make_model, infer):
    model = make_model([0.5, 0.5], np.eye(2), [[1, 0], [0.001, 0.999]])
    inference, batch = infer(model), [[0] * 1000 + [1]]
    expected = math.log(0.5 * 0.999) + 1000 * math.log(0.001)
    assert next(inference.score(batch)) == pytest.approx(expected, rel=1e-12)
    assert_array_equal(next(inference.filter(batch))[-2:], [[1, 0], [0, 1]])
    assert_array_equal(next(inference.smooth(batch)), [[0, 1]] * 1001)
    assert next(inference.decode(batch)).states.all()


@pytest.mark.usefixtures("either_way")
def test_a_path_too_faint_for_a_float_can_catch_up(make_model, infer):
    model = make_model([0.5, 0.5], np.eye(2), [[0.99, 0.01], [0.01, 0.99]])
    assert_allclose(next(infer(model).smooth([[0] * 500 + [1] * 500])), 0.5)


@pytest.mark.usefixtures("either_way")
def test_a_state_that_fits_well_but_cannot_be_reached_does_not_overflow(make_model, infer):
    model = make_model([1, 0], np.eye(2), [[0.001, 0.999], [1, 0]])
    assert_array_equal(next(infer(model).smooth([[0] * 500])), [[1, 0]] * 500)


def test_states_beyond_a_byte_are_decoded(make_model, infer):
    ring = np.roll(np.eye(300), 1, axis=1)
    model = make_model(np.eye(300)[250], ring, np.ones((300, 1)))
    best = next(infer(model).decode([[0] * 60]))
    assert_array_equal(best.states, np.arange(250, 310) % 300)
