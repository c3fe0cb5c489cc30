"""TF-IDF vectors of the entries of GCIDE, the Collaborative International Dictionary of English."""

import gzip
import re
from pathlib import Path

import numpy as np

from bench.datasets.cache import Dataset, register_builders

DICTIONARY_PATH = Path("/usr/share/dictd/gcide.dict.dz")
DOCUMENT_COUNT = 50_000


def make_tfidf_vectors() -> Dataset:
    """The longest entries, shuffled, under `TfidfVectorizer`'s defaults. They have no labels."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    with gzip.open(DICTIONARY_PATH, "rt", encoding="latin-1") as file:
        # Only an entry's first line follows an empty line and is not indented.
        entries = re.split(r"\n\n(?=\S)", file.read())
    longest = sorted(entries, key=len)[-DOCUMENT_COUNT:]
    order = np.random.default_rng(0).permutation(DOCUMENT_COUNT)
    X = TfidfVectorizer(dtype=np.float32).fit_transform([longest[i] for i in order])
    return Dataset(X.sorted_indices(), np.zeros(DOCUMENT_COUNT, dtype=int))


register_builders({"tfidf": make_tfidf_vectors})
