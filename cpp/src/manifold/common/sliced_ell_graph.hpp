#pragma once

#include "graph/weighted_graph.hpp"
#include "manifold/common/soa_matrix.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Attraction and position updates process windows of this many points.
constexpr size_t kSortWindowSize = 256;

/// Packs an edge into 32 bits, since attraction is memory-bound. The upper bits hold the target
/// index, and the rest hold the weight as a reduced-precision float: accurate to 0.01% for 100,000
/// points, and to 1% for 10 million.
struct EdgeCodec {
  static constexpr size_t kMaxPoints = size_t{1} << 26;

  /// For weights from `min_weight` to 1.
  EdgeCodec(size_t point_count, float min_weight);
  std::uint32_t pack(Edge edge) const;

  int weight_bits = 0;
  /// A weight's float32 bits are `base + (code << shift)`.
  int shift = 0;
  std::uint32_t base;
};

/// The edges of the attractive term in sliced ELLPACK (SELL-C-σ) format: each lane processes one
/// point's edges.
struct SlicedEllGraph {
  /// Drops the edges below `min_edge_weight`. No weight may exceed 1.
  SlicedEllGraph(const WeightedGraph& graph, float min_edge_weight, ThreadPool& thread_pool);

  /// `kMaxLanes` edge lists of similar length, padded with self-loops.
  struct Slice {
    Index points[kMaxLanes];
    /// The slice's rows in `packed`.
    Range packed_rows;
  };

  /// `packed` ends with this many rows of zeros, so that a kernel can read ahead.
  static constexpr size_t kLookaheadRows = 24;

  float min_weight;
  EdgeCodec codec;
  std::vector<Slice> slices;
  /// The index of each window's first slice.
  std::vector<size_t> window_starts;
  Matrix<std::uint32_t> packed;
  /// The mean over the points of the weight of their kept edges.
  double mean_degree = 1;
};

}  // namespace lowdim
