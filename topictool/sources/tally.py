"""What the user should know of a reading: the files left out, empty files and repeats."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator

from topictool.core.errors import Names, counted
from topictool.sources.document import Document

_TEXTS_REMEMBERED = 250_000

_log = logging.getLogger(__name__)


class Tally:
    def __init__(self) -> None:
        self.documents = 0
        self.skipped: defaultdict[str, Names] = defaultdict(Names)  # by reason
        self.textless = Names()
        self.unanswered = 0  # cells such as n/a
        self._repeats = Names()
        self._hashes: set[int] = set()
        self._said: set[str] = set()

    def count(self, documents: Iterable[Document]) -> Iterator[Document]:
        hashes = self._hashes
        for document in documents:
            self.documents += 1
            fingerprint = hash(document.text)
            if fingerprint in hashes:
                self._repeats.add(document.id)
            elif document.text and len(hashes) < _TEXTS_REMEMBERED:
                hashes.add(fingerprint)
            yield document

    def skip(self, name: str, reason: str) -> None:
        self.skipped[reason].add(name)

    def say_once(self, place: str, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            _log.info(f"{place}: {notice}")

    def skips(self) -> str:
        """A sentence, or nothing if no file was skipped."""
        reasons = [
            f"{names.count:,} {reason} ({names.worded()})" for reason, names in self.skipped.items()
        ]
        return f"Skipped {'; '.join(reasons)}." if reasons else ""

    def report(self) -> None:
        if self.skipped:
            _log.info(self.skips())
        if self.textless.count:
            files = counted(self.textless.count, "file")
            _log.info(f"No text in {files}: {self.textless.worded(20)}.")
        if self.unanswered:
            cells = counted(self.unanswered, "cell")
            _log.info(f'Took {cells} with only "n/a", "none" or the like as empty.')
        if self._repeats.count:
            bound = "at least " if len(self._hashes) == _TEXTS_REMEMBERED else ""
            repeats = counted(self._repeats.count, "exact duplicate")
            _log.info(f"Kept {bound}{repeats} ({self._repeats.worded()}).")
