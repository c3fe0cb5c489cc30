#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/device.hpp"
#include "lowdim/metric.hpp"

namespace lowdim {

/// Every algorithm except `approximate` returns the same, exact neighbors. Sparse input,
/// and the metrics from `Metric::hamming` on, have one algorithm, which is exact.
enum class SearchAlgorithm { automatic, brute, vp_tree, approximate };

struct NeighborOptions {
  Metric metric = Metric::euclidean;
  SearchAlgorithm algorithm = SearchAlgorithm::automatic;
  /// The approximate algorithm widens its search until it finds this fraction of the true neighbors
  /// of a subsample of the queries.
  double recall = 0.95;
  Device device = Device::cpu;
};

/// One row per query, nearest neighbor first. Ties are ordered by index.
struct Neighbors {
  Matrix<double> distances;
  Matrix<std::int64_t> indices;
};

/// CSR format: the neighbors of query i are in [`starts[i]`, `starts[i + 1]`), nearest first.
struct RadiusNeighbors {
  std::vector<std::int64_t> starts;
  std::vector<double> distances;
  std::vector<std::int64_t> indices;
};

/// Each sample's mean distance to its `n_neighbors` nearest neighbors, which a `Placer` needs.
struct Spacings {
  std::vector<double> means;
  std::int64_t n_neighbors = 0;
};

/// An opaque handle to the neighbor index of a fit, which borrows the training data. May be empty.
struct TrainingIndex {
  struct State;
  std::shared_ptr<const State> state;
};

/// A nearest-neighbor index that owns a copy of its samples. Thread-safe.
///
/// Without `queries`, each indexed sample is a query, and is excluded from its own neighbors.
/// Samples and queries can each be dense or sparse. With the precomputed metric, each query is a
/// row of distances to the samples, and a sparse row lists its only candidates.
/// Every member throws std::invalid_argument naming the invalid option or row.
class NeighborIndex {
 public:
  explicit NeighborIndex(const Table& x, const NeighborOptions& options = {},
                         const Context& context = {});

  Neighbors kneighbors(std::int64_t n_neighbors, const std::optional<Table>& queries = std::nullopt,
                       const Context& context = {}) const;
  /// Finds the samples at a distance of at most `radius`.
  RadiusNeighbors radius_neighbors(double radius,
                                   const std::optional<Table>& queries = std::nullopt,
                                   const Context& context = {}) const;
  /// Takes one radius for each query.
  RadiusNeighbors radius_neighbors(const std::vector<double>& radius,
                                   const std::optional<Table>& queries = std::nullopt,
                                   const Context& context = {}) const;

  const Table& table() const;
  /// The dense samples, or the stored values of sparse ones.
  Points points() const;
  const NeighborOptions& options() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace lowdim
