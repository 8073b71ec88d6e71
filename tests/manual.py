"""Runs the manual's `$ ` examples on a terminal, and compares what they print with what is shown.

In a page, `...` stands for any text, and `~0.54` for a number within TOLERANCE of that. A capital
in brackets, such as `[M]`, is one topic's number throughout the page. Remarks on stderr may be
left out, but errors may not.
"""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.shell import lines_from, shell

EXAMPLE = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
TOLERANCE = 0.05

FIRST_SCRIPT = re.compile(r"^```sh\n(.*?)^```", re.MULTILINE | re.DOTALL)
# Their figures come from random draws, so all are read as if marked with ~.
SAMPLED = {"README", "exploring", "research", "shaping", "training", "updating"}
# Their first script is run, and their examples start from what it leaves.
PREPARED = {"judging", "large-corpora", "methods", "research", "shaping", "training", "updating"}


def examples_of(page):
    """The script that prepares for them, and each command with what it is shown to print."""
    text = page.read_text()
    return FIRST_SCRIPT.search(text)[1] if page.stem in PREPARED else "", EXAMPLE.findall(text)


def agrees(shown, printed):
    shown, printed = (" ".join(re.sub("[█-▏]", "", text).split()) for text in (shown, printed))
    pattern = re.escape(shown).replace(re.escape("..."), ".*")
    found = re.fullmatch(re.sub(r"\\~\d+\\\.\d+", r"(\\d+\\.\\d+)", pattern), printed)
    expected = [float(number) for number in re.findall(r"~(\d+\.\d+)", shown)]
    return bool(found) and [*map(float, found.groups())] == pytest.approx(expected, abs=TOLERANCE)


def roughly(text):
    """Whole numbers are let go, since topics of like size may change places."""
    return re.sub(r"\d[\d,]*(\.\d+)?", lambda n: f"~{n[0]}" if n[1] else "...", text)


def on_a_terminal(command, folder):
    """The finished process, with all that it wrote to the screen but for stderr."""
    screen, device = os.openpty()

    def watch():
        seen = b""  # Linux marks the end with an error
        with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as stream:
            while part := stream.read(4096):
                seen += part
        return seen.decode()

    with ThreadPoolExecutor() as pool, os.fdopen(device, "wb") as stdout:
        watched = pool.submit(watch)
        done = shell(command, folder, stdout=stdout)
    return done, watched.result()


def check_examples(page, folder):
    (preparation, examples), topics = examples_of(page), {}
    lines_from(f"topictool examples corpora\n{preparation}", folder)
    for command, shown in examples:
        if "bn draw" in command and not shutil.which("dot"):
            continue
        done, printed = on_a_terminal(command, folder)
        fault = f"$ {command}\n{done.stderr}{printed}"
        assert bool(done.returncode) == ("Error: " in shown), fault
        marks = zip(re.findall(r"\[[A-Z]]", shown), re.findall(r"\[\d+]", printed), strict=False)
        for letter, number in marks:
            shown = shown.replace(letter, topics.setdefault(letter, number))
        lines = (roughly(shown) if page.stem in SAMPLED else shown).splitlines()
        remarks = done.stderr.splitlines()
        results = [line for line in lines if not is_among(line, remarks)]
        if shown and not agrees("\n".join(results), printed):
            pytest.fail(f"{page.name} is out of date:\n{fault}", pytrace=False)
    assert len(set(topics.values())) == len(topics)


def is_among(line, remarks):
    return line.strip() != "..." and any(agrees(line, remark) for remark in remarks)
