"""Writing files so that nothing is lost."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from topictool.core.errors import InputError


def check_destination(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or is one of the inputs."""
    folder = path.resolve().parent
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist; create it first.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; name a file to write.")
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input of this command; write to another file.")
    probe = _draft_of(path.resolve())
    try:
        probe.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}; choose another place.") from error
    probe.unlink()


@contextmanager
def atomic_write(path: Path, *, keep_previous: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only once it is whole and on disk.

    A replaced file hands on its permissions. With `keep_previous` it stays as NAME.previous.
    """
    target = path.resolve()  # write through a link instead of replacing the link
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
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
    finally:
        draft.unlink(missing_ok=True)


def previous_version(path: Path) -> Path:
    return path.with_name(f"{path.name}.previous")


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.part")
