"""How online training starts.

A small corpus often ends with two themes in one topic, so the best of several starts is kept. Every
other one has spare topics for a while, which parts themes of like size but can swallow small ones.
"""

from topictool.core.machine import Workers
from topictool.core.vectors import LANES
from topictool.corpus.corpus import Corpus
from topictool.topics.merging import spare_topics
from topictool.topics.settings import Settings
from topictool.topics.variational.minibatches import Minibatches
from topictool.topics.variational.online import Online, random_weights

COOLING_STEPS = 180  # unless the run is too short

_MOST_TRIALS = 12
_TRIAL_WORK = 40_000_000  # tokens x topics, over all the trials
_SPARE_PART = 0.4  # of the cooling; the rest of it mends a poor merge


def best_start(
    corpus: Corpus, settings: Settings, batches: Minibatches, cooling_steps: int, workers: Workers
) -> tuple[Online, list[float]]:
    """With the perplexity of each pass that it has made. A resumed run makes none."""
    n_topics, n_passes = settings.n_topics, cooling_steps // batches.per_pass

    def start(trial: int, n_spare: int) -> Online:
        weights = random_weights(corpus, n_topics + n_spare, (settings.seed, trial))
        return Online(corpus, settings, batches, weights, cooling_steps)

    def try_out(trial: int) -> tuple[Online, list[float]]:
        online = start(trial, spare_topics(settings) if trial % 2 else 0)
        with Workers(1) as alone:
            curve = [online.advance(alone) for _ in range(int(_SPARE_PART * n_passes))]
            if online.table.n_topics > n_topics:
                online.merge_topics(n_topics)
            return online, curve + [online.advance(alone) for _ in range(n_passes - len(curve))]

    n_trials = min(_MOST_TRIALS, _TRIAL_WORK // (corpus.n_tokens * max(LANES, n_topics)))
    if n_trials < 2 or cooling_steps < COOLING_STEPS or settings.resumed:
        return start(0, 0), []
    return min(workers.map(try_out, range(n_trials)), key=lambda trial: trial[1][-1])
