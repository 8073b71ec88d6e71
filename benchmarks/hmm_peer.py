"""A plain hmmlearn script, which is timed as a whole process and imports nothing of ours.

python -m benchmarks.hmm_peer train|decode MODEL.json SEQUENCES OUTPUT
"""

import json
import sys
from pathlib import Path

import numpy as np
from hmmlearn.hmm import CategoricalHMM

ITERATIONS = 5
ATTRIBUTES = {"start": "startprob_", "transition": "transmat_", "emission": "emissionprob_"}


def in_hmmlearn(fields):
    model = CategoricalHMM(
        len(fields["states"]),
        n_features=len(fields["symbols"]),
        implementation="scaling",
        init_params="",
        n_iter=ITERATIONS,
        tol=-np.inf,
    )
    for field, attribute in ATTRIBUTES.items():
        setattr(model, attribute, np.asarray(fields[field]))
    return model


def read_sequences(path, symbols):
    numbers = {symbol: number for number, symbol in enumerate(symbols)}
    sequences = [[numbers[s] for s in line.split()] for line in path.read_text().splitlines()]
    return np.concatenate(sequences)[:, None], list(map(len, sequences))


def train(fields, symbols, lengths):
    model = in_hmmlearn(fields).fit(symbols, lengths)
    return json.dumps(
        fields | {field: getattr(model, a).tolist() for field, a in ATTRIBUTES.items()}
    )


def decode(fields, symbols, lengths):
    """Only the paths: each one's probability would take a call of its own, which is slower."""
    states = np.array(fields["states"], object)[in_hmmlearn(fields).predict(symbols, lengths)]
    return "".join(" ".join(path) + "\n" for path in np.split(states, np.cumsum(lengths)[:-1]))


if __name__ == "__main__":
    task = {"train": train, "decode": decode}[sys.argv[1]]
    model_path, sequences_path, output = map(Path, sys.argv[2:])
    fields = json.loads(model_path.read_text())
    output.write_text(task(fields, *read_sequences(sequences_path, fields["symbols"])))
