#pragma once

#include <memory>

#include "neighbors/common/knn_index.hpp"

namespace lowdim {

/// With fewer samples or queries, calibrating an approximate search costs more than it saves.
constexpr size_t kMinApproximateCount = 4096;

struct SearchParameters {
  SearchParameters(SearchAlgorithm search_algorithm, double target_recall = 1)
      : algorithm(search_algorithm), recall(target_recall) {}

  SearchAlgorithm algorithm;
  /// The target recall of the approximate algorithm.
  double recall;
  /// If positive, the approximate algorithm is calibrated once, for this many neighbors of the
  /// indexed samples, so that a query's result does not depend on the other queries.
  size_t calibration_neighbor_count = 0;
  /// If false, the approximate algorithm may report distances between int16 codes, whose relative
  /// error is below 1% and typically 0.03%.
  bool needs_exact_distances = true;
  Device device = Device::cpu;
};

/// Builds the index that suits the metric, the feature count and `parameters`. `space` must outlive
/// it.
std::unique_ptr<KnnIndex> make_knn_index(const MetricSpace& space,
                                         const SearchParameters& parameters,
                                         ThreadPool& thread_pool);

/// Like `make_knn_index`, without deduplication.
std::unique_ptr<KnnIndex> make_plain_knn_index(const MetricSpace& space,
                                               const SearchParameters& parameters,
                                               ThreadPool& thread_pool);

namespace gpu {
std::unique_ptr<KnnIndex> make_knn_index(const MetricSpace& space,
                                         const SearchParameters& parameters,
                                         ThreadPool& thread_pool);
}  // namespace gpu

}  // namespace lowdim
