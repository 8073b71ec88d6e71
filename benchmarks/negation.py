"""Negation: its precision and recall on labelled sentences, and what it does to topics."""

import csv
import lzma
import re
from collections import Counter
from dataclasses import replace
from statistics import mean

import topictool
from benchmarks.harness import ROOT, data_folder, print_table
from topictool.corpus.vectorizer import Vectorizer
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices

SENTENCES = ROOT / "tests" / "corpus" / "denials.txt"
LABEL = re.compile(r"\[([-+])(\w+)\]")


def outcomes():
    """How many labelled words there are of each (is denied, was marked)."""
    analyzer, counts = Analyzer(), Counter()
    for line in SENTENCES.read_text().splitlines():
        if not line.startswith("#"):
            terms = {span.start: span.term for span in analyzer.explain(LABEL.sub(r"\2", line))}
            for earlier, label in enumerate(LABEL.finditer(line)):
                counts[label[1] == "-", terms[label.start() - 3 * earlier].startswith("no_")] += 1
    return counts


def precision_and_recall(counts):
    right = counts[True, True]
    return right / (right + counts[False, True]), right / (right + counts[True, False])


class ClinicalChoices(TermChoices):
    def analyzer(self, sample):
        return replace(super().analyzer(sample), reversals=False)


class ClinicalOnly(Vectorizer):
    choices = ClinicalChoices()


SETTINGS = {
    "no negation": Vectorizer(negation=False),
    "clinical only": ClinicalOnly(),
    "default": Vectorizer(),
}


def labelled(name, text, label):
    with lzma.open(data_folder() / f"texts/{name}.csv.xz", "rt", encoding="utf-8") as rows:
        return [(row[text], row[label]) for row in csv.DictReader(rows)]


def corpora():
    """The rules were chosen on Banking77's test file and on the other half of the notes."""
    return {
        "Banking77, training file": labelled("banking77-train", "text", "category"),
        "MTS-Dialog, odd rows": labelled("mts-dialog", "section_text", "section_header")[1::2],
    }


def agreement(rows, vectorizer):
    """For each seed, the NMI of best topic and label, with as many topics as labels."""
    from sklearn.metrics import normalized_mutual_info_score

    texts, labels = map(list, zip(*rows, strict=True))
    scores = []
    for seed in range(3):
        model = topictool.train(
            texts, len(set(labels)), plain=True, vectorizer=vectorizer, seed=seed
        )
        best = model.infer(texts).mixtures.argmax(axis=1)
        scores.append(normalized_mutual_info_score(labels, best))
    return scores, len(model.vocabulary)


def topic_rows():
    for name, rows in corpora().items():
        for setting, vectorizer in SETTINGS.items():
            scores, n_terms = agreement(rows, vectorizer)
            yield name, setting, n_terms, mean(scores), min(scores), max(scores)


def main():
    counts = outcomes()
    sizes = [counts[denied, True] + counts[denied, False] for denied in (True, False)]
    header = ["denied words", "present words", "precision", "recall"]
    print_table("Negation", header, [[*sizes, *precision_and_recall(counts)]])
    header = ["corpus", "negation", "terms", "mean NMI", "least", "most"]
    print_table("Topics against labels", header, topic_rows())


if __name__ == "__main__":
    main()
