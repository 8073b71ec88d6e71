"""The benchmark corpora, split into training and test documents, as files and as terms."""

import ast
import json
import lzma
import re
import tarfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import ROOT, TOPICTOOL, data_folder, run_process
from topictool import ingest
from topictool.corpus.bags import Bags
from topictool.corpus.corpus import Corpus
from topictool.corpus.documents import Documents
from topictool.sources.document import Reading

WORK = ROOT / "build" / "bench"
NEWSGROUPS, MEDQUAD, SENTENCES = "20 Newsgroups", "MedQuAD", "MedQuAD sentences"
DOCSTRINGS = "Docstrings"  # no setting was chosen with this corpus in view


class Files(NamedTuple):
    train: Path
    test: Path
    lines: bool  # a file with a document a line, or else a folder with a document a file


class Prepared(NamedTuple):
    corpus: Corpus  # with topictool's default terms, which every peer is given too
    test: Bags
    test_ids: list[str]

    @property
    def train(self):
        return Bags.joined(list(self.corpus.bags()))

    def spelled(self, bags):
        """Each document as a list of terms."""
        words = self.corpus.vocabulary.words
        return [[words[word] for word in bags.between(d, d + 1).words] for d in range(len(bags))]


@cache
def files(name):
    """Unpack a corpus under build/, once. Where it has no split, every eighth text is held out."""
    folder = WORK / name.lower().replace(" ", "-")
    if name == NEWSGROUPS:
        split = Files(folder / "20news-bydate-train", folder / "20news-bydate-test", lines=False)
    else:
        split = Files(folder / "train", folder / "test", lines=name == SENTENCES)
    if not (folder / "whole").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if name == NEWSGROUPS:
            with tarfile.open(data_folder() / "texts/20news-bydate.tar.xz") as archive:
                archive.extractall(folder, filter="data")
        else:
            _write_texts(split, _docstrings() if name == DOCSTRINGS else _answers())
        (folder / "whole").touch()
    return split


@cache
def prepared(name):
    split = files(name)
    reading = Reading(lines=split.lines)
    corpus = ingest([split.train], reading=reading)
    shards = list(Documents([split.test], reading).shards(corpus.analyzer))
    test = Bags.joined([corpus.vocabulary.encode(shard) for shard in shards])
    return Prepared(corpus, test, [name for shard in shards for name in shard.ids])


@cache
def terms_file(name):
    """The training documents as lines of terms, for peers to read."""
    data, path = prepared(name), files(name).train.with_name("terms.txt")
    lines = (" ".join(terms) + "\n" for terms in data.spelled(data.train) if terms)
    path.write_text("".join(lines), encoding="utf-8")
    return path


@cache
def counts_file(name):
    """The training documents in Matrix Market form, with a column for each word of `prepared`."""
    split = files(name)
    path = split.train.with_name("counts.mm")
    run_process([*TOPICTOOL, "ingest", split.train, *["--lines"] * split.lines, "-o", path])
    words = Path(f"{path}.vocab").read_text(encoding="utf-8").split()
    assert words == list(prepared(name).corpus.vocabulary.words)
    return path


def _answers():
    with lzma.open(data_folder() / "texts/medquad.jsonl.xz") as rows:
        return [" ".join(json.loads(row)["text"].split()) for row in rows]


def _docstrings():
    """The distinct ones of over 200 characters in some packages that the benchmarks install."""
    packages = ("numpy", "scipy", "sklearn", "matplotlib", "numba")
    folders = (Path(find_spec(name).origin).parent for name in packages)
    trees = (ast.parse(p.read_bytes()) for folder in folders for p in sorted(folder.rglob("*.py")))
    kinds = ast.Module | ast.ClassDef | ast.FunctionDef
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, kinds))
    return [text for text in dict.fromkeys(map(ast.get_docstring, nodes)) if len(text or "") > 200]


def _write_texts(split, everything):
    training = [text for number, text in enumerate(everything) if number % 8]
    for path, texts in ((split.train, training), (split.test, everything[::8])):
        if split.lines:
            path.write_text(re.sub(r"(?<=[.?!]) ", "\n", "\n".join(texts)), encoding="utf-8")
        else:
            path.mkdir(exist_ok=True)
            for number, text in enumerate(texts):
                (path / f"{number:05}.txt").write_text(text, encoding="utf-8")
