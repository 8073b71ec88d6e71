"""Runs every recipe of docs/pipelines.md as printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/pipelines.md").read_text()
RECIPES = dict(re.findall(r"(?ms)^#+ ([^\n]+)\n(?:(?!^#).)*?^```sh\n(.*?)^```", PAGE))

pytestmark = pytest.mark.skipif(
    not (shutil.which("jq") and shutil.which("bash")), reason="needs jq and bash"
)


def bash(script, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment.pop("TOPICTOOL_MODEL", None)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "rror" not in done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpora):
    folder = tmp_path_factory.mktemp("pipelines")
    (folder / "corpora").symlink_to(corpora)
    bash(RECIPES["Pipelines"], folder)
    return folder


def counts_all_notes(lines):
    return sum(int(line.split()[0]) for line in lines) == 400 and len(lines) >= 10


def has_three_pure_notes(lines):
    shares = [float(line.split("\t")[1]) for line in lines]
    return len(shares) == 3 and shares == sorted(shares, reverse=True) and shares[-1] > 0.9


CHECKS = {
    "Count the notes of each topic": counts_all_notes,
    "Find the notes with most of one topic": has_three_pure_notes,
    "Set aside the notes that no one topic explains": lambda lines: (
        0 < len(lines) < 100 and all(line.startswith("corpora/triage/notes.txt:") for line in lines)
    ),
    "Classify files chosen by another program": lambda lines: (
        [line.split('"')[3] for line in lines]
        == ["corpora/triage/note.txt", "corpora/triage/notes.txt"]
    ),
    "Classify a stream": lambda lines: lines == ["Allergy", "Fall/injury"],
    "List the words behind a result": lambda lines: (
        {"cough", "sneezing"} <= {line.split("\t")[1] for line in lines}
    ),
    "Rank the causes in a network": lambda lines: [line[-5:] for line in lines] == ["bronc"],
}


@pytest.mark.parametrize("title", [title for title in RECIPES if title != "Pipelines"])
def test_recipe_does_what_its_title_says(title, folder):
    lines = bash(RECIPES[title], folder)
    assert CHECKS[title](lines), lines


def test_every_checked_recipe_is_on_the_page():
    assert set(RECIPES) == {"Pipelines", *CHECKS}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("bn qu", ["query"]),
        ("infer --expl", ["--explain"]),
        ("export topic", ["topic-words", "topic-keys"]),
    ],
)
def test_the_documented_line_makes_bash_complete(typed, offered, tmp_path):
    script = [
        re.search(r"`(eval [^`]*bash_source[^`]*)`", PAGE)[1],
        f"COMP_WORDS=(topictool {typed}) COMP_CWORD=2",
        "_topictool_completion topictool",
        'printf "%s\\n" "${COMPREPLY[@]}"',
    ]
    assert bash("\n".join(script), tmp_path) == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_are_given_a_completion_script(shell, tmp_path):
    command = re.search(rf"_TOPICTOOL_COMPLETE={shell}_source topictool", PAGE)[0]
    assert any(f"_TOPICTOOL_COMPLETE={shell}_complete" in line for line in bash(command, tmp_path))
