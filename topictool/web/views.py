"""What the front end is told about a model. The report holds it, and the workbench serves it."""

from typing import Any

import numpy as np

from topictool.core.arrays import Singles
from topictool.core.errors import InputError, counted
from topictool.topics import junk
from topictool.topics.coherence import Coherence
from topictool.topics.evaluation import Flags, flag_topics
from topictool.topics.lda import Lda
from topictool.topics.methods import METHODS
from topictool.topics.model import Model, top_words
from topictool.topics.themes import MOST_TOPICS, find_themes
from topictool.web.charts.trends import training_chart

_WORDS_SHOWN = 15
_SLIDER_STEPS = 10
_SEARCHABLE_WORDS = 100_000
_TOPICS_PER_WORD = 12
_LEAST_OF_A_WORD = 0.01
_NEIGHBOURS = 4


def viewable(model: Model) -> Lda:
    if model.n_topics > MOST_TOPICS:
        raise InputError(f"A page holds up to {MOST_TOPICS:,} topics; use `topictool topics`.")
    return Lda.needed(model, "a page")


def topic_list(model: Lda) -> dict[str, Any]:
    """What is known without any work."""
    training, method = model.training, METHODS[model.method]
    steps = counted(training.iterations, method.step, method.steps)
    curve = training_chart(model)
    heading = f"{counted(model.n_topics, 'topic')} in {counted(training.documents, 'document')}"
    size = f"{counted(training.tokens, 'token')} of {counted(len(model.vocabulary), 'term')}"
    return {
        "heading": heading,
        "mark": model.marked().marks[-1],
        "labels": model.labels,
        "shares": [float(f"{share:.4g}") for share in model.shares],
        "edits": [edit.summary for edit in model.history],
        "curve": curve and curve.for_page(),
        "facts": {
            "Method": method.title,
            "Stopped": f"after {steps}: {training.stop_reason}",
            "Corpus": size,
            "Seed": str(training.seed),
        },
    }


def topic_relations(model: Lda, coherence: Coherence | None) -> dict[str, Any]:
    """Themes, neighbours and warnings."""
    alike = model.likeness(model)
    flags = flag_topics(model, alike)
    topics: list[dict[str, Any]] = [
        {"neighbours": _neighbours(alike, topic), "warnings": _warnings(of), "junk": bool(of.junk)}
        for topic, of in enumerate(flags)
    ]
    if coherence:
        ranks = junk.ranks_with_junk_last(coherence.npmi, [of.junk for of in flags])
        scores = zip(
            coherence.npmi.round(3).tolist(), ranks, coherence.missing.tolist(), strict=True
        )
        for topic, (npmi, rank, missing) in zip(topics, scores, strict=True):
            topic |= {"coherence": npmi, "rank": rank, "missing": missing}
    return {"topics": topics, "themes": [theme._asdict() for theme in find_themes(model)]}


def topic_words(model: Lda, topic: int) -> dict[str, Any]:
    """Its ranking at every stop of the slider, by Sievert and Shirley's relevance."""
    vocabulary, column = model.vocabulary, np.array(model.weights[:, topic])
    used = np.flatnonzero(column > 0) if column.any() else np.zeros(1, np.int64)
    counts = np.maximum(vocabulary.term_counts[used], 1).astype(np.float32)
    powers = np.linspace(-1, 0, _SLIDER_STEPS + 1, dtype=np.float32)
    ranked = used[top_words((column[used] * counts ** powers[:, None]).T, _WORDS_SHOWN)]
    words, positions = np.unique(ranked, return_inverse=True)
    inside = column[words].astype(np.float64).round(1).tolist()
    rows = zip(
        vocabulary.at(words).words, inside, vocabulary.term_counts[words].tolist(), strict=True
    )
    return {"words": list(rows), "rankings": positions.reshape(ranked.shape).tolist()}


def search_index(model: Lda) -> list[list[Any]]:
    """From the commonest word down: its spelling, its count, then topic, percent, topic, ..."""
    vocabulary, index = model.vocabulary, []
    common = np.argsort(-vocabulary.term_counts, kind="stable")[:_SEARCHABLE_WORDS]
    for words in np.array_split(common, len(common) * model.n_topics // (1 << 20) + 1):
        rows, counts = model.weights[words], vocabulary.term_counts[words]
        best = top_words(rows.T, _TOPICS_PER_WORD)
        uses = np.take_along_axis(rows, best, 1)
        parts = uses / np.maximum(counts, 1)[:, None]
        pairs = np.stack([best, np.rint(100 * parts).astype(int)], 2).reshape(len(words), -1)
        lengths = 2 * ((parts >= _LEAST_OF_A_WORD) & (uses >= np.minimum(1, uses[:, :1]))).sum(
            axis=1
        )
        for word, count, row, length in zip(
            words, counts.tolist(), pairs.tolist(), lengths, strict=True
        ):
            index.append([vocabulary.words[word], count, *row[:length]])
    return index


def _neighbours(alike: Singles, topic: int) -> list[int]:
    nearest = np.argsort(-alike[topic], kind="stable")[: _NEIGHBOURS + 1].tolist()
    return [other for other in nearest if other != topic][:_NEIGHBOURS]


def _warnings(flags: Flags) -> list[str]:
    warnings = []
    if flags.duplicate_of is not None:
        warnings.append(f"It nearly repeats topic {flags.duplicate_of}.")
    if flags.junk:
        warnings.append(f"It is junk: {junk.KINDS[flags.junk]}.")
    return warnings
