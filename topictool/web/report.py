"""The report: a page that holds all that it shows."""

from collections.abc import Iterator
from typing import Any

from topictool.core.errors import InputError
from topictool.corpus.documents import Documents
from topictool.sources.passages import passages
from topictool.text.analyzer import texts_of
from topictool.text.shard import Shard
from topictool.topics.coherence import Cooccurrences
from topictool.topics.inference.mixtures import place_shards
from topictool.topics.inference.typical import BestExamples, Example
from topictool.topics.labels import identifying_words
from topictool.topics.lda import Lda
from topictool.web import views
from topictool.web.excerpts import excerpt, in_pieces, telling_words
from topictool.web.findings import Findings, Questions
from topictool.web.page import render_page

_EXCERPTS_PER_TOPIC = 3


def render_report(
    model: Lda, title: str, documents: Documents | None, questions: Questions, with_excerpts: bool
) -> str:
    """It reads the documents once."""
    counter = Cooccurrences.of_model(model)
    best = BestExamples(range(model.n_topics), _EXCERPTS_PER_TOPIC) if with_excerpts else None
    findings = None
    if documents:
        if best or (questions.columns and model.reads_text):
            documents.require_text()
        shards = _surveyed(model, documents, counter, best)
        if questions.columns:
            findings = Findings(model, questions, place_shards(model, shards, documents.threads))
        for _ in shards:
            pass
    topics = range(model.n_topics)
    data = {
        "model": views.topic_list(model)
        | {"findings": bool(findings), "effects": bool(questions.formula)},
        "relations": views.topic_relations(model, counter.coherence() if documents else None),
        "words": [views.topic_words(model, topic) for topic in topics],
        "top": identifying_words(model),
        "index": views.search_index(model),
        "findings": findings and findings.of_model(),
        "charts": findings and [findings.of_topic(topic) for topic in topics],
        "excerpts": best
        and [[_quoted(model, k, each) for each in best.of_topic[k]] for k in topics],
    }
    return render_page(title, data)


def _surveyed(
    model: Lda, documents: Documents, counter: Cooccurrences, best: BestExamples | None
) -> Iterator[Shard]:
    any_known = False
    for shard in documents.shards(model.analyzer, "Reading"):
        any_known = any_known or len(model.vocabulary.encode(shard).words) > 0
        counter.add(shard)
        if best:
            for batch in place_shards(model, [_in_passages(model, shard)], documents.threads):
                best.add(batch)
        yield shard
    if not any_known:
        raise InputError(
            "No document has a word that the model knows; check `documents` and `model`."
        )


def _in_passages(model: Lda, shard: Shard) -> Shard:
    """A page cannot hold whole books, so it quotes paragraphs."""
    if shard.passages:
        return shard
    cut = list(passages(shard.documents, "paragraphs"))
    return model.analyzer.finish(model.analyzer.analyse(texts_of(cut))).of(cut)


def _quoted(model: Lda, topic: int, example: Example) -> dict[str, Any]:
    passage, mixture = example.document, example.mixture
    marks = telling_words(model, topic, passage.text, mixture, whole=True)
    quoted = excerpt(passage.source or passage.id, round(mixture[topic], 3), passage.text, marks)
    return quoted | ({"whole": in_pieces(passage.text, marks)} if quoted["cut"] else {})
