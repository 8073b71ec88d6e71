"""Runs the manual's `$ topictool` examples, and compares what they print with what is shown.

In a page, `...` stands for any text, and `~0.54` for a number within TOLERANCE of that.
A capital in brackets, such as `[M]`, is one topic's number throughout the page.
"""

import re
from pathlib import Path

import pytest

from topictool.cli.main import topictool

DOCS = Path(__file__).parents[2] / "docs"
EXAMPLE = re.compile(r"^\$ (?:echo (.*) \| )?topictool ((?:.*\\\n)*.*)\n((?:(?![$`]).*\n)*)", re.M)
TOLERANCE = 0.05


def agrees(shown, printed):
    shown, printed = (" ".join(re.sub("[█-▏]", "", text).split()) for text in (shown, printed))
    pattern = re.escape(shown).replace(re.escape("..."), ".*")
    found = re.fullmatch(re.sub(r"\\~\d+\\\.\d+", r"(\\d+\\.\\d+)", pattern), printed)
    expected = [float(number) for number in re.findall(r"~(\d+\.\d+)", shown)]
    return bool(found) and [*map(float, found.groups())] == pytest.approx(expected, abs=TOLERANCE)


def as_on_a_terminal(line):
    """Ask for a table from a command whose format depends on where its output goes."""
    command, words = topictool, iter(line.split())
    while hasattr(command, "get_command"):
        command = command.get_command(None, next(words))
    has_rows = any("--format" in option.opts for option in command.params)
    return f"{line} --format table" if has_rows and command.name != "generate" else line


@pytest.mark.parametrize(("page", "prepare"), [("tour.md", as_on_a_terminal), ("hmm.md", str)])
def test_a_page_shows_what_its_commands_print(run, page, prepare):
    text = (DOCS / page).read_text()
    examples = EXAMPLE.findall(text)
    assert len(examples) == text.count("\n$ ") > 0
    topics = {}
    for stdin, command, shown in examples:
        printed = run(prepare(command.replace("\\\n", "")), stdin).stdout
        marks = zip(re.findall(r"\[[A-Z]]", shown), re.findall(r"\[\d+]", printed), strict=False)
        for letter, number in marks:
            shown = shown.replace(letter, topics.setdefault(letter, number))
        assert agrees(shown, printed), f"{command}\n{printed}"
    assert len(set(topics.values())) == len(topics)


def test_a_page_that_is_out_of_date_would_be_noticed():
    assert agrees("a  ~0.54 ██ ...\nb 0.1", "a 0.5712 █▏ c d\nb 0.1")
    for printed in ("a 0.61 c\nb 0.1", "a 0.54 c\nb 0.11", "b 0.54 c\na 0.1", ""):
        assert not agrees("a ~0.54 ...\nb 0.1", printed)
