#pragma once

#include "gpu/graph/device_graph.hpp"

namespace lowdim::gpu {

constexpr Index kSegmentLength = 8;

struct SegmentView {
  /// The edges are interleaved, so that adjacent threads read adjacent addresses.
  LOWDIM_DEVICE Edge get_edge(Index segment, Index slot) const {
    return edges[size_t{slot} * count + segment];
  }

  /// The sum over the segments of `vertex` of `partial_sums[segment * stride]`.
  template <class T>
  LOWDIM_DEVICE T sum_segments(Index vertex, DevicePointer<T> partial_sums,
                               size_t stride = 1) const {
    T sum{};
    const Index end = starts[vertex + 1];
    for (Index segment = starts[vertex]; segment < end; ++segment)
      sum += partial_sums[segment * stride];
    return sum;
  }

  Index count;
  DevicePointer<const Index> starts;
  DevicePointer<const Index> vertices;
  DevicePointer<const Edge> edges;
};

/// The edges that attract, in segments of one vertex that are padded with self-loops of weight 0.
/// A thread sums one segment, so that a hub takes no longer than another vertex.
struct EdgeSegments {
  SegmentView view() const {
    return {static_cast<Index>(vertices.size()), starts.data(), vertices.data(), edges.data()};
  }

  /// Each vertex's first segment, and then the segment count.
  Buffer<Index> starts;
  /// Each segment's vertex.
  Buffer<Index> vertices;
  Buffer<Edge> edges;
};

EdgeSegments make_edge_segments(const DeviceGraph& graph, float min_weight);

/// For each vertex, the sum of its weights of at least `min_weight`.
Buffer<float> compute_degrees(const DeviceGraph& graph, float min_weight);

/// An upper bound on the segment count, for memory estimates.
inline double estimate_segment_count(double vertex_count, double edge_count) {
  return vertex_count + edge_count / kSegmentLength;
}

}  // namespace lowdim::gpu
