"""Scores that compare a result with the first baseline's."""

from typing import override

from scipy.spatial.distance import cdist

from bench.datasets import Array
from bench.quality.evaluator import QualityEvaluator, Scores


class RelativeEvaluator(QualityEvaluator):
    is_relative = True

    @override
    def format_score(self, name: str, score: float) -> str:
        return f"{score:.2g}" if score < 0.1 else f"{score:.4g}"


class LinkageEvaluator(RelativeEvaluator):
    """Compares two SciPy linkage matrices, merge by merge."""

    @override
    def compute_scores(self, linkage: Array, reference: Array, /) -> Scores:
        children_and_size = [0, 1, 3]
        is_equal = linkage[:, children_and_size] == reference[:, children_and_size]
        return {
            "same merges": is_equal.all(axis=1).mean(),
            "max height difference": abs(linkage[:, 2] - reference[:, 2]).max() / reference[-1, 2],
        }


class MaxDifferenceEvaluator(RelativeEvaluator):
    @override
    def compute_scores(self, values: Array, reference: Array, /) -> Scores:
        return {"max difference": float(abs(values - reference).max())}


class InertiaEvaluator(RelativeEvaluator):
    @override
    def compute_scores(self, centers: Array, reference: Array, /) -> Scores:
        ratio = self._compute_inertia(centers) / self._compute_inertia(reference)
        return {"inertia / scikit-learn's": ratio}

    def _compute_inertia(self, centers: Array) -> float:
        return float(cdist(self.X, centers, "sqeuclidean").min(axis=1).sum())


class ExplainedVarianceEvaluator(RelativeEvaluator):
    @override
    def compute_scores(self, pca_scores: Array, reference: Array, /) -> Scores:
        variance, reference_variance = (
            scores.var(axis=0, dtype=float).sum() for scores in (pca_scores, reference)
        )
        return {"variance / scikit-learn's": variance / reference_variance}
