"""Precision and recall of negation on labelled sentences that the rules were not tuned to."""

import re
from collections import Counter

from benchmarks.harness import ROOT, print_table
from topictool.text.analyzer import Analyzer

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


def main():
    counts = outcomes()
    sizes = [counts[denied, True] + counts[denied, False] for denied in (True, False)]
    header = ["denied words", "present words", "precision", "recall"]
    print_table("Negation", header, [[*sizes, *precision_and_recall(counts)]])


if __name__ == "__main__":
    main()
