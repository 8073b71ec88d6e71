import logging
import re

import pytest


@pytest.fixture
def reported(caplog):
    """The number that a pattern picks out of an engine's latest summary."""
    caplog.set_level(logging.INFO, "topictool")
    return lambda pattern: float(re.search(pattern, caplog.messages[-1])[1].replace(",", ""))
