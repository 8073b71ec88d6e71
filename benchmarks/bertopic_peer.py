"""BERTopic's best recipe as a whole process: bertopic_peer.py TEXTS.csv K SEED FOLDER.

It leaves each document's topic in the folder. It also leaves the embeddings, and a later run that
finds them there does not encode the texts again.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
from sklearn.cluster import KMeans
from umap import UMAP

if __name__ == "__main__":
    source, n_topics, seed, folder = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
    csv.field_size_limit(1 << 30)
    with Path(source).open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    if not (embeddings := Path(folder, "embeddings.npy")).exists():
        encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        np.save(embeddings, encoder.encode(texts))
    model = BERTopic(
        umap_model=UMAP(n_components=5, min_dist=0, metric="cosine", random_state=seed),
        hdbscan_model=KMeans(n_topics, random_state=seed),
    )
    np.save(Path(folder, "topics.npy"), model.fit_transform(texts, np.load(embeddings))[0])
