#include "lowdim/horo_pca.hpp"

#include "base/validation.hpp"
#include "decomposition/horo_pca/component_search.hpp"
#include "decomposition/horo_pca/horospheres.hpp"
#include "matrix/rows.hpp"
#include "poincare/frechet.hpp"

namespace lowdim {
namespace {

constexpr size_t kBlockSize = 256;

Matrix<double> project_points(const PoincarePoints& x, PoincarePoint mean,
                              MatrixView<double> components, ThreadPool& thread_pool) {
  Matrix<double> result(x.size(), components.rows);
  PerWorker<HyperboloidPoints> hyperboloids(thread_pool, kBlockSize, x.dims());
  PerWorker<ProjectionWorkspace> workspace(thread_pool, kBlockSize, components.rows);
  thread_pool.parallel_for_blocks(x.size(), kBlockSize, [&](Range rows, size_t worker) {
    std::vector<double> centered(x.dims());
    for (size_t i = 0; i < rows.size(); ++i)
      hyperboloids[worker].set(i, mobius_translate(-1, mean, x[rows.begin + i], centered.data()));
    project_horospherical(hyperboloids[worker], Range{0, rows.size()}, components,
                          workspace[worker]);
    const Matrix<double>& y = workspace[worker].hyperboloid.axes;
    for (size_t i = 0; i < rows.size(); ++i) {
      double* out = result.row(rows.begin + i);
      for (size_t a = 0; a < components.rows; ++a) out[a] = y.row(a + 1)[i] / (1 + y.row(0)[i]);
      project_to_ball(out, components.rows);
    }
  });
  return result;
}

/// For each component p: log(|p - x|² / (1 - |x|²)).
Matrix<double> compute_busemann_coordinates(const PoincarePoints& x, PoincarePoint mean,
                                            MatrixView<double> components,
                                            ThreadPool& thread_pool) {
  Matrix<double> result(x.size(), components.rows);
  thread_pool.parallel_for_blocks(x.size(), kBlockSize, [&](Range rows, size_t) {
    std::vector<double> centered(x.dims());
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const double gap = mobius_translate(-1, mean, x[row], centered.data()).gap;
      for (size_t a = 0; a < components.rows; ++a) {
        // A point's distance from the boundary is at least (1 - |x|²) / 2.
        const double squared = squared_distance(components.row(a), centered.data(), x.dims());
        result.row(row)[a] = std::log(std::max(squared, gap * gap / 4) / gap);
      }
    }
  });
  return result;
}

/// Stores the components by descending variance, with their Busemann coordinates' moments.
void sort_components(const Matrix<double>& components, const Matrix<double>& coordinates,
                     HoroPcaResult& result) {
  const size_t k = components.rows();
  const auto n = static_cast<double>(coordinates.rows());
  std::vector<double> sums(k);
  std::vector<double> squares(k);
  for (size_t row = 0; row < coordinates.rows(); ++row) {
    for (size_t a = 0; a < k; ++a) sums[a] += coordinates.row(row)[a];
  }
  for (size_t row = 0; row < coordinates.rows(); ++row) {
    for (size_t a = 0; a < k; ++a) squares[a] += std::pow(coordinates.row(row)[a] - sums[a] / n, 2);
  }
  std::vector<Index> order = make_index_range(k);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return std::pair(squares[b], a) < std::pair(squares[a], b); });
  result.components = Matrix<double>(k, components.cols());
  for (size_t i = 0; i < k; ++i) {
    std::copy_n(components.row(order[i]), components.cols(), result.components.row(i));
    result.coordinate_mean.push_back(sums[order[i]] / n);
    result.coordinate_deviation.push_back(std::sqrt(squares[order[i]] / n));
  }
}

/// The projections are nested and non-expansive, so no component's explained variance is negative.
void compute_explained_variance(const PoincarePoints& x, PoincarePoint mean, double total_variance,
                                HoroPcaResult& result, ThreadPool& thread_pool) {
  double previous_variance = 0;
  for (size_t k = 1; k <= result.components.rows(); ++k) {
    // With one component, distance is the difference of the Busemann coordinates.
    double projected_variance = std::pow(result.coordinate_deviation[0], 2);
    if (k > 1) {
      const Matrix<double> projected =
          project_points(x, mean, slice_rows(result.components.view(), {0, k}), thread_pool);
      projected_variance =
          find_frechet_mean(PoincarePoints("X", projected.view(), thread_pool), thread_pool)
              .variance;
    }
    result.explained_variance.push_back(std::max(0.0, projected_variance - previous_variance));
    result.explained_variance_ratio.push_back(
        total_variance > 0 ? result.explained_variance.back() / total_variance : 0);
    previous_variance = projected_variance;
  }
}

}  // namespace

HoroPcaResult horo_pca(Points x, const HoroPcaOptions& options, const Context& context) {
  require_positive("n_init", static_cast<double>(options.n_init));
  require_positive("max_iter", static_cast<double>(options.max_iter));
  require_memory("HoroPCA", x, 32, 17);
  ThreadPool thread_pool(context, 1e5 * static_cast<double>(x.rows() * x.cols()));
  validate_and_get_max_abs("X", x, thread_pool);
  require(x.rows() > 1, "HoroPCA needs at least 2 samples, got 1 sample");
  require(options.n_components >= 1 && static_cast<size_t>(options.n_components) <= x.cols(),
          Parameter("n_components"), " must be from 1 to n_features=", x.cols(), ", got ",
          options.n_components);
  const PoincarePoints points("X", x, thread_pool);
  const FrechetMean center = find_frechet_mean(points, thread_pool);
  const PoincarePoint mean(center.point.data(), x.cols());
  HoroPcaResult result;
  result.mean = center.point;
  const Matrix<double> components = search_components(points, mean, options, thread_pool);
  sort_components(components,
                  compute_busemann_coordinates(points, mean, components.view(), thread_pool),
                  result);
  compute_explained_variance(points, mean, center.variance, result, thread_pool);
  return result;
}

Matrix<double> horo_pca_transform(Points x, const HoroProjection& projection,
                                  const Context& context) {
  const MatrixView<double> components = projection.components;
  const size_t whitened_count = projection.coordinate_mean.size();
  require(projection.mean.size() == components.cols && components.rows > 0 &&
              projection.coordinate_deviation.size() == whitened_count &&
              (whitened_count == 0 || whitened_count == components.rows),
          "the projection's mean and moments must match its components");
  require(x.cols() == components.cols, Parameter("X"), " has ", x.cols(),
          " features, but the projection expects ", components.cols);
  ThreadPool thread_pool(context, 1e3 * static_cast<double>(x.rows() * x.cols()));
  validate_and_get_max_abs("X", x, thread_pool);
  const PoincarePoints points("X", x, thread_pool);
  const PoincarePoints mean("mean", MatrixView<double>{projection.mean.data(), 1, x.cols()},
                            thread_pool);
  Matrix<double> result = (whitened_count > 0 ? compute_busemann_coordinates : project_points)(
      points, mean[0], components, thread_pool);
  for (size_t row = 0; row < result.rows(); ++row) {
    for (size_t a = 0; a < whitened_count; ++a) {
      // A coordinate whose variance is only rounding error is not rescaled, and stays near 0.
      const double deviation = projection.coordinate_deviation[a];
      result.row(row)[a] = (result.row(row)[a] - projection.coordinate_mean[a]) /
                           (deviation > 1e-14 ? deviation : 1);
    }
  }
  return result;
}

}  // namespace lowdim
