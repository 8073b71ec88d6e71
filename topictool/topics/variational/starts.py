"""How online training starts.

Spare topics part two themes that would share one, but can swallow a small theme. So a small corpus
is started several times, with them and without, and the best start is kept. A large one has them
if its documents are short, since on long ones they predict unseen text no better.
"""

from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.native.vectors import LANES
from topictool.topics.merging import spare_topics
from topictool.topics.settings import Settings
from topictool.topics.variational.minibatches import Minibatches
from topictool.topics.variational.online import Online, random_weights

COOLING_STEPS = 180  # unless the run is too short

_SHORT_DOCUMENT = 30  # tokens, on average
_MOST_TRIALS = 12
_TRIAL_WORK = 1_200_000_000  # tokens x topics x passes, over all the trials


def best_start(
    corpus: Corpus, settings: Settings, batches: Minibatches, cooling_steps: int, workers: Workers
) -> tuple[Online, list[float]]:
    """With the perplexity of each pass that it has made. A resumed run makes none."""
    n_topics, n_passes = settings.n_topics, cooling_steps // batches.per_pass
    with_spare = n_topics + spare_topics(settings)

    def start(trial: int, n_at_first: int) -> Online:
        weights = random_weights(corpus, n_at_first, (settings.seed, trial))
        return Online(corpus, settings, batches, weights, cooling_steps)

    def try_out(trial: int) -> tuple[Online, list[float]]:
        online = start(trial, with_spare if trial % 2 else n_topics)
        with Workers(1) as alone:
            return online, [online.advance(alone) for _ in range(n_passes)]

    if settings.resumed:
        return start(0, len(settings.resumed.arrays["doc_prior"])), []
    if cooling_steps < COOLING_STEPS:
        return start(0, n_topics), []
    work = corpus.n_tokens * max(LANES, n_topics) * max(1, n_passes)
    n_trials = min(_MOST_TRIALS, _TRIAL_WORK // work)
    if n_trials < 2:
        short = corpus.n_tokens < _SHORT_DOCUMENT * corpus.n_documents
        return start(0, with_spare if short else n_topics), []
    return min(workers.map(try_out, range(n_trials)), key=lambda trial: trial[1][-1])
