"""Covariates and effects: beside topica's STM, on published studies, and on a million documents."""

import time
from functools import partial

import numpy as np
import pandas as pd
import topica
from scipy import stats
from scipy.optimize import linear_sum_assignment

import topictool
from benchmarks.corpora import WORK
from benchmarks.harness import (
    THREADS,
    TOPICTOOL,
    data_folder,
    median_seconds,
    prepare_processes,
    print_table,
    run_process,
)
from benchmarks.yardstick import perplexity
from topictool.core.arrays import offsets_of
from topictool.corpus.bags import Bags

FORMULA, N_TOPICS = "rating + s(day)", 20
_AS_TERMS = {"input_format": "terms", "text_columns": "text", "threads": THREADS}


def ours(posts, method="gibbs"):
    model = topictool.train(posts, N_TOPICS, covariates=FORMULA, method=method, **_AS_TERMS)
    effects = model.effects(posts, FORMULA, terms="rating", **_AS_TERMS)
    topics = pd.DataFrame(model.word_probabilities(), model.vocabulary.words)
    return topics, np.array(effects["estimate"]), np.array(effects["p"])


def theirs(posts):
    model, design = topica.STM(N_TOPICS), {"formula": f"~ {FORMULA}", "data": posts}
    model.fit([text.split() for text in posts.text], num_threads=THREADS, **design)
    estimates, z = np.array(
        [(e.coef[1], e.z[1]) for e in topica.estimate_effect(model, **design)]
    ).T
    return pd.DataFrame(model.topic_word.T, model.vocabulary), estimates, 2 * stats.norm.sf(abs(z))


def held_out_fit(topics, posts):
    """The posts' words are in alphabetical order, so they are shuffled before being halved."""
    rng, places = np.random.default_rng(0), {word: row for row, word in enumerate(topics.index)}
    bags = [
        rng.permutation([places[word] for word in text.split() if word in places])
        for text in posts.text
    ]
    test = Bags(np.concatenate(bags).astype(np.int32), offsets_of(np.array(list(map(len, bags)))))
    return perplexity(topics.to_numpy(), test)


def agreement(one, other):
    """How many effects have one sign, of topics that share half of their top 20 words."""
    (topics, estimates, p), (their_topics, their_estimates, their_p) = one, other
    tops = [[set(table[k].nlargest(20).index) for k in table] for table in (topics, their_topics)]
    shared = np.array([[len(one & other) for other in tops[1]] for one in tops[0]])
    rows, columns = linear_sum_assignment(shared, maximize=True)
    is_matched = shared[rows, columns] >= 10
    is_clear = is_matched & (p[rows] < 0.05) & (their_p[columns] < 0.05)
    agrees = np.sign(estimates[rows]) == np.sign(their_estimates[columns])
    return [f"{agrees[some].sum()} of {some.sum()}" for some in (is_matched, is_clear)]


def blogs():
    posts = pd.read_csv(data_folder() / "texts/poliblog5k.csv.xz")
    training, test = posts[posts.index % 8 > 0], posts[posts.index % 8 == 0]
    jobs = {
        "topica STM": partial(theirs, training),
        "topictool": partial(ours, training),
        "topictool, variational": partial(ours, training, "variational"),
    }
    results = {name: job() for name, job in jobs.items()}
    seconds, words = median_seconds(jobs, repeats=5), results["topictool"][0].index
    for name, result in results.items():
        fit, lead = held_out_fit(result[0].loc[words], test), seconds["topica STM"] / seconds[name]
        signs = agreement(result, results["topica STM"]) if lead != 1 else ["", ""]
        yield name, seconds[name], f"{lead:.1f}x", fit, *signs


def survey():
    """Roberts and others (2014) found that the treatment raises a topic of crime and welfare."""
    answers = data_folder() / "texts/gadarian.csv"
    for seed in range(3):
        model = topictool.train(answers, 3, covariates="treatment * pid_rep", stem=True, seed=seed)
        effects = model.effects(answers, "treatment + pid_rep", terms="treatment")
        for row, words in zip(effects, model.top_words(7, distinctive=True), strict=True):
            yield seed, " ".join(words), row["estimate"], row["low"], row["high"]


def coverage():
    """Real shares as the population, of a corpus that the intervals were not tuned on."""
    from tests.web.test_trends import tallied

    answers = data_folder() / "texts/medquad.jsonl.xz"
    inferred = topictool.train(answers, 20).infer(answers)
    shares, tokens = (each[inferred.tokens > 0] for each in (inferred.mixtures, inferred.tokens))
    for size in (5, 10, 30, 100, 1000, 5000):
        n_groups = min(2000, 5_000_000 // size)
        drawn = np.random.default_rng(0).integers(len(shares), size=n_groups * size)
        trends = tallied(np.arange(len(drawn)) // size, shares[drawn], tokens[drawn], step=50_000)
        covered = ((trends.low <= shares.mean(axis=0)) & (shares.mean(axis=0) <= trends.high)).mean(
            axis=0
        )
        needed = 2 * stats.t.ppf(0.975, size - 1) * shares.std(axis=0) / size**0.5
        widths = (trends.high - trends.low).mean(axis=0) / needed
        yield size, covered.min(), float(np.median(covered)), float(np.median(widths)), widths.max()


def many_documents():
    titles, model = (
        pd.read_csv(data_folder() / "texts/stackoverflow-titles.csv.xz"),
        WORK / "research.topics",
    )
    WORK.mkdir(parents=True, exist_ok=True)
    source = data_folder() / "texts/stackoverflow-titles.csv.xz"
    run_process([*TOPICTOOL, "train", source, "-k", 50, "-o", model])
    for size in (100_000, 1_000_000):
        rng, path = np.random.default_rng(0), WORK / "research.csv"
        columns = {"age": rng.uniform(18, 90, size), "author": rng.integers(size // 20, size=size)}
        titles.sample(size, replace=True, random_state=0).assign(**columns).to_csv(
            path, index=False
        )
        for errors in ([], ["--errors-by", "author"]):
            command = [
                *TOPICTOOL,
                "effects",
                path,
                "-m",
                model,
                "--formula",
                "C(label) + s(age)",
                *errors,
            ]
            start, peak = time.perf_counter(), run_process(command)
            yield f"{size:,}", " ".join(errors), time.perf_counter() - start, peak


if __name__ == "__main__":
    prepare_processes()
    # First, as a child's peak memory is never under its parent's size.
    header = ["Documents", "Errors", "Seconds", "MB"]
    print_table("Effects of 29 coefficients on 50 topics", header, many_documents())
    header = ["Tool", "Seconds", "Lead", "Perplexity", "Same sign", "Where both are significant"]
    print_table(f"Training and effects on poliblog5k, with {FORMULA}", header, blogs())
    print_table(
        "The treatment in gadarian.csv", ["Seed", "Topic", "Effect", "Low", "High"], survey()
    )
    header = ["Group size", "Least coverage", "Median coverage", "Median width", "Greatest width"]
    print_table(
        "Intervals for 20 topics of MedQuAD; widths are over a t interval's", header, coverage()
    )
