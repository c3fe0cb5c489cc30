#include "manifold/hyperbolic/poincare_forces.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/hyperbolic/poincare_attraction_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/common/sliced_ell_graph-inl.hpp"
#include "manifold/hyperbolic/poincare_pairs-inl.hpp"
#include "manifold/tsne/divergence-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

template <size_t kDims>
class PoincareEdges {
 public:
  using Points = PoincarePointVector;
  static constexpr size_t kSumCount = kDims + kAttractionSumCount;

  PoincareEdges(const PackedPoincareEmbedding& embedding, double gamma)
      : records_(embedding.records.data()), cauchy_(gamma) {}

  HWY_INLINE Points gather(const Index* indices, int shift) const {
    return PoincarePointVector::gather(records_, indices, shift);
  }

  HWY_INLINE Floats compute_similarity(const Points& point, const Points& neighbor) const {
    Floats differences[kDims];
    return measure_pair(point, neighbor, differences).similarity;
  }

  HWY_INLINE void add_attraction(const Points& point, const Points& neighbor, Floats weight,
                                 Floats* sums) const {
    Floats differences[kDims];
    const PoincarePair pair = measure_pair(point, neighbor, differences);
    // The self-loops that pad a list must not contribute to the preconditioners.
    const auto is_distinct = hn::Gt(pair.half_tanh, point.weight() * hn::Set(kF32, 2e-18F));
    const Floats radial_term = hn::IfThenElseZero(is_distinct, weight * pair.similarity);
    const Floats c = radial_term * pair.distance;
    const Floats tangential_term = c * pair.inverse_sinh * neighbor.weight();
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis)
      sums[axis] = hn::MulAdd(tangential_term, differences[axis], sums[axis]);
    Floats* scalar_sums = sums + kDims;
    scalar_sums[kAttractionRadial] = hn::MulAdd(c, pair.half_tanh, scalar_sums[kAttractionRadial]);
    scalar_sums[kAttractionTangentialCurvature] += tangential_term;
    scalar_sums[kAttractionRadialCurvature] += radial_term;
  }

 private:
  HWY_INLINE PoincarePair measure_pair(const Points& point, const Points& neighbor,
                                       Floats* differences) const {
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis) differences[axis] = point.minus(neighbor, axis);
    const Floats u = compute_cosh_minus_one<kDims>(
        differences, (point.weight() + point.weight()) * neighbor.weight());
    PoincarePair pair;
    cauchy_.measure_pairs<1>(&u, &pair);
    return pair;
  }

  const float* records_;
  CauchyKernel cauchy_;
};

void compute_poincare_attraction(const SlicedEllGraph& edges, size_t window,
                                 const PackedPoincareEmbedding& embedding, double gamma,
                                 SoaMatrix& sums) {
  if (embedding.dims == 2)
    return sum_edges(edges, window, PoincareEdges<2>(embedding, gamma), sums);
  sum_edges(edges, window, PoincareEdges<3>(embedding, gamma), sums);
}

double compute_poincare_edge_divergence(const WeightedGraph& affinities, Range points,
                                        const PackedPoincareEmbedding& embedding, double gamma) {
  // The third coordinate of a point of the disk is 0.
  return sum_divergence(affinities, points, PoincareEdges<3>(embedding, gamma));
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(compute_poincare_attraction);
LOWDIM_KERNEL(compute_poincare_edge_divergence);
}  // namespace lowdim
#endif
