"""Why a document has its mixture: each word's topic, and how sure each proportion is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from topictool.core.arrays import Floats
from topictool.core.errors import counted
from topictool.core.escaping import printable
from topictool.core.machine import Workers
from topictool.core.table import Table
from topictool.core.table_text import Columns, Row, bar
from topictool.sources.document import Document
from topictool.text.analyzer import Span
from topictool.text.negation import PREFIX
from topictool.text.shard import Shard
from topictool.topics.inference.mixtures import (
    COLUMNS,
    LEAST_SHOWN,
    Inferred,
    check_kept,
    note_unread,
    why_unplaced,
)
from topictool.topics.inference.posterior import CREDIBILITY, sample_posterior
from topictool.topics.lda import Lda
from topictool.topics.model import topic_columns

UNKNOWN, IN_DROPPED_TOPIC = "unknown", "dropped topic"

_COLUMNS = [*COLUMNS, "low", "high", "text"]
# Of the terminal's 256: near Okabe and Ito's for colour-blind readers, legible on light and dark.
_COLOURS = [f"38;5;{number}" for number in (32, 166, 35, 169, 136, 99, 37, 160)]
_BOLD, _DIM, _UNDERLINED, _STRUCK_OUT = "1", "2", "4", "9"
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Word(NamedTuple):
    """text[start:end] has a most probable topic, or else a reason why it was dropped."""

    start: int
    end: int
    text: str
    term: str | None
    topic: int | None
    probability: float | None
    dropped: str | None


class Explanation(NamedTuple):
    words: list[Word]
    tokens: int  # terms that the model knows
    unknown: int
    mixture: Floats | None = None  # as `infer` gives it
    low: Floats | None = None  # the ends of each share's interval
    high: Floats | None = None


def explain(model: Lda, document: Document, spans: Sequence[Span]) -> Explanation:
    shard = Shard.of_terms([[span.term for span in spans if span.term]])
    bags = model.vocabulary.encode(shard)
    with Workers(1) as alone:
        context, parts = model.context(shard.of([document]), alone), model.by_part
        (mixture,), (weight,) = model.place_and_weigh(bags, alone, context)
        start = parts.place(bags, alone, context)[0] if model.parts else mixture
    words, counts = np.unique(bags.words, return_counts=True)
    verdicts: dict[int | None, tuple[int | None, float | None, str | None]] = {}
    shares: tuple[Floats, ...] = ()
    if len(words):
        chances = parts.word_probabilities(words.astype(np.int64))
        (prior,) = parts.priors(bags.counts(), context, lambda kernel: kernel)
        intervals, word_topics = sample_posterior(chances, counts, prior, start, model.owners)
        verdicts = dict(zip(words.tolist(), map(_verdict, word_topics), strict=True))
        # The mean of a share that is nearly always 0 can lie outside its central interval.
        low, high = np.minimum(intervals[:, 0], mixture), np.maximum(intervals[:, 1], mixture)
        shares = (mixture, low, high) if weight else ()

    def judged(span: Span) -> Word:
        place = (span.start, span.end, document.text[span.start : span.end], span.term)
        verdict = verdicts.get(model.vocabulary.positions.get(span.term or ""))
        return Word(*place, *verdict or (None, None, span.reason or UNKNOWN))

    sizes = len(bags.words), len(shard.tokens) - len(bags.words)
    return Explanation(list(map(judged, spans)), *sizes, *shares)


def _verdict(chances: Floats) -> tuple[int | None, float | None, str | None]:
    """What a word's chances lack of 1 is in dropped topics."""
    if 1 - chances.sum() > chances.max():
        return None, None, IN_DROPPED_TOPIC
    return int(chances.argmax()), min(round(float(chances.max()), 7), 1.0), None


def explanation_table(model: Lda, documents: Iterable[Document], keep: Sequence[str]) -> Inferred:
    """The form "colour" is the page of the form "table", for a terminal."""
    topics = topic_columns(model.n_topics)
    check_kept(keep, [*_COLUMNS, "words", *topics])
    spread = {"topics": topics} | {end: [f"{k}_{end}" for k in topics] for end in ("low", "high")}

    def batches() -> Iterator[Columns]:
        unread = 0
        for document, spans in model.analyzer.explain_all(documents):
            words, tokens, unknown, *shares = explain(model, document, spans)
            answer = (
                [model.labels[shares[0].argmax()], *shares] if shares[0] is not None else [None] * 4
            )
            kept = (document.columns[name] for name in keep)
            row = (document.id, tokens, unknown, *answer, document.text, *kept)
            yield [*([cell] for cell in row), [[word._asdict() for word in words]]]
            unread += not tokens
        note_unread(unread)

    def tagged(*row: Any) -> list[Row]:
        cells, at = list(row[:-1]), _COLUMNS.index("text")
        cells[at] = _marked_text(cells[at], row[-1], _tagged)
        return [cells]

    def for_programs(table: Table) -> Table:
        return table.reshaped([*_COLUMNS, *keep], tagged, spread=spread)

    def pages(table: Table, *, in_colour: bool = False) -> Table:
        made = ([[_page(row, model.labels, keep, in_colour)]] for row in table)
        return Table((), batches=made)

    forms: dict[str, Callable[[Table], Table]] = {"tsv": for_programs, "csv": for_programs}
    forms |= {"table": pages, "colour": partial(pages, in_colour=True)}
    return Inferred(
        keep, [*_COLUMNS, *keep, "words"], batches=batches(), spread=spread, forms=forms
    )


def _page(row: dict[str, Any], labels: Sequence[str], keep: Sequence[str], in_colour: bool) -> str:
    """A heading, the marked text, and the topics that have a word or a fair share."""
    mixture, used = row["topics"], {word["topic"] for word in row["words"]}
    ranked = (-mixture).argsort(kind="stable").tolist() if row["best"] else []
    topics = [topic for topic in ranked if topic in used or mixture[topic] >= LEAST_SHOWN]
    colours = dict(zip(topics, _COLOURS if in_colour else (), strict=False))
    facts = [counted(row["tokens"], "known term"), f"{row['unknown']:,} unknown"]
    facts += [f"{name} {row[name]}" for name in keep]
    lines = [
        _styled(printable(f"{row['id']}: {', '.join(facts)}"), _BOLD if in_colour else None),
        _marked_text(
            row["text"], row["words"], partial(_coloured, colours) if in_colour else _tagged
        ),
        "",
        f"topic  share  {CREDIBILITY:.0%} interval  {'':20}  label"
        if topics
        else why_unplaced(row["tokens"]),
    ]
    for topic in topics:
        share, low, high = mixture[topic], row["low"][topic], row["high"][topic]
        figures = f"{topic:5}  {share:5.2f}  {low:.2f} to {high:.2f}  {bar(share):20}"
        lines.append(_styled(f"{figures}  {printable(labels[topic])}", colours.get(topic)))
    if topics and (rest := len(labels) - len(topics)):
        share = 1 - mixture[topics].sum()
        lines.append(f"{'':5}  {share:5.2f}  {'':12}  {bar(share):20}  ({counted(rest, 'other')})")
    return "\n".join([*lines, ""])


def _marked_text(text: str, words: list[dict[str, Any]], mark: Callable[[Word, str], str]) -> str:
    pieces, done = [], 0
    for word in (Word(**fields) for fields in words):
        # The terms of an unspaced script overlap, so each shows only what is new.
        shown = _harmless(text[max(done, word.start) : word.end])
        pieces += [_harmless(text[done : word.start]), mark(word, shown)]
        done = max(done, word.end)
    return "".join([*pieces, _harmless(text[done:])]).strip()


def _harmless(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").replace("\t", " ").split("\n")
    return "\n".join(map(printable, lines))


def _tagged(word: Word, shown: str) -> str:
    tag = "?" if word.dropped == UNKNOWN else "-" if word.dropped else word.topic
    return f"{shown}[{tag}, denied]" if _is_denied(word) else f"{shown}[{tag}]"


def _coloured(colours: dict[int, str], word: Word, shown: str) -> str:
    if word.dropped not in (None, UNKNOWN):
        return _styled(shown, _DIM)
    denial = _STRUCK_OUT if _is_denied(word) else None
    if word.topic is None:
        return _styled(shown, _UNDERLINED, denial) + "ˀ"
    colour, number = colours.get(word.topic), str(word.topic).translate(_SUPERSCRIPTS)
    return _styled(shown, colour, denial) + _styled(number, colour)


def _styled(text: str, *codes: str | None) -> str:
    start = "".join(f"\x1b[{code}m" for code in codes if code)
    return f"{start}{text}\x1b[0m" if start else text


def _is_denied(word: Word) -> bool:
    return (word.term or "").startswith(PREFIX) and not word.text.lower().startswith(PREFIX)
