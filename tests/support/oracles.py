"""Naive float64 reference implementations, and accessors for the core's intermediate results."""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy

from lowdim import TSNE, _core
from lowdim._validation.arrays import to_core_matrix, validate_input


def compute_distances(queries, points, metric="euclidean"):
    if metric == "poincare":
        first, second = (1 - (np.asarray(x, np.longdouble) ** 2).sum(1) for x in (queries, points))
        scales = np.sqrt(np.outer(first, second)).astype(float)
        return 2 * np.arcsinh(compute_distances(queries, points) / scales)
    name = "cityblock" if metric == "manhattan" else metric
    return cdist(np.asarray(queries, float), np.asarray(points, float), name)


def find_neighbors(points, k, queries=None, metric="euclidean"):
    distance_matrix = compute_distances(points if queries is None else queries, points, metric)
    if queries is None:
        np.fill_diagonal(distance_matrix, np.inf)
    indices = np.argsort(distance_matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distance_matrix, indices, axis=1), indices


def compute_affinities(points, perplexity, k, metric="euclidean"):
    neighbor_distances, indices = find_neighbors(points, k, metric=metric)
    conditional = np.zeros((len(points), len(points)))
    for row, squared in enumerate(
        (neighbor_distances / np.median(neighbor_distances, axis=1, keepdims=True)) ** 2
    ):
        log_beta = brentq(
            lambda b, s=squared: entropy(softmax(-np.exp(b) * s)) - np.log(perplexity), -40, 40
        )
        conditional[row, indices[row]] = softmax(-np.exp(log_beta) * squared)
    return (conditional + conditional.T) / (2 * len(points))


def compute_similarities(embedding, metric="euclidean", gamma=1):
    q = 1 / (1 + (compute_distances(embedding, embedding, metric) / gamma) ** 2)
    np.fill_diagonal(q, 0)
    return q


def compute_kl_divergence(p, embedding, *kernel):
    return entropy(p.ravel(), compute_similarities(embedding, *kernel).ravel())


def compute_forces(p, embedding):
    """The attractive and repulsive terms of the gradient, summed over all pairs."""
    q = compute_similarities(embedding)
    y = np.asarray(embedding, float)
    y = y - np.median(y, axis=0)
    return [4 * (w.sum(axis=1)[:, None] * y - w @ y) for w in (p * q, -(q**2) / q.sum())]


def compute_recall(points, embedding, k=10, metrics=("euclidean", "euclidean")):
    true_indices, embedded_indices = (
        find_neighbors(x, k, None, m)[1] for x, m in zip((points, embedding), metrics, strict=True)
    )
    return (true_indices[:, :, None] == embedded_indices[:, None, :]).any(axis=2).mean()


def compute_label_agreement(embedding, labels):
    return (labels[find_neighbors(embedding, 1)[1][:, 0]] == labels).mean()


def compute_core_affinities(points, **options):
    distance_matrix = to_core_matrix(validate_input(TSNE(), points, sparse=True))
    result = _core.tsne_affinities(
        distance_matrix, TSNE(**options)._build_options(), _core.Context()
    )
    shape = (points.shape[0],) * 2
    return sparse.csr_array((result.values, result.columns, result.starts), shape).toarray()


def compute_core_objective(points, embedding, **options):
    core_options = TSNE(embedding.shape[1], **options)._build_options()
    return _core.tsne_objective(points, embedding, core_options, _core.Context())


def compute_fuzzy_graph(
    points,
    n_neighbors=15,
    metric="euclidean",
    local_connectivity=1,
    set_op_mix_ratio=1,
    disconnection_distance=np.inf,
):
    """UMAP's graph, for distinct samples."""
    directed = np.zeros((len(points), len(points)))
    for row, (distances, indices) in enumerate(
        zip(*find_neighbors(points, n_neighbors - 1, metric=metric), strict=True)
    ):
        indices = indices[distances < disconnection_distance]
        distances = np.append(0, distances[: len(indices)])  # starts with the sample itself
        if len(indices) == 0:
            continue
        rho = np.interp(local_connectivity, np.arange(len(distances)), distances)
        excess = np.maximum(distances[1:] - rho, 0) / distances.mean()

        def compute_residual(log_sigma, excess=excess):
            return np.exp(-excess / np.exp(log_sigma)).sum() - np.log2(n_neighbors)

        low, high = np.log([1e-3, 1e12])
        if compute_residual(low) >= 0:
            log_sigma = low
        elif compute_residual(high) <= 0:
            log_sigma = high
        else:
            log_sigma = brentq(compute_residual, low, high)
        directed[row, indices] = np.exp(-excess / np.exp(log_sigma))
    union, intersection = compute_fuzzy_union(directed), directed * directed.T
    return set_op_mix_ratio * union + (1 - set_op_mix_ratio) * intersection


def compute_fuzzy_union(weights):
    return weights + weights.T - weights * weights.T


def compute_supervised_graph(graph, labels, target_weight=0.5):
    other_class_factor = np.exp(-2.5 / (1 - target_weight)) if target_weight < 1 else 0
    factors = np.where(labels[:, None] == labels, 1.0, other_class_factor)
    factors[labels == -1] = factors[:, labels == -1] = np.exp(-1)
    weights = graph * factors
    return compute_fuzzy_union(weights / weights.max(axis=1, keepdims=True))


def compute_silhouettes(distance_matrix, labels):
    members = labels == np.unique(labels)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    means = members @ distance_matrix / np.maximum(sizes - members, 1)
    own, other = (means * members).sum(axis=0), np.where(members, np.inf, means).min(axis=0)
    return (other - own) / np.maximum(own, other) * ((sizes * members).sum(axis=0) > 1)


def sample_poincare_points(rng, sample_count, dims, max_radius):
    """Points of the Poincaré ball along 7 directions, at hyperbolic radii up to `max_radius`."""
    radii = max_radius * rng.random((sample_count, 1)) ** 0.5
    directions = rng.normal(size=(7, dims))[rng.integers(7, size=sample_count)]
    directions += rng.normal(size=(sample_count, dims)) * np.exp(
        -radii * rng.random((sample_count, 1))
    )
    return np.tanh(radii / 2) * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def compute_radii(points):
    return compute_distances(np.zeros((1, points.shape[1])), points, "poincare")[0]


def make_random_tree(rng, node_count):
    """(child, parent) pairs. Node 0 is the root, and earlier nodes have more children."""
    return [(child, int(child * rng.random() ** 2)) for child in range(1, node_count)]


def compute_reconstruction_scores(embedding, related):
    """Mean rank and MAP, where `related[node]` is the set of its true neighbors."""
    ranks, precisions = [], []
    for node, expected in related.items():
        if not expected:
            continue
        order = np.argsort(
            compute_distances(embedding[[node]], embedding, "poincare")[0], kind="stable"
        )
        hits = np.isin(order[order != node], list(expected))
        ranks += list(1 + np.cumsum(~hits)[hits])
        precisions.append((np.cumsum(hits) / np.arange(1, len(hits) + 1))[hits].mean())
    return np.mean(ranks), np.mean(precisions)
