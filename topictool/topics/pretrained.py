"""Vectors that were learned from other text: static ones for words, and sentence encoders."""

import logging
from collections.abc import Callable, Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from topictool.core.arrays import Longs, Singles, offsets_of
from topictool.core.errors import InputError
from topictool.core.machine import Workers
from topictool.corpus.vocabulary import Vocabulary
from topictool.sources.document import AnyPath, Document
from topictool.text.messages import borrowed_parts, without_parts
from topictool.text.phrases import JOINER

_WEIGHTS = "wordllama/weights/l2_supercat_256.safetensors"
_TOKENIZER = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
_DIMENSIONS = 128  # they are trained so that the first ones can stand alone
_LEAST_WHOLE = 0.25  # of the tokens, that must be whole words to the tokenizer
_SHORTEST_TELLING = 3  # letters
_BATCH = 32  # texts
_LONGEST_ENCODED = 4000  # characters, which is more than encoders read


def static_vectors(vocabulary: Vocabulary) -> Singles | None:
    """WordLlama's vector for each word: the sum of its pieces'. None if it knows too few of them.

    Only the package's two data files are used, as its own loader may go to the network.
    """
    from safetensors.numpy import load_file
    from scipy.sparse import csr_array
    from tokenizers import Tokenizer

    package = distribution("wordllama")
    tokenizer = Tokenizer.from_file(str(package.locate_file(_TOKENIZER)))
    if hasattr(tokenizer, "compile"):  # from version 1, which sentence-transformers cannot use yet
        tokenizer = tokenizer.compile()
    words = [word.replace(JOINER, " ") for word in vocabulary.words]
    pieces = [each.ids for each in tokenizer.encode_batch(words, add_special_tokens=False)]
    is_whole = [
        len(ids) <= len(word.split()) and len(word) >= _SHORTEST_TELLING
        for word, ids in zip(words, pieces, strict=True)
    ]
    if vocabulary.term_counts[is_whole].sum() < _LEAST_WHOLE * vocabulary.term_counts.sum():
        return None
    (table,) = load_file(str(package.locate_file(_WEIGHTS))).values()
    ids, offsets = np.concatenate(pieces), offsets_of(np.array(list(map(len, pieces))))
    uses = csr_array((np.ones(len(ids), np.float32), ids, offsets), (len(words), len(table)))
    return np.asarray(uses @ table[:, :_DIMENSIONS].astype(np.float32))


def encoder_name(given: AnyPath) -> str:
    """As a model keeps it: a folder must be found again from anywhere."""
    return str(Path(given).resolve() if Path(given).is_dir() else given)


def text_to_encode(document: Document) -> str:
    """Its start, without a message's header fields and the like."""
    text = without_parts(document.text, borrowed_parts(document.text)).replace("\0", "\n")
    return text.strip()[:_LONGEST_ENCODED].encode(errors="replace").decode()


def encode(
    name: str,
    texts: Sequence[str],
    workers: Workers,
    advance: Callable[[int], object] = lambda count: None,
) -> Singles:
    """A vector of length 1 for each text. Nothing is downloaded."""

    def of_batch(places: Longs) -> Any:
        batch = [texts[place] for place in places]
        return load_encoder(name).encode(batch, normalize_embeddings=True, show_progress_bar=False)

    # By length, since a batch is padded to its longest.
    order = np.argsort(list(map(len, texts)), kind="stable")
    first, *others = np.split(order, range(_BATCH, len(order), _BATCH))
    parts = [of_batch(first)]  # alone, as it sets up the tokenizer
    advance(len(first))
    for part in workers.map(of_batch, others):
        parts.append(part)
        advance(len(part))
    return np.concatenate(parts, dtype=np.float32)[order.argsort()]


_encoders: dict[str, Any] = {}


def load_encoder(name: str, *, fetch: bool = False) -> Any:
    if name not in _encoders:
        try:
            _encoders[name] = _library().SentenceTransformer(
                name, local_files_only=not fetch, model_kwargs={"use_safetensors": True}
            )
        except InputError:
            raise
        except Exception as error:  # the hub, the file system and each kind of model have their own
            cure = f"put it back, or fetch it with `hf download {name}`"
            if fetch:
                cure = "give the folder or the Hugging Face name of one with safetensors weights"
            raise InputError(f"The encoder {name} cannot be loaded; {cure}.") from error
    return _encoders[name]


@cache
def _library() -> Any:
    try:
        import sentence_transformers
        import transformers
    except ImportError as error:
        raise InputError(
            "A sentence encoder needs an extra; run: pip install 'topictool[embeddings]'"
        ) from error
    transformers.logging.disable_progress_bar()
    for library in ("huggingface_hub", "sentence_transformers", "transformers"):
        logging.getLogger(library).setLevel(logging.ERROR)
    return sentence_transformers
