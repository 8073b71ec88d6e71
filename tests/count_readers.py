"""Files of counts as other libraries read them, each as a list of rows."""

import io
from pathlib import Path

from scipy.io import mmread
from sklearn.datasets import load_svmlight_file


def read_with_a_peer(path, form, n_words):
    if form == "ldac":  # it is SVMlight's format, with the number of pairs as the label
        counts, n_pairs = load_svmlight_file(path, n_features=n_words, zero_based=True)
        assert n_pairs.tolist() == (counts.toarray() > 0).sum(axis=1).tolist()
        return counts.toarray().tolist()
    content = Path(path).read_bytes()
    if form == "uci":  # it is Matrix Market without a banner, and with a line for each size
        banner = b"%%MatrixMarket matrix coordinate integer general\n"
        content = banner + content.replace(b"\n", b" ", 2)
    return mmread(io.BytesIO(content), spmatrix=False).toarray().tolist()
