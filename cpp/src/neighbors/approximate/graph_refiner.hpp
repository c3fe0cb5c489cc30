#pragma once

#include "base/csr.hpp"
#include "neighbors/quantized/quantizer.hpp"

namespace lowdim {

/// Improves an approximate kNN graph by one iteration of NN-descent: a sample is compared with its
/// reverse neighbors, and with the samples to which it has enough paths of two undirected edges.
class GraphRefiner {
 public:
  static constexpr size_t kMaxNeighborCount = 64;

  /// The arguments must outlive it. `k` counts the sample itself.
  GraphRefiner(const MetricSpace& space, const ScalarQuantizer& quantizer, const Codes& codes,
               size_t k, const ThreadPool& thread_pool);

  /// Stores a sample's initial neighbors. Calls for different samples may be concurrent.
  void set_neighbors(KnnResult neighbors);
  /// Must be called once, after `set_neighbors` for every sample that has a code.
  void add_reverse_edges(ThreadPool& thread_pool);

  /// Passes the improved neighbors of each of `count` queries to `handle_result`.
  void refine(const Index* queries, size_t count, size_t min_path_count,
              const KnnResultHandler& handle_result, size_t worker);

 private:
  struct Workspace {
    Workspace(size_t sample_count, size_t feature_count, size_t k)
        : path_counts(sample_count),
          candidates(2 * k * (2 * k + 1)),
          keys(candidates.size()),
          query(feature_count),
          selector(k) {}

    std::vector<std::uint16_t> path_counts;
    size_t next_base = 0;
    std::vector<Index> candidates;
    std::vector<DistanceKey> keys;
    std::vector<double> reduced_distances;
    ScaledRow query;
    TopKSelector selector;
  };

  KnnResult refine_query(Index query, size_t min_path_count, Workspace& workspace) const;
  /// Returns the number of candidates.
  size_t collect_candidates(Index query, size_t min_path_count, Workspace& workspace) const;

  const MetricSpace& space_;
  const ScalarQuantizer& quantizer_;
  const Codes& codes_;
  size_t k_;
  /// For each sample: its `k_` neighbors, and then up to `k_` other samples that list it.
  Matrix<Index> adjacency_;
  std::vector<std::uint8_t> degrees_;
  Matrix<double> reduced_distances_;
  PerWorker<Workspace> workspaces_;
};

}  // namespace lowdim
