"""Running variational training: how it starts, which updates it makes and when it stops."""

import math
from itertools import count

from topictool.core.errors import InputError, in_bytes
from topictool.core.machine import Workers, memory_limit
from topictool.core.vectors import LANES, padded
from topictool.corpus.corpus import Corpus
from topictool.topics.settings import Fit, OnStep, Settings, Step
from topictool.topics.variational.batch import Batch
from topictool.topics.variational.expectation import Rule
from topictool.topics.variational.minibatches import Minibatches
from topictool.topics.variational.online import Online, random_weights

_MOST_BATCH_TOKENS = 10_000  # on more, online updates predict unseen text better
_COOLING_STEPS = 180
_COOLING_PART = 0.75  # of the online steps, at most
_SETTLING_STEPS = 30  # after the cooling, to learn the priors
_MOST_TRIALS = 16
_TRIAL_WORK = 40_000_000  # tokens x topics, over all the trials
_SETTLED = 0.001  # change in perplexity over the last few passes
_MOST_PASSES = 1000


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    small = corpus.n_tokens < _MOST_BATCH_TOKENS
    batch = settings.updates == "batch" or (settings.updates is None and small)
    return learn(corpus, settings, workers, on_step, Rule.BAYES if batch else None)


def learn(
    corpus: Corpus,
    settings: Settings,
    workers: Workers,
    on_step: OnStep,
    batch_rule: Rule | None,
) -> Fit:
    """Train online, and then in batch if that has a rule. The curve is of the last stage only."""
    _check_room(corpus, settings.n_topics, keeps_documents=batch_rule is not None)
    batches = Minibatches(corpus, settings.seed, workers)
    online_passes = settings.iterations or _MOST_PASSES
    if batch_rule is not None:
        enough = math.ceil(_COOLING_STEPS / _COOLING_PART / batches.per_pass)
        online_passes = min(enough, online_passes * 2 // 3)
    cooling_steps = min(_COOLING_STEPS, int(_COOLING_PART * online_passes * batches.per_pass))
    online, tried = _best_start(corpus, settings, batches, cooling_steps, workers)

    learner: Online | Batch = online
    curve = list(enumerate(tried, 1))
    for number in count(len(curve) + 1):
        if batch_rule is not None and number == online_passes + 1:
            learner, curve = Batch(online, batch_rule), []
        curve.append((number, learner.advance(workers)))
        on_step(Step(*curve[-1]))
        settled = online.steps >= cooling_steps + _SETTLING_STEPS and batch_rule is None
        may_converge = settled or learner is not online
        if reason := _reason_to_stop(curve, settings, may_converge, 3 if batches.kept else 1):
            break
    return Fit(learner.weights(), learner.doc_prior, learner.word_prior, number, reason, curve)


def _reason_to_stop(
    curve: list[tuple[int, float]], settings: Settings, may_converge: bool, window: int
) -> str:
    """Empty to go on. The fit must hold still for `window` passes."""
    number = curve[-1][0]
    if settings.iterations:
        return "as asked" if number == settings.iterations else ""
    recent = [value for _, value in curve[-window - 1 :]]
    if may_converge and len(recent) > window and max(recent) < min(recent) * (1 + _SETTLED):
        return f"converged, as the fit changed by under {_SETTLED:.1%}"
    return "reached the limit, still changing" if number >= _MOST_PASSES else ""


def _best_start(
    corpus: Corpus,
    settings: Settings,
    batches: Minibatches,
    cooling_steps: int,
    workers: Workers,
) -> tuple[Online, list[float]]:
    """A small corpus often ends with two topics merged, so keep the best of several starts."""
    affordable = _TRIAL_WORK // (corpus.n_tokens * max(LANES, settings.n_topics))
    n_trials = min(_MOST_TRIALS, affordable) if cooling_steps == _COOLING_STEPS else 1

    def try_out(trial: int) -> tuple[Online, list[float]]:
        weights = random_weights(corpus, settings.n_topics, (settings.seed, trial))
        online = Online(corpus, settings, batches, weights, cooling_steps)
        n_passes = cooling_steps // batches.per_pass if n_trials > 1 else 0
        with Workers(1) as alone:
            return online, [online.advance(alone) for _ in range(n_passes)]

    trials = workers.map(try_out, range(max(1, n_trials)))
    return min(trials, key=lambda trial: trial[1][-1:])


def _check_room(corpus: Corpus, n_topics: int, *, keeps_documents: bool) -> None:
    rows = 5 * len(corpus.vocabulary) + corpus.n_documents * keeps_documents
    if (needed := 4 * rows * padded(n_topics)) > memory_limit():
        other = ", or use --method variational --updates online" * keeps_documents
        raise InputError(
            f"{n_topics:,} topics need {in_bytes(needed)} and there is "
            f"{in_bytes(memory_limit())}; ask for fewer topics or words{other}."
        )
