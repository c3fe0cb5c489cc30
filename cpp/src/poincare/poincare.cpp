#include "lowdim/poincare.hpp"

#include "base/validation.hpp"
#include "linalg/product.hpp"
#include "poincare/frechet.hpp"

namespace lowdim::poincare {
namespace {

/// The Poincaré ball of one API call. Inputs are scaled to curvature -1, and results scaled back.
class PoincareBall {
 public:
  /// `value_count` is the size of the call's work, for the thread pool.
  PoincareBall(double curvature, size_t value_count, const Context& context)
      : curvature_(curvature), thread_pool_(context, 1e3 * static_cast<double>(value_count)) {
    require_positive("curvature", curvature);
  }

  ThreadPool& thread_pool() { return thread_pool_; }
  double radius() const { return 1 / std::sqrt(curvature_); }

  PoincarePoints load_points(std::string_view name, Points x) {
    validate_and_get_max_abs(name, x, thread_pool_);
    return {name, x, thread_pool_, curvature_};
  }

  /// Calls `write(row, out)` for each row of the result, and multiplies the row by `radius()`.
  template <class Write>
  Matrix<double> compute_rows(size_t rows, size_t cols, const Write& write) {
    Matrix<double> result(rows, cols);
    const double scale = radius();
    thread_pool_.parallel_for_blocks(rows, 1024, [&](Range range, size_t) {
      for (size_t row = range.begin; row < range.end; ++row) {
        write(row, result.row(row));
        for (size_t col = 0; col < cols; ++col) result.row(row)[col] *= scale;
      }
    });
    return result;
  }

 private:
  double curvature_;
  ThreadPool thread_pool_;
};

size_t broadcast_row_count(size_t rows, std::string_view name, Points other) {
  require(rows == other.rows() || rows == 1 || other.rows() == 1, Parameter(name), " has ",
          other.rows(), " points, which cannot be broadcast to ", rows);
  return std::max(rows, other.rows());
}

void require_same_dims(Points x, std::string_view name, Points y) {
  require(x.cols() == y.cols(), Parameter(name), " has ", y.cols(), " dimensions, but x has ",
          x.cols());
}

/// Calls `write(a, b, row, out)` for each of at least `rows` pairs of points of `x` and `y`.
template <class Write>
Matrix<double> map_pairs(Points x, Points y, size_t rows, size_t cols, double curvature,
                         const Context& context, const Write& write) {
  require_same_dims(x, "y", y);
  rows = std::max(rows, broadcast_row_count(x.rows(), "y", y));
  PoincareBall ball(curvature, rows * x.cols(), context);
  const PoincarePoints x_points = ball.load_points("x", x);
  const PoincarePoints y_points = ball.load_points("y", y);
  return ball.compute_rows(rows, cols, [&](size_t row, double* out) {
    write(x_points[row % x_points.size()], y_points[row % y_points.size()], row, out);
  });
}

void rescale_vector(double* vector, size_t dims, double old_norm, double new_norm) {
  for (size_t axis = 0; axis < dims && old_norm > 0; ++axis)
    vector[axis] = vector[axis] / old_norm * new_norm;
}

}  // namespace

std::vector<double> distance(Points x, Points y, double curvature, const Context& context) {
  const Matrix<double> column = map_pairs(
      x, y, 1, 1, curvature, context, [](PoincarePoint a, PoincarePoint b, size_t, double* out) {
        *out = compute_poincare_distance(a, b);
      });
  return {column.data(), column.data() + column.size()};
}

Matrix<double> pairwise_distances(Points x, Points y, double curvature, const Context& context) {
  require_same_dims(x, "y", y);
  require_memory("the distance matrix", 8.0 * static_cast<double>(x.rows() * y.rows()));
  PoincareBall ball(curvature, x.rows() * y.rows() / 16, context);
  ThreadPool& thread_pool = ball.thread_pool();
  const Matrix<double> rows = ball.load_points("x", x).weighted(make_index_range(x.rows()));
  const Panels<double> panels =
      pack_rows(ball.load_points("y", y).weighted(make_index_range(y.rows())).view(), thread_pool);
  Matrix<double> result(x.rows(), y.rows());
  const double scale = ball.radius();
  thread_pool.parallel_for_blocks(x.rows(), 8, [&](Range range, size_t) {
    double* out = result.row(range.begin);
    compute_pairwise(PairwiseOp::ball, slice_rows(rows.view(), range), panels, {0, y.rows()}, out);
    for (size_t index = 0; index < range.size() * result.cols(); ++index) out[index] *= scale;
  });
  return result;
}

Matrix<double> mobius_add(Points x, Points y, double curvature, const Context& context) {
  return map_pairs(x, y, 1, x.cols(), curvature, context,
                   [](PoincarePoint a, PoincarePoint b, size_t, double* out) {
                     mobius_translate(1, a, b, out);
                     project_to_ball(out, a.dims);
                   });
}

Matrix<double> exp(Points x, Points v, double curvature, const Context& context) {
  require_same_dims(x, "v", v);
  const size_t rows = broadcast_row_count(x.rows(), "v", v);
  PoincareBall ball(curvature, rows * x.cols(), context);
  const PoincarePoints base_points = ball.load_points("x", x);
  validate_and_get_max_abs("v", v, ball.thread_pool());
  return ball.compute_rows(rows, x.cols(), [&](size_t row, double* out) {
    const PoincarePoint base_point = base_points[row % base_points.size()];
    scale_row(v, row % v.rows(), 1, out);
    const double norm = l2_norm(out, base_point.dims);
    const double half_distance = norm / ball.radius() / base_point.gap;
    rescale_vector(out, base_point.dims, norm, std::tanh(half_distance));
    mobius_translate(1, base_point, {out, base_point.dims, std::pow(std::cosh(half_distance), -2)},
                     out);
    project_to_ball(out, base_point.dims);
  });
}

Matrix<double> log(Points x, Points y, double curvature, const Context& context) {
  return map_pairs(x, y, 1, x.cols(), curvature, context,
                   [](PoincarePoint a, PoincarePoint b, size_t, double* out) {
                     const double d = mobius_translate(-1, a, b, out).radius();
                     rescale_vector(out, a.dims, l2_norm(out, a.dims), d * a.gap / 2);
                   });
}

Matrix<double> geodesic(Points x, Points y, Points share, double curvature,
                        const Context& context) {
  require(share.cols() == 1, Parameter("share"), " must have one column, got ", share.cols());
  require_shape("share", share.rows(), 1);
  std::vector<double> fractions(share.rows());
  for (size_t row = 0; row < fractions.size(); ++row) {
    scale_row(share, row, 1, &fractions[row]);
    require(fractions[row] >= 0 && fractions[row] <= 1, Parameter("share"),
            " must be from 0 to 1, got ", fractions[row]);
  }
  return map_pairs(x, y, broadcast_row_count(std::max(x.rows(), y.rows()), "share", share),
                   x.cols(), curvature, context,
                   [&](PoincarePoint a, PoincarePoint b, size_t row, double* out) {
                     interpolate(a, b, fractions[row % fractions.size()], out);
                   });
}

std::vector<double> frechet_mean(Points x, const std::optional<std::vector<double>>& sample_weight,
                                 double curvature, const Context& context) {
  PoincareBall ball(curvature, 10 * x.rows() * x.cols(), context);
  const PoincarePoints points = ball.load_points("x", x);
  std::vector<double> weights = validate_weights(sample_weight, x.rows());
  const double max_weight = *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) weight /= max_weight;
  std::vector<double> mean = find_frechet_mean(points, ball.thread_pool(), weights).point;
  for (double& value : mean) value *= ball.radius();
  return mean;
}

Matrix<double> to_hyperboloid(Points x, double curvature, const Context& context) {
  PoincareBall ball(curvature, x.rows() * x.cols(), context);
  const PoincarePoints points = ball.load_points("x", x);
  return ball.compute_rows(x.rows(), x.cols() + 1, [&](size_t row, double* out) {
    const PoincarePoint point = points[row];
    out[0] = 2 / point.gap - 1;
    for (size_t axis = 0; axis < point.dims; ++axis) out[axis + 1] = 2 * point.x[axis] / point.gap;
  });
}

Matrix<double> from_hyperboloid(Points x, double curvature, const Context& context) {
  PoincareBall ball(curvature, x.rows() * x.cols(), context);
  validate_and_get_max_abs("x", x, ball.thread_pool());
  require(x.cols() > 1, Parameter("x"),
          " must have at least 2 coordinates on the hyperboloid, got 1");
  const size_t dims = x.cols() - 1;
  return ball.compute_rows(x.rows(), dims, [&](size_t row, double* out) {
    const double actual_time = x.visit([&](auto view) -> double {
      std::copy_n(view.row(row) + 1, dims, out);
      return view.row(row)[0];
    });
    const double expected_time = std::hypot(ball.radius(), l2_norm(out, dims));
    // The tolerance admits coordinates that were trained in float32.
    if (std::abs(actual_time - expected_time) > 1e-3 * expected_time) {
      throw_input_error("row ", Row{row}, " of ", Parameter("x"),
                        " is not on the hyperboloid: its first coordinate must be ", expected_time,
                        ", got ", actual_time);
    }
    for (size_t axis = 0; axis < dims; ++axis) out[axis] /= ball.radius() + expected_time;
    project_to_ball(out, dims);
  });
}

}  // namespace lowdim::poincare
