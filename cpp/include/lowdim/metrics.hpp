#pragma once

#include <vector>

#include "lowdim/graph.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

// Every function throws std::invalid_argument naming the invalid argument or row. None allocates an
// n x n matrix.
namespace lowdim {

/// Any integers: only their equality matters.
using Labels = std::vector<std::int64_t>;

/// Each sample's silhouette coefficient (Rousseeuw, 1987), accurate to 1e-6, or 0 in a singleton
/// cluster. Each row of `labelings` is one labeling of `x`, and gives one row of the result. All
/// labelings share one pass over the distances.
Matrix<double> silhouette_samples(const Table& x, MatrixView<std::int64_t> labelings,
                                  Metric metric = Metric::euclidean, const Context& context = {});

double calinski_harabasz_score(const Table& x, const Labels& labels, const Context& context = {});
double davies_bouldin_score(const Table& x, const Labels& labels, const Context& context = {});

double adjusted_rand_score(const Labels& labels_true, const Labels& labels_pred);

/// How the two entropies are averaged to normalize the mutual information.
enum class Average { arithmetic, geometric, min, max };
double normalized_mutual_info_score(const Labels& labels_true, const Labels& labels_pred,
                                    Average average_method = Average::arithmetic);

/// The distance metrics of an input and of its embedding.
struct MapMetrics {
  /// `of_map` defaults to the Poincaré metric if the input has that metric, and otherwise to
  /// Euclidean.
  MapMetrics(Metric of_input = Metric::euclidean, std::optional<Metric> of_map = std::nullopt)
      : input(of_input),
        map(of_map.value_or(of_input == Metric::poincare ? of_input : Metric::euclidean)) {}

  Metric input;
  Metric map;
};

/// 1 minus a penalty for each neighbor in `embedding`, based on its rank in `x` (Venna and Kaski,
/// 2001).
double trustworthiness(const Table& x, Points embedding, std::int64_t n_neighbors = 5,
                       MapMetrics metric = {}, const Context& context = {});

/// The fraction of each sample's nearest neighbors in `x` that are also its nearest neighbors in
/// `embedding`. With `sample_size`, a fixed random subsample of that size is scored, unless `x` is
/// precomputed.
double neighbor_recall(const Table& x, Points embedding, std::int64_t n_neighbors = 10,
                       MapMetrics metric = {},
                       std::optional<std::int64_t> sample_size = std::nullopt,
                       const Context& context = {});

struct SampleRecalls {
  /// For each sample, the fraction of its `neighbors` that are also its nearest neighbors in the
  /// embedding.
  std::vector<double> recalls;
  /// Each sample's nearest neighbors in the input, nearest first.
  Matrix<std::int64_t> neighbors;
};

/// The per-sample terms of `neighbor_recall`. For both, sparse precomputed distances must have
/// at least `n_neighbors` entries off the diagonal in each row.
SampleRecalls neighbor_recall_samples(const Table& x, Points embedding,
                                      std::int64_t n_neighbors = 10, MapMetrics metric = {},
                                      const Context& context = {});

/// The mean of |distance in `embedding` - distance in `x`| / distance in `x`, over the pairs of
/// samples whose distance in `x` is positive.
double distortion(const Table& x, Points embedding, MapMetrics metric = Metric::poincare,
                  const Context& context = {});

/// How well distances in the Poincaré ball separate each node's related nodes from unrelated ones.
struct Reconstruction {
  /// The mean, over related pairs, of 1 plus the number of unrelated nodes that are nearer.
  double mean_rank = 0;
  /// The mean, over nodes with a related node, of the average precision of their ranking by
  /// distance.
  double mean_average_precision = 0;
};
/// In a weighted graph, an unrelated node is not counted if its path is at most as long as the
/// related node's.
Reconstruction reconstruction(Points embedding, const Graph& graph, const Context& context = {});

}  // namespace lowdim
