"""Quality metrics for clusterings and embeddings. None of them allocates an n x n matrix."""

from lowdim.metrics._clustering import (
    adjusted_rand_score,
    calinski_harabasz_score,
    davies_bouldin_score,
    normalized_mutual_info_score,
    silhouette_samples,
    silhouette_score,
)
from lowdim.metrics._embedding import (
    ReconstructionScores,
    distortion,
    neighbor_recall,
    neighbor_recall_samples,
    reconstruction_scores,
    trustworthiness,
)

__all__ = [
    "ReconstructionScores",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "distortion",
    "neighbor_recall",
    "neighbor_recall_samples",
    "normalized_mutual_info_score",
    "reconstruction_scores",
    "silhouette_samples",
    "silhouette_score",
    "trustworthiness",
]
