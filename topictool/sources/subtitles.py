"""Subtitles and meeting transcripts, as WebVTT or SRT: the words that were spoken, once."""

import re

import webvtt

from topictool.core.errors import InputError
from topictool.sources.kinds import File
from topictool.sources.selection import SkipReport

_SPEAKER = re.compile(r"([^\s:][^:.?!]{0,50}): +")
_UNSPOKEN = re.compile(r"\[[^\]\n]{1,40}\]|\{\\[^}\n]{1,80}\}|[♪♫]|^(?:>>|-) ")
_PAUSE, _AT_ONCE = 3000, 50  # milliseconds


def spoken_text(file: File, source: str, kind: str, report: SkipReport) -> str:
    """A paragraph for each turn of a speaker, and after each pause."""
    try:
        parsed = webvtt.from_string(source.lstrip(), format=kind)
    except webvtt.WebVTTError as error:
        if file.named and source.strip():
            raise InputError(
                f"{file.place} is not valid {kind.upper()}; mend it, or give `input_format='text'`."
            ) from error
        report.damaged.add(file.id)
        return ""
    for issue in parsed.parse_issues:
        report.damaged.add(f"{file.id}, line {issue.line}")
    # Zoom and others start each cue with its speaker's name.
    cues = parsed.captions
    has_names = sum(bool(_SPEAKER.match(cue.text)) for cue in cues) > len(cues) / 2
    pieces: list[str] = []
    before: list[str] = []
    ended, last_speaker = -_PAUSE, None
    for cue in cues:
        text, speaker = cue.text, cue.voice
        if has_names and (name := _SPEAKER.match(text)):
            text, speaker = text[name.end() :], name[1]
        lines = list(filter(None, map(_spoken, text.splitlines())))
        gap = _milliseconds(cue.start_time) - ended
        is_turn = gap >= _PAUSE or speaker != last_speaker
        new = lines[_repeated(before, lines) if gap <= _AT_ONCE and not is_turn else 0 :]
        if new:
            pieces += ["\n\n" if is_turn else " ", " ".join(new)]
        before, ended, last_speaker = lines or before, _milliseconds(cue.end_time), speaker
    return "".join(pieces[1:])


def _spoken(line: str) -> str:
    return " ".join(_UNSPOKEN.sub("", line).split())


def _repeated(before: list[str], lines: list[str]) -> int:
    """How many lines a cue starts with that the one before ended with, as rolling captions do."""
    sizes = range(min(len(before), len(lines), 4), 0, -1)
    return next((size for size in sizes if before[-size:] == lines[:size]), 0)


def _milliseconds(time: webvtt.Timestamp) -> int:
    return 1000 * time.in_seconds() + time.milliseconds
