"""Naming and writing other tools' files of word counts: LDA-C, UCI and Matrix Market."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from topictool.core.outputs import Kind, Output, format_suffix, head_of
from topictool.corpus.bags import Bags, Counts
from topictool.corpus.spool import Spool

FORMATS = ("ldac", "uci", "mm")
MM_BANNER = "%%MatrixMarket matrix coordinate real general"

_ENDINGS = {".ldac": "ldac", ".lda-c": "ldac", ".uci": "uci", ".mm": "mm", ".mtx": "mm"}
_ENTRIES_AT_ONCE = 30_000
# How Matrix Market and UCI files start, and how LDA-C files do.
_SIZES = re.compile(
    rb"(?:%%MatrixMarket .*+\n(?:%.*+\n)*+|(?=(?:\d++ *+\n){3}(?:\d++ \d++ \d|\Z)))"
    rb"\d++\s++(?P<words>[1-9]\d*+)\s++\d"
)
_LDAC = re.compile(rb"(?:0 ?\n)*+(?:\d++ \d++:[\d :\n]*+|0\n|(?<=\n))")


def format_by_ending(path: Path) -> str | None:
    return _ENDINGS.get(format_suffix(path))


def vocabulary_beside(path: Path) -> Path:
    """Where gensim looks for the words of a file of counts."""
    return Path(f"{path}.vocab")


class CountsOutput:
    """A file to be written in one of FORMATS, with its words in vocabulary_beside(path)."""

    def __init__(self, path: Path, form: str, inputs: Sequence[Path]) -> None:
        suffixes = tuple(suffix for suffix, named in _ENDINGS.items() if named == form)
        counts = Kind(f"counts in {form} format", suffixes, _holds_counts, holds_documents=True)
        is_its_vocabulary = partial(_is_vocabulary_of, path)
        words = Kind(f"the vocabulary of {path}", (), is_its_vocabulary, holds_documents=True)
        self.paths, self._form = (path, vocabulary_beside(path)), form
        self._counts, self._words = (
            Output(path, counts, inputs),
            Output(self.paths[1], words, inputs),
        )

    def write(self, words: Sequence[str], bags: Iterable[Bags]) -> None:
        body, n_documents, n_entries = Spool(), 0, 0  # the header needs the totals
        for part in (piece.counts() for whole in bags for piece in whole.pieces(_ENTRIES_AT_ONCE)):
            body.append(b"".join(_document_lines(part, self._form, n_documents + 1)))
            n_documents += len(part.offsets) - 1
            n_entries += len(part.words)
        sizes = f"{n_documents} {len(words)} {n_entries}\n"
        headers = {"ldac": "", "uci": sizes.replace(" ", "\n"), "mm": f"{MM_BANNER}\n{sizes}"}
        with self._words.open() as vocabulary, self._counts.open() as file:
            vocabulary.write("".join(f"{word}\n" for word in words).encode(errors="replace"))
            vocabulary.flush()  # a full disk must show before either file is replaced
            file.write(headers[self._form].encode())
            file.writelines(body.items(bytes))


def _holds_counts(path: Path) -> bool:
    head = head_of(path)
    return bool(_SIZES.match(head) or _LDAC.fullmatch(head))


def _is_vocabulary_of(counts: Path, path: Path) -> bool:
    """A list of words has no mark, so it must lie beside counts and be as long as they say."""
    if not _holds_counts(counts):
        return False
    lines, sizes = path.read_bytes().splitlines(), _SIZES.match(head_of(counts))
    is_list = all(len(line.split()) == 1 for line in lines)
    return is_list and (not sizes or len(lines) == int(sizes["words"]))


def _document_lines(part: Counts, form: str, first_number: int) -> Iterator[bytes]:
    cells = np.column_stack([part.words + (form != "ldac"), part.counts.astype(np.int64)])
    for number, (start, stop) in enumerate(pairwise(part.offsets.tolist()), first_number):
        n = stop - start
        layout = f"{n}{' %d:%d' * n}\n" if form == "ldac" else f"{number} %d %d\n" * n
        yield (layout % tuple(cells[start:stop].ravel().tolist())).encode()
