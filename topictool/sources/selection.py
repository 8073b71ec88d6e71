"""Which names in a folder or archive are worth opening."""

import re
from collections.abc import Container, Iterable
from fnmatch import translate

from topictool.sources.document import Reading
from topictool.sources.tally import Tally

_JUNK = re.compile(r"\.|~\$|(?:__MACOSX|__pycache__|Thumbs\.db|[Dd]esktop\.ini)$")
_OUR_LOCK = re.compile(r"\.[0-9a-f]{8}\.lock$")
_SIDECARS = (".json", ".yaml", ".yml", ".xml", ".ann", ".vocab")
_DESCRIBED = ("", ".txt", ".md", ".html", ".htm", ".pdf", ".docx", ".txt.gz", ".TXT")


class Selection:
    def __init__(self, reading: Reading, tally: Tally) -> None:
        self._include, self._exclude = _matcher(reading.include), _matcher(reading.exclude)
        self._tally = tally

    def admits(self, path: str, names: Iterable[str], *, is_folder: bool = False) -> bool:
        """Judge a path, of which `names` are the parts that have not been judged before."""
        if any(map(_JUNK.match, names)):
            return False if _OUR_LOCK.search(path) else self.skip(path, "hidden or system")
        if self._exclude and self._exclude.match(path):
            return self.skip(path, "by --exclude")
        if self._include and not is_folder and not self._include.match(path):
            return self.skip(path, "by --include")
        return True

    def stands_alone(self, path: str, paths: Container[str]) -> bool:
        """False for a.json or a.txt.json beside a.txt, which only describes that document."""
        if may_be_sidecar(path):
            stem = path.rpartition(".")[0]
            if any(stem + suffix in paths for suffix in _DESCRIBED):
                return self.skip(path, "beside a document of the same name")
        return True

    def skip(self, path: str, reason: str) -> bool:
        self._tally.skip(path, reason)
        return False


def may_be_sidecar(path: str) -> bool:
    return path.lower().endswith(_SIDECARS)


def _matcher(globs: Iterable[str]) -> re.Pattern[str] | None:
    """Matches a path that ends in one of the globs, or lies below such a path."""
    plain = [glob.removeprefix("./").removeprefix("**/").rstrip("/") for glob in globs]
    forms = {form for glob in plain for form in (glob, glob.replace("/**/", "/"))}
    endings = "|".join(translate(form + below) for form in forms for below in ("", "/*"))
    return re.compile(f"(?s:.*/)?(?:{endings})", re.IGNORECASE) if forms else None
