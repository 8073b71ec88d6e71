"""Packed input that swells or is damaged is refused in one line, by every reader."""

import io
import random
import tarfile
import zipfile
from compression import bz2, gzip, lzma
from functools import cache
from pathlib import Path

import pytest

from topictool.core.errors import InputError
from topictool.core.streams import EXPANSION_LIMIT, STEP, open_input
from topictool.sources import read_documents
from topictool.sources.document import Reading

pytestmark = pytest.mark.usefixtures("workdir")

SWOLLEN = "more than the limit of 500 times its size"
MODULES = {"gz": gzip, "xz": lzma, "bz2": bz2}
METHODS = [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD]
NOISE = random.Random(0).randbytes(300_000).hex().encode()  # packs to half its size
NETWORK = "corpora/networks/car-start.bif"


@cache
def bomb(suffix):
    return MODULES[suffix].compress(b" " * 2_000_000) * 500


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tarred(files, **pax_headers):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.pax_headers = len(data), pax_headers
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def garbled(archive, name):
    """Overwrite the start of a member's packed bytes."""
    start = zipfile.ZipFile(io.BytesIO(archive)).getinfo(name).header_offset + 30 + len(name) + 4
    return archive[:start] + b"\xff" * 12 + archive[start + 12 :]


def texts(name, data, **options):
    Path(name).write_bytes(data)
    return [document.text for document in read_documents([Path(name)], Reading(**options))]


@pytest.mark.parametrize("suffix", MODULES)
@pytest.mark.parametrize("start", [b"", NOISE], ids=["at once", "after noise"])
def test_a_bomb_is_refused_before_much_of_it_is_given(suffix, start, monkeypatch):
    data = MODULES[suffix].compress(start) + bomb(suffix)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(io.BytesIO(data))))
    given = io.BytesIO()
    with pytest.raises(InputError, match=f"stdin unpacks to {SWOLLEN}"), open_input("-") as stream:
        given.writelines(iter(stream.read1, b""))
    assert given.tell() < len(start) + EXPANSION_LIMIT * STEP


class Pipe(io.BufferedReader):
    def seekable(self):
        return False


@pytest.mark.parametrize(
    "command",
    [
        "tokenize FILE",
        "tokenize FILE --lines",
        "bn info FILE",
        f"bn query {NETWORK} --cases FILE",
        f"bn query {NETWORK} --evidence-file FILE",
        f"bn fit {NETWORK} FILE -o out.bif",
        f"bn troubleshoot {NETWORK} Starts=no --costs FILE",
        "hmm sample FILE",
        "hmm train FILE --states 2 -o out.json",
        "train note.txt --seed-words FILE -o out.topics",
        "tokenize note.txt --extra-stop-words FILE",
    ],
)
def test_every_reader_refuses_a_bomb(command, refused):
    Path("note.txt").write_text("fever")
    Path("a.gz").write_bytes(bomb("gz"))
    assert SWOLLEN in refused(command.replace("FILE", "a.gz"))


@pytest.mark.parametrize("name", ["a.zip", "a.docx", "a.xlsx"])
@pytest.mark.parametrize("is_one_member", [False, True])
def test_noise_does_not_pay_for_a_bomb_in_a_zip(name, is_one_member):
    blank = b" " * 30_000_000
    files = {"a": NOISE + blank} if is_one_member else {"a": NOISE, "b": blank}
    with pytest.raises(InputError, match=SWOLLEN):
        texts(name, zipped(files, zipfile.ZIP_ZSTANDARD), lines=True)


def test_a_large_file_just_within_the_limit_is_read():
    text = b"".join(NOISE[n * 90 : n * 90 + 90] + b" " * 30_000 for n in range(1500))
    packed = gzip.compress(text)
    assert 250 < len(text) / len(packed) < 500
    assert texts("a.gz", packed) == texts("a.zip", zipped({"a": text})) == [text.decode()]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pack", [None, zipped, tarred])
def test_a_damaged_member_is_refused(method, pack):
    archive = zipped({"a.txt": NOISE[:500]}, method)
    assert texts("a.zip", archive) == [NOISE[:500].decode()]
    archive = garbled(archive, "a.txt")
    with pytest.raises(InputError, match="is cut off or damaged"):
        texts("outer", pack({"a.zip": archive}) if pack else archive)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
def test_a_damaged_office_member_is_refused(method, name):
    archive = zipped({"[Content_Types].xml": NOISE[:500]}, method)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        texts(name, garbled(archive, "[Content_Types].xml"))


@pytest.mark.parametrize(
    "data",
    [
        zipped({"é": b"fever"}).replace("é".encode(), b"\xff\xff", 1),
        zipped({"a": b"fever"})[:-4] + b"\xff\x00\x00\x00",
        tarred({"a": b"fever"}, **{"GNU.sparse.map": "x"}),
        tarred({"a": b"fever"}, note="x")[:1024] * 2000,
    ],
    ids=["name", "offset", "sparse map", "endless headers"],
)
def test_a_damaged_header_is_refused(data):
    with pytest.raises(InputError, match="is cut off or damaged"):
        texts("archive", data)


def test_the_checksum_of_a_piped_tar_is_checked(monkeypatch):
    packed = gzip.compress(tarred({"a": b"fever"}), compresslevel=0).replace(b"fever", b"never")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(Pipe(io.BytesIO(packed))))
    with pytest.raises(InputError, match="stdin is cut off or damaged"):
        list(read_documents([Path("-")], Reading()))


@pytest.mark.parametrize("suffix", MODULES)
def test_joined_parts_are_all_read_or_refused(suffix):
    first, empty, last = map(MODULES[suffix].compress, [NOISE[:50_000], b"", b" cough" * 9])
    whole = empty + first + bytes(40_000) + empty + last + bytes(4)
    assert texts("a", whole) == [NOISE[:50_000].decode() + " cough" * 9]
    for damaged in (last[:-1], last[:14] + b"\xff" * 4 + last[18:]):
        with pytest.raises(InputError, match="is cut off or damaged"):
            texts("a", first + damaged)
