"""Probabilistic latent semantic analysis (Hofmann 1999), by EM.

It starts from topics found online, which saves passes and avoids many poor optima. Alpha and
beta are fixed pseudo-counts, so that no word of an unseen document is impossible.
"""

from dataclasses import replace

from topictool.core.machine import Workers
from topictool.corpus.corpus import Corpus
from topictool.topics.settings import Fit, OnStep, Settings
from topictool.topics.variational.expectation import Rule
from topictool.topics.variational.training import learn


def fit(corpus: Corpus, settings: Settings, workers: Workers, on_step: OnStep) -> Fit:
    fixed = replace(settings, fixed_priors=True)
    return learn(corpus, fixed, workers, on_step, Rule.EM)
