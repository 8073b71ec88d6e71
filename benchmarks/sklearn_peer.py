"""scikit-learn with its defaults: `python -m benchmarks.sklearn_peer TASK JOB.json RESULTS.npz`.

It is timed as a whole process, and imports nothing of ours.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.io import mmread
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning


def lda(counts, n_topics, threads):
    model = LatentDirichletAllocation(n_topics, n_jobs=threads, random_state=0)
    model.fit(mmread(counts, spmatrix=False).tocsr())
    return {"weights": model.components_.T, "doc_prior": np.full(n_topics, model.doc_topic_prior_)}


def nmf(counts, n_topics):
    model = NMF(n_topics, beta_loss="kullback-leibler", solver="mu", random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(mmread(counts, spmatrix=False).tocsr())
    return {"weights": model.components_.T}


if __name__ == "__main__":
    task, job, results = sys.argv[1:]
    np.savez(results, **{"lda": lda, "nmf": nmf}[task](**json.loads(Path(job).read_text())))
