"""Folders, text files, archives and their limits."""

import gzip
import io
import logging
import lzma
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save

from topictool.core.errors import InputError
from topictool.sources import read_documents
from topictool.sources.document import Reading

NOTES = {
    "a.txt": b"fever",
    "b/c": b"cough",
    "b/d/e.md": b"rash",
    "z.txt.gz": gzip.compress(b"ache"),
}
TEXTS = {"a.txt": "fever", "b/c": "cough", "b/d/e.md": "rash", "z.txt.gz": "ache"}
CLUTTER = {
    ".DS_Store": b"Bud1",
    ".git/HEAD": b"ref",
    "__MACOSX/b/c": b"fork",
    "a.json": b'{"text": "about a"}',
    "b/c.json": b'{"text": "about c"}',
    "blob": bytes(range(256)),
    "index.csv": b"file,title\na.txt,A note on a fever\n",
    "model.topics": save({"w": np.ones(1)}, {"words": "word " * 9000}),
    "old.html": b'<!doctype html><meta name="generator" content="topictool"><p>Topics',
    "old.tsv": b"id\ttokens\tunknown\tbest\ttopic_0\ttext\na\t1\t0\tx\t1\tfever\n",
    "photo.JPG": b"\xff\xd8\xff",
}


@pytest.fixture(autouse=True)
def _in_a_folder_with_notices(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "topictool")


def write(files, root="in"):
    for name, data in files.items():
        Path(root, name).parent.mkdir(parents=True, exist_ok=True)
        Path(root, name).write_bytes(data)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(files, compression=""):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, data in sorted(files.items()):
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def read(*inputs, **choices):
    documents = read_documents([Path(name) for name in inputs], Reading(**choices))
    return [(document.id, document.text) for document in documents]


def ids(*inputs, **choices):
    return [name for name, _ in read(*inputs, **choices)]


def pipe(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))


def test_a_folder_gives_its_documents_in_order_and_accounts_for_the_rest(caplog):
    write(NOTES | CLUTTER)
    assert read("in") == list(TEXTS.items())
    for told in ("3 hidden", "2 beside", "2 binary", "3 written by topictool", "index.csv"):
        assert told in caplog.text
    assert len(caplog.records) == 1


@pytest.mark.parametrize("form", ["zip", "", "gz", "xz", "bz2"])
def test_an_archive_reads_like_its_folder_also_from_a_pipe(form, monkeypatch):
    packed = zipped(NOTES | CLUTTER) if form == "zip" else tarred(NOTES | CLUTTER, form)
    Path("packed").write_bytes(packed)
    pipe(monkeypatch, packed)
    assert read("packed") == read("-") == list(TEXTS.items())


def test_ids_stay_distinct_across_inputs_and_nested_archives():
    write({"a": b"x", "p.zip": zipped({"q.tgz": tarred({"a": b"y"}, "gz")})})
    write({"a": b"z"}, "other")
    assert ids("in") == ["a", "p.zip/q.tgz/a"]
    assert ids("other", "in/a") == ["other/a", "in/a"]


def test_links_are_followed_but_no_folder_is_read_twice():
    write({"real/a": b"x"})
    write({"b": b"y"}, "outside")
    links = {"alias": "real", "real/up": "..", "top": "..", "out": "../outside", "ring": "ring"}
    for name, target in (links | {"out/back": "../in", "dead": "nowhere"}).items():
        Path("in", name).symlink_to(target)
    os.mkfifo("in/fifo")
    assert ids("in") == ["out/b", "real/a"]


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"include": ("*.TXT", "*.md")}, ["a.txt", "b/d/e.md"]),
        ({"include": ("b",), "exclude": ("d/",)}, ["b/c"]),
        ({"include": ("b/**/c",)}, ["b/c"]),
        ({"exclude": ("b/*", "**/*.gz")}, ["a.txt"]),
    ],
)
def test_globs_choose_files(choices, expected):
    write(NOTES)
    Path("in.zip").write_bytes(zipped(NOTES))
    assert ids("in", **choices) == ids("in.zip", **choices) == expected


def test_json_files_are_documents_when_they_stand_alone_or_are_asked_for():
    write({"a.txt": b"x", "a.json": b'{"text": "y"}', "b.json": b'{"body": "z"}'})
    assert read("in") == [("a.txt", "x"), ("b.json", "z")]
    assert read("in", include=("a.json",)) == [("a.json", "y")]


def test_what_the_command_writes_is_not_read(monkeypatch):
    write({"a": b"x", "export": b"y"})
    with Path("in/rows").open("w") as rows:
        monkeypatch.setattr(sys, "stdout", rows)
        assert ids("in", outputs=(Path("in/export"),)) == ["a"]
        assert ids("in/a", "in/rows") == ["in/a"]


def test_duplicates_are_kept_and_empty_files_are_named(caplog):
    write({"a": b"fever", "b": b"fever", "c": b"", "d": b"", "e": "fever".encode("utf-16")})
    assert ids("in") == list("abcde")
    assert caplog.messages == ["No text in 2 files: c, d."]


def test_stray_control_characters_do_not_make_text_binary():
    write({"a": b"fever\0", "b": b"\x1b[1mb\x08bold\x1b[0m\x1a", "c": b"padded text" + bytes(30)})
    assert ids("in") == ["a", "b", "c"]


def test_every_line_is_a_document_even_an_empty_one():
    Path("n.txt").write_bytes(b"a\r\n\r\nb\x0cc")
    assert read("n.txt", lines=True) == [("n.txt:1", "a"), ("n.txt:2", ""), ("n.txt:3", "b\fc")]
    assert read("n.txt", input_format="terms") == read("n.txt", lines=True)


def test_stdin_is_one_document_whatever_it_looks_like(monkeypatch, caplog):
    for text in ("id,text\n1,a\n", '{"text": "a"}', "<DOC>a</DOC>"):
        pipe(monkeypatch, text.encode())
        assert read("-") == [("stdin", text)]
    assert caplog.messages == ["stdin: read as text; if it is JSON, add `input_format='jsonl'`."]
    pipe(monkeypatch, b"")
    assert read("-") == []


@pytest.mark.parametrize(
    ("data", "choices"),
    [
        (b"a cough\n", {"lines": True}),
        (b"id,complaint\n9,a cough\n", {"input_format": "csv"}),
        (b'{"complaint": "a cough"}\n', {"input_format": "jsonl"}),
        (b"n1 x a cough\n", {"input_format": "mallet"}),
        (b"<DOC>a cough</DOC>\n", {"input_format": "trec"}),
    ],
)
def test_a_document_is_given_while_stdin_is_still_open(data, choices, monkeypatch):
    class StillOpen(io.BytesIO):
        def readinto(self, buffer):
            return super().readinto(buffer) or pytest.fail("waited for more input")

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(StillOpen(data))))
    assert next(read_documents([Path("-")], Reading(**choices))).text == "a cough"


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "gone", "gone does not exist"),
        ({}, ".", ". has no documents"),
        ({".hidden": b"x"}, "in", r"in has no documents.*1 hidden or system \(.hidden\)"),
        ({"a.zip": zipped({})}, "in/a.zip", "a.zip has no documents"),
        ({"a": "fever".encode("utf-16-le")}, "in/a", "binary.*`encoding='utf-16-le'`"),
        ({"a.doc": b"x"}, "in/a.doc", "save it as text"),
        ({"a.zip": zipped(NOTES)[:-30]}, "in", "a.zip is cut off"),
        ({"a.tgz": tarred(NOTES, "gz")[:-60]}, "in", "a.tgz is cut off"),
        ({"a.tar": tarred(NOTES)[:1024]}, "in", "a.tar is cut off"),
        ({"a.tar": tarred(NOTES)[:1538]}, "in", "a.tar is cut off"),
        ({"d/" * 102 + "a": b"x"}, "in", "nested more than 100"),
        ({"a": zipped({"b": zipped({"c": zipped({"d": zipped(NOTES)})})})}, "in", "more than 3"),
    ],
)
def test_bad_input_is_refused_with_its_cause(files, source, message):
    write(files)
    with pytest.raises(InputError, match=message):
        read(source)


def test_a_swollen_file_is_refused_before_its_first_line_is_given():
    Path("a.xz").write_bytes(lzma.compress(b"\n" * 25_000_000, preset=0))
    with pytest.raises(InputError, match="500 times its size"):
        next(read_documents([Path("a.xz")], Reading(lines=True)))


def in_a_new_process(code):
    start = "from topictool.sources import Path, Reading, read_documents\n"
    return subprocess.run([sys.executable, "-c", start + code], capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_sizes_past_the_limits_are_refused_within_300_mb():
    swollen = gzip.compress(b"a " * 1_000_000) * 2000
    write({"a.gz": swollen, "a.zip": zipped({"a": b"a " * 15_000_000})})
    write({"nested.zip": zipped({f"{n}.gz": gzip.compress(b"a " * 10**6) for n in range(20)})})
    for name in ("huge.txt", "huge.csv", "huge.json"):
        with Path("in", name).open("wb") as file:
            file.write(b"word " * 9000)
            file.truncate(10**10)
    result = in_a_new_process(
        "import resource\n"
        "resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20))\n"
        "for path in Path('in').iterdir():\n"
        "    try: sum(1 for _ in read_documents([path], Reading()))\n"
        "    except ValueError as error: print(error)"
    )
    assert result.stdout.count("500 times its size") == 3, result.stderr
    assert result.stdout.count("limit of 50 MB") == 3


def test_reading_a_note_loads_no_parser():
    Path("note.txt").write_text("fever")
    result = in_a_new_process(
        "import sys; list(read_documents([Path('note.txt')], Reading())); print(*sys.modules)"
    )
    loaded = set(result.stdout.split())
    assert "topictool.core.text" in loaded
    assert not loaded & {"bs4", "csv", "gzip", "html", "json", "numpy", "tarfile"}


def test_every_newsgroup_post_is_a_document(data):
    assert len(read(data / "texts/20news-bydate.tar.xz")) == 11_314 + 7_532


@pytest.mark.parametrize("size", [65_535, 65_536, 65_537, 200_000])
def test_a_file_in_a_folder_is_read_to_its_end_whatever_its_size(size):
    text = "end".rjust(size)
    write({"a": text.encode()})
    assert read("in") == [("a", text)]
