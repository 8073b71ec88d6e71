"""Analysing text on several cores, which takes processes because the work holds the GIL.

Unlike those of multiprocessing, these children neither fork our threads nor run the user's script
again. They are deaf to Ctrl-C, and each ends when its pipe to us closes, however we came to end.
"""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.analyzer import Analyzer
from topictool.corpus.shard import Shard


class AnalyzerPool:
    """Child processes, and as many `threads` from which to call `analyse`."""

    def __init__(self, analyzer: Analyzer, size: int) -> None:
        paths = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
        program = f"import sys; sys.path = {paths!r}; from {__name__} import serve; serve()"
        self._analyzer, self.threads = analyzer, Workers(size)
        self._children = [
            subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            for _ in range(size)
        ]
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        for child in self._children:
            self._idle.put(child)

    def analyse(self, texts: Sequence[str]) -> Shard:
        child = self._idle.get()
        assert child.stdin and child.stdout
        try:
            pickle.dump((self._analyzer, texts), child.stdin)
            child.stdin.flush()
            shard: Shard = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            cause = "A process that was analysing text stopped, perhaps out of memory"
            raise InputError(f"{cause}; try --threads 1.") from error
        finally:
            self._idle.put(child)
        return shard

    def close(self) -> None:
        with self.threads:
            for child in self._children:
                with suppress(OSError), child:
                    child.kill()


def serve() -> None:
    """The child's side. It keeps the first copy of the analyzer, whose cache is warm."""
    analyzer, texts = pickle.load(sys.stdin.buffer)
    while True:
        pickle.dump(analyzer.analyse(texts), sys.stdout.buffer)
        sys.stdout.buffer.flush()
        _, texts = pickle.load(sys.stdin.buffer)
