#include "lowdim/pca.hpp"

#include <numeric>

#include "base/validation.hpp"
#include "decomposition/pca/minka.hpp"
#include "decomposition/pca/refinement.hpp"
#include "decomposition/pca/scatter.hpp"
#include "linalg/dense_eigensolver.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/operators.hpp"
#include "linalg/thin_product.hpp"
#include "lowdim/pca_column_major.hpp"

namespace lowdim {
namespace {

/// Lanczos tolerances for float64 and float32 input.
constexpr double kTolerance = 1e-10;
constexpr double kFloat32Tolerance = 1e-7;

/// An eigenvalue is resolved, to about 4 digits, if it is at least this fraction of the terms that
/// were summed for it in float64 or float32, or this multiple of the Lanczos tolerance.
constexpr double kResolution = 1e-10;
constexpr double kFloat32Resolution = 1e-4;
constexpr double kResolutionPerTolerance = 1e3;

/// Resolves `n_components` to an eigenpair count of at least 1, for a matrix whose eigenvalues sum
/// to `trace`.
class ComponentSelector {
 public:
  ComponentSelector(const PcaOptions& options, size_t sample_count, size_t feature_count,
                    double trace)
      : count_(std::min(sample_count, feature_count)), trace_(trace) {
    require(!std::holds_alternative<PcaOptions::Mle>(options.n_components) ||
                sample_count >= feature_count,
            Parameter("n_components"), "='mle' is only supported if n_samples >= n_features, got ",
            sample_count, " samples and ", feature_count, " features");
    if (const auto* count = std::get_if<std::int64_t>(&options.n_components)) {
      require(*count >= 0 && static_cast<size_t>(*count) <= count_, Parameter("n_components"),
              " must be from 0 to min(n_samples, n_features) = ", count_, ", got ", *count);
      count_ = std::max<size_t>(*count, 1);
    } else if (const auto* fraction = std::get_if<double>(&options.n_components)) {
      require(*fraction > 0 && *fraction < 1, Parameter("n_components"),
              " must be an integer, or a fraction between 0 and 1, got ", *fraction);
      variance_fraction_ = *fraction;
    }
  }

  size_t operator()(const std::vector<double>& values) const {
    if (variance_fraction_ == 0) return count_;
    if (trace_ == 0) return 1;
    size_t count = 0;
    for (double sum = 0; count < values.size() && sum <= variance_fraction_ * trace_; ++count)
      sum += values[count];
    return std::min(count, count_);
  }

  /// Whether few enough of the `side` eigenpairs are requested to favor an iterative solver.
  bool prefers_iterative(size_t side) const {
    return variance_fraction_ == 0 ? 12 * count_ + 100 < side : side > 4000;
  }
  size_t estimate_count() const { return variance_fraction_ == 0 ? count_ : 200; }

 private:
  size_t count_;
  double variance_fraction_ = 0;
  double trace_;
};

bool uses_lanczos(size_t side, const ComponentSelector& selector) {
  return side > 1200 && selector.prefers_iterative(side);
}

/// `precision` is that of the products that `matrix` is the sum of.
Eigenpairs compute_leading_pairs(Matrix<double> matrix, const ComponentSelector& selector,
                                 GramPrecision precision, double tolerance,
                                 ThreadPool& thread_pool) {
  const size_t side = matrix.rows();
  thread_pool.progress().begin_stage("eigenvectors");
  if (!uses_lanczos(side, selector))
    return compute_dense_eigenpairs(std::move(matrix), selector, thread_pool);
  const LinearOperator apply = make_packed_operator(matrix, precision, thread_pool);
  matrix = {};
  return compute_lanczos_eigenpairs(apply, side, selector, tolerance, kThinWidth, thread_pool);
}

/// Constant features are excluded from the eigenproblem. Each is a component with zero variance.
Eigenpairs compute_scatter_eigenpairs(const Matrix<double>& scatter,
                                      const std::vector<double>& diagonal,
                                      const ComponentSelector& selector, ThreadPool& thread_pool) {
  const std::vector<Index> cols = find_nonconstant_features(diagonal);
  Matrix<double> submatrix(cols.size(), cols.size());
  for (size_t i = 0; i < cols.size(); ++i) {
    for (size_t j = 0; j < cols.size(); ++j) submatrix.row(i)[j] = scatter.row(cols[i])[cols[j]];
  }
  const Eigenpairs submatrix_pairs =
      cols.empty() ? Eigenpairs()
                   : compute_leading_pairs(std::move(submatrix), selector, GramPrecision::float64,
                                           kTolerance, thread_pool);

  const size_t count = std::max(submatrix_pairs.values.size(), selector(submatrix_pairs.values));
  Eigenpairs pairs{submatrix_pairs.values, make_filled_matrix(count, diagonal.size(), 0.0)};
  for (size_t i = 0; i < submatrix_pairs.values.size(); ++i) {
    for (size_t j = 0; j < cols.size(); ++j)
      pairs.vectors.row(i)[cols[j]] = submatrix_pairs.vectors.row(i)[j];
  }
  for (size_t col = 0; pairs.values.size() < count; ++col) {
    if (diagonal[col] > 0) continue;
    pairs.vectors.row(pairs.values.size())[col] = 1;
    pairs.values.push_back(0);
  }
  return pairs;
}

/// Converts eigenvectors of A Aᵀ to eigenvectors of Aᵀ A.
Eigenpairs compute_right_singular_vectors(const CenteredMatrix& a, Eigenpairs pairs,
                                          ThreadPool& thread_pool) {
  pairs.vectors =
      a.sum_weighted_rows(transpose_matrix(pairs.vectors.view(), thread_pool).view(), thread_pool);
  for (size_t i = 0; i < pairs.values.size(); ++i) {
    // The product amplifies errors for small eigenvalues, so only those vectors are
    // reorthogonalized.
    const bool is_dominant = pairs.values[i] > 1e-4 * pairs.values[0];
    orthonormalize_row(pairs.vectors.data(), a.cols(), is_dominant ? i : 0, i);
    thread_pool.progress().poll();
  }
  return pairs;
}

/// The approximate size of the Lanczos basis for a flat spectrum, which is the worst case.
double estimate_basis_size(const ComponentSelector& selector) {
  return static_cast<double>(300 + 8 * selector.estimate_count());
}

/// Whether Lanczos with `make_fused_data_operator` is possible, and costs less time and memory than
/// forming the Gram matrix. Tall input keeps its scatter matrix for later batches, unless it is
/// huge.
bool should_fuse_products(const PcaInput& input, const ComponentSelector& selector) {
  const size_t cols = get_column_count(input.x);
  const size_t side = std::min(get_row_count(input.x), cols);
  const bool is_in_range = input.is_float32 ? input.get_gram_type() == GramPrecision::float32 &&
                                                  std::abs(std::ilogb(input.factor)) < 70
                                            : std::abs(std::ilogb(input.factor)) < 500;
  const double basis_size = estimate_basis_size(selector);
  return std::holds_alternative<Points>(input.x) && input.layout == Layout::row_major &&
         is_in_range && (side < cols || side > 10'000) &&
         5 * basis_size < static_cast<double>(side) &&
         16 * basis_size * static_cast<double>(cols) < 24 * static_cast<double>(side * side) &&
         selector.prefers_iterative(side);
}

/// Whether matrix-free products cost less than forming the Gram matrix, or that matrix does not fit
/// in memory.
bool should_use_lanczos(const PcaInput& input, const ComponentSelector& selector) {
  const Table& x = input.x;
  const size_t side = std::min(get_row_count(x), get_column_count(x));
  if (!selector.prefers_iterative(side)) return false;
  // Costs are in tile-kernel products. A stored value costs about 12 per Lanczos vector.
  double gram_cost =
      static_cast<double>(get_row_count(x) * get_column_count(x)) * static_cast<double>(side) / 2;
  const double vectors = estimate_basis_size(selector);
  const auto values = static_cast<double>(get_values(x).rows() * get_values(x).cols());
  if (side == get_column_count(x) && side <= 5'000 && input.sparse_scatter_cost)
    gram_cost = *input.sparse_scatter_cost + 2 * vectors * static_cast<double>(side * side);
  return side > 10'000 || 12 * vectors * values < gram_cost || !has_eigensolver_memory(side);
}

/// Whether `x` is sparse, and its transpose takes less memory than the smallest Lanczos basis.
bool should_store_transpose(const Table& x) {
  return std::holds_alternative<SparseRows>(x) &&
         get_values(x).rows() <= 256 * std::min(get_row_count(x), get_column_count(x));
}

/// Eigenvalues within the rounding error of the largest become 0.
Spectrum make_spectrum(Eigenpairs pairs, double trace) {
  const double noise = 0x1p-50 * std::sqrt(pairs.vectors.cols()) * pairs.values[0];
  for (double& value : pairs.values) value = value > noise ? value : 0;
  const double residual = trace - std::accumulate(pairs.values.begin(), pairs.values.end(), 0.0);
  return {std::move(pairs), std::max(residual, 0.0)};
}

/// For each eigenvalue and then the residual, the scale of an eigensolver's error.
std::vector<double> compute_solver_scales(const Eigenpairs& pairs) {
  std::vector<double> scales(pairs.values.size() + 1, pairs.values[0]);
  return scales;
}

/// The same for the error of forming the scatter matrix, which has this `diagonal`.
std::vector<double> compute_product_scales(const Eigenpairs& pairs,
                                           const std::vector<double>& diagonal) {
  std::vector<double> scales(pairs.values.size());
  std::vector<double> remainders(diagonal.size(), 1);
  for (size_t i = 0; i < scales.size(); ++i) {
    const double* vector = pairs.vectors.row(i);
    scales[i] = compute_diagonal_form(vector, diagonal);
    for (size_t col = 0; col < diagonal.size(); ++col) remainders[col] -= vector[col] * vector[col];
  }
  scales.push_back(dot(remainders.data(), diagonal.data(), diagonal.size()));
  return scales;
}

/// Whether an eigenvalue or the residual is below `resolution` times its error scale, and either a
/// few components or some features dominate. Otherwise the data is only rank-deficient.
bool needs_refinement(const Spectrum& spectrum, const std::vector<double>& error_scales,
                      double resolution, size_t sample_count, const FeatureScales& features) {
  constexpr size_t kMaxDominantCount = 16;
  const size_t max_rank = std::min(sample_count - 1, features.count);
  std::vector<double> values = spectrum.pairs.values;
  // Errors average out in the residual, which is a sum of eigenvalues.
  values.push_back(10 * spectrum.residual);
  for (size_t i = 0; i < std::min(values.size(), max_rank); ++i) {
    if (values[i] >= resolution * error_scales[i]) continue;
    return i <= std::min(kMaxDominantCount, max_rank / 2) ||
           features.median < resolution * features.max || features.min < kResolution * features.max;
  }
  return false;
}

Spectrum refine_from_data(const PcaInput& input, const Eigenpairs& estimate,
                          ThreadPool& thread_pool) {
  const CenteredMatrix a = input.make_centered_matrix();
  // Variance below the rounding of float32 input is noise.
  ScatterOperator scatter{make_data_operator(a, thread_pool), input.summary.squares,
                          input.is_float32 ? 0x1p-48 : 0x1p-96 * static_cast<double>(a.cols())};
  for (double& value : scatter.diagonal) value = value * input.factor * input.factor;
  Spectrum spectrum = refine_spectrum(estimate, scatter, thread_pool);
  for (double& value : spectrum.pairs.values) value = value / input.factor / input.factor;
  spectrum.residual = spectrum.residual / input.factor / input.factor;
  return spectrum;
}

/// Applies the options that are resolved after solving: no components, or Minka's estimate.
void discard_components(Spectrum& spectrum, const PcaOptions& options, std::int64_t sample_count) {
  auto& [values, vectors] = spectrum.pairs;
  size_t count = values.size();
  if (const auto* requested_count = std::get_if<std::int64_t>(&options.n_components))
    count = *requested_count;
  if (std::holds_alternative<PcaOptions::Mle>(options.n_components))
    count = estimate_dimension(values, sample_count);
  if (count >= values.size()) return;
  spectrum.residual += std::accumulate(&values[count], values.data() + values.size(), 0.0);
  values.resize(count);
  Matrix<double> kept_vectors(count, vectors.cols());
  std::copy_n(vectors.data(), kept_vectors.size(), kept_vectors.data());
  vectors = std::move(kept_vectors);
}

PcaResult make_pca_result(Spectrum spectrum, const PcaOptions& options, double trace,
                          Scatter scatter) {
  discard_components(spectrum, options, scatter.n_samples);
  const double normalizer =
      1 / static_cast<double>(std::max<std::int64_t>(scatter.n_samples - 1, 1));
  const size_t cols = scatter.mean.size();
  Eigenpairs& pairs = spectrum.pairs;
  for (size_t i = 0; i < pairs.values.size(); ++i) {
    pairs.values[i] *= normalizer;
    double* axis = pairs.vectors.row(i);
    const double largest = *std::max_element(
        axis, axis + cols, [](double a, double b) { return std::abs(a) < std::abs(b); });
    if (largest < 0) std::transform(axis, axis + cols, axis, std::negate<>());
  }
  return {std::move(pairs.vectors),
          std::move(pairs.values),
          scatter.mean,
          trace * normalizer,
          scatter.n_samples,
          std::move(scatter),
          spectrum.residual * normalizer};
}

/// `input` is the data behind `scatter`, or null. Only it can resolve a small variance that is the
/// difference of large, correlated features.
PcaResult solve_scatter(Scatter scatter, const PcaInput* input, const PcaOptions& options,
                        ThreadPool& thread_pool) {
  const size_t cols = scatter.mean.size();
  const auto sample_count = static_cast<size_t>(scatter.n_samples);
  std::vector<double> diagonal(cols);
  for (size_t col = 0; col < cols; ++col) diagonal[col] = scatter.matrix.row(col)[col];
  const double trace = std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
  const FeatureScales features(diagonal);
  const ComponentSelector selector(options, sample_count, cols, trace);
  Spectrum spectrum = make_spectrum(
      compute_scatter_eigenpairs(scatter.matrix, diagonal, selector, thread_pool), trace);

  const double solver_resolution =
      uses_lanczos(features.count, selector) ? kResolutionPerTolerance * kTolerance : kResolution;
  if (needs_refinement(spectrum, compute_solver_scales(spectrum.pairs), solver_resolution,
                       sample_count, features)) {
    spectrum = refine_spectrum(spectrum.pairs,
                               {make_matrix_operator(scatter.matrix, thread_pool), diagonal,
                                0x1p-48 * static_cast<double>(cols)},
                               thread_pool);
  }
  if (input != nullptr) {
    const bool has_float32_products = input->get_gram_type() == GramPrecision::float32 &&
                                      !input->summary.has_only_small_integers &&
                                      !input->sparse_scatter_cost;
    if (needs_refinement(spectrum, compute_product_scales(spectrum.pairs, diagonal),
                         has_float32_products ? kFloat32Resolution : kResolution, sample_count,
                         features))
      spectrum = refine_from_data(*input, spectrum.pairs, thread_pool);
  }
  return make_pca_result(std::move(spectrum), options, trace, std::move(scatter));
}

PcaResult solve_pca(const PcaInput& input, const PcaOptions& options, ThreadPool& thread_pool) {
  CenteredMatrix a = input.make_centered_matrix();
  const bool is_wide = a.cols() > std::max<size_t>(a.rows(), 256);
  const ComponentSelector selector(options, a.rows(), a.cols(),
                                   input.trace * input.factor * input.factor);
  const bool is_fused = should_fuse_products(input, selector);
  const bool iterative = is_fused || should_use_lanczos(input, selector);
  if (!is_wide && !iterative)
    return solve_scatter(compute_scatter(input, thread_pool), &input, options, thread_pool);

  const double tolerance = input.is_float32 ? kFloat32Tolerance : kTolerance;
  Eigenpairs pairs;
  if (is_fused) {
    pairs = compute_lanczos_eigenpairs(make_fused_data_operator(a, thread_pool), a.cols(), selector,
                                       tolerance, kThinWidth, thread_pool);
  } else if (iterative) {
    if (should_store_transpose(input.x)) a.store_transpose(thread_pool.progress());
    const size_t block_size =
        std::holds_alternative<SparseRows>(input.x) ? kThinWidth : Panels<double>::kWidth;
    pairs = compute_lanczos_eigenpairs(
        (is_wide ? make_sample_operator : make_data_operator)(a, thread_pool),
        is_wide ? a.rows() : a.cols(), selector, tolerance, block_size, thread_pool);
  } else {
    require_eigensolver_memory(a.rows());
    pairs = compute_leading_pairs(compute_row_gram(a, input.get_gram_type(), thread_pool), selector,
                                  input.get_gram_type(), tolerance, thread_pool);
  }
  if (is_wide && !is_fused)
    pairs = compute_right_singular_vectors(a, std::move(pairs), thread_pool);
  for (double& value : pairs.values) value = value / input.factor / input.factor;
  Spectrum spectrum = make_spectrum(std::move(pairs), input.trace);

  const double resolution = iterative || uses_lanczos(a.rows(), selector)
                                ? kResolutionPerTolerance * tolerance
                            : input.get_gram_type() == GramPrecision::float32 ? kFloat32Resolution
                                                                              : kResolution;
  if (needs_refinement(spectrum, compute_solver_scales(spectrum.pairs), resolution, a.rows(),
                       input.scales))
    spectrum = refine_from_data(input, spectrum.pairs, thread_pool);
  return make_pca_result(std::move(spectrum), options, input.trace,
                         {static_cast<std::int64_t>(a.rows()), input.summary.mean, {}});
}

}  // namespace

PcaResult pca(const Table& x, const PcaOptions& options, const Context& context) {
  ThreadPool thread_pool(context, 2 * estimate_pass_cost(x));
  return solve_pca(PcaInput(x, thread_pool), options, thread_pool);
}

PcaResult pca_column_major(Points columns, const PcaOptions& options, const Context& context) {
  const Table x = swap_dimensions(columns);
  ThreadPool thread_pool(context, 2 * estimate_pass_cost(x));
  return solve_pca(PcaInput(x, thread_pool, Layout::column_major), options, thread_pool);
}

PcaResult pca_of_scatter(const Scatter& rows, const PcaOptions& options, const Context& context) {
  ThreadPool thread_pool(context, std::pow(static_cast<double>(rows.mean.size()), 3) * 10);
  return solve_scatter(validate_and_copy(rows), nullptr, options, thread_pool);
}

}  // namespace lowdim
