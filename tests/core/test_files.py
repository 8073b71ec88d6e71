import errno
import os
import subprocess
import sys
from itertools import count

import pytest

from topictool.core.errors import InputError
from topictool.core.files import atomic_write, exclusive

OLD, NEW = b"old" * 10_000, b"new" * 20_000

# Replaces a file, and dies without any cleaning up just before its n-th dealing with the system.
DYING = """
import itertools, os, pathlib, sys
from topictool.core.files import atomic_write, exclusive

path, calls = pathlib.Path(sys.argv[1]), itertools.count()
CHANGES = {"open", "flock", "write", "flush", "fsync", "chmod", "replace", "unlink"}

def die_in_time(frame, event, function):
    if event == "c_call" and function.__name__ in CHANGES and next(calls) == int(sys.argv[2]):
        os._exit(9)

sys.setprofile(die_in_time)
with exclusive(path), atomic_write(path, keep_previous=True) as file:
    file.write(b"new" * 10_000)
    file.write(b"new" * 10_000)
"""


def replace(path, content=NEW):
    with exclusive(path), atomic_write(path, keep_previous=True) as file:
        file.write(content)


def test_death_at_any_point_leaves_whole_files_and_litter_that_the_next_writer_clears(tmp_path):
    path, previous = tmp_path / "model", tmp_path / "model.previous"
    for point in count():
        path.write_bytes(OLD)
        previous.write_bytes(b"older")
        program = [sys.executable, "-c", DYING, path, str(point)]
        status = subprocess.run(program, check=False).returncode
        whole = [(OLD, b"older"), (OLD, OLD), (NEW, OLD)]
        assert (path.read_bytes(), previous.read_bytes()) in whole
        replace(path)
        assert sorted(tmp_path.iterdir()) == [path, previous]
        if status != 9:
            break
    assert status == 0
    assert point > 15


@pytest.mark.parametrize("function", ["open", "fsync", "replace"])
def test_a_full_disk_at_any_point_leaves_the_earlier_file(tmp_path, monkeypatch, function):
    monkeypatch.setattr(os, "link", lambda *_: os.close(-1))  # so that a copy is made too
    path, real = tmp_path / "model", getattr(os, function)
    path.write_bytes(OLD)

    def failing(*arguments, **keywords):
        if next(calls) == point:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments, **keywords)

    monkeypatch.setattr(os, function, failing)
    for point in range(5 if function == "open" else 2):  # noqa: B007
        calls = count()
        with pytest.raises(InputError, match="No space left"):
            replace(path)
        assert path.read_bytes() == OLD
        assert {file.name for file in tmp_path.iterdir()} <= {"model", "model.previous"}


@pytest.mark.parametrize("room", [0, 100, len(NEW) - 1])
def test_a_write_that_the_system_cuts_short_leaves_the_earlier_file(tmp_path, room):
    path = tmp_path / "model"
    path.write_bytes(OLD)
    limit = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({room}, {room}))"
    program = [sys.executable, "-B", "-c", limit + DYING, path, "-1"]
    assert b"it is unchanged" in subprocess.run(program, capture_output=True, check=False).stderr
    assert path.read_bytes() == OLD
    assert list(tmp_path.iterdir()) == [path]


def test_the_lock_covers_every_name_of_a_file_and_no_other_file(tmp_path):
    (tmp_path / "link").symlink_to("model")
    with exclusive(tmp_path / "model"):
        with pytest.raises(InputError, match="Another topictool is writing"):
            replace(tmp_path / "link")
        replace(tmp_path / ("model" * 45))


@pytest.mark.parametrize(("permitted", "mode"), [(0o777, 0o664), (0o700, 0o600)])
def test_permissions_are_handed_on_as_far_as_permitted(tmp_path, permitted, mode):
    path = tmp_path / "file"
    path.touch()
    path.chmod(0o664)
    with atomic_write(path, permitted=permitted) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == mode
    assert path.stat().st_mode & 0o777 == mode
