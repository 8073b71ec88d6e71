"""Whether like lands with like: best topics against published labels, beside BERTopic."""

import csv
import lzma
import random
import shutil
import sys
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score

import topictool
from benchmarks import harness
from benchmarks.corpora import NEWSGROUPS, WORK, files
from benchmarks.harness import TOPICTOOL, data_folder, print_table, run_process, timed

STACK_OVERFLOW, BANKING, CLINICAL = "Stack Overflow", "Banking77", "MTS-Dialog"
SETS, SEEDS = (STACK_OVERFLOW, BANKING, NEWSGROUPS), (0, 1, 2)
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
FOLDER = WORK / "recognition"
MODEL = FOLDER / "model.topics"


def rows_of(name, text, label):
    with lzma.open(data_folder() / "texts" / name, "rt", encoding="utf-8", newline="") as file:
        return [(row[text], row[label]) for row in csv.DictReader(file)]


def posts_in(folder):
    """Without their headers."""
    paths = sorted(folder.glob("*/*"))
    return [(path.read_text("latin-1").partition("\n\n")[2], path.parent.name) for path in paths]


def shuffled(rows, seed=0):
    return random.Random(seed).sample(rows, len(rows))


@cache
def labelled(name):
    """The texts to score and others to predict, each with its label."""
    if name == NEWSGROUPS:
        return shuffled(posts_in(files(name).test)), shuffled(posts_in(files(name).train))[:3000]
    if name == BANKING:
        names = ("banking77-test.csv.xz", "banking77-train.csv.xz")
        test, train = (rows_of(name, "text", "category") for name in names)
        return shuffled(test), shuffled(train)[:3000]
    if name == CLINICAL:
        rows = shuffled(rows_of("mts-dialog.csv.xz", "section_text", "section_header"))
        return rows[:500], rows[500:]
    rows = shuffled(rows_of("stackoverflow-titles.csv.xz", "text", "label"))
    return rows[:8000], rows[8000:11000]


def written(name, texts):
    path = FOLDER / f"{name}.csv"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    return path


@cache
def source(name):
    return written(name, (text for text, _ in labelled(name)[0]))


def true_count(name):
    return len({label for _, label in labelled(name)[0]})


def agreement(name, topics):
    return float(normalized_mutual_info_score([label for _, label in labelled(name)[0]], topics))


def agreement_of(name, model):
    """Documents with no known word count as one more topic."""
    return agreement(name, list(map(str, model.infer(source(name))["best"])))


def ours(name, seed, *options):
    command = [*TOPICTOOL, "train", source(name), "--seed", seed, "-o", MODEL, *options]
    seconds, _ = timed(lambda: run_process(command))
    return seconds, topictool.load(MODEL)


@cache
def runs(name, *options):
    ours(name, 0, "-k", true_count(name), "--iterations", 20, *options)  # compiles
    return [ours(name, seed, "-k", true_count(name), *options) for seed in SEEDS]


def scored(name, results):
    times, models = zip(*results, strict=True)
    return mean(agreement_of(name, model) for model in models), median(times)


def recipe(name):
    """Only the first seed's run encodes the texts, so only that one is timed."""
    shutil.rmtree(folder := FOLDER / "bertopic", ignore_errors=True)
    folder.mkdir(parents=True)
    peer = [sys.executable, Path(__file__).with_name("bertopic_peer.py"), source(name)]
    times, scores = [], []
    for seed in SEEDS:
        command = [*peer, true_count(name), seed, folder]
        times.append(timed(lambda command=command: run_process(command))[0])
        scores.append(agreement(name, np.load(folder / "topics.npy")))
    return mean(scores), times[0]


def corpus_alone(name):
    with patch("topictool.topics.pretrained.static_vectors", return_value=None):
        models = [topictool.train(source(name), true_count(name), seed=seed) for seed in SEEDS]
    return mean(agreement_of(name, model) for model in models), None


def with_encoder(name):
    return scored(name, [ours(name, 0, "-k", true_count(name), "--embeddings", MINI_LM)])


def agreement_rows():
    tools = {
        "topictool": lambda name: scored(name, runs(name)),
        "topictool --plain": lambda name: scored(name, runs(name, "--plain")),
        "topictool, the corpus alone": corpus_alone,
        "topictool with MiniLM": with_encoder,
        "BERTopic's recipe": recipe,
    }
    for tool, measure in tools.items():
        scores, times = zip(*map(measure, SETS), strict=True)
        yield tool, *scores, mean(scores), *times


def fit_rows():
    for name in (*SETS, CLINICAL):
        unseen, figures = [text for text, _ in labelled(name)[1]], []
        for results in (runs(name), runs(name, "--plain")):
            perplexity = mean(model.evaluate(unseen)["perplexity"][0] for _, model in results)
            npmi = mean(model.evaluate(source(name))["npmi"][0] for _, model in results)
            figures.append((perplexity, npmi))
        (perplexity, npmi), (plain, plain_npmi) = figures
        _, chosen = ours(name, 0)
        loss = agreement_of(name, chosen) - scored(name, runs(name))[0]
        yield (
            name,
            f"{perplexity / plain - 1:+.1%}",
            npmi,
            plain_npmi,
            true_count(name),
            chosen.n_topics,
            f"{loss:+.3f}",
        )


def recurring(models):
    """The share of topics that keep half of their ten top words, matched one to one."""
    shares = []
    for first, second in combinations([model.topics()["words"] for model in models], 2):
        recurs = np.array([[len({*a} & {*b}) >= 5 for a in first] for b in second])
        shares.append(recurs[linear_sum_assignment(recurs, maximize=True)].mean())
    return f"{mean(shares):.0%}"


def recurrence_rows():
    texts = [text for text, _ in labelled(NEWSGROUPS)[0]]
    for plain in (False, True):
        by_seed = [topictool.train(texts, 50, plain=plain, seed=seed) for seed in SEEDS]
        by_order = [topictool.train(shuffled(texts, seed), 50, plain=plain) for seed in SEEDS]
        yield "--plain" if plain else "default", recurring(by_seed), recurring(by_order)


def scale_rows():
    """Each document joins two titles that have the same label."""
    titles, rng = {}, random.Random(0)
    for text, label in rows_of("stackoverflow-titles.csv.xz", "text", "label"):
        titles.setdefault(label, []).append(text)
    for size in (100_000, 1_000_000):
        groups = rng.choices(list(titles.values()), k=size)
        path = written("many", (" ".join(rng.sample(group, 2)) for group in groups))
        row = [f"{size:,}"]
        for options in ([], ["--plain"]):
            command = [*TOPICTOOL, "train", path, "-k", 20, "-o", MODEL, *options]
            row += timed(lambda command=command: run_process(command))
        yield row


def main():
    harness.prepare_processes()
    # First, since a process's peak memory counts what its parent had.
    print_table("Scale", ["Documents", "s", "MB", "--plain, s", "MB"], scale_rows())
    seconds = [f"{name}, s" for name in SETS]
    print_table("NMI with the labels", ["Tool", *SETS, "Mean", *seconds], agreement_rows())
    header = ["Set", "Perplexity over plain's", "NPMI", "Plain's NPMI", "Labels", "Topics chosen"]
    print_table("Fit, and the default number", [*header, "Change in NMI"], fit_rows())
    print_table("Topics that recur", ["Run", "Other seeds", "Other orders"], recurrence_rows())


if __name__ == "__main__":
    main()
