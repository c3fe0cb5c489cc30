"""k-means on text, and linkage under connectivity constraints."""

from bench.cases.common import INTELEX, SKLEARN
from bench.cases.edge_shapes import (
    make_kmeans_case,
    make_linkage_case,
    select_float32,
    select_float64,
)

CASES = {
    # scikit-learn-intelex fails on this input.
    **{
        f"k-means, TF-IDF, k = {k}": make_kmeans_case(
            select_float32("tfidf", 50_000), SKLEARN, n_clusters=k, max_iter=20
        )
        for k in (20, 200)
    },
    **{
        f"k-means, text vectors, k = {k:,}": make_kmeans_case(
            select_float32("text", 20_000), SKLEARN, INTELEX, n_clusters=k
        )
        for k in (5, 100, 1000)
    },
    "k-means++, text vectors, k = 100": make_kmeans_case(
        select_float32("text", 20_000), INTELEX, n_clusters=100, fixed_init=False, max_iter=20
    ),
    **{
        f"{linkage}, connectivity, 10,000 samples": make_linkage_case(
            select_float64("mnist", 10_000), SKLEARN, linkage=linkage, connectivity_neighbors=10
        )
        for linkage in ("ward", "average", "complete", "single")
    },
    "ward, star connectivity, 1,000 samples": make_linkage_case(
        select_float64("mnist", 1_000), SKLEARN, linkage="ward", star_connectivity=True
    ),
}
