#pragma once

#include "linalg/gram.hpp"
#include "lowdim/pca.hpp"
#include "matrix/columns.hpp"

namespace lowdim {

/// Statistics of the sums of squares of the features that are not constant.
struct FeatureScales {
  explicit FeatureScales(std::vector<double> squares);

  size_t count = 0;
  double min = 0;
  double median = 0;
  double max = 0;
};

/// The input matrix and its per-feature statistics.
struct PcaInput {
  PcaInput(const Table& table, ThreadPool& thread_pool, Layout table_layout = Layout::row_major);

  CenteredMatrix make_centered_matrix() const { return {x, summary.mean, factor, layout}; }
  GramPrecision get_gram_type() const;

  const Table& x;
  Layout layout;
  ColumnSummary summary;
  FeatureScales scales;
  double trace;
  /// A power of two that keeps the centered values' products within float32's range.
  double factor;
  bool is_float32;
  /// The cost of `compute_scatter` in tile-kernel products, if it can use the sparse algorithm.
  std::optional<double> sparse_scatter_cost;
};

Scatter compute_scatter(const PcaInput& input, ThreadPool& thread_pool);
Scatter validate_and_copy(const Scatter& source);

/// Checks that there is enough memory for the eigendecomposition of a `side` x `side` matrix.
void require_eigensolver_memory(size_t side);
bool has_eigensolver_memory(size_t side);

/// The indices of the features whose sums of squares are not 0.
std::vector<Index> find_nonconstant_features(const std::vector<double>& squares);

}  // namespace lowdim
