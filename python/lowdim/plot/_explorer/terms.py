"""Names the regions of an embedding by the distinctive terms of their documents."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

import lowdim
from lowdim._utils.typing import FloatArray
from lowdim.plot._style import get_draw_order

# Each level has 4 times as many clusters, so it fills the screen equally at twice the zoom.
_CLUSTER_COUNTS = (20, 80, 320, 1280)
_MIN_MEAN_CLUSTER_SIZE = 12
_MAX_DOCUMENT_COUNT = 30_000
_MAX_DOCUMENT_LENGTH = 1000
_TERMS_PER_NAME = 3
# A name omits terms that score below this fraction of its best term.
_MIN_RELATIVE_SCORE = 0.25


class ClusterName(NamedTuple):
    text: str
    # The sample at which the name is drawn.
    sample_index: int


class TermIndex:
    """The terms that occur in each document of a random subsample."""

    def __init__(self, documents: list[str]) -> None:
        self._sample_indices = get_draw_order(len(documents))[:_MAX_DOCUMENT_COUNT]
        # Terms are words of three or more letters.
        vectorizer = CountVectorizer(
            binary=True, stop_words="english", token_pattern=r"\b[^\W\d_]{3,}\b"
        )
        texts = [documents[index][:_MAX_DOCUMENT_LENGTH] for index in self._sample_indices]
        self._terms: list[str] = []
        if any(map(vectorizer.build_analyzer(), texts)):
            self._occurrences = csr_array(vectorizer.fit_transform(texts))
            self._terms = vectorizer.get_feature_names_out().tolist()

    def name_clusters(self, points: FloatArray, n_jobs: int | None) -> list[list[ClusterName]]:
        """Returns the names of each level, from coarse to fine, with the largest cluster first."""
        if not self._terms:
            return []
        points = points[self._sample_indices]
        max_count = max(len(points) // _MIN_MEAN_CLUSTER_SIZE, min(len(points), 2))
        counts = [count for count in _CLUSTER_COUNTS if count <= max_count] or [max_count]
        return [self._name_level(points, count, n_jobs) for count in counts]

    def _name_level(self, points: FloatArray, count: int, n_jobs: int | None) -> list[ClusterName]:
        with warnings.catch_warnings(action="ignore"):  # Duplicate points leave empty clusters.
            model = lowdim.KMeans(count, max_iter=20, random_state=0, n_jobs=n_jobs).fit(points)
        labels = model.labels_
        sizes = np.bincount(labels, minlength=count)
        distances = np.linalg.norm(points - model.cluster_centers_[labels], axis=1)
        central_members = np.lexsort((distances, labels))
        offsets = np.cumsum(sizes) - sizes
        scores = self._score_terms(labels, sizes)
        names = []
        for cluster in np.argsort(-sizes, kind="stable"):
            row = slice(*scores.indptr[cluster : cluster + 2])
            if text := self._join_best_terms(scores.indices[row], scores.data[row]):
                member = central_members[offsets[cluster]]
                names.append(ClusterName(text, int(self._sample_indices[member])))
        return names

    def _score_terms(self, labels: NDArray[np.integer], sizes: NDArray[np.intp]) -> csr_array:
        """Scores each cluster's terms by p log²(p / q).

        p and q are the fractions of the cluster's documents and of all documents with the term.
        Without the square, this is the term's part of a KL divergence, which favors common words.
        """
        sample_count = len(labels)
        membership = csr_array(
            (np.ones(sample_count), (labels, np.arange(sample_count))), (len(sizes), sample_count)
        )
        scores = membership @ self._occurrences
        # One occurrence is discounted, so that a term of a single document scores 0.
        p = (scores.data - 1) / np.repeat(sizes, np.diff(scores.indptr))
        q = self._occurrences.sum(axis=0)[scores.indices] / sample_count
        scores.data = p * np.log(np.maximum(p / q, 1)) ** 2
        scores.eliminate_zeros()
        return scores

    def _join_best_terms(self, term_indices: NDArray[np.integer], scores: FloatArray) -> str:
        terms: list[str] = []
        ranking = np.lexsort((term_indices, -scores))
        for rank in ranking:
            if (
                len(terms) == _TERMS_PER_NAME
                or scores[rank] < _MIN_RELATIVE_SCORE * scores[ranking[0]]
            ):
                break
            term = self._terms[term_indices[rank]]
            # Skips inflections, such as "trees" after "tree".
            if not any(term.startswith(other) or other.startswith(term) for other in terms):
                terms.append(term)
        return ", ".join(terms)
