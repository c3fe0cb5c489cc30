#pragma once

#include "manifold/tsne/attraction.hpp"
#include "manifold/tsne/tsne_backend.hpp"

namespace lowdim {

/// The two terms of the gradient.
struct Forces {
  Forces(size_t count, size_t dims) : attraction(count, dims), repulsion(count, dims) {}

  SoaMatrix attraction;
  SoaMatrix repulsion;
};

struct MomentumState {
  explicit MomentumState(SoaMatrix initial_positions)
      : positions(std::move(initial_positions)),
        velocities(positions.size(), positions.dims()),
        gains(positions.size(), positions.dims(), 1) {}

  SoaMatrix positions;
  SoaMatrix velocities;
  SoaMatrix gains;
};

/// Updates `points`, and returns the squared norm of their forces.
extern const Kernel<double(MomentumState& state, Range points, const Forces& forces,
                           GradientStep step)>
    apply_gradient_step;

/// Copies a range of points to `paired`, and returns their bounding box.
extern const Kernel<BoundingBox(const SoaMatrix& positions, Range points, PairedPositions& paired)>
    pack_positions;

}  // namespace lowdim
