"""`topictool label`"""

from pathlib import Path

import click

from topictool.cli.options import PATH, model_option
from topictool.cli.terminal import say
from topictool.core.files import exclusive, previous_version


@click.command()
@click.argument("topic", required=False)
@click.argument("name", required=False)
@click.option(
    "--from",
    "names_path",
    type=PATH,
    metavar="FILE",
    help="Name many topics: lines such as '3: Allergy', or the edited rows of `topics`.",
)
@model_option
def label(topic: str | None, name: str | None, names_path: Path | None, model_path: Path) -> None:
    """Name a topic. The name is saved in the model and used in every output.

    TOPIC is a number or a present label. The model as it was is kept with the ending .previous.

    \b
    Example:
      topictool label 0 "Commonest complaint"
    """
    from topictool.topics.labels import Naming, read_namings, relabelled
    from topictool.topics.storage import load_model, model_output, save_model

    if names_path and topic is None:
        namings = read_namings(names_path)
    elif not names_path and topic is not None and name is not None:
        namings = [Naming(topic, name)]
    else:
        raise click.UsageError("Give TOPIC and NAME, or else --from FILE.")
    with exclusive(model_path):
        before = load_model(model_path)
        after = relabelled(before, namings)
        if after.labels == before.labels:
            say(f"No name is new, so {model_path} is unchanged.")
            return
        save_model(after, model_output(model_path))
    for number, (old, new) in enumerate(zip(before.labels, after.labels, strict=True)):
        if old != new:
            say(f"Topic {number} ({old}) is now {new}.")
    say(f"Saved {model_path}; the model it replaces is {previous_version(model_path)}.")
