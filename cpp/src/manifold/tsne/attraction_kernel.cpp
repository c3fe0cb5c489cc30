#include "manifold/tsne/attraction.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/tsne/attraction_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/common/sliced_ell_graph-inl.hpp"
#include "manifold/tsne/divergence-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/repulsion/similarity-lanes.hpp"

template <size_t kDims>
struct EuclideanEdges {
  struct Points {
    Floats axes[kDims + 1];
  };
  static constexpr size_t kSumCount = kDims;

  HWY_INLINE Points gather(const Index* indices, int shift) const {
    const auto offset = [=](size_t lane) { return 2 * size_t{indices[lane] >> shift}; };
    Points points;
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; axis += 2)
      gather_segments<2>(positions.plane(axis / 2), offset, points.axes + axis);
    return points;
  }

  HWY_INLINE Floats compute_similarity(const Points& point, const Points& neighbor) const {
    Floats differences[kDims];
    return HWY_NAMESPACE::compute_similarity<kDims>(point.axes, neighbor.axes, differences);
  }

  HWY_INLINE void add_attraction(const Points& point, const Points& neighbor, Floats weight,
                                 Floats* sums) const {
    Floats differences[kDims];
    const Floats q =
        HWY_NAMESPACE::compute_similarity<kDims>(point.axes, neighbor.axes, differences);
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis)
      sums[axis] = hn::MulAdd(hn::Mul(weight, q), differences[axis], sums[axis]);
  }

  const PairedPositions& positions;
};

void compute_attraction(const SlicedEllGraph& edges, size_t window,
                        const PairedPositions& positions, SoaMatrix& forces) {
  dispatch_dims(positions.dims(), [&](auto dims) {
    sum_edges(edges, window, EuclideanEdges<dims()>{positions}, forces);
  });
}

double compute_edge_divergence(const WeightedGraph& affinities, Range points,
                               const PairedPositions& positions, float dof) {
  return dispatch_dims(positions.dims(), [&](auto dims) {
    return sum_divergence(affinities, points, EuclideanEdges<dims()>{positions}, dof);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_attraction);
LOWDIM_KERNEL(compute_edge_divergence);
}  // namespace lowdim
#endif
