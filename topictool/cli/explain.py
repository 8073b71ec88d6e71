"""`topictool infer --explain`: each document with its words marked by topic."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from topictool.cli.reading import check_kept
from topictool.cli.rows import RowWriter, bar
from topictool.core.errors import counted
from topictool.core.escaping import printable
from topictool.core.numbers import rounded
from topictool.sources.document import Reading
from topictool.text.negation import PREFIX
from topictool.topics.inference.explaining import Explanation, Word, explain_inputs
from topictool.topics.inference.posterior import CREDIBILITY
from topictool.topics.model import TopicModel, topic_columns

_FIELDS = ["id", "tokens", "unknown", "best", "topics", "low", "high", "text"]
_LEAST_SHOWN = 0.02
# Of the terminal's 256: near Okabe and Ito's for colour-blind readers, legible on light and dark.
_COLOURS = (32, 166, 35, 169, 136, 99, 37, 160)
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def print_explanations(
    model: TopicModel, inputs: Sequence[Path], reading: Reading, output_format: str
) -> int:
    """Returns the number of documents that had no known word."""
    explanations = explain_inputs(model, inputs, reading)
    check_kept(reading, [*_FIELDS, "words", *topic_columns(model.n_topics)])
    write: Callable[[Explanation], None]
    if output_format == "table":
        write = partial(_print_page, model, reading.keep)
    elif output_format == "jsonl":
        write = partial(_print_json, model, reading.keep)
    else:
        write = _row_printer(model, reading.keep, output_format)
    unread = 0
    for explanation in explanations:
        write(explanation)
        unread += not explanation.tokens
    return unread


def _record(model: TopicModel, keep: Sequence[str], found: Explanation) -> dict[str, Any]:
    best = model.labels[found.mixture.argmax()]
    answer = [best, *rounded([found.mixture, *found.intervals.T]).tolist()]
    document, marked = found.document, answer if found.tokens else [None] * len(answer)
    cells = [document.id, found.tokens, found.unknown, *marked, document.text]
    return dict(zip(_FIELDS, cells, strict=True)) | {name: document.columns[name] for name in keep}


def _print_json(model: TopicModel, keep: Sequence[str], found: Explanation) -> None:
    words = [word._asdict() for word in found.words]
    click.echo(json.dumps(_record(model, keep, found) | {"words": words}))


def _row_printer(
    model: TopicModel, keep: Sequence[str], output_format: str
) -> Callable[[Explanation], None]:
    topics = topic_columns(model.n_topics)
    ends = {end: [f"{topic}_{end}" for topic in topics] for end in ("low", "high")}
    writer = RowWriter([*_FIELDS, *keep], output_format, spread={"topics": topics, **ends})
    writer.write([])

    def write(found: Explanation) -> None:
        record = _record(model, keep, found) | {"text": _marked_text(found, _tagged)}
        writer.write([list(record.values())])

    return write


def _print_page(model: TopicModel, keep: Sequence[str], found: Explanation) -> None:
    """For people: a heading, the marked text, and the topics that it shows."""
    topics = _shown_topics(found)
    colours = dict(zip(topics, _COLOURS, strict=False))
    in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    facts = [counted(found.tokens, "known term"), f"{found.unknown:,} unknown"]
    facts += [f"{name} {found.document.columns[name]}" for name in keep]
    lines = [
        click.style(printable(f"{found.document.id}: {', '.join(facts)}"), bold=True),
        _marked_text(found, partial(_coloured, colours) if in_colour else _tagged),
        "",
        *(_topic_lines(model, found, topics, colours) if topics else ["(no known words)"]),
    ]
    click.echo("\n".join(lines) + "\n", color=in_colour)


def _shown_topics(found: Explanation) -> list[int]:
    """From the largest down: the topics that have a word or a fair share."""
    used = {word.topic for word in found.words}
    ranked = (-found.mixture).argsort(kind="stable").tolist() if found.tokens else []
    return [topic for topic in ranked if topic in used or found.mixture[topic] >= _LEAST_SHOWN]


def _topic_lines(
    model: TopicModel, found: Explanation, topics: list[int], colours: dict[int, int]
) -> list[str]:
    lines = [f"topic  share  {CREDIBILITY:.0%} interval  {'':20}  label"]
    for topic in topics:
        share, (low, high) = found.mixture[topic], found.intervals[topic]
        figures = f"{topic:5}  {share:5.2f}  {low:.2f} to {high:.2f}  {bar(share):20}"
        line = f"{figures}  {printable(model.labels[topic])}"
        lines.append(click.style(line, fg=colours.get(topic)))
    if rest := model.n_topics - len(topics):
        share = 1 - found.mixture[topics].sum()
        lines.append(f"{'':5}  {share:5.2f}  {'':12}  {bar(share):20}  ({counted(rest, 'other')})")
    return lines


def _marked_text(found: Explanation, mark: Callable[[Word, str], str]) -> str:
    text, pieces, done = found.document.text, [], 0
    for word in found.words:
        # The terms of an unspaced script overlap, so each shows only what is new.
        shown = _harmless(text[max(done, word.start) : word.end])
        pieces += [_harmless(text[done : word.start]), mark(word, shown)]
        done = max(done, word.end)
    return "".join([*pieces, _harmless(text[done:])]).strip()


def _harmless(text: str) -> str:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").replace("\t", " ").split("\n")
    return "\n".join(map(printable, lines))


def _tagged(word: Word, shown: str) -> str:
    tag = "-" if word.term is None else "?" if word.topic is None else word.topic
    return f"{shown}[{tag}{', denied' * _is_denied(word)}]"


def _coloured(colours: dict[int, int], word: Word, shown: str) -> str:
    if word.term is None:
        return click.style(shown, dim=True)
    denied = _is_denied(word) or None
    if word.topic is None:
        return click.style(shown, underline=True, strikethrough=denied) + "ˀ"
    colour, number = colours.get(word.topic), str(word.topic).translate(_SUPERSCRIPTS)
    return click.style(shown, fg=colour, strikethrough=denied) + click.style(number, fg=colour)


def _is_denied(word: Word) -> bool:
    return (word.term or "").startswith(PREFIX) and not word.text.lower().startswith(PREFIX)
