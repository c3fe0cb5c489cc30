// Sums over a graph's edges, for an embedding in any geometry.
//
// A `Geometry` has the type `Points`, with one point per lane, and `gather(indices, shift)`, which
// loads the points `indices[lane] >> shift`.
#if defined(LOWDIM_SLICED_ELL_GRAPH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_SLICED_ELL_GRAPH_INL
#undef LOWDIM_SLICED_ELL_GRAPH_INL
#else
#define LOWDIM_SLICED_ELL_GRAPH_INL
#endif

#include <hwy/cache_control.h>

#include "manifold/common/sliced_ell_graph.hpp"
#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Sets the `Geometry::kSumCount` sums of each point in `window` to the total of
/// `geometry.add_attraction(point, neighbor, weight, sums)` over its edges. The neighbors' rows of
/// `prefetched`, if it is not empty, are prefetched.
template <class Geometry>
HWY_NOINLINE void sum_edges(const SlicedEllGraph& edges, size_t window, const Geometry geometry,
                            SoaMatrix& out, const MatrixView<float> prefetched = {}) {
  const EdgeCodec codec = edges.codec;
  for (size_t plane = 0; plane < Geometry::kSumCount; ++plane) {
    std::fill_n(out.axis(plane) + window * kSortWindowSize,
                std::min(kSortWindowSize, out.size() - window * kSortWindowSize), 0.0F);
  }
  for (size_t slice_index = edges.window_starts[window];
       slice_index < edges.window_starts[window + 1]; ++slice_index) {
    const SlicedEllGraph::Slice& slice = edges.slices[slice_index];
    for (size_t lane = 0; lane < kMaxLanes; lane += kLanes) {
      Floats sums[Geometry::kSumCount];
      for (Floats& sum : sums) sum = hn::Zero(kF32);
      const typename Geometry::Points point = geometry.gather(slice.points + lane, 0);
      // Each gather starts one iteration early, which hides its latency.
      auto next =
          geometry.gather(edges.packed.row(slice.packed_rows.begin) + lane, codec.weight_bits);
      for (size_t edge_index = slice.packed_rows.begin * kMaxLanes + lane;
           edge_index < slice.packed_rows.end * kMaxLanes; edge_index += kMaxLanes) {
        const std::uint32_t* packed = edges.packed.data() + edge_index;
        const Ints weight_code =
            hn::And(hn::Load(kI32, as_ints(packed)),
                    hn::Set(kI32, static_cast<std::int32_t>((1U << codec.weight_bits) - 1)));
        const Ints weight = hn::Add(hn::ShiftLeftSame(weight_code, codec.shift),
                                    hn::Set(kI32, static_cast<std::int32_t>(codec.base)));
        if (prefetched.data != nullptr) {
          const std::uint32_t* ahead = packed + SlicedEllGraph::kLookaheadRows * kMaxLanes;
          LOWDIM_UNROLL
          for (size_t i = 0; i < kLanes; ++i)
            hwy::Prefetch(prefetched.row(ahead[i] >> codec.weight_bits));
        }
        const auto neighbor = next;
        next = geometry.gather(packed + kMaxLanes, codec.weight_bits);
        geometry.add_attraction(point, neighbor, hn::BitCast(kF32, weight), sums);
      }
      LOWDIM_UNROLL
      for (size_t plane = 0; plane < Geometry::kSumCount; ++plane) {
        HWY_ALIGN float lanes[kLanes];
        hn::Store(sums[plane], kF32, lanes);
        float* total = out.axis(plane);
        for (size_t i = 0; i < kLanes; ++i) total[slice.points[lane + i]] += lanes[i];
      }
    }
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
