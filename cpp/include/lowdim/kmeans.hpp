#pragma once

#include <optional>
#include <vector>

#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

enum class KMeansInit { kmeans_plus_plus, random };

struct KMeansOptions {
  std::int64_t n_clusters = 8;
  /// An initialization method, or the initial centroids.
  std::variant<KMeansInit, Points> init = KMeansInit::kmeans_plus_plus;
  /// The number of runs, of which the best is returned. Unset: 10 for random initialization, and
  /// otherwise 1.
  std::optional<std::int64_t> n_init;
  std::int64_t max_iter = 300;
  /// Stop when the total squared centroid shift is at most `tol` times the mean feature variance.
  /// If that is over 100 `n_clusters` times the within-cluster variance, the latter is used.
  double tol = 1e-4;
  /// Euclidean, or cosine for spherical k-means, whose centroids have unit length.
  Metric metric = Metric::euclidean;
  std::uint64_t seed = 0;

  /// Validates these options for `cols` features, and throws the same errors as `kmeans`.
  void check(std::size_t cols) const;
};

struct Assignment {
  /// The index of each sample's nearest centroid. Ties go to the lowest index.
  std::vector<std::int32_t> labels;
  /// Each sample's squared Euclidean distance, or cosine distance, to that centroid.
  std::vector<double> costs;
  /// The weighted sum of `costs`.
  double inertia = 0;
};

struct KMeansResult : Assignment {
  Matrix<double> cluster_centers;
  std::int64_t n_iter = 0;
  /// The number of non-empty clusters. It can be less than `n_clusters`, for example if there are
  /// too few distinct samples.
  std::int64_t n_used = 0;
};

/// Lloyd's k-means. Distance bounds skip most distance computations, without changing the result.
/// Here and below, sparse `x` is never made dense. The centroids are dense.
/// @throws std::invalid_argument naming the invalid option or row.
KMeansResult kmeans(const Table& x, const KMeansOptions& options = {},
                    const std::optional<std::vector<double>>& sample_weight = {},
                    const Context& context = {});

Assignment kmeans_assign(const Table& x, Points centers, Metric metric = Metric::euclidean,
                         const std::optional<std::vector<double>>& sample_weight = {},
                         const Context& context = {});

/// Computes only the labels, which is faster than `kmeans_assign`.
std::vector<std::int32_t> kmeans_predict(const Table& x, Points centers,
                                         Metric metric = Metric::euclidean,
                                         const Context& context = {});

struct ClusterMeans {
  /// The mean of the samples assigned to each centroid, or 0 for an empty cluster. With the cosine
  /// metric, the samples are first normalized to unit length.
  Matrix<double> means;
  /// Each cluster's total sample weight.
  std::vector<double> weights;
  /// Each cluster's weighted sum of squared distances from its mean.
  std::vector<double> sums_of_squares;
};

/// Computes the statistics of one Lloyd iteration, for data that is processed in batches.
ClusterMeans kmeans_means(const Table& x, Points centers, Metric metric = Metric::euclidean,
                          const std::optional<std::vector<double>>& sample_weight = {},
                          const Context& context = {});

/// Computes the distance from each sample to each centroid.
Values kmeans_transform(const Table& x, Points centers, Metric metric = Metric::euclidean,
                        const Context& context = {});

}  // namespace lowdim
