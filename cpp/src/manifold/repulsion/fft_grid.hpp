#pragma once

#include <cmath>

#include "manifold/repulsion/repulsion.hpp"

namespace lowdim {

/// A regular grid over an embedding. Values are stored row-major, with axis 0 the slowest.
struct InterpolationGrid {
  /// Covers `box`, with a cell size and shape chosen from its extent.
  InterpolationGrid(const BoundingBox& box, size_t dims, float dof);

  size_t dims;
  float dof;
  /// Nodes along each axis: a multiple of 16 with only small factors, or 1 for an unused axis.
  std::array<size_t, kMaxDims> shape = {1, 1, 1};
  /// The position of node `kOriginNode`, counted along each axis.
  static constexpr float kOriginNode = 2;
  std::array<float, kMaxDims> origin = {};
  float cell_size = 0;
  /// Subtracted from q. In a very small embedding q is nearly 1, and float32 would lose 1 - q.
  float baseline = 0;

  size_t size() const { return shape[0] * shape[1] * shape[2]; }
  /// Converts the derivative of the potential along an axis of the grid to a force.
  constexpr float get_force_factor() const { return -0.5F / dof / cell_size; }
  /// Z, given the sum of the potentials of `point_count` points.
  double get_normalization(double potential, size_t point_count) const {
    const auto n = static_cast<double>(point_count);
    return potential + baseline * n * n - n;
  }
};

/// The approximate cell count of the grid over `box`, as a double so that it cannot overflow.
double estimate_grid_cell_count(const BoundingBox& box, size_t dims, float dof);

/// The factor that deconvolves the splines of spreading and interpolation along one axis, and
/// normalizes an FFT of this `length`.
LOWDIM_HOST_DEVICE inline float compute_spectrum_correction(size_t frequency, size_t length) {
  const double angle = 2 * M_PI * static_cast<double>(frequency) / static_cast<double>(length);
  const double spline = (2 + std::cos(angle)) / 3;
  return static_cast<float>(1 / (spline * spline * static_cast<double>(length)));
}

/// Converts charges on a grid to the B-spline coefficients of their potential, in place.
class Convolver {
 public:
  virtual ~Convolver() = default;
  virtual void convolve(const InterpolationGrid& grid, float* values, ThreadPool& thread_pool) = 0;
};

extern const Kernel<std::unique_ptr<Convolver>()> make_convolver;

/// The force is -1 / (2 dof) times the gradient of the potential Σ q, and Z is the sum of the
/// potential minus n. So one convolution of unit charges, spread by cubic B-splines, gives both.
extern const Kernel<std::unique_ptr<Repulsion>(size_t dims, float dof)> make_fft_repulsion;

}  // namespace lowdim
