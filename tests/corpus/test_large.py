import os
import random
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from topictool import ingest
from topictool.core.outputs import Output
from topictool.corpus import count_reading, spool
from topictool.corpus.documents import Documents
from topictool.corpus.stored import CORPUS, StoredCorpus, write_stored
from topictool.corpus.vocabulary import Vocabulary, count_terms
from topictool.sources.document import Reading
from topictool.text import phrases
from topictool.text.analyzer import Analyzer
from topictool.text.options import TermChoices
from topictool.text.shard import Shard

NOTES = Path("corpora/triage/notes.txt")

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sets limits")


def shrink(monkeypatch):
    """Makes a small input take every turn that a large one does."""
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1000)
    monkeypatch.setattr("topictool.corpus.vocabulary.MOST_TERMS", 50)
    monkeypatch.setattr(phrases, "_SKETCH_CELLS", 101)
    monkeypatch.setattr("topictool.corpus.documents.BATCH_CHARACTERS", 5000)
    monkeypatch.setattr(count_reading, "_BLOCK_LINES", 17)
    monkeypatch.setattr(count_reading, "_SHARD_TOKENS", 100)
    monkeypatch.setattr(count_reading, "_MOST_GROUPS", 30)


def documents_of(corpus):
    words = np.array(corpus.vocabulary.words)
    return [
        words[part].tolist()
        for bags in corpus.bags()
        for part in np.split(bags.words, bags.offsets[1:-1])
    ]


def test_counts_are_exact_in_parts_of_bounded_size(monkeypatch):
    shrink(monkeypatch)
    rng = random.Random(0)
    documents = [[f"w{rng.randrange(10 ** (n % 6))}" for n in range(24)] for _ in range(500)]
    parts = count_terms(Vocabulary.of_shard(Shard.of_terms([t])) for t in documents)
    found = [
        row
        for part in parts
        for row in zip(part.words, part.term_counts, part.document_counts, strict=True)
    ]
    tokens = Counter(term for terms in documents for term in terms)
    spread = Counter(term for terms in documents for term in set(terms))
    assert sorted(found) == sorted((term, tokens[term], spread[term]) for term in tokens)
    assert max(map(len, parts)) <= 100 < len(found) / 40


@pytest.mark.parametrize("choices", [TermChoices(), TermChoices(max_words=40, max_share=0.1)])
def test_going_through_disk_changes_nothing(workdir, monkeypatch, caplog, choices):
    def outcome():
        caplog.clear()
        corpus = ingest([NOTES], lines=True, choices=choices, threads=1)
        return corpus.analyzer, corpus.vocabulary.words, documents_of(corpus), caplog.messages

    caplog.set_level("INFO")
    in_memory = outcome()
    shrink(monkeypatch)
    assert outcome() == in_memory
    assert in_memory[0].phrases


def test_a_shards_bags_are_fetched_by_index_without_the_shard(workdir, monkeypatch):
    shrink(monkeypatch)
    corpus = ingest([NOTES], lines=True, threads=1)
    expected = [corpus.vocabulary.encode(shard) for shard in corpus.final_shards()]
    monkeypatch.delattr(Analyzer, "finish")
    for index in reversed(range(len(expected))):
        bags = corpus.shard_bags[index]
        assert bags.words.tolist() == expected[index].words.tolist()
        assert bags.offsets.tolist() == expected[index].offsets.tolist()
        assert bags.words.dtype == np.int32


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_entries_are_gathered_into_documents_from_any_order(run, monkeypatch, order):
    shrink(monkeypatch)
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.5, (101, 9)) * (np.arange(101) % 5 > 0)[:, None]
    cells = np.argwhere(counts) if order == "sorted" else rng.permutation(np.argwhere(counts))
    entries = "".join(f"{row + 1} {word + 1} {counts[row, word]}\n" for row, word in cells)
    Path("in.uci").write_text(f"101\n9\n{len(cells)}\n{entries}")
    Path("in.uci.vocab").write_text("\n".join("abcdefghi"))
    run("ingest in.uci -o out.mm")
    corpus = ingest([Path("out.mm")])
    assert len(corpus.shards) > 5
    assert documents_of(corpus) == [np.repeat(list("abcdefghi"), row).tolist() for row in counts]


def test_ten_times_the_stored_documents_take_no_more_memory(workdir):
    shard = Shard.of_terms([[f"w{(7 * n + i) % 3000}" for i in range(20)] for n in range(3000)])
    analyzer, peaks = Analyzer(ready_made=True), []
    for n_shards in (3, 30):
        write_stored(Output(Path("stored"), CORPUS), StoredCorpus(analyzer, {}, [shard] * n_shards))
        tracemalloc.start()
        n_read = sum(len(s.ids) for s in Documents([Path("stored")], Reading()).shards(analyzer))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert n_read == 3000 * n_shards
    assert peaks[1] < 1.2 * peaks[0]


@on_linux
def test_nothing_stays_mapped_behind_the_reader(workdir, monkeypatch):
    shrink(monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    corpus = ingest([NOTES], lines=True, threads=1)
    held = [*corpus.shards, *corpus.bags()]
    assert len(held) > 20
    assert str(Path.cwd()) not in Path("/proc/self/maps").read_text()


def training_from_stdin(**options):
    Path("scratch").mkdir()
    command = [sys.executable, "-m", "topictool", "train", "-", "--input-format", "terms"]
    environment = os.environ | {"TMPDIR": str(Path("scratch").resolve())}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment, **pipes, **options)


@on_linux
def test_temporary_files_are_private_and_do_not_survive_a_kill(workdir):
    with training_from_stdin(bufsize=0) as process:
        for _ in range(4000):  # far more than the pipe holds, so most of it has been read
            process.stdin.write(b"a b " * 500 + b"\n")
        opened = Path(f"/proc/{process.pid}/fd").iterdir()
        found = [link.stat() for link in opened if "scratch" in str(link.readlink())]
        process.send_signal(signal.SIGKILL)
    assert [(file.st_mode & 0o777, file.st_nlink) for file in found] == [(0o600, 0)]
    assert not list(Path("scratch").iterdir())


@on_linux
def test_a_full_temporary_disk_is_one_clear_line(workdir):
    def limit_files():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    with training_from_stdin(preexec_fn=limit_files, text=True) as process:
        _, message = process.communicate(("a b " * 500 + "\n") * 2000)
    assert process.returncode == 1
    assert message.count("\n") == 1
    assert "Cannot write a temporary file" in message
    assert "TMPDIR" in message
