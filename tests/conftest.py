import os
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from topictool.cli.main import topictool

CORPORA = Path(__file__).parent.parent / "corpora"


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and networks, which is too large to ship."""
    if not os.environ.get("TOPICTOOL_DATA"):
        pytest.skip("TOPICTOOL_DATA is not set")
    return Path(os.environ["TOPICTOOL_DATA"]).resolve()


@pytest.fixture(scope="session")
def corpora():
    return CORPORA


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """The current folder for one test: empty, but for a link to the examples."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TOPICTOOL_MODEL", raising=False)
    (tmp_path / "corpora").symlink_to(CORPORA)
    return tmp_path


@pytest.fixture
def run(workdir):
    """Run a command line in `workdir`, check its exit status and return Click's result."""

    def run(command, stdin=None, status=0):
        result = CliRunner().invoke(topictool, shlex.split(command), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def refused(run):
    """Run a command line that must end in one line of error, and return that line."""

    def refused(command, stdin=None):
        *notices, error = run(command, stdin, status=1).stderr.splitlines()
        assert error.startswith("Error: ")
        assert not any(line.startswith("Error") for line in notices)
        return error

    return refused
