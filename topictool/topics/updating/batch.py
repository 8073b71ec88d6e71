"""Reading the documents of an update, and choosing the words that they add."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from topictool.core.errors import InputError, counted, listed
from topictool.core.streams import display_name
from topictool.corpus.corpus import Corpus
from topictool.corpus.counting import count_terms
from topictool.corpus.ingest import Size
from topictool.corpus.inputs import Inputs
from topictool.corpus.vocabulary import Vocabulary
from topictool.sources.document import Reading
from topictool.text.confidentiality import in_several_sources
from topictool.text.shard import Shard
from topictool.topics.model import TopicModel
from topictool.topics.updating.repeats import check_counts_are_new, without_repeats

log = logging.getLogger(__name__)

# From this many documents, a new word must be in that many. It is milder than in training,
# since a word's documents may be spread over several batches.
_MIN_DOCUMENTS = {0: 2, 1_000: 3, 5_000: 5}
_MOST_NEW_WORDS = 100_000


def read_batch(
    model: TopicModel,
    inputs: Sequence[Path],
    reading: Reading,
    min_documents: int | None = None,
    allow_repeats: bool = False,
    *,
    threads: int | None = None,
    on_documents: Callable[[int], object] = lambda count: None,
) -> Corpus:
    """The inputs, over those of the model's words that they use and the new words worth adding."""
    model.require_probabilities("an update")
    size = Size()

    def on_shard(shard: Shard) -> None:
        size.add(shard)
        on_documents(len(shard.ids))

    shards = Inputs(inputs, reading).kept_shards(model.analyzer, threads, on_shard)
    names = listed(map(display_name, inputs), 3)
    if not allow_repeats:
        shards = without_repeats(model, shards, names)
    by_size = max(least for n, least in _MIN_DOCUMENTS.items() if size.documents >= n)
    least = min_documents or (2 if model.analyzer.ready_made else by_size)
    vocabulary = _batch_vocabulary(model, shards, least, size.has_passages)
    if not len(vocabulary):
        raise InputError(f"There is no term to learn from in {names}; check the input.")
    if not allow_repeats:
        check_counts_are_new(model, vocabulary, names)
    batch = Corpus(shards, model.analyzer, vocabulary)
    amount = f"{counted(batch.n_documents, 'document')} with {counted(batch.n_tokens, 'token')}"
    empty = sum(int((bags.lengths == 0).sum()) for bags in batch.bags())
    log.info("Read %s%s.", amount, f"; no term is left in {empty:,} of them" if empty else "")
    return batch


def _batch_vocabulary(
    model: TopicModel, shards: Sequence[Shard], least: int, has_passages: bool
) -> Vocabulary:
    known = new = Vocabulary.of_shards([])
    positions, barred, n_unknown = model.vocabulary.positions, set(model.training.too_common), 0
    pieces = (Vocabulary.of_shard(model.analyzer.join_phrases(shard)) for shard in shards)
    for part in count_terms(pieces):
        used = part.term_counts > 0  # a file of counts may list words that it does not use
        is_known = np.array([word in positions for word in part.words], bool)
        is_new = used & ~is_known & np.array([word not in barred for word in part.words], bool)
        n_unknown += int(is_new.sum())
        known = Vocabulary.joined([known, part.where(used & is_known)])
        suitable = part.where(is_new & (part.document_counts >= least))
        new = Vocabulary.joined([new, suitable]).most_frequent(_MOST_NEW_WORDS)
    if has_passages and least > 1:
        new = new.where(in_several_sources(new.words, map(model.analyzer.join_phrases, shards)))
    if n_rare := n_unknown - len(new):
        amount = counted(n_rare, "unknown term")
        log.info("Left out %s in fewer than %d documents; see --min-documents.", amount, least)
    return Vocabulary.joined([known.most_frequent(), new])
