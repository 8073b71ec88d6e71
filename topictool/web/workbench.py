"""What the workbench answers and does. server.py carries it over HTTP."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import RLock
from typing import Any

from topictool.core.errors import InputError
from topictool.core.files import exclusive
from topictool.corpus.documents import Documents
from topictool.topics import editing, splitting
from topictool.topics.coherence import Cooccurrences
from topictool.topics.labels import Naming, find_topic, relabelled
from topictool.topics.lda import Lda
from topictool.topics.model import Model
from topictool.topics.parts import DROPPED
from topictool.topics.storage import load_model, model_output, models_before_update, save_model
from topictool.web import views
from topictool.web.findings import Findings, Questions
from topictool.web.shelf import Shelf, signatures

_TOKENS_FOR_COHERENCE = 500_000


class OutdatedError(InputError):
    """The page that asks has not seen the model's last change."""


@dataclass(frozen=True)
class Edition:
    """One version of the model. What takes work is found when it is first asked for."""

    model: Lda
    version: str
    shelf: Shelf | None
    questions: Questions

    def topic_list(self) -> dict[str, Any]:
        has = {"documents": len(self.shelf or ()), "findings": bool(self.questions.columns)}
        has["effects"] = bool(self.questions.formula)
        parts: list[list[int]] = [[] for _ in self.model.labels]  # by which a page follows a topic
        for owner, signature in zip(self.model.owners, signatures(self.model), strict=True):
            if owner != DROPPED:
                parts[owner].append(signature)
        return views.topic_list(self.model) | {"version": self.version, "parts": parts} | has

    @cached_property
    def relations(self) -> dict[str, Any]:
        if not self.shelf:
            return views.topic_relations(self.model, None)
        counter = Cooccurrences.of_model(self.model)
        counter.add(self.shelf.sample(_TOKENS_FOR_COHERENCE))
        return views.topic_relations(self.model, counter.coherence())

    @cached_property
    def index(self) -> list[list[Any]]:
        return views.search_index(self.model)

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.model, self.questions, self.shelf.batches() if self.shelf else ())


class Workbench:
    """The file is the only truth: each request starts from what it holds then."""

    def __init__(
        self, model: Lda, path: Path, documents: Documents | None, questions: Questions
    ) -> None:
        self.path, self._lock = path, RLock()
        self._threads = documents.threads if documents else None
        version, saved = _version_of(path), load_model(path)
        if saved.marked().marks != model.marked().marks:
            raise InputError(f"{path} lacks this model's last changes; `save` it first.")
        shelf = Shelf(model, documents) if documents else None
        self.edition = Edition(model, version, shelf, questions)
        if questions.columns:
            self.edition.findings.of_model()  # so that a bad column is refused now
        if shelf:
            self._rehearse(shelf)

    def at(self, version: str | None = None) -> Edition:
        """The present edition, which must be the `version` that the page has, if any."""
        with self._lock:
            if (now := _version_of(self.path)) != self.edition.version:
                self._take(self._opened(), now)
            if version not in (None, now):
                raise OutdatedError("The model was changed elsewhere. This is how it is now.")
            return self.edition

    def edit(self, version: str, action: str, asked: Mapping[str, Any]) -> dict[str, Any]:
        """Make and save one edit, unless the model has changed since `version`."""
        with self._lock, exclusive(self.path):
            before = self.at(version).model
            after = views.viewable(self._edited(before, action, asked))
            if after is not before:
                save_model(after, model_output(self.path))
                self._take(after, _version_of(self.path))
            moves = editing.moves_between(before, after)
            return {"model": self.edition.topic_list(), "moves": moves}

    def _rehearse(self, shelf: Shelf) -> None:
        """Split a large topic and a small one for nothing, so that no click waits for compiling."""
        model = self.edition.model
        for topic in {int(model.sizes.argmax()), int(model.sizes.argmin())}:
            with suppress(InputError):
                shelf.following(self._split(model, shelf, topic, 2))

    def _split(self, model: Lda, shelf: Shelf, topic: int, into: int) -> Lda:
        batch = shelf.by_part(find_topic(model, topic), splitting.LEAST_SHARE)
        return splitting.split(model, topic, [batch], into, 0, self._threads)

    def _edited(self, model: Lda, action: str, asked: Mapping[str, Any]) -> Model:
        match action, asked:
            case "label", {"topic": int(topic), "name": str(name)}:
                return relabelled(model, [Naming(topic, name)])
            case "merge", {"topics": list(topics), "name": str(name)}:
                return editing.merged(model, topics, name.strip() or None)
            case "drop", {"topics": list(topics)}:
                return editing.dropped(model, topics)
            case "split", {"topic": int(topic), "into": int(into)} if shelf := self.edition.shelf:
                return self._split(model, shelf, topic, into)
            case "undo", _:
                return editing.undone(model, models_before_update(self.path, model))
        raise InputError("There is no such edit.")

    def _opened(self) -> Lda:
        """A vectorizer that runs code is not in the file, so it is carried over."""
        model = views.viewable(load_model(self.path))
        return replace(
            model, analyzer=model.analyzer.given(self.edition.model.analyzer.own_vectorizer)
        )

    def _take(self, model: Lda, version: str) -> None:
        shelf = self.edition.shelf and self.edition.shelf.following(model)
        self.edition = replace(self.edition, model=model, version=version, shelf=shelf)


def _version_of(path: Path) -> str:
    """Every save makes a new file."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}; put it back.") from error
    return f"{status.st_ino:x}-{status.st_mtime_ns:x}-{status.st_size:x}"
