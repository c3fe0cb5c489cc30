// What k-means needs from its samples, whether they are dense or sparse.
#pragma once

#include <memory>

#include "base/random.hpp"
#include "linalg/label_sums.hpp"
#include "lowdim/kmeans.hpp"

namespace lowdim {

struct ClusterTotals {
  double weight;
  /// The weighted sum of the squared distances from the cluster's samples to their mean.
  double sum_of_squares;
};

/// The centers, labels and per-cluster sums of one run, in the scaled units of its space.
class Partition {
 public:
  virtual ~Partition() = default;

  /// Labels each sample with its nearest center. Returns the label changes in sample order, or none
  /// in the first call.
  virtual std::vector<LabelChange> assign() = 0;
  /// Overrides the label of sample `row` until the next `assign`.
  virtual void relabel(Index row, Index label) = 0;
  virtual const std::vector<Index>& labels() const = 0;
  /// The squared distance from each sample to the center of its label.
  virtual std::vector<double> compute_squared_distances() const = 0;

  virtual void recompute_sums() = 0;
  /// Removes the rounding errors of `update_sums`, up to the precision of the samples.
  virtual void remove_rounding_errors() { recompute_sums(); }
  /// The labels must already reflect `changes`.
  virtual void update_sums(const std::vector<LabelChange>& changes) = 0;
  /// Whether the cluster has no sample of nonzero weight.
  virtual bool is_empty(size_t label) const = 0;
  virtual ClusterTotals get_totals(size_t label) const = 0;
  /// Writes the mean of a nonempty cluster to `out`, which is all zero and has the space's columns.
  virtual void write_mean(size_t label, double* out) const = 0;

  /// The update step: moves the center of each nonempty cluster to its mean, normalized under the
  /// cosine metric. Returns the total squared shift.
  virtual double update_centers() = 0;
  /// Rounds the centers to the precision of the samples.
  virtual void round_centers() = 0;
  /// Writes the first `cols` coordinates of a center, in the caller's units.
  virtual void write_center(size_t label, size_t cols, double* out) const = 0;
};

/// Samples in the units in which k-means runs: times a power of two, and under the cosine metric
/// normalized, with an extra feature that is 1 for zero vectors. It borrows its input and thread
/// pool, and a `Partition` borrows its space and weights.
class KMeansSpace {
 public:
  virtual ~KMeansSpace() = default;

  virtual double scale() const = 0;
  virtual size_t cols() const = 0;
  /// `centers` are finite, and in the caller's units.
  virtual std::unique_ptr<Partition> make_partition(Points centers,
                                                    const std::vector<double>& weights) const = 0;
  /// Writes each sample's distance to each center, in the metric and the caller's units.
  virtual void write_distances(Points centers, Values& out) const = 0;

  // These need `Usage::fit`.
  virtual double compute_mean_variance() const = 0;
  virtual std::vector<Index> seed_kmeans_plus_plus(const std::vector<double>& weights, size_t count,
                                                   Random random) const = 0;
  /// The centers are the samples `seeds`.
  virtual std::unique_ptr<Partition> make_partition(const std::vector<Index>& seeds,
                                                    const std::vector<double>& weights) const = 0;
};

/// A fit reads the samples many times, which repays converting and storing them.
enum class Usage { fit, predict };

/// `x` must be valid, and `max_abs` at least its maximum absolute value.
std::unique_ptr<KMeansSpace> make_dense_space(Points x, double max_abs, Metric metric, Usage usage,
                                              ThreadPool& thread_pool);
std::unique_ptr<KMeansSpace> make_sparse_space(const SparseRows& x, double max_abs, Metric metric,
                                               ThreadPool& thread_pool);

inline std::unique_ptr<KMeansSpace> make_space(const Table& x, double max_abs, Metric metric,
                                               Usage usage, ThreadPool& thread_pool) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  return sparse != nullptr
             ? make_sparse_space(*sparse, max_abs, metric, thread_pool)
             : make_dense_space(std::get<Points>(x), max_abs, metric, usage, thread_pool);
}

/// Under the cosine metric, a mean whose length is at most this is the zero vector.
constexpr double kMinCenterLength = 1e-12;

/// Squared distances that differ by at most this fraction are tied, and the lowest label wins.
/// Under the cosine metric, the rounding of unit lengths would otherwise decide between the centers
/// that are orthogonal to a sample.
inline double get_tie_tolerance(Metric metric) {
  return metric == Metric::cosine ? 0x1p-36 : 0;
}

/// Rounds `value` / `scale` to the precision of `samples`.
inline double round_like(Points samples, double value, double scale) {
  return samples.visit(
      [=](auto view) { return static_cast<ValueOf<decltype(view)>>(value / scale) * scale; });
}

}  // namespace lowdim
