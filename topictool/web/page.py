"""The report: a model's figures, and the page that shows them."""

import base64
import hashlib
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Floats, Singles
from topictool.core.errors import InputError, counted
from topictool.corpus.documents import Documents
from topictool.text.shard import Shard
from topictool.topics import junk
from topictool.topics.coherence import Coherence, Cooccurrences
from topictool.topics.evaluation import Flags, flag_topics
from topictool.topics.inference.mixtures import place_shards
from topictool.topics.lda import Lda
from topictool.topics.methods import METHODS
from topictool.topics.model import Model, top_words
from topictool.topics.trends.grouping import Grouping
from topictool.topics.trends.shares import Trends, TrendTally
from topictool.web import asset, render
from topictool.web.chart import report_plots
from topictool.web.excerpts import Excerpts
from topictool.web.topic_map import SIDE, place_topics

TOPIC_LIMIT = 2000
TREND_LIMIT = 500_000  # groups times topics

_WORDS_SHOWN = 15
_SLIDER_STEPS = 10
_SEARCHABLE_WORDS = 100_000
_TOPICS_PER_WORD = 6
_LEAST_OF_A_WORD = 0.01
_NEIGHBOURS = 3
_NAMED_ON_MAP = 40  # with more topics than this, the map has room only for numbers


class Survey(NamedTuple):
    """All that the report takes from documents."""

    coherence: Coherence | None = None
    trends: Trends | None = None
    excerpts: Excerpts | None = None


def reportable(model: Model) -> Lda:
    if model.n_topics > TOPIC_LIMIT:
        raise InputError(f"A report holds up to {TOPIC_LIMIT:,} topics; use `topictool topics`.")
    return Lda.needed(model, "a report")


def survey_documents(
    model: Lda, documents: Documents, grouping: Grouping | None, with_excerpts: bool
) -> Survey:
    """It reads them once."""
    counter = Cooccurrences.of_model(model)
    excerpts = Excerpts(model, documents.threads) if with_excerpts else None
    if excerpts or (grouping and model.reads_text):
        documents.require_text()

    def shards() -> Iterator[Shard]:
        any_known = False
        for shard in documents.shards(model.analyzer, "Reading"):
            any_known = any_known or len(model.vocabulary.encode(shard).words) > 0
            counter.add(shard)
            if excerpts:
                excerpts.add(shard.documents)
            yield shard
        if not any_known:
            raise InputError(
                "No document has a word that the model knows; check `documents` and `model`."
            )

    trends = None
    if grouping:
        batches = place_shards(model, shards(), documents.threads)
        trends = TrendTally(model.n_topics, grouping).trends(batches)
    else:
        deque(shards(), maxlen=0)
    return Survey(counter.coherence(), trends, excerpts)


def render_report(model: Lda, title: str, survey: Survey) -> str:
    """One HTML page, whose policy lets it run its own script and style and fetch nothing."""
    topics = _topics(model, survey)
    npmi = survey.coherence.npmi if survey.coherence else None
    data = {
        "topics": topics,
        "named": model.n_topics <= _NAMED_ON_MAP,
        "vocabulary": _search_index(model),
        "trends": survey.trends and _trends(survey.trends),
    }
    script, style = asset("report.js"), asset("report.css")
    return render(
        "report.html.jinja",
        title=title,
        model=model,
        method=METHODS[model.method],
        survey=survey,
        data=data,
        plots=report_plots(model.training.curve, survey.trends, npmi),
        by_size=np.argsort(-model.shares, kind="stable").tolist(),
        side=SIDE,
        counted=counted,
        script=script,
        style=style,
        digest=_digest,
    )


def _topics(model: Lda, survey: Survey) -> list[dict[str, Any]]:
    alike = model.likeness(model)
    margin = min(30, 85 / model.n_topics**0.5) if model.n_topics <= _NAMED_ON_MAP else 1.5
    centres, radii = place_topics(alike, model.shares, margin)
    circles, words = np.column_stack([centres, radii]).round(1).tolist(), _words(model)
    flags, coherence = flag_topics(model, alike), survey.coherence
    ranks = (
        junk.ranks_with_junk_last(coherence.npmi, [f.junk for f in flags]) if coherence else None
    )
    return [
        {
            "label": label,
            "share": float(f"{model.shares[topic]:.4g}"),
            "circle": circles[topic],
            "neighbours": _neighbours(alike, topic),
            "warnings": _warnings(flags[topic]),
            "junk": bool(flags[topic].junk),
            "rank": ranks and ranks[topic],
            "coherence": coherence and round(float(coherence.npmi[topic]), 3),
            "missing": coherence and int(coherence.missing[topic]),
            "excerpts": survey.excerpts and survey.excerpts.of_topic(topic),
            **words[topic],
        }
        for topic, label in enumerate(model.labels)
    ]


def _words(model: Lda) -> list[dict[str, Any]]:
    """Each topic's ranking at every stop of the slider, by Sievert and Shirley's relevance."""
    counts = np.maximum(model.vocabulary.term_counts, 1).astype(np.float32)
    powers = np.linspace(-1, 0, _SLIDER_STEPS + 1, dtype=np.float32)
    rankings = [top_words(model.weights, _WORDS_SHOWN, counts**power) for power in powers]
    described = []
    for topic, ranked in enumerate(np.stack(rankings, axis=1)):
        words, positions = np.unique(ranked, return_inverse=True)
        rows = model.weights[words].astype(np.float64)
        inside, overall = rows[:, topic].round(1).tolist(), rows.sum(axis=1).round(1).tolist()
        spellings = [model.vocabulary.words[word] for word in words]
        described.append(
            {
                "words": list(zip(spellings, inside, overall, strict=True)),
                "rankings": positions.reshape(ranked.shape).tolist(),
            }
        )
    return described


def _search_index(model: Lda) -> list[list[Any]]:
    """From the commonest word down: its spelling, its count, then topic, percent, topic, ..."""
    vocabulary, index = model.vocabulary, []
    common = np.argsort(-vocabulary.term_counts, kind="stable")[:_SEARCHABLE_WORDS]
    for words in np.array_split(common, len(common) * model.n_topics // (1 << 20) + 1):
        rows = model.weights[words]
        best = top_words(rows.T, _TOPICS_PER_WORD)
        parts = np.take_along_axis(rows, best, 1) / np.maximum(rows.sum(1, keepdims=True), 1e-30)
        pairs = np.stack([best, np.rint(100 * parts).astype(int)], 2).reshape(len(words), -1)
        lengths = 2 * (parts >= _LEAST_OF_A_WORD).sum(axis=1)
        for word, row, length in zip(words.tolist(), pairs.tolist(), lengths, strict=True):
            index.append([vocabulary.words[word], int(vocabulary.term_counts[word]), *row[:length]])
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


def _trends(trends: Trends) -> dict[str, Any]:
    if trends.shares.size > TREND_LIMIT:
        raise InputError(
            f"{len(trends.shares):,} groups are too many for a report on this model;"
            " choose a column with fewer, or a longer `per`."
        )
    groups, shown = trends.groups, np.flatnonzero(trends.documents)
    tables: dict[str, Floats] = {"shares": trends.shares, "low": trends.low, "high": trends.high}
    return {
        "names": [groups.names[group] or "(none)" for group in shown],
        "documents": trends.documents[shown].tolist(),
        **{name: table[shown].T.round(4).tolist() for name, table in tables.items()},
    }


def _digest(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
