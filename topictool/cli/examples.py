"""`topictool examples`"""

from pathlib import Path

import click

from topictool.cli.options import PATH
from topictool.cli.terminal import say
from topictool.core.errors import InputError, counted
from topictool.core.files import atomic_write

_PACKAGE = Path(__file__).parent.parent


@click.command()
@click.argument("folder", type=PATH)
def examples(folder: Path) -> None:
    """Copy the bundled corpora, networks and models into FOLDER.

    \b
    Example:
      topictool examples corpora
    """
    # A wheel has them inside the package, and a checkout beside it.
    bundled = (
        _PACKAGE / "corpora" if (_PACKAGE / "corpora").is_dir() else _PACKAGE.parent / "corpora"
    )
    files = sorted(filter(Path.is_file, bundled.rglob("*")))
    contents = {folder / file.relative_to(bundled): file.read_bytes() for file in files}
    for target, content in contents.items():
        if target.exists() and target.read_bytes() != content:
            raise InputError(f"{target} differs from the example; move it, or name a new folder.")
    for target, content in contents.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(target) as file:
                file.write(content)
    say(f"{folder} has the {counted(len(contents), 'example file')}; README.md there lists them.")
