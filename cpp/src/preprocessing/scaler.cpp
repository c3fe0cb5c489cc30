#include "lowdim/scaler.hpp"

#include "base/validation.hpp"
#include "matrix/columns.hpp"

namespace lowdim {
namespace {

bool scale_sparse_rows(const SparseRows& x, Range rows, const Scaling& scaling, void* out) {
  return x.values.visit([&](auto view) {
    using Value = ValueOf<decltype(view)>;
    auto* result = static_cast<Value*>(out);
    bool has_infinity = false;
    for (auto index = x.starts[rows.begin]; index < x.starts[rows.end]; ++index) {
      const double scale = scaling.scale[x.columns[index]];
      result[index] =
          static_cast<Value>(scaling.inverse ? view.data[index] * scale : view.data[index] / scale);
      has_infinity = has_infinity || std::isinf(view.data[index]);
    }
    return has_infinity;
  });
}

/// `out` has the shape and precision of the table's values.
void scale_table(const Table& x, const Scaling& scaling, void* out, const Context& context) {
  const size_t cols = get_column_count(x);
  const auto* sparse = std::get_if<SparseRows>(&x);
  require(scaling.mean.size() == cols && scaling.scale.size() == cols, Parameter("X"), " has ",
          cols, " features, but the scaling has ", scaling.mean.size());
  require(sparse == nullptr || scaling.mean == std::vector<double>(cols), "sparse ", Parameter("X"),
          " cannot be centered: pass with_mean=False");
  ThreadPool thread_pool(context, estimate_pass_cost(x));
  check_layout(x, thread_pool);
  const double infinite_block_count =
      thread_pool.parallel_sum(get_row_count(x), ceil_div(1 << 18, cols), [&](Range rows, size_t) {
        return sparse != nullptr ? scale_sparse_rows(*sparse, rows, scaling, out)
                                 : scale_rows(get_values(x), rows, scaling, out);
      });
  if (infinite_block_count > 0) throw_if_non_finite(x, true);
}

ColumnMoments to_moments(ColumnSummary summary) {
  for (size_t col = 0; col < summary.count.size(); ++col) {
    summary.squares[col] /= summary.count[col];
    if (summary.count[col] == 0) summary.mean[col] = summary.squares[col] = std::nan("");
  }
  return {std::move(summary.count), std::move(summary.mean), std::move(summary.squares)};
}

ColumnSummary to_summary(const ColumnMoments& moments, size_t cols) {
  require(moments.count.size() == cols && moments.mean.size() == cols &&
              moments.variance.size() == cols,
          Parameter("X"), " has ", moments.mean.size(), " features, but the previous batches had ",
          cols);
  ColumnSummary summary(cols);
  for (size_t col = 0; col < cols; ++col) {
    summary.set(col, moments.count[col], moments.mean[col], 0,
                moments.variance[col] * moments.count[col]);
  }
  return summary;
}

}  // namespace

std::vector<double> ColumnMoments::scale() const {
  std::vector<double> result(mean.size());
  for (size_t col = 0; col < result.size(); ++col) {
    const double deviation = std::sqrt(variance[col]);
    result[col] = deviation <= 0x1p-50 * std::abs(mean[col]) ? 1 : deviation;
  }
  return result;
}

ColumnMoments column_moments(const Table& x,
                             const std::optional<std::vector<double>>& sample_weight,
                             const Context& context) {
  ThreadPool thread_pool(context, estimate_pass_cost(x));
  check_layout(x, thread_pool);
  const std::vector<double> weights = validate_weights(sample_weight, get_row_count(x));
  return to_moments(
      summarize_columns(x, sample_weight ? weights.data() : nullptr, true, thread_pool));
}

ColumnMoments pool(const ColumnMoments& first, const ColumnMoments& second) {
  ColumnSummary summary = to_summary(first, first.mean.size());
  summary.include(to_summary(second, first.mean.size()));
  return to_moments(std::move(summary));
}

Values standardize(const Table& x, const Scaling& scaling, const Context& context) {
  const Points values = get_values(x);
  Values result = make_values_like(values, values.rows(), values.cols());
  std::visit([&](auto& out) { scale_table(x, scaling, out.data(), context); }, result);
  return result;
}

void standardize_in_place(std::variant<float*, double*> x, size_t rows, const Scaling& scaling,
                          const Context& context) {
  std::visit(
      [&](auto* values) {
        const MatrixView<std::decay_t<decltype(*values)>> view{values, rows, scaling.mean.size()};
        scale_table(Points(view), scaling, values, context);
      },
      x);
}

}  // namespace lowdim
