#include "manifold/hyperbolic/poincare_optimizer.hpp"

namespace lowdim {

PoincareOptimizer::PoincareOptimizer(const PoincarePoints& initialization,
                                     const std::vector<Index>& order) {
  const size_t dims = initialization.dims();
  const size_t padded_count = round_up(order.size(), kMaxLanes);
  gradient_terms = make_filled_matrix(dims + kGradientTermCount, padded_count, 0.0);
  for (Matrix<double>* vectors : {&positions, &directions, &tangential_velocity})
    *vectors = make_filled_matrix(dims, padded_count, 0.0);
  for (Matrix<double>* scalars : {&target_radii, &radii, &radial_velocity})
    *scalars = make_filled_matrix(1, padded_count, 0.0);
  gaps = make_filled_matrix(1, padded_count, 1.0);
  std::fill_n(directions.row(0), padded_count, 1.0);
  for (size_t i = 0; i < order.size(); ++i) {
    const PoincarePoint point = initialization[order[i]];
    const double norm = l2_norm(point.x, dims);
    gaps[i] = point.gap;
    radii[i] = point.radius();
    for (size_t axis = 0; axis < dims && norm > 0; ++axis) {
      positions.row(axis)[i] = point.x[axis];
      directions.row(axis)[i] = point.x[axis] / norm;
    }
  }
}

void PoincareOptimizer::set_radius(size_t point, double radius) {
  radii[point] = radius;
  gaps[point] = std::pow(std::cosh(radius / 2), -2);
  const double norm = std::tanh(radius / 2);
  for (size_t axis = 0; axis < dims(); ++axis)
    positions.row(axis)[point] = norm * directions.row(axis)[point];
}

Matrix<double> PoincareOptimizer::to_input_order(const std::vector<Index>& order) const {
  Matrix<double> result(order.size(), dims());
  for (size_t i = 0; i < order.size(); ++i) {
    for (size_t axis = 0; axis < dims(); ++axis)
      result.row(order[i])[axis] = positions.row(axis)[i];
    project_to_ball(result.row(order[i]), dims());
  }
  return result;
}

}  // namespace lowdim
