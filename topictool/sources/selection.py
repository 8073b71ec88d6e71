"""Which files of a folder or archive are read, and the report of what was skipped."""

import logging
import os
import re
from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from fnmatch import translate
from operator import attrgetter
from pathlib import Path

from topictool.core.errors import InputError, Names, counted
from topictool.core.streams import read_faults
from topictool.sources.document import Document, Reading
from topictool.sources.kinds import File

log = logging.getLogger(__name__)

FOLDER_DEPTH_LIMIT = 100

_IDS_COMPARED = 2_000_000
_JUNK = re.compile(
    r"\.|~\$|(?:__MACOSX|__pycache__|Thumbs\.db|[Dd]esktop\.ini)$"
    r"|maildirfolder$|.+\.msf$|dovecot[-.]|courierimap"  # the indexes of mail programs
)
_OUR_LOCK = re.compile(r"\.[0-9a-f]{8}\.lock$")
_SIDECARS = (".json", ".yaml", ".yml", ".xml", ".ann", ".vocab")
_DESCRIBED = ("", ".txt", ".md", ".html", ".htm", ".pdf", ".docx", ".txt.gz", ".TXT")


class GivenIds:
    """Notices ids that come more than once, by keeping a hash of each of the first millions."""

    def __init__(self) -> None:
        self._hashes, self._are_rounded = array("q"), False

    def add(self, given: str) -> None:
        if len(self._hashes) < _IDS_COMPARED:
            self._hashes.append(hash(given))
            self._are_rounded = self._are_rounded or "E+" in given

    def remark(self) -> str | None:
        if len(self._hashes) < 2:
            return None
        import numpy as np

        (hashes := np.frombuffer(self._hashes, np.int64)).sort()
        if not (repeats := int((hashes[1:] == hashes[:-1]).sum())):
            return None
        cause = ", perhaps rounded by a spreadsheet" if self._are_rounded else ""
        return (
            f"{counted(repeats, 'row')} repeated an earlier id{cause}, so results cannot be joined"
            " by id; `id_column` names another column."
        )


class SkipReport:
    """What the user should know after a reading: skipped files and empty ones."""

    def __init__(self) -> None:
        self.documents = 0
        self.skipped: defaultdict[str, Names] = defaultdict(Names)  # by reason
        self.textless = Names()
        self.damaged, self.of_records, self.uncalculated = Names(), Names(), Names()
        self.encodings: defaultdict[str, Names] = defaultdict(Names)  # those that were guessed
        self.ids = GivenIds()
        self.unanswered = 0  # cells such as n/a
        self._said: set[str] = set()

    def count(self, documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            self.documents += 1
            yield document

    def skip(self, name: str, reason: str) -> None:
        self.skipped[reason].add(name)

    def guessed(self, name: str, encoding: str) -> None:
        self.encodings[encoding].add(name)

    def say_once(self, place: str, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            log.info(f"{place}: {notice}")

    def skips(self) -> str:
        """A sentence, or nothing if no file was skipped."""
        reasons = [
            f"{names.count:,} {reason} ({names.worded()})" for reason, names in self.skipped.items()
        ]
        return f"Skipped {'; '.join(reasons)}." if reasons else ""

    def log(self) -> None:
        if self.skipped:
            log.info(self.skips())
        if self.textless.count:
            files = counted(self.textless.count, "file")
            log.info(f"No text in {files}: {self.textless.worded(20)}.")
        if self.encodings:
            ways = "; ".join(f"{names.worded()} as {how}" for how, names in self.encodings.items())
            log.info(f"Read {ways}. If that is wrong, give `encoding`.")
        if self.damaged.count:
            records = counted(self.damaged.count, "damaged record")
            log.info(f"Read {records} as far as possible: {self.damaged.worded(5)}.")
        if self.of_records.count:
            log.info(
                f"Read {self.of_records.worded()} as one document, but it seems to hold many"
                " records in a format that is not read; export them as CSV, JSON Lines or RIS."
            )
        if self.uncalculated.count:
            cells = counted(self.uncalculated.count, "cell")
            log.info(
                f"Took {cells} with an error or no saved value as empty"
                f" ({self.uncalculated.worded()}); mend or calculate the workbook, and save it."
            )
        if remark := self.ids.remark():
            log.info(remark)
        if self.unanswered:
            cells = counted(self.unanswered, "cell")
            log.info(f'Took {cells} with only "n/a", "none" or the like as empty.')


class Selection:
    """Judges paths by their names, and notes in the report each that it turns down."""

    def __init__(self, reading: Reading, report: SkipReport) -> None:
        self._include, self._exclude = _matcher(reading.include), _matcher(reading.exclude)
        self.report = report

    def admits(self, path: str, names: Iterable[str], *, is_folder: bool = False) -> bool:
        """`names` are the parts of the path that have not been judged before."""
        if any(map(_JUNK.match, names)):
            if not _OUR_LOCK.search(path):
                self.report.skip(path, "hidden or system")
        elif self._exclude and self._exclude.match(path):
            self.report.skip(path, "by `exclude`")
        elif self._include and not is_folder and not self._include.match(path):
            self.report.skip(path, "by `include`")
        else:
            return True
        return False

    def skips_sidecar(self, path: str, paths: Container[str]) -> bool:
        """True for a.json or a.txt.json beside a.txt, which only describes that document."""
        if may_be_sidecar(path):
            stem = path.rpartition(".")[0]
            if any(stem + suffix in paths for suffix in _DESCRIBED):
                self.report.skip(path, "beside a document of the same name")
                return True
        return False


def files_below(root: str, prefix: str, selection: Selection) -> Iterator[File]:
    """The files in name order, each with `prefix` and its relative path as its id."""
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
                if not selection.skips_sidecar(path, files):
                    yield File(path, entry.path)
            elif entry.is_symlink() and not leads_somewhere_new(entry.path):
                selection.report.skip(path, "leading back to a folder that is read")
            else:
                yield from walk(entry.path, f"{path}/", depth + 1)

    return walk(root, prefix, 0)


def _admitted(folder: str, prefix: str, selection: Selection) -> dict[str, os.DirEntry[str]]:
    """The files and folders that the selection admits, by id."""
    with read_faults(folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=attrgetter("name"))
    admitted = {}
    for entry in entries:
        path = prefix + entry.name
        try:
            is_file = entry.is_file()
            is_folder = not is_file and entry.is_dir()
        except OSError:  # a loop of links
            is_file = is_folder = False
        # The folders of a Maildir start with a dot.
        is_mail = is_folder and entry.name[0] == "." and Path(entry.path, "cur").is_dir()
        if not selection.admits(path, [] if is_mail else [entry.name], is_folder=is_folder):
            continue
        if is_file or is_folder:
            admitted[path] = entry
        else:
            selection.report.skip(path, "broken or special")
    return admitted


def may_be_sidecar(path: str) -> bool:
    return path.lower().endswith(_SIDECARS)


def _matcher(globs: Iterable[str]) -> re.Pattern[str] | None:
    """Matches a path that ends in one of the globs, or lies below such a path."""
    plain = [glob.removeprefix("./").removeprefix("**/").rstrip("/") for glob in globs]
    forms = {form for glob in plain for form in (glob, glob.replace("/**/", "/"))}
    endings = "|".join(translate(form + below) for form in forms for below in ("", "/*"))
    return re.compile(f"(?s:.*/)?(?:{endings})", re.IGNORECASE) if forms else None
