#include "cluster/hierarchy/linkage_algorithms.hpp"

namespace lowdim {
namespace {

constexpr size_t kBlockRows = 32;
constexpr size_t kBlockCols = 512;

/// The leaves sorted by cluster and packed for the tile kernel.
struct SortedLeaves {
  SortedLeaves(const MetricSpace& space, const UniqueSampleGraph& leaves,
               const std::vector<std::vector<Index>>& clusters, ThreadPool& thread_pool) {
    std::vector<Index> rows;
    for (const std::vector<Index>& members : clusters) {
      double size = 0;
      for (const Index leaf : members) size += leaves.sizes[leaf];
      for (const Index leaf : members) {
        rows.push_back(leaves.rows[leaf]);
        fractions.push_back(leaves.sizes[leaf] / size);
        cluster_of.push_back(starts.size() - 1);
      }
      starts.push_back(rows.size());
    }
    points = space.make_pairwise_rows(rows, thread_pool);
    panels = pack_rows(points.view(), thread_pool);
  }

  std::vector<size_t> starts = {0};
  std::vector<Index> cluster_of;
  /// Each leaf's fraction of its cluster's samples.
  std::vector<double> fractions;
  Matrix<double> points;
  Panels<double> panels;
};

/// Reduces the distances between `leaves`, a range of whole clusters, and `cols` into `out`.
template <bool kAverage>
void reduce_block(const MetricSpace& space, const SortedLeaves& sorted, Range leaves, Range cols,
                  double* block, PackedSymmetricMatrix& out) {
  double accumulated[kBlockCols] = {};
  const double unit = space.get_pairwise_scale();
  for (size_t first = leaves.begin; first < leaves.end; first += kBlockRows) {
    const Range rows{first, std::min(leaves.end, first + kBlockRows)};
    compute_pairwise(space.pairwise_op(), slice_rows(sorted.points.view(), rows), sorted.panels,
                     cols, block);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const double* distances = block + (row - rows.begin) * cols.size();
      if constexpr (kAverage) {
        axpy(sorted.fractions[row], distances, cols.size(), accumulated);
      } else {
        for (size_t i = 0; i < cols.size(); ++i)
          accumulated[i] = distances[i] > accumulated[i] ? distances[i] : accumulated[i];
      }
      const Index cluster = sorted.cluster_of[row];
      if (row + 1 < sorted.starts[cluster + 1]) continue;
      double* entries = out.row(cluster);
      for (size_t col = std::max(cols.begin, row + 1); col < cols.end; ++col) {
        double& entry = entries[sorted.cluster_of[col]];
        const double value = accumulated[col - cols.begin] * unit;
        entry = kAverage ? entry + sorted.fractions[col] * value : std::max(entry, value);
      }
      std::fill_n(accumulated, cols.size(), 0.0);
    }
  }
}

}  // namespace

PackedSymmetricMatrix compute_cluster_distances(const MetricSpace& space,
                                                const UniqueSampleGraph& leaves,
                                                const std::vector<std::vector<Index>>& clusters,
                                                Linkage linkage, ThreadPool& thread_pool) {
  const SortedLeaves sorted(space, leaves, clusters, thread_pool);
  const size_t n = leaves.count();
  PackedSymmetricMatrix result(clusters.size());
  thread_pool.parallel_for(clusters.size(), [&](size_t row, size_t) {
    std::fill(result.row(row) + row, result.row(row) + clusters.size(), 0.0);
  });

  std::vector<Range> tasks;
  for (size_t cluster = 0; cluster + 1 < clusters.size(); ++cluster) {
    if (tasks.empty() || tasks.back().size() >= 4 * kBlockRows)
      tasks.push_back({sorted.starts[cluster], 0});
    tasks.back().end = sorted.starts[cluster + 1];
  }
  // Processing the columns in bands keeps the tasks of large clusters short.
  constexpr size_t kBandWidth = 8 * kBlockCols;
  Matrix<double> blocks(thread_pool.size(), kBlockRows * kBlockCols);
  for (size_t band = 0; band < n; band += kBandWidth) {
    thread_pool.parallel_for(tasks.size(), [&](size_t task, size_t worker) {
      const size_t after_first_cluster = sorted.starts[sorted.cluster_of[tasks[task].begin] + 1];
      for (size_t col = std::max(band, after_first_cluster / kBlockCols * kBlockCols);
           col < std::min(n, band + kBandWidth); col += kBlockCols) {
        (linkage == Linkage::average ? reduce_block<true>
                                     : reduce_block<false>)(space, sorted, tasks[task],
                                                            {col, std::min(n, col + kBlockCols)},
                                                            blocks.row(worker), result);
      }
    });
  }
  return result;
}

}  // namespace lowdim
