"""`topictool train -k auto`"""

from typing import TYPE_CHECKING

from topictool.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from topictool.corpus.corpus import Corpus
    from topictool.topics.settings import Settings


def choose_topic_count(corpus: "Corpus", settings: "Settings", threads: int | None) -> int:
    """Try numbers from `settings.n_topics` up. The evidence goes to stderr, as it is no result."""
    from topictool.topics.selection import select_topic_count

    with progress_bar("Choosing a number of topics", "tried") as advance:
        selection = select_topic_count(
            corpus,
            settings,
            threads=threads,
            on_trial=lambda n_topics: advance(1, f"{n_topics} topics"),
        )
    best = selection.best
    say("topics  perplexity       score    npmi  stability")
    for trial in selection.trials:
        say(
            f"{trial.n_topics:6}  {trial.perplexity:10.2f}  {selection.score(trial):10.2f}"
            f"  {trial.npmi:6.3f}  {trial.stability:9.3f}{'  chosen' * (trial is best)}"
        )
    say(
        f"Chose {best.n_topics} topics by the lowest score: held-out perplexity,"
        f" plus {selection.price:.2%} for each topic."
    )
    if best is selection.trials[-1]:
        say("That is the most that was tried, and more may fit better; -k sets any number.")
    return best.n_topics
