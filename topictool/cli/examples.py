"""`topictool examples`"""

from pathlib import Path

import click

from topictool.cli.options import PATH, not_a_stream
from topictool.cli.terminal import say
from topictool.core.errors import InputError, counted

_IN_A_WHEEL = Path(__file__).parents[1] / "corpora"
_IN_A_CLONE = Path(__file__).parents[2] / "corpora"


@click.command()
@click.argument("folder", type=PATH, callback=not_a_stream)
def examples(folder: Path) -> None:
    """Copy the bundled corpora, networks and models into FOLDER.

    \b
    Example:
      topictool examples corpora
    """
    from topictool.core.outputs import Kind, Output

    bundled = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _IN_A_CLONE
    files = sorted(filter(Path.is_file, bundled.rglob("*")))
    contents = {folder / file.relative_to(bundled): file.read_bytes() for file in files}
    for target, content in contents.items():
        if target.exists() and target.read_bytes() != content:
            raise InputError(f"{target} differs from the example; move it, or name a new folder.")
    for target, content in contents.items():
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            kind = Kind("an example", (target.suffix,), recognises=lambda path: False)
            Output(target, kind).write(content)
    say(f"{folder} has the {counted(len(contents), 'example file')}; README.md there lists them.")
