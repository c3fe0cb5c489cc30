"""Compares an HDBSCAN result with the first baseline's."""

from typing import override

from bench.datasets import Array
from bench.quality.evaluator import Scores
from bench.quality.relative import RelativeEvaluator


class HdbscanEvaluator(RelativeEvaluator):
    """A result is the spanning tree's weight, followed by the labels."""

    @override
    def compute_scores(self, result: Array, reference: Array, /) -> Scores:
        from sklearn.metrics import adjusted_rand_score

        labels, reference_labels = result[1:].astype(int), reference[1:].astype(int)
        return {
            "relative tree weight difference": abs(result[0] / reference[0] - 1),
            "adjusted Rand score": adjusted_rand_score(labels, reference_labels),
        }
