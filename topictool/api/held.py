"""What all the calls of a model share: its file, and its way of reading documents."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from topictool.api.corpora import reading_of
from topictool.core.errors import several
from topictool.core.files import exclusive
from topictool.corpus.documents import Documents, Given
from topictool.sources.document import AnyPath
from topictool.topics.history import UNDOABLE_UPDATES
from topictool.topics.model import Model
from topictool.topics.storage import model_output, save_model

type Topic = int | str  # a number or a label


class HeldModel:
    def __init__(
        self, fitted: Model, path: Path | None = None, inputs: Sequence[Path] = ()
    ) -> None:
        self.fitted, self._path, self._inputs = fitted, path, inputs
        self._before_updates = deque[Model](maxlen=UNDOABLE_UPDATES)

    def save(self, path: AnyPath) -> None:
        """Write the model atomically. A model already there is kept as NAME.previous."""
        output = model_output(Path(path), self._inputs)
        with exclusive(output.path):
            save_model(self.fitted, output)
        self._path = output.path

    @property
    def _name(self) -> str:
        return str(self._path or "the model")

    def _documents(
        self,
        given: Given,
        options: Mapping[str, Any],
        threads: int | None,
        cluster: str | None = None,
        *,
        live: bool = True,
    ) -> Documents:
        words, reading = (
            self.fitted.vocabulary.words,
            replace(reading_of(options), wanted=self.fitted.covariates),
        )
        return Documents(
            given, reading, threads=threads, cluster=cluster, live=live, model_words=words
        )

    def _files(self, documents: Documents | None) -> list[Path]:
        """All that an output is made from."""
        return [*several(self._path), *self._inputs, *(documents.files if documents else ())]
