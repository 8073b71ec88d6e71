"""gensim's side of the benchmarks: `python -m benchmarks.gensim_peer TASK JOB.json RESULTS.npz`.

It runs on the older Python of build/gensim, and imports nothing of ours.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from gensim.corpora import Dictionary, MmCorpus
from gensim.matutils import Sparse2Corpus
from gensim.models import CoherenceModel, LdaMulticore, LsiModel
from scipy.sparse import csr_matrix, load_npz


def lda(counts, n_topics, threads):
    """With its defaults. This one is timed from outside, as a whole process."""
    words = Path(f"{counts}.vocab").read_text(encoding="utf-8").split()
    model = LdaMulticore(
        MmCorpus(counts), n_topics, dict(enumerate(words)), workers=threads, random_state=0
    )
    return {"weights": model.get_topics().T, "doc_prior": model.alpha}


def lsa(weighted, n_topics):
    matrix = csr_matrix(load_npz(weighted))
    documents = list(Sparse2Corpus(matrix, documents_columns=False))
    words = {word: str(word) for word in range(matrix.shape[1])}
    start = time.perf_counter()
    model = LsiModel(documents, n_topics, words, random_seed=0)
    return {"seconds": time.perf_counter() - start, "axes": model.projection.u}


def coherence(texts, topics, measures, threads):
    """Each measure's value and seconds, with the dictionary and the counts made beforehand."""
    dictionary = Dictionary(texts)
    given = {
        "topics": topics,
        "topn": len(topics[0]),
        "texts": texts,
        "corpus": list(map(dictionary.doc2bow, texts)),
        "dictionary": dictionary,
    }
    results = {}
    for measure in measures:
        model = CoherenceModel(**given, coherence=measure, processes=threads)
        start = time.perf_counter()
        results[measure] = model.get_coherence(), time.perf_counter() - start
    return results


if __name__ == "__main__":
    task, job, results = sys.argv[1:]
    tasks = {"lda": lda, "lsa": lsa, "coherence": coherence}
    np.savez(results, **tasks[task](**json.loads(Path(job).read_text())))
