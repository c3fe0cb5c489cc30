// Repulsion summed directly over pairs of targets and sources.
#if defined(LOWDIM_PAIR_REPULSION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_PAIR_REPULSION_INL
#undef LOWDIM_PAIR_REPULSION_INL
#else
#define LOWDIM_PAIR_REPULSION_INL
#endif

#include "manifold/common/soa_matrix-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/repulsion/similarity-lanes.hpp"

/// Computes the repulsion on up to `kVectors` vectors of `targets` from the first `source_count`
/// sources.
template <size_t kDims, bool kWeighted, bool kGeneralDof, size_t kVectors>
HWY_INLINE double compute_repulsion_block(const SoaMatrix& positions, Range targets,
                                          const SoaMatrix& sources, size_t source_count, float dof,
                                          SoaMatrix& forces) {
  Floats target[kVectors][kDims];
  Floats force[kVectors][kDims];
  Floats sum[kVectors];
  LOWDIM_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    sum[v] = hn::Zero(kF32);
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis) {
      target[v][axis] = hn::LoadU(kF32, positions.axis(axis) + targets.begin + v * kLanes);
      force[v][axis] = hn::Zero(kF32);
    }
  }
  for (size_t j = 0; j < source_count; ++j) {
    Floats source[kDims];
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis) source[axis] = hn::Set(kF32, sources.axis(axis)[j]);
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      Floats differences[kDims];
      const Floats w = compute_similarity<kDims>(target[v], source, differences);
      const Floats q = kGeneralDof ? raise_to_dof(w, dof) : w;
      const Floats weighted = kWeighted ? hn::Mul(q, hn::Set(kF32, sources.axis(kDims)[j])) : q;
      const Floats coefficient = hn::Mul(weighted, w);
      sum[v] = hn::Add(sum[v], weighted);
      LOWDIM_UNROLL
      for (size_t axis = 0; axis < kDims; ++axis)
        force[v][axis] = hn::MulAdd(coefficient, differences[axis], force[v][axis]);
    }
  }
  // The q of a point with itself, as the approximate reciprocal gives it.
  const Floats unit = reciprocal(hn::Set(kF32, 1));
  const Floats self_similarity = kGeneralDof ? raise_to_dof(unit, dof) : unit;
  double total = 0;
  LOWDIM_UNROLL
  for (size_t v = 0; v < kVectors; ++v) {
    const size_t first = targets.begin + v * kLanes;
    total += hn::ReduceSum(kF32, hn::IfThenElseZero(hn::FirstN(kF32, targets.end - first),
                                                    hn::Sub(sum[v], self_similarity)));
    LOWDIM_UNROLL
    for (size_t axis = 0; axis < kDims; ++axis)
      hn::StoreN(force[v][axis], kF32, forces.axis(axis) + first, targets.end - first);
  }
  return total;
}

/// Sets the forces on `targets` from the first `source_count` sources, which must include the
/// targets. Returns their contribution to Z. If `kWeighted`, the last axis of `sources` holds each
/// source's point count.
template <size_t kDims, bool kWeighted, bool kGeneralDof = false>
HWY_NOINLINE double compute_repulsion(const SoaMatrix& positions, Range targets,
                                      const SoaMatrix& sources, size_t source_count, float dof,
                                      SoaMatrix& forces) {
  if constexpr (!kGeneralDof) {
    if (dof != 1)
      return compute_repulsion<kDims, kWeighted, true>(positions, targets, sources, source_count,
                                                       dof, forces);
  }
  double total = 0;
  for (; targets.begin + kLanes < targets.end; targets.begin += 2 * kLanes) {
    total += compute_repulsion_block<kDims, kWeighted, kGeneralDof, 2>(positions, targets, sources,
                                                                       source_count, dof, forces);
  }
  if (targets.begin < targets.end)
    total += compute_repulsion_block<kDims, kWeighted, kGeneralDof, 1>(positions, targets, sources,
                                                                       source_count, dof, forces);
  return total;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
