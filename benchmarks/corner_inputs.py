"""The seeded inputs of benchmarks.corners: `python -m benchmarks.corner_inputs FOLDER SCALE`.

Texts are MedQuAD's, recut. Everything else is synthetic, including the Cyrillic and Chinese texts,
which are MedQuAD's with the letters or words replaced.
"""

import csv
import re
import string
import sys
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.harness import ROOT, TOPICTOOL, run_process
from benchmarks.hmm import write_hmm
from topictool.bn.formats import network_writer
from topictool.bn.model import Factor, Network, Variable
from topictool.hmm.model import HiddenMarkovModel

rng = np.random.default_rng(0)


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def topictool(folder, command, output):
    with (folder / output).open("w") as file:
        run_process([*TOPICTOOL, *command.split()], cwd=folder, stdout=file)


def write_texts(folder, texts, n_documents):
    """Documents to train on, a fifth as many new ones, and a model of the first."""
    parts = {"old": texts[:n_documents], "new": texts[-max(2, n_documents // 5) :]}
    for name, part in parts.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ((f"{2000 + n % 20}-{1 + n % 12:02}-01", text) for n, text in enumerate(part))
            csv.writer(file).writerows([("date", "text"), *rows])
    write_lines(folder / "note.txt", texts[-1:])
    topictool(folder, "train old.csv -k 20 --iterations 50 -o model.topics", "out")


def write_graph(folder, parents, observed, table=None):
    """Binary variables v0, v1, ... with these parents, and with random tables unless told."""
    folder.mkdir(parents=True, exist_ok=True)
    table = table or (lambda above: rng.dirichlet([2, 2], [2] * len(above)))
    variables = tuple(Variable(f"v{v}", ("no", "yes")) for v in range(len(parents)))
    factors = tuple(Factor((*above, v), table(above)) for v, above in enumerate(parents))
    network_writer(folder / "network.bif")(Network("synthetic", variables, factors))
    write_lines(folder / "findings.txt", (f"v{v}=yes" for v in observed))


def write_networks(folder, n_variables, n_cases):
    """A band in which each variable has two of the last five as parents, and cases of Alarm."""
    recent = (range(max(0, v - 5), v) for v in range(n_variables))
    parents = [sorted(rng.permutation(pool)[:2].tolist()) for pool in recent]
    write_graph(folder, parents, observed=range(4, n_variables, 10))
    (folder / "alarm.bif").write_bytes((ROOT / "corpora/networks/alarm.bif").read_bytes())
    topictool(folder, f"bn sample alarm.bif -n {n_cases}", "complete.tsv")
    header, *rows = (folder / "complete.tsv").read_text().splitlines()
    gaps = ("\t".join(cell * (rng.random() < 0.7) for cell in row.split("\t")) for row in rows)
    write_lines(folder / "gaps.tsv", [header, *gaps])


def write_device(folder, n_parts):
    """v0 is the device. Each odd variable is a part, and each even one needs the next two."""
    last = 2 * n_parts - 2
    parents = [(v + 1, v + 2) if v % 2 == 0 and v < last else () for v in range(last + 1)]
    both, part = np.eye(2)[[[0, 0], [0, 1]]], np.array([0.01, 0.99])
    write_graph(folder, parents, [], lambda above: both if above else part)
    parts = (v for v, above in enumerate(parents) if not above)
    costs = (f"v{v},yes,{rng.integers(1, 20)},{rng.integers(20, 200)}" for v in parts)
    write_lines(folder / "costs.csv", ["variable,normal,check,repair", "v0,yes,1,5000", *costs])


def write_sequences(folder, n_sequences):
    states, symbols = tuple("abcdefgh"), tuple(string.ascii_uppercase)
    sticky = 0.8 * np.eye(8) + 0.2 * rng.dirichlet(np.ones(8), 8)
    emission = rng.dirichlet(np.full(26, 0.3), 8)
    model = HiddenMarkovModel(states, symbols, np.full(8, 1 / 8), sticky, emission)
    write_hmm(model, folder / "hmm.json")
    topictool(folder, f"hmm sample hmm.json -n {n_sequences} --length 100", "sequences.txt")


def write_shapes(folder, texts, scale):
    terms = corpora.terms_file(corpora.MEDQUAD).read_text(encoding="utf-8").split()
    terms = terms[: round(1_000_000 * scale)]
    rare = [f"w{n}" if n % 2 else term for n, term in enumerate(terms)]

    def cut(tokens, length):
        return (" ".join(tokens[n : n + length]) for n in range(0, len(tokens), length))

    @cache
    def characters(word):
        return "".join(map(chr, 0x4E00 + rng.integers(3000, size=1 + (len(word) > 3))))

    cyrillic = str.maketrans(string.ascii_lowercase, "".join(map(chr, range(0x430, 0x44A))))
    english = [text.lower() for text in texts[: round(5000 * scale)]]
    shapes = {
        "plain": cut(terms, 100),
        "quarter": cut(terms[: len(terms) // 4], 100),
        "short": cut(terms, 4),
        "long": cut(terms, len(terms) // 5),
        "wide": cut(rare, 100),
        "english": english,
        "cyrillic": (text.translate(cyrillic) for text in english),
        "chinese": (re.sub(r"([a-z]+) ?", lambda m: characters(m[1]), text) for text in english),
    }
    for name, lines in shapes.items():
        write_lines(folder / name / "documents.txt", lines)


def write_graph_shapes(folder, scale):
    for size, count, side, n_parents in (("small", 1000, 10, 12), ("large", 10_000, 18, 18)):
        count, side, n_parents = (max(3, round(n * scale)) for n in (count, side, n_parents))
        grid = [
            [v - side] * (row > 0) + [v - 1] * (column > 0)
            for v, (row, column) in enumerate(product(range(side), repeat=2))
        ]
        graphs = {
            "chain": [[], *([v] for v in range(count - 1))],
            "naive-bayes": [[], *[[0]] * (count - 1)],
            "grid": grid,
            "table": [*[[]] * n_parents, range(n_parents)],
        }
        for name, parents in graphs.items():
            write_graph(folder / f"{name}-{size}", parents, range(len(parents) - 1, 0, -100))


def main(root, scale):
    paths = sorted(corpora.files(corpora.MEDQUAD).train.iterdir())
    texts = [paths[n].read_text(encoding="utf-8") for n in rng.permutation(len(paths))]
    for size, share in (("tiny", 0.02 * scale), ("usual", scale), ("large", 10 * scale)):
        folder = root / size
        folder.mkdir(parents=True, exist_ok=True)
        write_texts(folder, texts, max(20, round(1000 * share)))
        write_networks(folder, max(10, round(200 * share)), max(10, round(1000 * share)))
        write_device(folder / "device", max(3, round(10 * share)))
        write_sequences(folder, max(1, round(200 * share)))
    write_shapes(root, texts, scale)
    write_graph_shapes(root, scale)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
