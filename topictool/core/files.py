"""Replacing files so that nothing is lost. Writers come here through `outputs.Output`."""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import BinaryIO

from topictool.core.errors import InputError


def exclusive(path: Path) -> AbstractContextManager[None]:
    """Be the only writer of `path` for a `with` block, or raise InputError at once.

    Enter it before reading a model that is to be replaced, and leave it after saving. The file
    need not exist. Readers are not held up, and the lock ends with the process, however it ends.
    """
    return _locked(_beside(path, "lock"), path)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist; create it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name a file to write.")
    with _draft_of(path):
        pass


@contextmanager
def atomic_write(
    path: Path, *, keep_previous: bool = False, permitted: int = 0o777
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk.

    It has the permissions of the file that it replaces, or the usual ones, less any that are not
    `permitted`. With `keep_previous`, the replaced file stays as NAME.previous.
    """
    target = path.resolve()  # write through a link instead of replacing the link
    opener = partial(os.open, mode=0o600 if target.exists() else 0o666 & permitted)
    try:
        with _draft_of(path) as draft:
            with open(draft, "xb", opener=opener) as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode & permitted)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if keep_previous and target.exists():
                _keep_as(target, previous_version(path))
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}; it is unchanged.") from error


def previous_version(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def keep_copy(path: Path) -> Path:
    """Copy a file to the first free name of NAME.1, NAME.2, ..., where nothing replaces it."""
    names = (path.with_name(f"{path.name}.{number}") for number in count(1))
    copy = next(name for name in names if not name.exists(follow_symlinks=False))
    copy_file(path, copy)
    return copy


def _keep_as(source: Path, destination: Path) -> None:
    """The source is about to be replaced, so a second name for it is as good as a copy."""
    with _draft_of(destination) as draft:
        with suppress(OSError):  # not every file system has links
            draft.hardlink_to(source)
        if draft.exists():
            draft.replace(destination.resolve())
            return
    copy_file(source, destination)


def copy_file(source: Path, destination: Path) -> None:
    permitted = source.stat().st_mode
    with source.open("rb") as original, atomic_write(destination, permitted=permitted) as copy:
        shutil.copymode(source, copy.name)
        shutil.copyfileobj(original, copy)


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
    """filelock.FileLock would leave its file among the user's, so this one is removed."""
    try:
        held = _acquire(lock)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
    if not held:
        raise InputError(
            f"Another topictool is writing {path}; wait for it to end, or write to another file."
        )
    with held:
        try:
            yield
        finally:
            try:
                lock.unlink(missing_ok=True)
            except PermissionError:  # Windows removes a file only when no process has it open
                held.close()
                with suppress(PermissionError):
                    lock.unlink(missing_ok=True)


def _acquire(lock: Path) -> BinaryIO | None:
    """The open and locked file, unless another process holds it."""
    from filelock import lock_descriptor

    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
    while True:
        file = os.fdopen(os.open(lock, flags, 0o666), "rb")
        if not lock_descriptor(file.fileno(), blocking=False):
            file.close()
            return None
        # The last holder may have removed the file between our opening and our locking it.
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(file.fileno()), lock.stat()):
                return file
        file.close()
