import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from topictool import hmm
from topictool.hmm import HiddenMarkovModel, inference


@pytest.fixture(params=["plain", "compiled"])
def either_way(request, monkeypatch):
    """Run the test with the kernels as plain Python, and again as machine code."""
    limit = math.inf if request.param == "plain" else -1
    monkeypatch.setattr(inference, "_PLAIN_PYTHON_WORK", limit)


class Answers:
    """The public calls on sequences of symbols' numbers. Each yields an answer per sequence."""

    def __init__(self, model):
        self.model = model

    def ask(self, call, sequences):
        return call(self.model, [np.take(self.model.symbols, s).tolist() for s in sequences])

    def score(self, sequences):
        yield from self.ask(hmm.score, sequences)["log_probability"]

    def beliefs(self, call, sequences):
        rows = np.concatenate([batch[-1] for batch in self.ask(call, sequences).batches()])
        yield from np.split(rows, np.cumsum(list(map(len, sequences)))[:-1])

    def filter(self, sequences):
        return self.beliefs(hmm.filter, sequences)

    def smooth(self, sequences):
        return self.beliefs(hmm.smooth, sequences)

    def decode(self, sequences):
        for row in self.ask(hmm.decode, sequences):
            states = np.array(list(map(self.model.states.index, row["states"])))
            yield SimpleNamespace(log_probability=row["log_probability"], states=states)


@pytest.fixture
def infer():
    return Answers


@pytest.fixture
def make_model():
    def make_model(start, transition, emission):
        states = tuple(f"s{number}" for number in range(len(start)))
        symbols = tuple("abcdefghijklmnopqrstuvwxyz"[: len(emission[0])])
        tables = (np.array(table, float) for table in (start, transition, emission))
        return HiddenMarkovModel(states, symbols, *tables)

    return make_model


@pytest.fixture
def random_model(make_model):
    def random_model(rng, n_states, n_symbols, zeros=0.0, decades=0):
        """A share of the entries are `zeros`; the rest are spread over `decades` powers of ten."""

        def rows(n_rows, size):
            table = rng.random((n_rows, size)) * 10 ** -rng.uniform(0, decades, (n_rows, size))
            table[rng.random(table.shape) < zeros] = 0
            table[range(n_rows), rng.integers(size, size=n_rows)] += rng.uniform(0.1, 1, n_rows)
            return table / table.sum(axis=1, keepdims=True)

        return make_model(rows(1, n_states)[0], rows(n_states, n_states), rows(n_states, n_symbols))

    return random_model


@pytest.fixture
def peer():
    """The same model in hmmlearn."""

    def peer(model, **options):
        from hmmlearn.hmm import CategoricalHMM

        twin = CategoricalHMM(
            len(model.states), n_features=len(model.symbols), init_params="", **options
        )
        twin.startprob_, twin.transmat_ = model.start, model.transition
        twin.emissionprob_ = model.emission
        return twin

    return peer


@pytest.fixture
def model_file(workdir):
    """Write model.json: a machine that, once broken, stays so and only rattles."""

    def model_file(**changes):
        fields = {
            "states": ["sound", "broken"],
            "symbols": ["hum", "rattle"],
            "start": [1, 0],
            "transition": [[0.5, 0.5], [0, 1]],
            "emission": [[1, 0], [0, 1]],
        }
        (workdir / "model.json").write_text(json.dumps(fields | changes))

    return model_file
