import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and sends signals")

PLENTY = b"sore throat and fever since the weekend, " * 2000 + b"\n"


@contextmanager
def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "topictool", *arguments]
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, bufsize=0, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition):
    for _ in range(2000):
        if result := condition():
            return result
        time.sleep(0.01)
    pytest.fail("gave up waiting")


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize(
    ("options", "sent"),
    [("--lines", b"Fever\nhalf a li"), ("--input-format ldac --vocabulary words", b"1 0:1\n")],
)
def test_a_line_is_answered_while_stdin_is_open_and_ctrl_c_is_quiet(workdir, options, sent):
    Path("words").write_text("fever\n")
    with started("tokenize", *options.split()) as process:
        process.stdin.write(sent)
        assert process.stdout.readline() == b"fever\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(20) == 130
        assert process.stderr.read() == b"Interrupted.\n"


def test_a_closed_pipe_ends_quietly_while_stdin_is_open(workdir):
    with started("tokenize", "--lines") as process:
        process.stdout.close()
        process.stdin.write(b"fever\n")
        assert process.wait(20) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_workers_do_not_outlive_their_parent(workdir, how):
    with started("ingest", "-", "--lines", "--threads", "2", "-o", "out") as process:
        for _ in range(150):
            process.stdin.write(PLENTY)
        eventually(lambda: len(children_of(process)) == 2)
        children = children_of(process)
        os.killpg(process.pid, how)
        assert process.stderr.read() == (b"Interrupted.\n" if how == signal.SIGINT else b"")
        eventually(lambda: all(map(has_ended, children)))
        assert not Path("out").exists()


def test_one_note_loads_no_heavy_library(workdir):
    command = [sys.executable, "-X", "importtime", "-m", "topictool", "tokenize"]
    log = subprocess.run(command, input="No fever.", text=True, capture_output=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    assert "topictool.text.analyzer" in loaded
    assert not loaded & {"sklearn", "scipy", "numba", "regex", "Stemmer"}
