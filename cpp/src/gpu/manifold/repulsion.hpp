// The three methods of `lowdim::Repulsion`, for 2 and 3 dimensions. Each fills `forces`, and
// returns Z.
#pragma once

#include "gpu/runtime/lanes.hpp"
#include "manifold/repulsion/fft_grid.hpp"

namespace lowdim::gpu {

#include "manifold/repulsion/similarity-lanes.hpp"

template <size_t kDims>
using PointBuffer = Buffer<Vector<kDims>>;

template <size_t kDims>
double compute_exact_repulsion(Stream& stream, const PointBuffer<kDims>& positions, float dof,
                               PointBuffer<kDims>& forces);

template <size_t kDims>
double compute_tree_repulsion(Stream& stream, const PointBuffer<kDims>& positions,
                              const BoundingBox& box, double angle, float dof,
                              PointBuffer<kDims>& forces);

/// The largest zero-padded grid for `point_count` points. The tree replaces a larger one.
inline double get_max_padded_size(double point_count) {
  return std::max(0x1p24, 16 * point_count);
}

/// Whether the zero-padded grid over `box` has at most that size.
bool can_fit_grid(size_t point_count, const BoundingBox& box, size_t dims, float dof);

/// The buffers of the FFT method, and the kernel's spectrum, which later iterations reuse.
struct GridWorkspace {
  /// The lengths of the zero-padded grid.
  std::vector<int> shape;
  float cell_size = 0;
  /// Fixed-point sums, which are 0 between evaluations.
  Buffer<unsigned long long> charges;
  Buffer<float> values;
  Buffer<Vector<2>> spectrum;
  Buffer<float> kernel_spectrum;
};

template <size_t kDims>
double compute_grid_repulsion(Stream& stream, const PointBuffer<kDims>& positions,
                              const BoundingBox& box, float dof, GridWorkspace& workspace,
                              PointBuffer<kDims>& forces);

/// An upper bound on the scratch memory of any of them.
inline double estimate_repulsion_bytes(size_t point_count) {
  // A padded node has about 16 bytes with the FFT's own workspace, and the tree needs fewer.
  const auto n = static_cast<double>(point_count);
  return 16 * get_max_padded_size(n) + 100 * n;
}

}  // namespace lowdim::gpu
