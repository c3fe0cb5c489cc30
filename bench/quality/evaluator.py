"""The interface of quality metrics."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from bench.datasets import Array, DatasetSpec

# Metric name -> value.
type Scores = dict[str, float]


class QualityEvaluator(ABC):
    # True if the scores compare a result with the reference, so the baselines need none.
    is_relative: ClassVar[bool] = False
    # True if a result is a Euclidean embedding of the dataset.
    is_plottable: ClassVar[bool] = False
    # The scores for which lower is better.
    minimized_scores: ClassVar[tuple[str, ...]] = ()

    def __init__(self, dataset: DatasetSpec) -> None:
        self.dataset_name = dataset.name
        X, self.labels = dataset.load()
        self.X = X.astype(float)

    @abstractmethod
    def compute_scores(self, result: Array, reference: Array, /) -> Scores:
        """Scores `result`. `reference` is the first baseline's result for the same seed."""

    def compute_mean_scores(self, results: Array, references: Array) -> Scores:
        per_seed = list(map(self.compute_scores, results, references, strict=True))
        return {name: float(np.mean([scores[name] for scores in per_seed])) for name in per_seed[0]}

    def format_score(self, name: str, score: float) -> str:
        return f"{score:.3f}"
