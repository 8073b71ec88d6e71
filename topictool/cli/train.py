"""`topictool train`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from topictool.cli.options import (
    MODEL_DEFAULT,
    PATH,
    cluster_option,
    count_option,
    format_option,
    inputs_argument,
    model_path_option,
    not_a_stream,
    number,
    seed_option,
    threads_option,
)
from topictool.cli.reading import files_read, reading_options
from topictool.cli.stopping import stoppable
from topictool.cli.terminal import progress_bar, say
from topictool.cli.terms import term_options
from topictool.cli.topics import print_topics
from topictool.core.errors import counted
from topictool.core.files import exclusive, previous_version
from topictool.topics.methods import METHODS, MOST_TOPICS, PRIOR_RANGE

if TYPE_CHECKING:
    from topictool.corpus.corpus import Corpus
    from topictool.sources.document import Reading
    from topictool.text.options import TermChoices
    from topictool.topics.settings import Settings

_PRIOR = number(float, *PRIOR_RANGE)
_LONG_DOCUMENT = 5000  # tokens


def _count_or_auto(text: str) -> float | str:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal():
        raise click.BadParameter('give a whole number, or "auto".')
    return number(int, 1, MOST_TOPICS)(text)


@click.command()
@inputs_argument(metavar="INPUT...", required=True)
@model_path_option("-o", "--output", "model_path", help="Where to save the model." + MODEL_DEFAULT)
@click.option(
    "-k",
    "--topics",
    "n_topics",
    type=_count_or_auto,
    metavar="N|auto",
    help="Number of topics; auto tries a range.  [default: by the size of the corpus]",
)
@click.option(
    "--method",
    type=click.Choice(list(METHODS)),
    help="How to learn.  [default: gibbs; variational with --cluster]",
)
@count_option("--iterations", help="Run exactly N sweeps or passes.  [default: until converged]")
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
@click.option(
    "--align",
    "old_path",
    type=PATH,
    callback=not_a_stream,
    metavar="OLD_MODEL",
    help="Give the topics that match an earlier model's their old numbers and labels.",
)
@click.option("--resume", is_flag=True, help="Go on from where the same command was stopped.")
@cluster_option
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
    old_path: Path | None,
    resume: bool,
    reading: Reading,
    choices: TermChoices,
    threads: int | None,
    output_format: str,
    **options: Any,
) -> None:
    """Learn topics from documents, save the model and print the topics.

    INPUT is a folder, a text file, a table, an archive, counts, or - for stdin.

    \b
    Example:
      topictool train corpora/triage/notes.txt --lines -k 10
    """
    from topictool.cli.resuming import state_to_resume, train_resumably
    from topictool.cluster.reading import read_corpus_on
    from topictool.topics.alignment import aligned, model_to_align_with
    from topictool.topics.checkpoints import check_same_settings, state_output
    from topictool.topics.choose_k import with_topic_count
    from topictool.topics.storage import model_output, save_model

    guides = [path for path in (seed_path, old_path) if path]
    read = files_read(reading, *inputs, *choices.files, *guides)
    output, state = model_output(model_path, read), state_output(model_path, read)
    not_documents = (model_path, previous_version(model_path), state.path, *guides)
    reading = replace(reading, outputs=not_documents)
    with stoppable() as stop, exclusive(model_path):
        settings = _settings(options, seed_path, n_topics)
        old = model_to_align_with(old_path, settings.method) if old_path else None
        saved = state_to_resume(state.path, settings.method, resume)
        if old and n_topics is None:
            n_topics = old.n_topics
        if saved:  # a number that was chosen for the user is not chosen again
            n_topics = n_topics if isinstance(n_topics, int) else saved.settings["n_topics"]
            check_same_settings(state.path, saved, replace(settings, n_topics=n_topics))
        with progress_bar("Reading", "documents") as advance:
            corpus = read_corpus_on(
                settings.cluster, inputs, reading, choices, threads=threads, on_documents=advance
            )
        _remark_on_length(corpus, reading)
        with progress_bar("Choosing a number of topics", "tried") as advance:
            settings = with_topic_count(corpus, settings, n_topics, threads, on_trial=advance)
        model = train_resumably(corpus, settings, threads, output=state, saved=saved, stop=stop)
        stop.answer()  # so little is left that it is better finished
        model = aligned(model, old) if old else model
        kept = f"; the model it replaces is {previous_version(model_path)}" * model_path.exists()
        save_model(model, output)
        state.path.unlink(missing_ok=True)
    say(f"Saved {counted(model.n_topics, 'topic')} to {model_path}{kept}.")
    print_topics(model, output_format)


def _settings(
    options: dict[str, Any], seed_path: Path | None, n_topics: int | str | None
) -> Settings:
    """All but the number of topics, checked before the corpus is read."""
    from topictool.topics.choose_k import check_selectable
    from topictool.topics.seeds import read_seed_words
    from topictool.topics.settings import Settings

    options["method"] = options["method"] or ("variational" if options["cluster"] else "gibbs")
    if n_topics == "auto":
        check_selectable(options["method"])
    return Settings(seed_words=read_seed_words(seed_path) if seed_path else {}, **options)


def _remark_on_length(corpus: Corpus, reading: Reading) -> None:
    length = corpus.n_tokens // corpus.n_documents
    is_cut = reading.split or corpus.analyzer.ready_made
    if length >= _LONG_DOCUMENT and corpus.n_documents > 1 and not is_cut:
        say(
            f"Documents average {length:,} tokens, so topics will tell whole works apart;"
            " --split 300 finds the themes within them."
        )
