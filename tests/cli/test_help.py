import shutil

import pytest

from docs.reference import commands, help_of
from tests.shell import lines_from


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """A folder as it is after the first example."""
    folder = tmp_path_factory.mktemp("started")
    lines_from("topictool examples corpora", folder)
    lines_from("topictool train corpora/triage/notes.txt --lines", folder)
    return folder


@pytest.mark.parametrize(("name", "command"), dict(commands()).items(), ids=dict(commands()))
def test_every_help_has_an_example_that_runs_as_printed(name, command, started, tmp_path):
    example = help_of(name, command).partition("Example:\n")[2].partition("\n\n")[0]
    assert name in example
    if ".svg" in example and "bn draw" in example and not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    if name.endswith("explore"):  # which runs until it is stopped
        wait = "until [ -s address ]; do kill -0 $!; sleep 0.1; done"
        example = f"{example.strip()} > address &\n{wait}; kill $!; wait $!"
    lines_from(f"set -o pipefail\n{example}", shutil.copytree(started, tmp_path / "copy"))


def test_examples_never_overwrite_a_changed_file(run, refused, workdir):
    run("examples mine")
    run("examples mine")
    (workdir / "mine/triage/note.txt").write_text("my own note")
    assert "note.txt differs" in refused("examples mine")
    assert (workdir / "mine/triage/note.txt").read_text() == "my own note"
