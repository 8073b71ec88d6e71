import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from topictool import hmm
from topictool.core.machine import Workers
from topictool.hmm.inference import Engine
from topictool.hmm.sequences import read_sequences
from topictool.hmm.training import baum_welch, random_models


def drawn(model, n_sequences, length):
    symbols = hmm.sample(model, count=n_sequences, length=length)["symbols"]
    return read_sequences(symbols, model.symbols)[0]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("n_states", [3, 10])
@pytest.mark.parametrize("in_logs", [False, True])
def test_iterations_agree_with_hmmlearn(random_model, peer, n_states, in_logs):
    model = random_model(np.random.default_rng(0), n_states, 4)
    if in_logs:
        model.transition[0, :2] = model.transition[0, :2].sum(), 1e-300
    sequences = drawn(model, 5, 30)
    (run,) = baum_welch(sequences, [model], Workers(1), iterations=4)
    data = sequences.symbols[:, None], np.diff(sequences.offsets)
    twin = peer(model, n_iter=4, tol=-np.inf).fit(*data)
    assert_allclose(run.curve, [*twin.monitor_.history, twin.score(*data)], rtol=1e-11)
    assert_allclose(run.model.start, twin.startprob_, atol=1e-10)
    assert_allclose(run.model.transition, twin.transmat_, atol=1e-10)
    assert_allclose(run.model.emission, twin.emissionprob_, atol=1e-10)


@pytest.mark.parametrize("n_states", [1, 4, 12])
def test_the_likelihood_never_falls_and_is_that_of_the_model(random_model, infer, n_states):
    truth = random_model(np.random.default_rng(1), 4, 6, zeros=0.5)
    sequences = drawn(truth, 10, 40)
    starts = random_models(sequences, truth.symbols, n_states, restarts=2, seed=0)
    for run in baum_welch(sequences, starts, Workers(1), iterations=400):
        assert len(run.curve) == 401
        assert np.diff(run.curve).min() > -1e-9
        scores = infer(run.model).score([sequences.symbols[span] for span in sequences.spans()])
        assert sum(scores) == pytest.approx(run.curve[-1], rel=1e-12)


def test_a_planted_model_is_recovered(make_model):
    transition = [[0.8, 0.15, 0.05], [0.1, 0.7, 0.2], [0.3, 0.1, 0.6]]
    emission = [[0.8, 0.1, 0.05, 0.05], [0.05, 0.8, 0.05, 0.1], [0.1, 0.05, 0.65, 0.2]]
    truth = make_model([0.2, 0.3, 0.5], transition, emission)
    sequences = drawn(truth, 300, 100)
    runs = baum_welch(sequences, random_models(sequences, truth.symbols, 3, 2, 0), Workers(1))
    best = max(runs, key=lambda run: run.curve[-1])
    order = best.model.emission.argmax(axis=1).argsort()
    assert best.converged
    assert_allclose(best.model.emission[order], emission, atol=0.04)
    assert_allclose(best.model.transition[order][:, order], transition, atol=0.04)


def test_any_number_of_threads_gives_the_same_model(random_model):
    truth = random_model(np.random.default_rng(2), 64, 10)
    sequences = drawn(truth, 200, 60)
    assert len(sequences.blocks(Engine(truth).block_steps)) > 2
    starts = random_models(sequences, truth.symbols, 64, restarts=2, seed=0)
    with Workers(3) as workers:
        together = baum_welch(sequences, starts, workers, iterations=3)
    for start, run in zip(starts, together, strict=True):
        (alone,) = baum_welch(sequences, [start], Workers(1), iterations=3)
        assert alone.curve == run.curve
        assert_array_equal(alone.model.transition, run.model.transition)


def test_zeros_stay_and_a_state_never_visited_keeps_its_rows(make_model):
    transition = [[0.5, 0.5, 0], [0, 1, 0], [0.2, 0.3, 0.5]]
    model = make_model([1, 0, 0], transition, [[1, 0], [0, 1], [0.4, 0.6]])
    sequences, _ = read_sequences(["a a a a b b"])
    (run,) = baum_welch(sequences, [model], Workers(1), iterations=2)
    assert_allclose(run.model.transition, [[0.75, 0.25, 0], *transition[1:]])
    assert_allclose(run.model.emission, model.emission)


def test_samples_follow_the_model(random_model):
    model = random_model(np.random.default_rng(3), 3, 3, zeros=0.3)
    counts, n_samples = np.zeros((3, 3, 3, 3)), 50_000
    steps = hmm.sample(model, count=n_samples, length=2, with_states=True)
    pairs = [(model.states.index(r["state"]), model.symbols.index(r["symbol"])) for r in steps]
    np.add.at(counts, tuple(np.reshape(pairs, (-1, 4)).T), 1)
    tables = model.start, model.emission, model.transition, model.emission
    expected = n_samples * np.einsum("i,ia,ij,jb->iajb", *tables)
    assert (abs(counts - expected) <= 4.5 * np.sqrt(expected)).all()
