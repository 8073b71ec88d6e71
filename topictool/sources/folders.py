"""The files below a folder, in the order of their names."""

import os
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path

from topictool.core.errors import InputError
from topictool.core.streams import read_faults
from topictool.sources.kinds import File
from topictool.sources.selection import Selection

FOLDER_DEPTH_LIMIT = 100


def files_below(root: str, prefix: str, selection: Selection) -> Iterator[File]:
    """Each file's id is `prefix` and its relative path. No folder is read twice."""
    trees = [Path(root).resolve()]  # the root, and the folders outside it that links led to

    def leads_somewhere_new(link: str) -> bool:
        target = Path(link).resolve()
        if any(target.is_relative_to(tree) or tree.is_relative_to(target) for tree in trees):
            return False
        trees.append(target)
        return True

    def walk(folder: str, prefix: str, depth: int) -> Iterator[File]:
        if depth > FOLDER_DEPTH_LIMIT:
            raise InputError(
                f"{root} has folders nested more than {FOLDER_DEPTH_LIMIT} deep; flatten them."
            )
        admitted = _admitted(folder, prefix, selection)
        files = {path for path, entry in admitted.items() if entry.is_file()}
        for path, entry in admitted.items():
            if path in files:
                if selection.stands_alone(path, files):
                    yield File(path, entry.path)
            elif entry.is_symlink() and not leads_somewhere_new(entry.path):
                selection.skip(path, "leading back to a folder that is read")
            else:
                yield from walk(entry.path, f"{path}/", depth + 1)

    return walk(root, prefix, 0)


def _admitted(folder: str, prefix: str, selection: Selection) -> dict[str, os.DirEntry[str]]:
    """The files and folders that are worth a look, by id."""
    with read_faults(folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    admitted = {}
    for entry in entries:
        path = prefix + entry.name
        try:
            is_file = entry.is_file()
            is_folder = not is_file and entry.is_dir()
        except OSError:  # links in a ring
            is_file = is_folder = False
        if not selection.admits(path, [entry.name], is_folder=is_folder):
            continue
        if is_file or is_folder:
            admitted[path] = entry
        else:
            selection.skip(path, "broken or special")
    return admitted
