#include "decomposition/pca/scatter.hpp"

#include <numeric>

#include "base/validation.hpp"

namespace lowdim {
namespace {

/// Adds the pairwise products of each sample's nonzeros to the rows `band` of the lower triangle.
template <class T>
void add_sparse_products(const SparseRows& x, const T* values, Range band, Matrix<double>& lower) {
  for (size_t row = 0; row < x.rows; ++row) {
    const Range nonzeros = get_nonzero_range(x, row, band);
    for (size_t a = nonzeros.begin; a < nonzeros.end; ++a) {
      double* sums = lower.row(x.columns[a]);
      const double value = values[a];
      for (size_t b = x.starts[row]; b < a; ++b) sums[x.columns[b]] += value * values[b];
    }
  }
}

/// Writes XᵀX - n mean meanᵀ to `matrix`, which must be zero-initialized.
void fill_sparse_scatter(const PcaInput& input, Matrix<double>& matrix, ThreadPool& thread_pool) {
  const auto& x = std::get<SparseRows>(input.x);
  const ColumnSummary& summary = input.summary;
  // A band should fit in cache, but each band costs one pass over the samples.
  const size_t width = std::min(ceil_div(x.cols, 8), std::max<size_t>((1 << 17) / x.cols, 32));
  thread_pool.progress().begin_stage("covariance", x.cols);
  thread_pool.parallel_for_blocks(x.cols, width, [&](Range band, size_t) {
    x.values.visit([&](auto view) { add_sparse_products(x, view.data, band, matrix); });
    for (size_t i = band.begin; i < band.end; ++i) {
      const double sum = static_cast<double>(x.rows) * summary.mean[i];
      for (size_t j = 0; j < i; ++j) {
        const bool both_nonconstant = summary.squares[i] > 0 && summary.squares[j] > 0;
        matrix.row(j)[i] = matrix.row(i)[j] =
            both_nonconstant ? matrix.row(i)[j] - sum * summary.mean[j] : 0;
      }
      matrix.row(i)[i] = summary.squares[i];
    }
    thread_pool.progress().add_units(band.size());
  });
}

std::optional<double> estimate_sparse_scatter_cost(const PcaInput& input) {
  const auto* x = std::get_if<SparseRows>(&input.x);
  if (x == nullptr || input.trace > 1e300) return {};
  // A mean far above the standard deviations would cause catastrophic cancellation.
  const std::vector<double>& squares = input.summary.squares;
  const auto n = static_cast<double>(x->rows);
  const double max_offset = 16 * *std::max_element(squares.begin(), squares.end());
  for (size_t col = 0; col < squares.size(); ++col) {
    const double offset = n * input.summary.mean[col] * input.summary.mean[col];
    if (offset > max_offset || (squares[col] > 0 && offset > 1e4 * squares[col])) return {};
  }
  double cost = 0;
  for (size_t row = 0; row < x->rows; ++row)
    cost += 20 * std::pow(static_cast<double>(get_nonzero_range(*x, row).size()), 2);
  if (cost > n * std::pow(static_cast<double>(x->cols), 2) / 2) return {};
  return cost;
}

/// Whether `compute_sparse_scatter` is accurate, and faster than the dense Gram matrix.
bool should_keep_one_operand_sparse(const PcaInput& input) {
  const auto* x = std::get_if<SparseRows>(&input.x);
  if (x == nullptr || input.get_gram_type() != GramPrecision::float32) return false;
  const auto n = static_cast<double>(x->rows);
  for (size_t col = 0; col < x->cols; ++col) {
    if (n * input.summary.mean[col] * input.summary.mean[col] > 100 * input.summary.squares[col])
      return false;
  }
  const double max_density = input.summary.has_only_small_integers ? 0.15 : 0.35;
  return static_cast<double>(x->values.rows()) <
         max_density * n * static_cast<double>(input.scales.count);
}

double estimate_eigensolver_bytes(size_t side) {
  return 24.0 * static_cast<double>(side) * static_cast<double>(side);
}

}  // namespace

FeatureScales::FeatureScales(std::vector<double> squares) {
  squares.erase(std::remove(squares.begin(), squares.end(), 0.0), squares.end());
  count = squares.size();
  if (count == 0) return;
  std::nth_element(squares.data(), &squares[(count - 1) / 2], squares.data() + count);
  min = *std::min_element(squares.begin(), squares.end());
  median = squares[(count - 1) / 2];
  max = *std::max_element(squares.begin(), squares.end());
}

PcaInput::PcaInput(const Table& table, ThreadPool& thread_pool, Layout table_layout)
    : x(table),
      layout(table_layout),
      summary((check_layout(table, thread_pool),
               layout == Layout::column_major
                   ? summarize_column_major(std::get<Points>(table), thread_pool)
                   : summarize_columns(table, nullptr, false, thread_pool))),
      scales(summary.squares),
      trace(std::accumulate(summary.squares.begin(), summary.squares.end(), 0.0)),
      is_float32(get_element_size(get_values(x)) == sizeof(float)) {
  require(std::isfinite(trace), "the variance of ", Parameter("X"), " is too large for float64");
  factor = trace > 0 ? std::ldexp(1.0, 20 - std::ilogb(trace) / 2) : 1;
  sparse_scatter_cost = estimate_sparse_scatter_cost(*this);
}

GramPrecision PcaInput::get_gram_type() const {
  // Float32 products of the smallest feature would underflow, or the rounding error of the largest
  // would exceed the variance of most features.
  const bool needs_float64 = scales.min < 1e-30 * scales.max || scales.median < 1e-8 * scales.max;
  return is_float32 && !needs_float64 ? GramPrecision::float32 : GramPrecision::float64;
}

void require_eigensolver_memory(size_t side) {
  require_memory("the covariance matrix for this n_components", estimate_eigensolver_bytes(side));
}

bool has_eigensolver_memory(size_t side) {
  return !get_memory_error("the covariance matrix", estimate_eigensolver_bytes(side));
}

std::vector<Index> find_nonconstant_features(const std::vector<double>& squares) {
  std::vector<Index> cols;
  for (Index col = 0; col < squares.size(); ++col) {
    if (squares[col] > 0) cols.push_back(col);
  }
  return cols;
}

Scatter compute_scatter(const PcaInput& input, ThreadPool& thread_pool) {
  const std::vector<double>& mean = input.summary.mean;
  const auto n = static_cast<double>(get_row_count(input.x));
  require_eigensolver_memory(mean.size());
  Scatter scatter{static_cast<std::int64_t>(n), mean,
                  make_filled_matrix(mean.size(), mean.size(), 0.0)};
  const std::vector<Index> cols = find_nonconstant_features(input.summary.squares);
  if (cols.empty()) return scatter;
  if (input.sparse_scatter_cost) {
    fill_sparse_scatter(input, scatter.matrix, thread_pool);
    return scatter;
  }
  if (should_keep_one_operand_sparse(input)) {
    compute_sparse_scatter(std::get<SparseRows>(input.x), mean, input.factor, scatter.matrix,
                           thread_pool);
    return scatter;
  }

  // Centering on the rounded mean keeps integers integral; the offset is corrected afterward.
  const bool use_integers = input.summary.has_only_small_integers;
  std::vector<double> center = mean;
  for (double& value : center) value = use_integers ? std::round(value) : value;
  const double factor = use_integers ? 1 : input.factor;
  const Matrix<double> gram =
      compute_column_gram(CenteredMatrix(input.x, center, factor, input.layout), cols,
                          use_integers ? GramPrecision::int16 : input.get_gram_type(), thread_pool);
  thread_pool.parallel_for_blocks(cols.size(), 64, [&](Range rows, size_t) {
    for (size_t i = rows.begin; i < rows.end; ++i) {
      const double offset = n * (mean[cols[i]] - center[cols[i]]);
      double* out = scatter.matrix.row(cols[i]);
      for (size_t j = 0; j < cols.size(); ++j) {
        out[cols[j]] = gram.row(i)[j] * (1 / factor) * (1 / factor) -
                       offset * (mean[cols[j]] - center[cols[j]]);
      }
    }
  });
  return scatter;
}

Scatter validate_and_copy(const Scatter& source) {
  const size_t cols = source.mean.size();
  require(source.n_samples > 0 && cols > 0, "the scatter matrix has no samples");
  require(source.matrix.size() == cols * cols,
          "this PCA has no scatter matrix to update. If it was loaded from a file, save the "
          "original model with include_data=True. If it was fitted by a solver that forms no "
          "scatter matrix, call partial_fit for every batch, including the first");
  Scatter copy{source.n_samples, source.mean, Matrix<double>(cols, cols)};
  std::copy_n(source.matrix.data(), cols * cols, copy.matrix.data());
  return copy;
}

Scatter scatter(const Table& x, const Context& context) {
  ThreadPool thread_pool(context, 2 * estimate_pass_cost(x));
  return compute_scatter(PcaInput(x, thread_pool), thread_pool);
}

Scatter pool(const Scatter& first, const Scatter& second) {
  const size_t cols = first.mean.size();
  require(second.mean.size() == cols && second.matrix.size() == cols * cols, Parameter("X"),
          " has ", second.mean.size(), " features, but the previous batches had ", cols);
  Scatter pooled = validate_and_copy(first);
  std::vector<double> mean_difference = second.mean;
  axpy(-1.0, first.mean.data(), cols, mean_difference.data());
  pooled.n_samples += second.n_samples;
  const double fraction =
      static_cast<double>(second.n_samples) / static_cast<double>(pooled.n_samples);
  axpy(1.0, second.matrix.data(), cols * cols, pooled.matrix.data());
  for (size_t col = 0; col < cols; ++col) {
    axpy(static_cast<double>(first.n_samples) * fraction * mean_difference[col],
         mean_difference.data(), cols, pooled.matrix.row(col));
  }
  axpy(fraction, mean_difference.data(), cols, pooled.mean.data());
  return pooled;
}

}  // namespace lowdim
