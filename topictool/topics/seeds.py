"""Guided topics: named topics that start on given words and are held to them."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topictool.core.arrays import Longs
from topictool.core.errors import InputError, listed
from topictool.core.streams import display_name, open_input
from topictool.core.text import read_lines
from topictool.corpus.corpus import Corpus
from topictool.topics.settings import Settings

log = logging.getLogger(__name__)

_LINE = re.compile(r"\s*+([^:\t]*[^:\s])\s*[:\t](.*)", re.DOTALL)


class Anchors(NamedTuple):
    """Tokens that are added to the counts and never move. Seeded topic i is topic i."""

    words: Longs
    topics: Longs
    counts: Longs


NO_ANCHORS = Anchors(*np.zeros((3, 0), np.int64))


def read_seed_words(source: Path) -> dict[str, tuple[str, ...]]:
    """Read lines such as `Pneumonia: pna, cxr, chest pain`. Lines that start with # are notes."""
    seeds: dict[str, tuple[str, ...]] = {}
    names: set[str] = set()  # case-folded
    with open_input(source) as stream:
        for number, line in enumerate(read_lines(stream, name=display_name(source)), 1):
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            place, match = f"{display_name(source)}, line {number}", _LINE.match(line)
            words = re.findall(r"[^,;\s]+(?: +[^,;\s]+)*", match[2]) if match else []
            if not (match and words):
                raise InputError(f"{place}: write a topic as `Name: word, word`.")
            if match[1].casefold() in names:
                raise InputError(f"{place}: {match[1]} is named twice; put its words on one line.")
            names.add(match[1].casefold())
            seeds[match[1]] = tuple(words)
    if not seeds:
        raise InputError(f"{display_name(source)} has no topics; write `Name: word, word` lines.")
    return seeds


def with_known_seeds(corpus: Corpus, settings: Settings) -> Settings:
    """The settings with seed words turned into the corpus's terms. Missing ones are reported."""
    if len(settings.seed_words) > settings.n_topics:
        raise InputError(
            f"There are seed words for {len(settings.seed_words)} topics; ask for at least as many."
        )
    known: dict[str, tuple[str, ...]] = {}
    missing = []
    for name, seeds in settings.seed_words.items():
        terms = {seed: _terms_of(seed, corpus) for seed in seeds}
        known[name] = tuple(dict.fromkeys(term for found in terms.values() for term in found))
        if not known[name]:
            raise InputError(
                f"No seed word of {name} ({listed(seeds)}) is among the corpus's terms; "
                "give words that it has, or leave that topic out."
            )
        missing += [f"{seed} ({name})" for seed, found in terms.items() if not found]
    if missing:
        log.info("Seed words that are not among the corpus's terms: %s.", listed(missing, 50))
    return replace(settings, seed_words=known)


def anchors(corpus: Corpus, settings: Settings) -> Anchors:
    """Each seed word weighs as much again as it does in the corpus."""
    positions = corpus.vocabulary.positions
    seeded = enumerate(settings.seed_words.values())
    pairs = [(positions[term], topic) for topic, terms in seeded for term in terms]
    words, topics = np.array(pairs, np.int64).reshape(-1, 2).T
    counts = corpus.vocabulary.term_counts[words]
    return Anchors(*(column[counts > 0] for column in (words, topics, counts)))


def _terms_of(seed: str, corpus: Corpus) -> list[str]:
    positions = corpus.vocabulary.positions
    if seed in positions:
        return [seed]
    return [term for term in corpus.analyzer(seed) if term in positions]
