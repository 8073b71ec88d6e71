"""Coherence against gensim, topics as a way to find like documents, and the cost of -k auto."""

import argparse
from pathlib import PurePath

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from benchmarks.corpora import NEWSGROUPS, WORK, files, prepared
from benchmarks.harness import THREADS, TOPICTOOL, median_seconds, print_table, run_process
from benchmarks.peers import HAVE_GENSIM, PeerJob
from topictool.core.machine import Workers
from topictool.topics.coherence import TOP_WORDS, topic_coherence
from topictool.topics.model import top_words
from topictool.topics.settings import Settings
from topictool.topics.storage import load_model
from topictool.topics.training import train_model

NEIGHBOURS = 10


def gensim_coherence(model, shards, measures):
    """Each measure's value and seconds."""
    if not HAVE_GENSIM:
        return dict.fromkeys(measures, (None, None))
    texts = [terms for shard in shards for terms in shard.term_lists() if terms]
    words = model.vocabulary.words
    topics = [[words[word] for word in row] for row in top_words(model.weights, TOP_WORDS)]
    job = PeerJob(
        "gensim", "coherence", texts=texts, topics=topics, measures=measures, threads=THREADS
    )
    job()
    return job.results()


def coherence_rows(corpus, n_topics):
    """One pass gives our three measures."""
    model = train_model(corpus, Settings(n_topics), threads=THREADS)
    shards = list(corpus.final_shards())
    found = topic_coherence(model, shards)
    ours = {"c_npmi": found.npmi, "u_mass": found.umass, "c_v": found.c_v}
    seconds = median_seconds({"ours": lambda: topic_coherence(model, shards)})["ours"]
    theirs = gensim_coherence(model, shards, list(ours))
    for name, (value, its_seconds) in theirs.items():
        yield n_topics, name, ours[name].mean(), value, None, its_seconds, None
    total = sum(its_seconds for _, its_seconds in theirs.values()) if HAVE_GENSIM else None
    yield n_topics, "all three", None, None, seconds, total, total and total / seconds


def neighbour_rows(data, counts):
    groups = group_of([name for shard in data.corpus.shards for name in shard.ids])
    test_groups = group_of(data.test_ids)

    def same_group(training, test):
        hits = 0
        for start in range(0, len(test_groups), 500):
            products = test[start : start + 500] @ training.T
            products = products.toarray() if hasattr(products, "toarray") else products
            nearest = np.argpartition(-products, NEIGHBOURS)[:, :NEIGHBOURS]
            hits += (groups[nearest] == test_groups[start : start + 500, None]).sum()
        return f"{hits / NEIGHBOURS / len(test_groups):.1%}"

    both = (data.train, data.test)
    matrices = [bags.counts().matrix(len(data.corpus.vocabulary)) for bags in both]
    tf_idf = TfidfTransformer(sublinear_tf=True).fit(matrices[0])
    yield "TF-IDF, cosine", None, same_group(*map(tf_idf.transform, matrices))
    for method in ("gibbs", "variational", "plsa", "lsa"):
        for n_topics in counts:
            model = train_model(data.corpus, Settings(n_topics, method), threads=THREADS)
            with Workers(THREADS) as workers:
                mixtures = [model.place(bags, workers) for bags in both]
            # Products of these are greater the nearer documents are by the model's distance.
            directions = map(normalize if method == "lsa" else np.sqrt, mixtures)
            yield method, n_topics, same_group(*directions)


def group_of(ids):
    return np.array([PurePath(name).parts[0] for name in ids])


def auto_rows():
    path = WORK / "auto.topics"
    train = [
        *TOPICTOOL,
        "train",
        files(NEWSGROUPS).train,
        "--plain",
        "-o",
        path,
        "--threads",
        THREADS,
        "-k",
    ]
    run_process([*train, "auto"])
    chosen = load_model(path).n_topics
    seconds = median_seconds({k: lambda k=k: run_process([*train, k]) for k in ("auto", chosen)})
    yield chosen, seconds["auto"], seconds[chosen], seconds["auto"] / seconds[chosen]


def main():
    parts = ["coherence", "neighbours", "auto"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--topics", type=int, nargs="+", default=[20, 100])
    options = parser.parse_args()
    if "coherence" in options.only:
        print_table(
            f"Coherence of ten words a topic, {NEWSGROUPS}",
            ["K", "measure", "topictool", "gensim", "topictool s", "gensim s", "ratio"],
            (row for k in options.topics for row in coherence_rows(prepared(NEWSGROUPS).corpus, k)),
        )
    if "neighbours" in options.only:
        print_table(
            f"A test post's ten nearest training posts, {NEWSGROUPS}",
            ["space", "K", "in its group"],
            neighbour_rows(prepared(NEWSGROUPS), options.topics),
        )
    if "auto" in options.only:
        header = ["K chosen", "-k auto s", "one run s", "ratio"]
        print_table(f"train -k auto, whole process, {NEWSGROUPS}", header, auto_rows())


if __name__ == "__main__":
    main()
