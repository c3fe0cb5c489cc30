#include "manifold/tsne/gradient_step.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/tsne/gradient_step_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/common/soa_matrix-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/tsne/gradient_step-lanes.hpp"

double apply_gradient_step(MomentumState& state, Range points, const Forces& forces,
                           GradientStep step) {
  Floats squared_norm = hn::Zero(kF32);
  for (size_t axis = 0; axis < state.positions.dims(); ++axis) {
    for (size_t i = points.begin; i < points.end; i += kLanes) {
      const auto load = [&](const SoaMatrix& matrix)
                            HWY_ATTR { return hn::Load(kF32, matrix.axis(axis) + i); };
      const Floats gradient =
          combine_forces(load(forces.attraction), load(forces.repulsion), step.factors);
      squared_norm = hn::MulAdd(gradient, gradient, squared_norm);
      Floats gain = load(state.gains);
      Floats velocity = load(state.velocities);
      update_velocity(gradient, step, gain, velocity);
      hn::Store(gain, kF32, state.gains.axis(axis) + i);
      hn::Store(velocity, kF32, state.velocities.axis(axis) + i);
      hn::Store(hn::Add(load(state.positions), velocity), kF32, state.positions.axis(axis) + i);
    }
  }
  return hn::ReduceSum(kF32, squared_norm);
}

BoundingBox pack_positions(const SoaMatrix& positions, Range points, PairedPositions& paired) {
  for (size_t axis = 0; axis < positions.dims(); axis += 2) {
    for (size_t i = points.begin; i < points.end; i += kLanes) {
      const Floats second = axis + 1 < positions.dims()
                                ? hn::Load(kF32, positions.axis(axis + 1) + i)
                                : hn::Zero(kF32);
      hn::StoreInterleaved2(hn::Load(kF32, positions.axis(axis) + i), second, kF32,
                            paired.plane(axis / 2) + 2 * i);
    }
  }
  return compute_bounds(positions, positions.dims(), points);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(apply_gradient_step);
LOWDIM_KERNEL(pack_positions);
}  // namespace lowdim
#endif
