"""Guided topics on 20 Newsgroups: how often a test post's largest topic is its group's."""

import numpy as np
import tomotopy
from scipy.optimize import linear_sum_assignment

from benchmarks.corpora import NEWSGROUPS, prepared
from benchmarks.harness import THREADS, print_table
from topictool.core.machine import Workers
from topictool.topics.settings import Settings
from topictool.topics.training import train_model

N_TOPICS, SEEDS = 24, range(3)
# Chosen by a language model from the groups' names alone, and not changed after any run.
SEED_WORDS = {
    "alt.atheism": ("atheism", "atheist", "atheists"),
    "comp.graphics": ("graphics", "image", "polygon"),
    "comp.os.ms-windows.misc": ("windows", "microsoft", "dos"),
    "comp.sys.ibm.pc.hardware": ("ide", "motherboard", "bios"),
    "comp.sys.mac.hardware": ("mac", "apple", "quadra"),
    "comp.windows.x": ("xterm", "motif", "widget"),
    "misc.forsale": ("sale", "shipping", "offer"),
    "rec.autos": ("car", "cars", "engine"),
    "rec.motorcycles": ("bike", "motorcycle", "ride"),
    "rec.sport.baseball": ("baseball", "pitcher", "pitching"),
    "rec.sport.hockey": ("hockey", "nhl", "puck"),
    "sci.crypt": ("encryption", "clipper", "key"),
    "sci.electronics": ("circuit", "voltage", "electronics"),
    "sci.med": ("doctor", "disease", "medical"),
    "sci.space": ("space", "nasa", "orbit"),
    "soc.religion.christian": ("church", "christ", "christian"),
    "talk.politics.guns": ("gun", "guns", "firearms"),
    "talk.politics.mideast": ("israel", "arab", "armenian"),
    "talk.politics.misc": ("president", "clinton", "tax"),
    "talk.religion.misc": ("religion", "morality", "cult"),
}


def mixtures_of(model, bags):
    with Workers(THREADS) as workers:
        return model.place(bags, workers)


def guided(data, seed):
    model = train_model(data.corpus, Settings(N_TOPICS, seed=seed, seed_words=SEED_WORDS))
    return mixtures_of(model, data.test)[:, [model.labels.index(name) for name in SEED_WORDS]]


def unguided(data, seed):
    """Each group is given its best topic, one to one, by the labels of the training posts."""
    model = train_model(data.corpus, Settings(N_TOPICS, seed=seed))
    groups = groups_of(name for shard in data.corpus.shards for name in shard.ids)
    votes = np.zeros((len(SEED_WORDS), N_TOPICS))
    np.add.at(votes, (groups, mixtures_of(model, data.train).argmax(axis=1)), 1)
    return mixtures_of(model, data.test)[:, linear_sum_assignment(votes, maximize=True)[1]]


def tomotopy_word_priors(data, seed):
    """The same pseudo-counts as ours, and 1,000 sweeps."""
    model, vocabulary = tomotopy.LDAModel(k=N_TOPICS, seed=seed), data.corpus.vocabulary
    for terms in filter(None, data.spelled(data.train)):
        model.add_doc(terms)
    for topic, words in enumerate(SEED_WORDS.values()):
        for word in set(words) & set(vocabulary.words):
            prior = np.full(N_TOPICS, model.eta)
            prior[topic] = vocabulary.term_counts[vocabulary.positions[word]]
            model.set_word_prior(word, prior.tolist())
    model.train(1000, workers=THREADS)
    posts = [model.make_doc(terms or ["unknown"]) for terms in data.spelled(data.test)]
    return np.array(model.infer(posts, workers=THREADS)[0])[:, : len(SEED_WORDS)]


def groups_of(ids):
    return np.array([list(SEED_WORDS).index(name.partition("/")[0]) for name in ids])


def rows():
    data = prepared(NEWSGROUPS)
    methods = {
        "topictool, three seed words a group": guided,
        "topictool, unguided, topics matched by the training labels": unguided,
        "tomotopy, word priors": tomotopy_word_priors,
    }
    for name, method in methods.items():
        right = [(method(data, s).argmax(axis=1) == groups_of(data.test_ids)).mean() for s in SEEDS]
        yield name, f"{np.mean(right):.1%}", f"{min(right):.1%} to {max(right):.1%}"


if __name__ == "__main__":
    title = f"Guided topics: accuracy on the test posts, K = {N_TOPICS}"
    print_table(title, ["Method", "Mean", f"Range over {len(SEEDS)} seeds"], rows())
