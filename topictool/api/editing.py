"""The calls that change a model. Each is recorded in it, and can be undone."""

import logging
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

from topictool.api.corpora import as_path
from topictool.api.held import HeldModel, Topic
from topictool.core.errors import UsageError, several, whole
from topictool.core.files import previous_version
from topictool.core.table import Table
from topictool.corpus.documents import Given
from topictool.sources.document import AnyPath, ReadingOptions
from topictool.topics.inference.mixtures import place_documents
from topictool.topics.lda import Lda
from topictool.topics.model import Model
from topictool.topics.storage import models_before_update

log = logging.getLogger(__name__)


class Editing(HeldModel):
    def label(
        self,
        topic: Topic | None = None,
        name: str | None = None,
        *,
        names: Mapping[Any, str] | AnyPath | None = None,
    ) -> None:
        """Name one topic, or many from `names`, which is a mapping or a file."""
        from topictool.topics.labels import Naming, read_namings, relabelled

        if names is None and topic is not None and name is not None:
            names = {topic: name}
        elif names is None or topic is not None:
            raise UsageError("Give `topic` and `name`, or else `names`.")
        namings = (
            [Naming(*pair) for pair in names.items()]
            if isinstance(names, Mapping)
            else read_namings(Path(names))
        )
        after = relabelled(self.fitted, namings)
        if after is self.fitted:
            log.info("No name is new, so %s is unchanged.", self._name)
            return
        for number, (old, new) in enumerate(zip(self.fitted.labels, after.labels, strict=True)):
            if old != new:
                log.info("Topic %d (%s) is now %s.", number, old, new)
        self.fitted = after

    def update(
        self,
        documents: Given,
        *,
        min_documents: int | None = None,
        allow_repeats: bool = False,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Continue the model on new documents and words. The rows say how far each topic moved."""
        from topictool.topics.updating import update_model

        source = self._documents(as_path(documents), options, threads, live=False)
        source.pass_over(*([self._path, previous_version(self._path)] if self._path else []))
        least = None if min_documents is None else whole("min_documents", min_documents)
        model = Lda.needed(self.fitted, "an update")
        self.fitted, table = update_model(model, source, least, allow_repeats)
        self._before_updates.append(model)
        self._inputs = [*self._inputs, *source.files]
        return table

    def merge(
        self, *topics: Topic | Iterable[Topic], label: str | None = None, to: int | None = None
    ) -> Table:
        """Join topics, or with `to` join each of that many themes. Returns old and new numbers."""
        from topictool.topics.editing import merged, merged_down

        model, chosen = Lda.needed(self.fitted, "merging"), _flat(topics)
        if to is not None and (chosen or label is not None):
            raise UsageError("`to` goes with neither `topics` nor `label`.")
        return self._become(merged(model, chosen, label) if to is None else merged_down(model, to))

    def split(
        self,
        topic: Topic,
        documents: Given,
        *,
        into: int = 2,
        seed: int = 0,
        threads: int | None = None,
        **options: Unpack[ReadingOptions],
    ) -> Table:
        """Divide a topic by what its documents say. Returns old and new numbers."""
        from topictool.topics import splitting
        from topictool.topics.labels import find_topic

        model = Lda.needed(self.fitted, "splitting")
        source = self._documents(as_path(documents), options, threads, live=False)
        batches = place_documents(model.by_part, source, "Reading")
        number = find_topic(model, topic)
        return self._become(splitting.split(model, number, batches, into, seed, threads))

    def drop(self, *topics: Topic | Iterable[Topic]) -> Table:
        """Take topics and their words out of every result. Returns old and new numbers."""
        from topictool.topics.editing import dropped

        return self._become(dropped(Lda.needed(self.fitted, "dropping a topic"), _flat(topics)))

    def undo(self) -> Table:
        """Take back the last edit that stands. Returns old and new numbers."""
        from topictool.topics.editing import undone

        before = self.fitted
        saved = models_before_update(self._path, before) if self._path else ()
        numbers = self._become(undone(before, chain(self._before_updates, saved)))
        log.info("Undid edit %d: %s.", len(before.history), before.history[-1].brief)
        return numbers

    def _become(self, after: Model) -> Table:
        from topictool.topics.editing import renumbering_table

        before, self.fitted = self.fitted, after
        return renumbering_table(before, after)


def _flat(topics: Iterable[Topic | Iterable[Topic]]) -> list[Topic]:
    return list(chain.from_iterable(map(several, topics)))
