"""Reading counts: a matrix, or LDA-C, UCI and Matrix Market files of any size and order."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from topictool.core.arrays import Floats, Longs, offsets_of
from topictool.core.errors import InputError, counted
from topictool.core.machine import memory_limit
from topictool.core.streams import STDIN, display_name, open_input, read_faults
from topictool.core.text import read_lines
from topictool.corpus.bags import Bags
from topictool.corpus.count_files import MM_BANNER, vocabulary_beside
from topictool.corpus.spool import Spool
from topictool.corpus.word_lists import WordList, read_word_list
from topictool.sources.document import Document, Reading
from topictool.sources.memory import CountMatrix, as_term
from topictool.text.shard import Shard

_ANY_BANNER = re.compile(
    r"%%matrixmarket matrix (coordinate|array)"
    r" (real|double|(?:unsigned-)?integer|pattern) (general|symmetric)"
)
_LDAC_LINE = re.compile(r"\s*(\d{1,9})((?:\s+\d{1,18}:\d{1,18}(?:\.0*)?)*+)\s*", re.ASCII)
_BLOCK_LINES = 30_000
_SHARD_TOKENS, _MATRIX_SHARD_TOKENS = 300_000, 1_000_000
_MOST_DOCUMENTS = 2_000_000_000
_MOST_GROUPS = 100_000  # of neighbouring documents, whose sizes decide where shards are cut
_TOKEN_BYTES, _DOCUMENT_BYTES = 16, 200

type Lines = Iterator[tuple[int, str]]
type Batch = list[Document]


def read_counts(
    source: Path,
    form: str,
    reading: Reading,
    batched: Callable[[Iterator[Document]], Iterator[Batch]],
) -> Iterator[Shard]:
    """The documents of a file of counts, exactly as they are. Only LDA-C is read as it comes."""
    name, words_path = display_name(source), _words_path(source, reading)
    listed = read_word_list(words_path, reading.encoding)
    is_beside = words_path.resolve() == vocabulary_beside(source).resolve()
    lines = _filled_lines(source)
    if form == "ldac":
        words = _ldac_words(listed, words_path, source, is_beside)
        documents = (Document(f"{name}:{number}", line) for number, line in lines)
        for batch in filter(None, batched(documents)):
            entries = _ldac_entries(batch, len(words))
            ids = (document.id for document in batch)
            yield from _shards(entries, len(batch), ids, words, name)
    else:
        n_documents, n_words, blocks = _read_entries(lines, name, form, reading.transpose)
        words = _fitted_words(listed, name, n_documents, n_words, is_beside)
        ids = (f"{name}:{number}" for number in range(1, n_documents + 1))
        for n_in_run, entries in _by_document(blocks, n_documents):
            yield from _shards(entries, n_in_run, ids, words, name)


def matrix_shards(matrix: CountMatrix, model_words: Sequence[str] | None = None) -> Iterator[Shard]:
    """The rows as documents. Columns that have no names are the model's words, or x0, x1, ..."""
    from scipy import sparse

    counts = matrix.counts if sparse.issparse(matrix.counts) else np.asarray(matrix.counts)
    if counts.dtype.kind not in "biuf":
        raise InputError("A matrix must hold counts; of a table of text, give just the one column.")
    counts = sparse.csr_array(counts, dtype=np.float64)
    words = _column_words(matrix.words, counts.shape[1], model_words)
    if not np.all((counts.data >= 0) & (counts.data == counts.data.round())):
        raise InputError("Counts must be whole numbers from 0 up, not weights such as TF-IDF.")
    if counts.data.sum() * _TOKEN_BYTES > memory_limit():
        raise InputError("The matrix counts more tokens than memory holds; give fewer rows.")
    tokens = np.repeat(counts.indices.astype(np.int32), counts.data.astype(np.int64))
    bags, stop = Bags(tokens, offsets_of(counts.sum(axis=1).astype(np.int64))), 0
    for part in bags.pieces(_MATRIX_SHARD_TOKENS):
        start, stop = stop, stop + len(part)
        ids = list(map(str, range(start, stop)))
        shard = Shard(ids, words, part.words, part.offsets, ordered=False)
        yield shard.of(matrix.documents[start:stop]) if matrix.documents else shard


def _column_words(
    given: Iterable[str] | Path | None, n_columns: int, model_words: Sequence[str] | None
) -> list[str]:
    unnamed = [f"x{column}" for column in range(n_columns)]
    if isinstance(given, Path):
        given = read_word_list(given, None).words
    # A model that was trained on unnamed columns goes by position.
    if given is None or (model_words == unnamed and "x0" not in given):
        given = model_words or unnamed
    words = list(map(as_term, given))
    if len(words) != n_columns or "" in words:
        raise InputError(
            f"The matrix has {n_columns:,} columns and the vocabulary {sum(map(bool, words)):,}"
            " words; give a `vocabulary` with a word for each column."
        )
    return words


def _by_document(blocks: Iterable[Longs], n_documents: int) -> Iterator[tuple[int, Longs]]:
    """Sort entries on disk into runs of documents, and yield each run's size and entries."""
    width = 1 + n_documents // _MOST_GROUPS
    weights = np.full(-(-n_documents // width), width * _DOCUMENT_BYTES / _TOKEN_BYTES)
    spool, spans = Spool(), []
    for block in blocks:
        np.add.at(weights, block[:, 0] // width, np.maximum(block[:, 2], 1.0))
        spool.append(block[np.argsort(block[:, 0], kind="stable")].T.tobytes())
        spans.append((block[:, 0].min(), block[:, 0].max()))
    stored = spool.items(lambda record: np.frombuffer(record, np.int64).reshape(3, -1))
    lowest, highest = np.reshape(spans, (-1, 2)).T
    runs = (weights.cumsum() - weights) // _SHARD_TOKENS
    starts = np.flatnonzero(np.diff(runs, prepend=-1)) * width
    for start, stop in pairwise([*starts.tolist(), n_documents]):
        parts = [np.empty((0, 3), np.int64)]
        for index in np.flatnonzero((lowest < stop) & (highest >= start)).tolist():
            columns = stored[index]
            first, last = np.searchsorted(columns[0], [start, stop])
            parts.append(columns[:, first:last].T - np.array([start, 0, 0], np.int64))
        yield stop - start, np.concatenate(parts)


def _shards(
    entries: Longs, n_documents: int, ids: Iterator[str], words: list[str], name: str
) -> Iterator[Shard]:
    """From rows of (document, word, count), in any order."""
    needed = entries[:, 2].sum(dtype=float) * _TOKEN_BYTES + n_documents * _DOCUMENT_BYTES
    if needed > memory_limit():
        raise InputError(f"{name} has documents with more tokens than memory holds; check them.")
    entries = entries[np.argsort(entries[:, 0], kind="stable")]
    lengths = np.bincount(entries[:, 0], entries[:, 2], n_documents).astype(np.int64)
    bags = Bags(np.repeat(entries[:, 1].astype(np.int32), entries[:, 2]), offsets_of(lengths))
    for part in bags.pieces(2 * _SHARD_TOKENS):
        yield Shard(list(islice(ids, len(part))), words, part.words, part.offsets, ordered=False)


def _filled_lines(source: Path) -> Lines:
    with open_input(source) as stream:
        lines = read_lines(stream, name=display_name(source))
        yield from (line for line in enumerate(lines, 1) if line[1].strip())


def _words_path(source: Path, reading: Reading) -> Path:
    path = reading.vocabulary or vocabulary_beside(source)
    if not isinstance(path, Path):
        raise InputError("For a file of counts, give `vocabulary` as the path of its words.")
    if not reading.vocabulary and str(source) != STDIN:
        with read_faults(str(source)):
            source.stat()
    if not reading.vocabulary and not path.exists():
        raise InputError(
            f"{display_name(source)} holds only numbers; name its words with `vocabulary`."
        )
    return path


def _fitted_words(
    listed: WordList, name: str, n_documents: int, n_stated: int, is_beside: bool
) -> list[str]:
    """The words, less any heading, if there are as many as the counts say."""
    words = listed.words
    if listed.may_have_heading and len(words) == n_stated + 1:
        return words[1:]
    # gensim states only as many words as are in use. But a few too many, or any in a list from
    # elsewhere, could as well be a title that shifts every word.
    is_gensims = is_beside and not listed.may_have_heading and len(words) > n_stated + 2
    may_be_longer = listed.is_numbered or is_gensims
    if len(words) == n_stated or (may_be_longer and n_stated < len(words) != n_documents):
        return words
    cure = "give a `vocabulary` with one line for each, and no title"
    cure = "try `transpose=True`" if n_documents in (len(words), len(words) - 1) else cure
    raise InputError(f"{name} has {n_stated:,} words but its vocabulary {len(words):,}; {cure}.")


def _ldac_words(listed: WordList, words_path: Path, source: Path, is_beside: bool) -> list[str]:
    """LDA-C states no number of words, so only the highest in use can show up a heading."""
    words = listed.words
    if not listed.may_have_heading:
        return words
    lines = _filled_lines(source) if source.is_file() else ()  # a pipe cannot be read twice
    in_use = (int(word) for _, line in lines for word in re.findall(r" (\d{1,18}):", line))
    n_unused = len(words) - 1 - max(in_use, default=-1)
    if n_unused <= 0 or (is_beside and n_unused > 1):
        return words
    if n_unused == 1:
        return words[1:]
    raise InputError(
        f"{words_path} starts with '{words[0]}', which may be a heading; delete that line, or"
        " if it is a word, put each word's number before it."
    )


def _ldac_entries(batch: Batch, n_words: int) -> Longs:
    documents = []
    for document in batch:
        line, place = document.text, ", line ".join(document.id.rsplit(":", 1))
        match = _LDAC_LINE.fullmatch(line)
        if not match or int(match[1]) != line.count(":"):
            raise InputError(
                f"{place}: expected the number of pairs and then that many pairs"
                " of whole numbers, as in 2 0:3 7:1; check `input_format`."
            )
        pairs = np.fromstring(match[2].replace(":", " "), sep=" ").astype(np.int64).reshape(-1, 2)
        if pairs[:, 0].max(initial=0) >= n_words:
            raise InputError(
                f"{place}: word {pairs[:, 0].max()} is beyond the vocabulary's"
                f" {counted(n_words, 'word')}, which are numbered from 0; check `vocabulary`."
            )
        documents.append(pairs)
    owners = np.repeat(np.arange(len(documents)), np.fromiter(map(len, documents), np.int64))
    return np.column_stack([owners, np.concatenate(documents)])


def _read_entries(
    lines: Lines, name: str, form: str, transpose: bool
) -> tuple[int, int, Iterator[Longs]]:
    """The numbers of documents and words of a UCI or Matrix Market file, and its entries."""
    layout, field, symmetry = _read_banner(lines, name) if form == "mm" else ("", "", "")
    lines = (line for line in lines if not line[1].startswith("%"))
    sizes = " ".join(line for _, line in islice(lines, 1 if form == "mm" else 3)).split()
    sizes += ["0"] * (layout == "array")  # which states no number of entries
    if len(sizes) != 3 or not all(size.isdecimal() and len(size) < 19 for size in sizes):
        raise InputError(
            f"{name} does not start with its numbers of documents, words and entries;"
            " check `input_format`."
        )
    n_rows, n_columns, n_entries = map(int, sizes)
    n_documents, n_words = (n_columns, n_rows) if transpose else (n_rows, n_columns)
    if n_documents > _MOST_DOCUMENTS:
        raise InputError(f"{name} has more than the limit of {_MOST_DOCUMENTS:,} rows; split it.")
    if is_symmetric := symmetry == "symmetric":
        n_rows = n_columns = n_documents = n_words = max(n_rows, n_columns)
    if layout == "array":
        n_entries = n_rows * (n_rows + 1) // 2 if is_symmetric else n_rows * n_columns
        lines = _with_places(lines, n_rows, is_symmetric)
    most = [n_rows, n_columns] if field == "pattern" else [n_rows, n_columns, 2**53]
    blocks = _blocks(lines, name, most, n_entries)
    if is_symmetric:  # as SciPy writes a square matrix that happens to be so
        blocks = map(_mirrored, blocks)
    return n_documents, n_words, (block[:, [1, 0, 2]] if transpose else block for block in blocks)


def _mirrored(entries: Longs) -> Longs:
    return np.vstack([entries, entries[entries[:, 0] != entries[:, 1]][:, [1, 0, 2]]])


def _with_places(lines: Lines, n_rows: int, is_symmetric: bool) -> Lines:
    """An array lists its cells by column, and a symmetric one only from the diagonal down."""
    row = column = 1
    for number, value in lines:
        yield number, f"{row} {column} {value}"
        row, column = (row + 1, column) if row < n_rows else (1 + column * is_symmetric, column + 1)


def _blocks(lines: Lines, name: str, most: list[int], n_stated: int) -> Iterator[Longs]:
    n_entries = 0
    while block := list(islice(lines, _BLOCK_LINES)):
        n_entries += len(block)
        yield _parse_block(block, name, most) - np.array([1, 1, 0], np.int64)
    if n_entries != n_stated:
        raise InputError(
            f"{name} has {n_entries:,} entries but its header says {n_stated:,}; get a whole copy."
        )


def _read_banner(lines: Lines, name: str) -> tuple[str, ...]:
    """The layout, the kind of number, and the symmetry."""
    banner = _ANY_BANNER.fullmatch(" ".join(next(lines, (1, ""))[1].lower().split()))
    if not banner:
        raise InputError(f"{name}, line 1: expected {MM_BANNER}; check `input_format`.")
    return banner.groups()


def _parse_block(block: list[tuple[int, str]], name: str, most: list[int]) -> Longs:
    entries = _valid_entries(block, most)
    if entries is not None:
        counted_once = np.pad(entries, ((0, 0), (0, 3 - len(most))), constant_values=1)
        return counted_once.astype(np.int64)
    first_bad = bisect_left(
        range(len(block)), True, key=lambda last: _valid_entries(block[: last + 1], most) is None
    )
    raise InputError(
        f"{name}, line {block[first_bad][0]}: expected a row from 1 to {most[0]:,}, a column from"
        f" 1 to {most[1]:,} and a whole count; give raw counts, not weights such as TF-IDF."
    )


def _valid_entries(block: list[tuple[int, str]], most: list[int]) -> Floats | None:
    try:
        entries = np.loadtxt([line for _, line in block], ndmin=2, comments=None)
    except ValueError:
        return None
    if entries.shape[1] != len(most):
        return None
    valid = (entries >= [1, 1, 0][: len(most)]) & (entries <= most) & (entries == entries.round())
    return entries if valid.all() else None
