"""What Linux can show of the ways in which Windows differs."""

import os
import sys
from pathlib import Path
from unittest.mock import Mock

import click
import pytest

from tests.made_models import bank_model
from topictool import TopicModel
from topictool.cli import main, options
from topictool.core.files import exclusive
from topictool.topics import storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def is_in_use(path):
    descriptors = (link.resolve() for link in Path("/proc/self/fd").iterdir())
    target = Path(path).resolve()
    return target in descriptors or f"{target}\n" in Path("/proc/self/maps").read_text()


@pytest.fixture
def files_in_use_stay(monkeypatch):
    """A file that is open or mapped can be neither replaced nor removed."""

    def unless_in_use(function):
        def guarded(*paths, **keywords):
            if any(map(is_in_use, paths)):
                raise PermissionError(13, "The file is in use")
            return function(*paths, **keywords)

        return guarded

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, unless_in_use(getattr(os, name)))


def test_a_model_is_edited_and_retrained_and_leaves_no_lock(run, files_in_use_stay, monkeypatch):
    monkeypatch.setattr(storage, "_CHECKED_AT_ONCE", 0)
    train = "train corpora/bank/documents.txt --lines --iterations 2"
    for command in (train, "label 0 Mine", "update -", train, train):
        run(command, "money bank loan")
    TopicModel(storage.load_model(Path("model.topics"))).save("model.topics")
    assert not list(Path().glob(".*"))


def test_writers_are_kept_apart(refused, files_in_use_stay):
    TopicModel(bank_model()).save("model.topics")
    with exclusive(Path("model.topics")):
        assert "Another topictool" in refused("label 0 Mine")


def test_inputs_are_expanded_and_the_patterns_of_options_are_not(workdir, monkeypatch, capsys):
    for name in ("a.txt", "b.txt", "ward/c.txt", "ward/d.md"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"note{Path(name).stem}")
    monkeypatch.setattr(options, "SHELL_EXPANDS", False)
    monkeypatch.setattr(click.core, "os", type("os", (), {**vars(os), "name": "nt"}))
    monkeypatch.setattr(
        sys, "argv", ["topictool", "tokenize", "*.txt", "ward", "--include", "*.txt"]
    )
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(main, "gc", Mock())
    with pytest.raises(SystemExit, match="0"):
        main.main()
    assert capsys.readouterr().out.split() == ["notea", "noteb", "notec"]
