"""Quality of a partition of a graph."""

from typing import override

from bench.datasets import Array
from bench.quality.checksums import compute_modularity
from bench.quality.evaluator import QualityEvaluator, Scores


class ModularityEvaluator(QualityEvaluator):
    @override
    def compute_scores(self, labels: Array, _reference: Array, /) -> Scores:
        return {"modularity": compute_modularity(self.X, labels)}

    @override
    def format_score(self, name: str, score: float) -> str:
        return f"{score:.4f}"
