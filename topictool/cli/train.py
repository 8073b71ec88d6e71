"""`topictool train`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from topictool.cli.options import PATH, format_option, seed_option, threads_option
from topictool.cli.reading import reading_options
from topictool.cli.terminal import progress_bar, say
from topictool.cli.terms import term_options
from topictool.cli.topic_count import choose_topic_count
from topictool.cli.topics import print_topics
from topictool.core.errors import counted
from topictool.core.files import check_destination, previous_version
from topictool.topics.methods import METHODS

if TYPE_CHECKING:
    from topictool.corpus.corpus import Corpus
    from topictool.corpus.documents import Reading
    from topictool.corpus.ingest import TermChoices
    from topictool.topics.model import TopicModel
    from topictool.topics.settings import Settings, Step

_PRIOR = click.FloatRange(1e-6, 1e6)


def _checked_topic_count(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> int | str | None:
    if text is None or text.lower() == "auto":
        return text and "auto"
    if not text.lstrip("+-").isdecimal():
        raise click.BadParameter('give a whole number, or "auto".')
    return int(click.IntRange(1, 10_000)(text, parameter, context))


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
@click.option(
    "-o",
    "--output",
    "model_path",
    type=PATH,
    default="model.topics",
    envvar="TOPICTOOL_MODEL",
    help="Where to save the model.  [default: $TOPICTOOL_MODEL, else model.topics]",
)
@click.option(
    "-k",
    "--topics",
    "n_topics",
    type=str,
    callback=_checked_topic_count,
    metavar="N|auto",
    help="Number of topics; auto tries a range.  [default: by the size of the corpus]",
)
@click.option("--method", type=click.Choice(list(METHODS)), default="gibbs", show_default=True)
@click.option(
    "--iterations",
    type=click.IntRange(min=1),
    metavar="N",
    help="Run exactly N sweeps or passes.  [default: until converged]",
)
@click.option("--alpha", type=_PRIOR, metavar="A", help="Starting prior weight of each topic.")
@click.option("--beta", type=_PRIOR, metavar="B", help="Starting prior weight of each word.")
@click.option("--fixed-priors", is_flag=True, help="Keep alpha and beta instead of learning them.")
@click.option(
    "--seed-words",
    "seed_path",
    type=PATH,
    help="Name some topics and start them on words, in lines such as `Pneumonia: pna, cxr`.",
)
@click.option(
    "--updates",
    type=click.Choice(["batch", "online"]),
    help="For --method variational.  [default: by the size of the corpus]",
)
@click.option(
    "--weighting",
    type=click.Choice(["log-entropy", "tf-idf"]),
    help="For --method lsa.  [default: log-entropy]",
)
@reading_options
@term_options
@seed_option
@threads_option
@format_option
def train(
    inputs: tuple[Path, ...],
    model_path: Path,
    n_topics: int | Literal["auto"] | None,
    seed_path: Path | None,
    reading: "Reading",
    choices: "TermChoices",
    threads: int | None,
    output_format: str,
    **settings: Any,
) -> None:
    """Learn topics from documents, save the model and print the topics.

    INPUT is a folder, a text file, a table, an archive, counts, or - for stdin.

    \b
    Example:
      topictool train corpora/triage/notes.txt --lines -k 10
    """
    from topictool.corpus.ingest import read_corpus
    from topictool.topics.seeds import read_seed_words
    from topictool.topics.settings import Settings
    from topictool.topics.storage import check_model_destination, save_model
    from topictool.topics.training import check_trainable, sensible_topic_count

    check_destination(model_path, inputs)
    check_model_destination(model_path)
    settings["seed_words"] = read_seed_words(seed_path) if seed_path else {}
    not_documents = (model_path, previous_version(model_path), *filter(None, [seed_path]))
    reading = replace(reading, outputs=not_documents)
    with progress_bar("Reading", "documents") as advance:
        corpus = read_corpus(inputs, reading, choices, threads=threads, on_documents=advance)
    check_trainable(corpus)
    if n_topics is None:
        n_topics = sensible_topic_count(corpus, len(settings["seed_words"]))
        say(f"Learning {n_topics} topics, to suit a corpus of this size; -k sets another number.")
    elif n_topics == "auto":
        least = max(2, len(settings["seed_words"]))
        n_topics = choose_topic_count(corpus, Settings(least, **settings), threads)
    model = _train_with_progress(corpus, Settings(n_topics, **settings), threads)
    replaced = model_path.exists()
    save_model(model, model_path)
    kept = f"; the model it replaces is {previous_version(model_path)}" if replaced else ""
    say(f"Saved {counted(model.n_topics, 'topic')} to {model_path}{kept}.")
    print_topics(model, output_format)


def _train_with_progress(
    corpus: "Corpus", settings: "Settings", threads: int | None
) -> "TopicModel":
    from topictool.topics.training import train_model

    method, done = METHODS[settings.method], 0
    with progress_bar("Training", method.steps, settings.iterations) as advance:

        def on_step(step: "Step") -> None:
            nonlocal done
            advance(
                step.number - done, f"perplexity {step.perplexity:,.1f}" if step.perplexity else ""
            )
            done = step.number

        model = train_model(corpus, settings, threads=threads, on_step=on_step)
    steps = counted(model.training.iterations, method.step, method.steps)
    say(f"Stopped after {steps}: {model.training.stop_reason}.")
    return model
