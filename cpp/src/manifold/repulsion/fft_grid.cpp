#include "manifold/repulsion/fft_grid.hpp"

#include <cmath>

namespace lowdim {
namespace {

/// Margin for the splines' support, and to keep pairs away from the periodic kernel's wraparound.
constexpr float kMarginCells = 6;

/// Cell sizes are quantized to powers of sqrt(2), so that the kernel's spectrum can be reused for
/// many iterations.
float choose_cell_size(const BoundingBox& box, size_t dims, float dof) {
  // A larger dof narrows the kernel.
  const float max_size = 0.5F / std::sqrt(std::max(dof, 1.0F));
  const float min_cell_count = (dims == 3 ? 16 : 32) - kMarginCells;
  const float target_size = std::max(box.longest_side(), 1e-12F) / min_cell_count;
  const float level = std::floor(2 * std::log2(max_size / target_size));
  return max_size / std::exp2(std::max(level, 0.0F) / 2);
}

size_t find_fast_fft_length(size_t min_length) {
  for (size_t length = round_up(min_length, kMaxLanes);; length += kMaxLanes) {
    size_t remainder = length;
    for (const size_t factor : {2, 3, 5}) {
      while (remainder % factor == 0) remainder /= factor;
    }
    if (remainder == 1) return length;
  }
}

}  // namespace

InterpolationGrid::InterpolationGrid(const BoundingBox& box, size_t embedding_dims,
                                     float kernel_dof)
    : dims(embedding_dims),
      dof(kernel_dof),
      cell_size(choose_cell_size(box, dims, dof)),
      baseline(cell_size * std::sqrt(std::max(dof, 1.0F)) < 0.1F ? 1 : 0) {
  for (size_t axis = 0; axis < dims; ++axis) {
    shape[axis] =
        find_fast_fft_length(static_cast<size_t>(box.side(axis) / cell_size + kMarginCells));
    origin[axis] = box.low[axis];
  }
}

double estimate_grid_cell_count(const BoundingBox& box, size_t dims, float dof) {
  const double cell_size = choose_cell_size(box, dims, dof);
  double cell_count = 1;
  for (size_t axis = 0; axis < dims; ++axis)
    cell_count *= std::max(16.0, box.side(axis) / cell_size + kMarginCells);
  return cell_count;
}

}  // namespace lowdim
