import errno
import os
import signal
import subprocess
import sys

import pytest

from topictool.core.files import exclusive
from topictool.topics import checkpoints

TRAIN = "train corpora/triage/notes.txt --lines -k 4 --iterations 40 --threads 1"

# The command line, signalling itself at the given call of a function. The state is always due.
SIGNALLED = """
import importlib, itertools, os, sys
from topictool.cli.main import main
from topictool.topics.checkpoints import Checkpoints

module, name, fatal_call, number, sys.argv[1:] = *sys.argv[1:5], sys.argv[5:]
Checkpoints.due = True
owner, calls = importlib.import_module(module), itertools.count(1)
real = getattr(owner, name)

def signalling(*arguments, **keywords):
    if next(calls) == int(fatal_call):
        os.kill(os.getpid(), int(number))
    return real(*arguments, **keywords)

setattr(owner, name, signalling)
main()
"""


def signalled(command, function, call, number):
    arguments = [*function.rsplit(".", 1), str(call), str(int(number)), *command.split()]
    program = [sys.executable, "-c", SIGNALLED, *arguments]
    return subprocess.run(program, capture_output=True, text=True, check=False)


def files_in(folder):
    return {path.name for path in folder.iterdir()} - {"corpora"}


@pytest.fixture
def interrupted(run, monkeypatch):
    """Run a command, and signal it in its third step."""

    def interrupted(command=TRAIN, number=signal.SIGINT):
        asked = []

        def due(self):
            asked.append(self)
            if len(asked) == 3:
                signal.raise_signal(number)

        with monkeypatch.context() as patch:
            patch.setattr(checkpoints.Checkpoints, "due", property(due))
            return run(command, status=128 + number)

    return interrupted


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("method", ["gibbs", "variational", "plsa"])
def test_a_stopped_run_resumes_to_the_same_bytes(run, interrupted, workdir, number, method):
    command = f"{TRAIN} --method {method}"
    run(f"{command} -o unbroken")
    assert "add --resume" in interrupted(command, number).stderr
    assert files_in(workdir) == {"unbroken", "model.topics.state"}
    assert (workdir / "model.topics.state").stat().st_mode & 0o777 == 0o600
    assert "Resuming after" in run(f"{command} --resume").stderr
    assert (workdir / "model.topics").read_bytes() == (workdir / "unbroken").read_bytes()
    assert files_in(workdir) == {"unbroken", "model.topics"}


def test_a_run_killed_twice_while_saving_its_state_resumes_to_the_same_bytes(run, workdir):
    run(f"{TRAIN} -o unbroken")
    for _ in range(2):
        assert signalled(f"{TRAIN} --resume", "os.fsync", 13, signal.SIGKILL).returncode == -9
    assert "Resuming after 24 sweeps" in run(f"{TRAIN} --resume").stderr
    assert (workdir / "model.topics").read_bytes() == (workdir / "unbroken").read_bytes()
    assert files_in(workdir) == {"unbroken", "model.topics"}


def test_a_terminated_update_leaves_the_model_as_it_was_and_no_lock(run, workdir):
    run(TRAIN)
    before, update = (workdir / "model.topics").read_bytes(), "update corpora/triage/note.txt"
    result = signalled(update, "topictool.topics.updating.updated", 1, signal.SIGTERM)
    assert (result.returncode, files_in(workdir)) == (143, {"model.topics"})
    assert (workdir / "model.topics").read_bytes() == before


def test_a_state_is_not_lost_for_want_of_resume(run, interrupted, workdir):
    run(f"{TRAIN} -o unbroken")
    interrupted()
    assert "kept as model.topics.state.1" in run(f"{TRAIN} --seed 5").stderr
    (workdir / "model.topics.state.1").rename("model.topics.state")
    assert "Resuming after 3 sweeps" in run(TRAIN).stderr
    assert (workdir / "model.topics").read_bytes() == (workdir / "unbroken").read_bytes()


def test_a_number_of_topics_that_was_chosen_is_kept(run, interrupted):
    interrupted()
    assert "Saved 4 topics" in run(TRAIN.replace("-k 4", "-k auto --resume")).stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("-k 5 --seed 2", "-k was 4 and is now 5; --seed was 0 and is now 2"),
        ("--fixed-priors", "--fixed-priors was not given and is now given"),
        ("--method lsa", "--method was gibbs and is now lsa"),
        ("--max-words 50", "another corpus, of"),
    ],
)
def test_other_settings_are_refused_by_name(refused, interrupted, workdir, change, named):
    interrupted()
    assert named in refused(f"{TRAIN} --resume {change}")
    assert files_in(workdir) == {"model.topics.state"}


def test_the_same_documents_in_another_order_are_refused(refused, interrupted, workdir):
    interrupted()
    lines = (workdir / "corpora/triage/notes.txt").read_text().splitlines()
    (workdir / "notes.txt").write_text("\n".join(reversed(lines)))
    assert "another order" in refused(TRAIN.replace("corpora/triage/", "") + " --resume")


@pytest.mark.parametrize("spoil", [lambda data: data[:-9], lambda data: data[:-1] + b"\xff"])
def test_a_damaged_state_is_refused(refused, interrupted, workdir, spoil):
    interrupted()
    state = workdir / "model.topics.state"
    state.write_bytes(spoil(state.read_bytes()))
    assert "damaged" in refused(f"{TRAIN} --resume")


@pytest.mark.parametrize(
    ("method", "cause"), [("gibbs", "no saved state"), ("lsa", "no saved state")]
)
def test_with_nothing_to_resume_training_says_so_and_starts(run, method, cause):
    command = f"train corpora/bank/documents.txt --lines --method {method} --resume"
    assert cause in run(command).stderr


def test_a_state_that_cannot_be_saved_does_not_end_training(run, workdir, monkeypatch):
    def full_once(descriptor):
        monkeypatch.setattr(os, "fsync", real)
        raise OSError(errno.ENOSPC, "No space left on device")

    real = os.fsync
    monkeypatch.setattr(os, "fsync", full_once)
    monkeypatch.setattr(checkpoints.Checkpoints, "due", True)
    assert "No space left" in run(TRAIN).stderr
    assert files_in(workdir) == {"model.topics"}


@pytest.mark.parametrize("command", [TRAIN, "label 0 Fever", "update corpora/triage/note.txt"])
def test_a_second_writer_is_refused_but_not_a_reader(run, refused, workdir, command):
    run(TRAIN)
    with exclusive(workdir / "model.topics"):
        assert "Another topictool is writing model.topics" in refused(command)
        run("topics")
    run(command)


@pytest.mark.parametrize("option", ["--seed-words", "--stop-words", "--metadata", "--align"])
@pytest.mark.parametrize("name", ["model.topics", "model.topics.previous", "model.topics.state"])
def test_train_does_not_write_over_any_input(refused, workdir, option, name):
    (workdir / "model.topics").touch()
    (workdir / name).touch()
    assert "is an input" in refused(f"{TRAIN} {option} {name}")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("-k auto --method lsa", "-k auto"),
        ("--align old.topics", "old.topics"),
        ("--method gibbs --cluster tcp://127.0.0.1:1", "--method variational"),
    ],
)
def test_options_are_checked_before_the_corpus_is_read(refused, options, named):
    assert named in refused(f"train missing.txt {options}")


def test_aligning_takes_the_old_models_number_of_topics(run):
    run(TRAIN)
    assert "Saved 4 topics" in run(TRAIN.replace("-k 4", "--align model.topics -o new")).stderr


def test_ctrl_c_inside_the_compiler_is_clean(workdir, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
    result = signalled(TRAIN, "llvmlite.binding.executionengine.string_at", 1, signal.SIGINT)
    assert (result.returncode, result.stderr.splitlines()[-1]) == (130, "Interrupted.")
    assert "Traceback" not in result.stderr
    assert not files_in(workdir)
