#include "base/validation.hpp"
#include "linalg/centered_matrix.hpp"
#include "lowdim/pca_column_major.hpp"

namespace lowdim {
namespace {

/// The components, each times `scale(variance)` if the scores are whitened.
template <class Scale>
Matrix<double> scale_components(const Projection& projection, const Scale& scale) {
  const MatrixView<double> components = projection.components;
  require(projection.mean.size() == components.cols &&
              (projection.whiten.empty() || projection.whiten.size() == components.rows),
          "the projection's mean and variances must match its components");
  Matrix<double> result = make_filled_matrix(components.rows, components.cols, 0.0);
  for (size_t i = 0; i < components.rows; ++i) {
    axpy(projection.whiten.empty() ? 1.0 : scale(projection.whiten[i]), components.row(i),
         components.cols, result.row(i));
  }
  return result;
}

void require_feature_count(const Table& x, size_t cols) {
  require(get_column_count(x) == cols, Parameter("X"), " has ", get_column_count(x),
          " features, but the projection expects ", cols);
}

/// Computes (x - center) axesᵀ + offset, or (x - center) axes + offset if `inverse`.
Values apply_affine_map(const Table& x, Layout layout, std::vector<double> center,
                        MatrixView<double> axes, bool inverse, const std::vector<double>& offset,
                        const Context& context) {
  require_feature_count(x, center.size());
  const size_t cols = offset.size();
  Values result = make_values_like(get_values(x), get_row_count(x), cols);
  ThreadPool thread_pool(
      context, estimate_pass_cost(x) * static_cast<double>(ceil_div(cols, Panels<double>::kWidth)));
  check_layout(x, thread_pool);
  thread_pool.progress().begin_stage("projecting", get_row_count(x));
  // With no output, no product reveals a non-finite value.
  std::atomic<bool> finite = cols > 0;
  const auto store = [&](Range rows, const double* products) {
    std::visit(
        [&](auto& out) {
          for (size_t row = rows.begin; row < rows.end; ++row, products += cols) {
            if (cols > 0 && !std::isfinite(*products)) finite = false;
            for (size_t col = 0; col < cols; ++col) out.row(row)[col] = products[col] + offset[col];
          }
        },
        result);
    thread_pool.progress().add_units(rows.size());
  };
  CenteredMatrix(x, std::move(center), 1, layout)
      .project_rows(inverse ? Panels<double>::from_columns(axes) : pack_rows(axes, thread_pool),
                    store, thread_pool);
  if (finite) return result;
  layout == Layout::column_major ? check_column_major_values(std::get<Points>(x))
                                 : throw_if_non_finite(x, false);
  return result;
}

Values compute_scores(const Table& x, Layout layout, const Projection& projection,
                      const Context& context) {
  const Matrix<double> axes = scale_components(
      projection, [](double variance) { return variance > 0 ? 1 / std::sqrt(variance) : 0; });
  return apply_affine_map(x, layout, projection.mean, axes.view(), false,
                          std::vector<double>(axes.rows()), context);
}

}  // namespace

Values pca_transform(const Table& x, const Projection& projection, const Context& context) {
  return compute_scores(x, Layout::row_major, projection, context);
}

Values pca_transform_column_major(Points columns, const Projection& projection,
                                  const Context& context) {
  return compute_scores(swap_dimensions(columns), Layout::column_major, projection, context);
}

Values pca_inverse_transform(Points scores, const Projection& projection, const Context& context) {
  const Matrix<double> axes =
      scale_components(projection, [](double variance) { return std::sqrt(variance); });
  return apply_affine_map(scores, Layout::row_major, std::vector<double>(axes.rows()), axes.view(),
                          true, projection.mean, context);
}

std::vector<double> pca_score_samples(const Table& x, const Projection& projection,
                                      double noise_variance, const Context& context) {
  const std::vector<double>& variances = projection.whiten;
  const Matrix<double> axes = scale_components(projection, [](double) { return 1.0; });
  const size_t cols = axes.cols();
  require_feature_count(x, cols);
  require(variances.size() == axes.rows(), "the projection must have its components' variances");
  const auto residual_dims = static_cast<double>(cols - std::min(cols, axes.rows()));
  double constant = static_cast<double>(cols) * std::log(2 * M_PI);
  if (residual_dims > 0) constant += residual_dims * std::log(noise_variance);
  for (const double variance : variances) constant += std::log(variance);
  require(std::isfinite(constant), "the model's covariance is singular: reduce n_components");

  std::vector<double> result(get_row_count(x));
  ThreadPool thread_pool(context, estimate_pass_cost(x));
  check_layout(x, thread_pool);
  thread_pool.progress().begin_stage("projecting", result.size());
  const CenteredMatrix centered(x, projection.mean, 1);
  const auto inverse_axes = Panels<double>::from_columns(axes.view());
  const auto score = [&](Range rows, const double* products) {
    const MatrixView<double> scores{products, rows.size(), axes.rows()};
    // The residual is computed from differences, because subtracting squared norms would cancel.
    Matrix<double> reconstructed(rows.size(), cols);
    std::vector<double> row(cols);
    if (scores.cols > 0) {
      multiply_rows(scores, inverse_axes, reconstructed.data());
    } else {
      std::fill_n(reconstructed.data(), reconstructed.size(), 0.0);
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      centered.load_row(rows.begin + i, {0, cols}, row.data());
      double squared =
          residual_dims > 0
              ? squared_distance(row.data(), reconstructed.row(i), cols) / noise_variance
              : 0;
      for (size_t axis = 0; axis < scores.cols; ++axis)
        squared += scores.row(i)[axis] * scores.row(i)[axis] / variances[axis];
      result[rows.begin + i] = -(constant + squared) / 2;
    }
    thread_pool.progress().add_units(rows.size());
  };
  centered.project_rows(pack_rows(axes.view(), thread_pool), score, thread_pool);
  if (!std::all_of(result.begin(), result.end(), [](double value) { return std::isfinite(value); }))
    throw_if_non_finite(x, false);
  return result;
}

}  // namespace lowdim
