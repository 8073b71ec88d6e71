"""Every command that writes a file: what it may replace, under what name, and open to whom."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import topictool
from tests.made_models import bank_model
from tests.shell import shell
from topictool import TopicModel

NOTES = "text,date\n" + "money bank loan,2023-01-01\nriver bank stream,2024-01-01\n" * 3
ASIA, WEATHER = "corpora/networks/asia.bif", "corpora/hmm/weather.json"
WRITERS = {
    "train notes.csv --iterations 2 -o": ".topics",
    "ingest notes.csv --output-format corpus -o": ".corpus",
    "ingest notes.csv --output-format mm -o": ".mm",
    "export topic-words -o": ".tsv",
    "export doc-topics notes.csv -o": ".txt",
    "export pyldavis -o": ".json",
    "export ldac notes.csv -o": ".ldac",
    "report notes.csv --excerpts -o": ".html",
    "trends notes.csv --by date --chart": ".svg",
    f"bn convert {ASIA} --to xmlbif -o": ".xml",
    f"bn convert {ASIA} --to net -o": ".net",
    f"bn fit {ASIA} cases.csv -o": ".bif",
    f"bn draw {ASIA} --format dot -o": ".dot",
    f"bn draw {ASIA} --format svg -o": ".svg",
    f"bn draw {ASIA} --format pdf -o": ".pdf",
    "hmm train corpora/hmm/week.txt --states 2 --iterations 2 -o": ".json",
    f"hmm unroll {WEATHER} --steps 2 -o": ".uai",
}
LOOKALIKES = {
    ".tsv": "topic\tlabel\tshare\n0\tMy own name\t0.5\n",
    ".json": '{"states": ["Ohio", "Utah"]}',
    ".html": "<!DOCTYPE html>\n<html>My page",
    ".svg": '<svg xmlns="http://www.w3.org/2000/svg"></svg>',
    ".xml": '<?xml version="1.0"?>\n<TEI>My edition</TEI>',
    ".bif": "network notes from the meeting",
    ".dot": "digraph { Smoking -> Cancer }",
    ".pdf": "%PDF-1.7\n%My thesis",
    ".mm": '<map version="1.0.1"><node TEXT="My mind map"/></map>',
}


@pytest.fixture(autouse=True)
def files(workdir):
    before = os.umask(0o022)
    TopicModel(bank_model()).save("model.topics")
    Path("notes.csv").write_text(NOTES)
    Path("cases.csv").write_text("smoke,lung\nyes,no\n")
    yield
    os.umask(before)


@pytest.fixture(params=WRITERS.items(), ids=list(WRITERS))
def writer(request):
    command, suffix = request.param
    if "draw" in command and suffix != ".dot" and not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    return command, Path(f"out{suffix}")


def test_a_writer_replaces_its_own_file_and_no_other_kind(run, refused, writer):
    command, path = writer
    for _ in range(2):
        run(f"{command} {path}")
    model = [] if path.suffix == ".topics" else [Path("model.topics").read_bytes()]
    for content in (*model, LOOKALIKES.get(path.suffix, "My thesis").encode()):
        path.write_bytes(content)
        assert f"{path} exists and is not" in refused(f"{command} {path}")
        assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["out.xlsx", "out.PARQUET", "out.xlsx.gz", "out.zip"])
def test_a_name_that_promises_another_format_is_refused(refused, writer, name):
    assert "end its name" in refused(f"{writer[0]} {name}")
    assert not Path(name).exists()


def test_a_file_is_compressed_if_its_name_says_so(run, refused):
    run("export topic-words -o words.csv.gz")
    assert gzip.decompress(Path("words.csv.gz").read_bytes()).startswith(b"word,topic_0")
    for _ in range(2):
        run("ingest notes.csv -o counts.mm.xz")
    assert Path("counts.mm.xz").read_bytes().startswith(b"\xfd7zXZ")
    assert run("tokenize counts.mm.xz").stdout.startswith("bank loan money\n")
    assert ".corpus" in refused("ingest notes.csv -o notes.corpus.gz")


@pytest.mark.parametrize("command", ["ingest notes.csv", "export mm notes.csv"])
def test_a_vocabulary_is_replaced_only_with_its_counts(run, refused, command):
    for _ in range(2):  # alone, and then beside counts of other words
        Path("a.mm.vocab").write_text("my\nwords\n")
        assert "a.mm.vocab exists and is not" in refused(f"{command} -o a.mm")
        assert Path("a.mm.vocab").read_text() == "my\nwords\n"
        Path("a.mm.vocab").unlink()
        run(f"{command} -o a.mm")


def test_nothing_writes_a_file_but_through_the_guard():
    sources = Path(topictool.__file__).parent.rglob("*.py")
    signs = ("atomic_write", "write_text", "write_bytes", '"w")', '"wb"', '"xb"')
    writers = {path.name for path in sources if any(sign in path.read_text() for sign in signs)}
    assert writers == {"files.py", "outputs.py", "main.py"}  # the last opens the null device


def mode_of(name):
    return Path(name).stat().st_mode & 0o777


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("command", [command for command in WRITERS if ".csv" in command])
def test_a_new_file_is_no_more_open_than_its_source(run, command, mode):
    for source in ("notes.csv", "cases.csv"):
        Path(source).chmod(mode)
    run(f"{command} out{WRITERS[command]}")
    assert {mode_of(path) for path in Path().glob("out*")} == {mode}


@pytest.mark.parametrize("private", ["ward", "ward/east", "ward/east/b.txt"])
@pytest.mark.parametrize("source", ["ward", "ward/east/b.txt", "links"])
def test_any_private_file_or_folder_on_the_way_makes_the_result_private(run, private, source):
    Path("ward/east").mkdir(parents=True)
    Path("links").mkdir()
    Path("links/east").symlink_to("../ward/east")
    Path("ward/east/b.txt").write_text("money bank")
    run(f"ingest {source} -o out.corpus")
    assert mode_of("out.corpus") == 0o644
    Path(private).chmod(0o700)
    run(f"ingest {source} -o out.corpus")
    assert mode_of("out.corpus") == 0o600


def test_documents_from_a_pipe_are_private_and_a_model_keeps_what_its_user_allowed(run, workdir):
    for command in ("ingest - --lines -o piped.corpus", "train - --lines -o piped.topics"):
        shell(f"cat notes.csv | topictool {command}", workdir, check=True)
    assert (mode_of("piped.corpus"), mode_of("piped.topics")) == (0o600, 0o644)
    Path("notes.csv").chmod(0o600)
    run("train notes.csv --iterations 2 -o piped.topics")
    assert mode_of("piped.topics") == 0o644


def with_closed(stream, command):
    reading, writing = os.pipe()
    os.close(reading)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    program = [sys.executable, "-m", "topictool", *command.split()]
    with os.fdopen(writing) as closed:
        return subprocess.run(program, **pipes | dict.fromkeys(stream, closed)).returncode


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("train notes.csv --iterations 2 -o out", "out"),
        ("ingest notes.csv -o out", "out"),
        ("update notes.csv", "model.topics.previous"),
        ("report notes.csv -o out.html", "out.html"),
    ],
)
def test_the_work_is_finished_when_nobody_reads_the_messages(command, written):
    assert with_closed(("stdout", "stderr"), command) == 0
    assert Path(written).stat().st_size


def test_a_check_still_fails_when_nobody_reads_the_rows():
    Path("note.txt").write_text("money zebra")
    assert with_closed(("stdout",), "infer note.txt") == 0
    assert with_closed(("stdout",), "infer note.txt --max-unknown 0.1") == 1
    assert with_closed(("stdout", "stderr"), "infer missing.txt") != 0
