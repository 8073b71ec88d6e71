"""Writing files so that nothing is lost."""

import os
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from topictool.core.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or is one of the inputs."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist; create it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name a file to write.")
    if path.exists() and _is_an_input(path, inputs):
        raise InputError(f"{path} is an input of this command; write to another file.")
    with _draft_of(path):
        pass


def _is_an_input(path: Path, inputs: Iterable[Path | str]) -> bool:
    with suppress(OSError):  # stdin may be closed
        if os.path.samestat(path.stat(), os.fstat(0)):
            return True
    return any(Path(other).exists() and path.samefile(other) for other in inputs)


def exclusive(path: Path) -> AbstractContextManager[None]:
    """Be the only writer of `path` for a `with` block, or raise InputError at once.

    Enter it before reading a model that is to be replaced, and leave it after saving. The file
    need not exist. Readers are not held up, and the lock ends with the process, however it ends.
    """
    return _locked(_beside(path, "lock"), path)


@contextmanager
def atomic_write(
    path: Path, *, keep_previous: bool = False, private: bool = False
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk.

    A replaced file hands on its permissions, unless the new one is `private` to its owner. With
    `keep_previous` it stays as NAME.previous.
    """
    target = path.resolve()  # write through a link instead of replacing the link
    opener = partial(os.open, mode=0o600 if private or target.exists() else 0o666)
    try:
        with _draft_of(path) as draft:
            with open(draft, "xb", opener=opener) as file:
                if target.exists() and not private:
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if keep_previous and target.exists():
                with target.open("rb") as old, atomic_write(previous_version(path)) as copy:
                    shutil.copymode(target, copy.name)
                    shutil.copyfileobj(old, copy)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}; it is unchanged.") from error


def previous_version(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """A free name. It is always the same, so each writer clears what a killed one left."""
    draft = _beside(path, "part")
    with _locked(_beside(path, "part.lock"), path):
        draft.unlink(missing_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def _beside(path: Path, ending: str) -> Path:
    """A hidden name that is short enough however long the file's own is."""
    target = path.resolve()
    checksum = zlib.crc32(os.fsencode(target.name))
    return target.parent / f".{target.name[:50]}.{checksum:08x}.{ending}"


@contextmanager
def _locked(lock: Path, path: Path) -> Iterator[None]:
    if sys.platform == "win32":  # it has no flock
        yield
        return
    try:
        held = _acquire(lock)
    except BlockingIOError as error:
        raise InputError(
            f"Another topictool is writing {path}; wait for it to end, or write to another file."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
    with held:
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


def _acquire(lock: Path) -> BinaryIO:
    import fcntl

    while True:
        file = os.fdopen(os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "rb")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            file.close()
            raise
        # The last holder may have removed the file between our opening and our locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                return file
        file.close()
