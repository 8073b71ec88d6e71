import logging
from pathlib import Path

import pytest

from topictool.sources import read_documents
from topictool.sources.document import Reading


@pytest.fixture
def read(tmp_path, monkeypatch, caplog):
    """Read a file or folder, first writing it if its content is given."""
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "topictool")

    def read(name, content=None, **choices):
        if content is not None:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_documents([Path(name)], Reading(**choices)))

    return read
