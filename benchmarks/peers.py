"""Topic-model peers as processes of their own, given a job in JSON and leaving results in npz."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import ROOT, run_process

_GENSIM = ROOT / "build" / "gensim"  # the Makefile makes it, on a Python that gensim supports
HAVE_GENSIM = (_GENSIM / "installed").exists()
_PYTHONS = {"sklearn": sys.executable, "gensim": _GENSIM / "bin" / "python"}


class PeerJob:
    """Calling it runs the function `task` of benchmarks/PEER_peer.py with these arguments."""

    def __init__(self, peer, task, **arguments):
        self._folder = tempfile.TemporaryDirectory()
        job, self._results = (Path(self._folder.name, name) for name in ("job.json", "out.npz"))
        job.write_text(json.dumps(arguments, default=str))
        self._command = [_PYTHONS[peer], "-m", f"benchmarks.{peer}_peer", task, job, self._results]

    def __call__(self):
        run_process(self._command, cwd=ROOT, stderr=None)

    def results(self):
        with np.load(self._results) as saved:
            return dict(saved)
