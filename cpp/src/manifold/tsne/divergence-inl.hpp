// The edge term of the KL divergence, for a `Geometry` as in sliced_ell_graph-inl.hpp.
#if defined(LOWDIM_DIVERGENCE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_DIVERGENCE_INL
#undef LOWDIM_DIVERGENCE_INL
#else
#define LOWDIM_DIVERGENCE_INL
#endif

#include "graph/weighted_graph.hpp"
#include "simd/lanes-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Σ w log(w / q) over all the edges of `points`, where q is `geometry.compute_similarity(point,
/// neighbor)` to the power `dof`.
template <class Geometry>
HWY_NOINLINE double sum_divergence(const WeightedGraph& affinities, Range points,
                                   const Geometry geometry, float dof = 1) {
  double total = 0;
  for (size_t point_index = points.begin; point_index < points.end; ++point_index) {
    HWY_ALIGN Index indices[kLanes];
    std::fill_n(indices, kLanes, point_index);
    const typename Geometry::Points point = geometry.gather(indices, 0);
    const Range row = affinities.edges.rows[point_index];
    Floats sum = hn::Zero(kF32);
    for (size_t edge_index = row.begin; edge_index < row.end; edge_index += kLanes) {
      Floats to;
      Floats weights;
      hn::LoadInterleaved2(
          kF32, reinterpret_cast<const float*>(&affinities.edges.entries[edge_index]), to, weights);
      const auto valid = hn::FirstN(kF32, row.end - edge_index);
      weights = hn::IfThenElse(valid, weights, hn::Set(kF32, 1));
      hn::Store(hn::BitCast(kI32, hn::IfThenElseZero(valid, to)), kI32, as_ints(indices));
      const Floats q = geometry.compute_similarity(point, geometry.gather(indices, 0));
      const Floats log_ratios =
          dof == 1 ? hn::Log(kF32, weights / q)
                   : hn::Log(kF32, weights) - hn::Set(kF32, dof) * hn::Log(kF32, q);
      sum += hn::IfThenElseZero(valid, weights * log_ratios);
    }
    total += hn::ReduceSum(kF32, sum);
  }
  return total;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
