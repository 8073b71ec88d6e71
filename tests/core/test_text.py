import bz2
import gzip
import io
import lzma
from compression import zstd

import pytest

from topictool.core import text
from topictool.core.errors import InputError
from topictool.core.streams import open_input
from topictool.core.text import decode, read_lines

LINES = ["plain\r\n", "café “au lait”\n", "\n", "form\ffeed\r", "naïve"]
NOTES = [
    ("cp1251", "Пациент жалуется на кашель и высокую температуру."),
    ("koi8-r", "Пациент жалуется на кашель и высокую температуру."),
    ("shift_jis", "患者は三日前から咳と熱があります。"),
    ("euc-jp", "患者は三日前から咳と熱があります。"),
    ("gb18030", "病人咳嗽三天，伴有发热和头痛。"),
    ("big5", "病人咳嗽三天，伴有發熱和頭痛，已經到醫院看過。"),
    ("cp949", "환자는 사흘 전부터 기침과 열이 있습니다."),
    ("cp1253", "Ο ασθενής έχει βήχα και πυρετό εδώ και τρεις ημέρες."),
    ("cp1250", "Pacjent skarży się na kaszel i gorączkę, która trwa już trzeci dzień."),
    ("cp1252", "Le patient a de la fièvre depuis trois jours, et tousse à présent."),
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "windows-1252"]


def lines_of(data, encoding=None, **options):
    return list(read_lines(io.BufferedReader(io.BytesIO(data)), encoding, **options))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_common_encodings_need_no_option(encoding):
    assert decode("".join(LINES).encode(encoding)) == "".join(LINES)
    assert decode("".encode(encoding)) == ""


@pytest.mark.parametrize("block", [4, 5, 7, 1000])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_lines_are_the_same_wherever_the_stream_pauses(encoding, block, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", block)
    assert lines_of("".join(LINES).encode(encoding)) == LINES


@pytest.mark.parametrize("word", ["café", "Müller", "£5", "it’s", "señor", "20°C", "Åse", "à"])
def test_an_accent_first_met_on_the_last_row_is_read_rightly(word):
    assert lines_of(b"plain\n" * 100_000 + word.encode("windows-1252"))[-1] == word


@pytest.mark.parametrize(("encoding", "note"), NOTES)
def test_a_note_in_an_older_encoding_is_read_and_the_guess_is_named(encoding, note):
    guesses = []
    assert decode(note.encode(encoding), None, "a.txt", lambda *said: guesses.append(said)) == note
    ((name, guess),) = guesses
    assert (name, note.encode(guess)) == ("a.txt", note.encode(encoding))
    assert lines_of(b"plain\n" * 100_000 + note.encode(encoding))[-1] == note


def test_utf8_that_is_cut_within_a_character_loses_only_that():
    note = "Температура тридцать девять"
    assert decode(note.encode()[:-1]) == note[:-1] + "\ufffd"


def test_a_file_that_is_half_utf8_and_half_not_is_refused():
    with pytest.raises(InputError, match=r"mixes UTF-8 with another encoding.*`encoding`"):
        lines_of("déjà vu\n".encode() * 9 + "déjà vu\n".encode("windows-1252") * 5)


def test_a_named_encoding_is_used_and_never_replaced_by_a_guess():
    data = "жар\n".encode("koi8-r")
    assert [decode(data, "koi8-r")] == lines_of(data, "koi8-r") == ["жар\n"]
    for read in (decode, lines_of):
        with pytest.raises(InputError, match="not valid utf-8"):
            read(data, "utf-8")


def test_an_endless_line_is_refused_unless_it_may_be_cut(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK", 16)
    monkeypatch.setattr(text, "TEXT_LIMIT", 100)
    with pytest.raises(InputError, match="longer than the limit"):
        lines_of(b"{a}" * 100)
    assert "".join(lines_of(b"{a}" * 100, also_after=b"}")) == "{a}" * 100


@pytest.mark.parametrize("module", [gzip, lzma, bz2, zstd])
def test_compression_is_undone_and_damage_is_named(module, tmp_path):
    packed, path = module.compress(b"fever\n" * 100), tmp_path / "notes"
    path.write_bytes(packed)
    with open_input(path) as stream:
        assert stream.read() == b"fever\n" * 100
    for broken in (packed[:-9], packed[:12] + bytes(20) + packed[32:]):
        path.write_bytes(broken)
        with pytest.raises(InputError, match="notes is cut off"), open_input(path) as stream:
            stream.read()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32"])
def test_wide_text_may_start_with_an_emoji(encoding):
    assert lines_of("😀 good\nbad".encode(encoding)) == ["😀 good\n", "bad"]
