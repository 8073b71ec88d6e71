"""What a methods section needs to say of a model."""

from typing import Any

from topictool.topics.methods import METHODS
from topictool.topics.model import Model

_LDA = "Blei, Ng and Jordan (2003). Latent Dirichlet allocation. JMLR 3, 993-1022."
_PRIORS = "Minka (2000). Estimating a Dirichlet distribution. Technical report."
_FOLD_IN = (
    "Asuncion, Welling, Smyth and Teh (2009). On smoothing and inference for topic models. UAI."
)
_TRAINING = {
    "gibbs": "Griffiths and Steyvers (2004). Finding scientific topics. PNAS 101, 5228-5235.",
    "variational": (
        "Hoffman, Blei and Bach (2010). Online learning for latent Dirichlet allocation. NIPS."
    ),
    "plsa": "Hofmann (1999). Probabilistic latent semantic analysis. UAI.",
    "lsa": "Deerwester and others (1990). Indexing by latent semantic analysis. JASIS 41, 391-407.",
}
_COVARIATES = (
    "Mimno and McCallum (2008). Topic models conditioned on arbitrary features with"
    " Dirichlet-multinomial regression. UAI."
)
_WORD_VECTORS = "Miller (2024). WordLlama: recycled token embeddings from large language models."
_STEMMING = "Porter (2001). Snowball: a language for stemming algorithms."


def facts_of(model: Model) -> dict[str, Any]:
    training, parameters = model.training, model.parameters()
    is_lda = "covariates" in METHODS[model.method].takes
    citations = {
        "the model": is_lda and _LDA,
        "training": _TRAINING[model.method],
        "learned priors": is_lda and not training.fixed_priors and _PRIORS,
        "inference": "priors" in parameters and _FOLD_IN,
        "covariates": model.covariates and _COVARIATES,
        "word vectors": "WordLlama" in parameters.get("own priors", "") and _WORD_VECTORS,
        "stemming": model.analyzer.stem and _STEMMING,
    }
    return {
        "method": model.method,
        "description": METHODS[model.method].title,
        "topics": model.n_topics,
        "documents": training.documents,
        "tokens": training.tokens,
        "words": len(model.vocabulary),
        "seed": training.seed,
        "iterations": training.iterations,
        "stopped": training.stop_reason,
        "updates": len(training.batches[1:]),
        **parameters,
        **model.analyzer.describe(),
        "term rules": f"version {model.analyzer.version}",
        "version": "not recorded",
        **training.record,
        **{f"cite for {part}": source for part, source in citations.items() if source},
        **{f"edit {number}": edit.summary for number, edit in enumerate(model.history, 1)},
    }
