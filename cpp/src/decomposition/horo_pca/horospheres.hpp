// The horospherical projection, on the hyperboloid.
#pragma once

#include "base/arrays.hpp"
#include "poincare/ball.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// Hyperboloid points as a structure of arrays: row 0 is X₀, the other rows are the spatial axes,
/// and each column is a point. Padding columns hold the origin.
struct HyperboloidPoints {
  HyperboloidPoints(size_t count, size_t dims)
      : axes(make_filled_matrix(dims + 1, count + kMaxLanes, 0.0)) {
    std::fill_n(axes.row(0), axes.cols(), 1.0);
  }

  void set(size_t column, PoincarePoint point) {
    axes.row(0)[column] = 2 / point.gap - 1;
    for (size_t axis = 0; axis < point.dims; ++axis)
      axes.row(axis + 1)[column] = 2 * point.x[axis] / point.gap;
  }

  Matrix<double> axes;
};

/// Buffers for the projections of `count` points onto `components`, and for their gradients.
struct ProjectionWorkspace {
  ProjectionWorkspace(size_t count, size_t components)
      : hyperboloid(2 * count, components),
        sigmas(count + kMaxLanes),
        point_gradients(components + 1, count + kMaxLanes) {}

  HyperboloidPoints hyperboloid;
  /// Each point's σ.
  Matrix<double> sigmas;
  Matrix<double> point_gradients;
};

/// Projects a range of points into the first columns of `out`, preserving the Busemann coordinate
/// of each of the orthonormal `components`.
extern const Kernel<void(const HyperboloidPoints& points, Range range,
                         MatrixView<double> components, ProjectionWorkspace& out)>
    project_horospherical;

/// Returns the sum of the squared distances between each projected point i and the points i +
/// offset, cyclically, for each of `offsets`. Sets `gradient` proportional to an estimate of that
/// sum's gradient with respect to the components.
extern const Kernel<double(const HyperboloidPoints& points, Range range,
                           const std::vector<size_t>& offsets, ProjectionWorkspace& workspace,
                           Matrix<double>& gradient)>
    compute_objective_gradient;

}  // namespace lowdim
