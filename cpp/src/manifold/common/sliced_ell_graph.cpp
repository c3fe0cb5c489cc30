#include "manifold/common/sliced_ell_graph.hpp"

#include <hwy/base.h>

#include <tuple>

namespace lowdim {
namespace {

/// A hub's edges are split into lists of at most this length. Otherwise its slice would be mostly
/// padding.
constexpr size_t kMaxListLength = 128;

struct EdgeList {
  Index point;
  Index length;
  /// The list's range in the graph's edges, including those below `min_weight`.
  Range edges;
};

}  // namespace

EdgeCodec::EdgeCodec(size_t point_count, float min_weight)
    : base(hwy::BitCastScalar<std::uint32_t>(min_weight)) {
  while (weight_bits < 31 && point_count <= size_t{1} << (31 - weight_bits)) ++weight_bits;
  // Rounding may take a weight a little above 1.
  while ((hwy::BitCastScalar<std::uint32_t>(2.0F) - base) >> shift >> weight_bits != 0) ++shift;
}

std::uint32_t EdgeCodec::pack(Edge edge) const {
  const std::uint32_t half = (1U << shift) / 2;
  return edge.target << weight_bits |
         (hwy::BitCastScalar<std::uint32_t>(edge.weight) - base + half) >> shift;
}

SlicedEllGraph::SlicedEllGraph(const WeightedGraph& graph, float min_edge_weight,
                               ThreadPool& thread_pool)
    : min_weight(min_edge_weight), codec(graph.size(), min_weight) {
  const auto is_kept = [threshold = min_weight](Edge edge) -> Index {
    return edge.weight >= threshold ? 1 : 0;
  };
  const Edge* edges = graph.edges.entries.data();
  std::vector<std::vector<EdgeList>> windows(ceil_div(graph.size(), kSortWindowSize));
  thread_pool.parallel_for_blocks(graph.size(), kSortWindowSize, [&](Range points, size_t) {
    std::vector<EdgeList>& lists = windows[points.begin / kSortWindowSize];
    for (auto point = static_cast<Index>(points.begin); point < points.end; ++point) {
      for (Range remaining = graph.edges.rows[point]; remaining.size() > 0;) {
        EdgeList list{point, 0, {remaining.begin, remaining.begin}};
        while (list.edges.end < remaining.end && list.length < kMaxListLength) {
          const size_t end = std::min(remaining.end, list.edges.end + kMaxListLength - list.length);
          for (; list.edges.end < end; ++list.edges.end)
            list.length += is_kept(edges[list.edges.end]);
        }
        if (list.length > 0) lists.push_back(list);
        remaining.begin = list.edges.end;
      }
    }
    std::sort(lists.begin(), lists.end(), [](const EdgeList& a, const EdgeList& b) {
      return std::tie(b.length, a.edges.begin) < std::tie(a.length, b.edges.begin);
    });
  });

  size_t row_count = 0;
  for (const std::vector<EdgeList>& lists : windows) {
    window_starts.push_back(slices.size());
    for (size_t first = 0; first < lists.size(); first += kMaxLanes) {
      slices.push_back({{}, {row_count, row_count + lists[first].length}});
      row_count += lists[first].length;
    }
  }
  window_starts.push_back(slices.size());
  packed = Matrix<std::uint32_t>(row_count + kLookaheadRows, kMaxLanes);
  std::fill_n(packed.row(row_count), kLookaheadRows * kMaxLanes, 0);

  const double kept_weight =
      thread_pool.parallel_sum(windows.size(), 1, [&](Range window_range, size_t) {
        const size_t window = window_range.begin;
        double sum = 0;
        const std::vector<EdgeList>& lists = windows[window];
        for (size_t i = 0; i < round_up(lists.size(), kMaxLanes); ++i) {
          Slice& slice = slices[window_starts[window] + i / kMaxLanes];
          const size_t lane = i % kMaxLanes;
          const EdgeList list = i < lists.size() ? lists[i] : EdgeList{lists[0].point, 0, {}};
          slice.points[lane] = list.point;
          Edge kept[kMaxListLength + 1];
          size_t count = 0;
          for (size_t edge_index = list.edges.begin; edge_index < list.edges.end; ++edge_index) {
            kept[count] = edges[edge_index];
            count += is_kept(edges[edge_index]);
          }
          float list_weight = 0;
          const EdgeCodec local_codec = codec;
          std::uint32_t* out = packed.row(slice.packed_rows.begin) + lane;
          for (size_t position = 0; position < count; ++position) {
            out[position * kMaxLanes] = local_codec.pack(kept[position]);
            list_weight += kept[position].weight;
          }
          for (size_t position = count; position < slice.packed_rows.size(); ++position)
            out[position * kMaxLanes] = local_codec.pack({list.point, min_weight});
          sum += list_weight;
        }
        return sum;
      });
  mean_degree = kept_weight / static_cast<double>(graph.size());
}

}  // namespace lowdim
