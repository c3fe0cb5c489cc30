#pragma once

#include "distance/pairwise_distances.hpp"

namespace lowdim {

/// Rows in CSR format, scaled for a metric.
struct ScaledSparseRows {
  size_t size() const { return norms.size(); }
  Range get_entries(size_t row) const { return {starts[row], starts[row + 1]}; }

  std::vector<double> values;
  std::vector<Index> columns;
  std::vector<size_t> starts = {0};
  /// The sum of each row's terms against an all-zero row. For Chebyshev, their maximum.
  std::vector<double> norms;
  /// Only for correlation: the mean that remains to be subtracted from each row.
  std::vector<double> means;
  bool has_negative_value = false;
};

/// The function of a sample's value a and a query's value b that is summed over the features.
enum class Term {
  product,
  /// |a - b|
  absolute_difference,
  /// |a + b|
  absolute_sum,
  /// |a - b|, with the maximum in place of the sum.
  max_difference,
  /// |a - b|^p
  power,
  /// |a - b| / (|a| + |b|)
  canberra,
  /// 1 if a ≠ b
  mismatch,
};

/// Distances that are sums of a term for each feature. Each sample's stored values are compared
/// with a dense panel of queries, in the lanes of the vectors. The terms of its other features
/// follow from the query's norm. Where that subtraction cancels, the pair is recomputed directly.
class TermDistances final : public PairwiseDistances {
 public:
  TermDistances(const MetricInput& input, const std::vector<Index>& rows, ThreadPool& thread_pool);

  void compute_reduced(const DistanceBlock& block, DistanceWorkspace& slots) const override;
  void to_distances(double* reduced, size_t count) const override;
  double estimate_pair_cost() const override;

  const ScaledSparseRows& samples() const { return samples_; }
  /// The column indices of scaled rows are below this count.
  size_t column_count() const { return column_count_; }
  /// Appends a row of `x` to `rows`, scaled like the samples.
  void append_row(const Table& x, size_t row, ScaledSparseRows& rows, bool keeps_zeros) const;

 private:
  /// Calls `function(a, b)` for each feature that is stored in the query or in the sample.
  template <class Function>
  void for_each_feature(const ScaledSparseRows& queries, size_t query, size_t sample,
                        const Function& function) const;
  double compute_directly(const ScaledSparseRows& queries, size_t query, size_t sample) const;
  /// The reduced distance from a result of `sum_terms`, or -1 if that is not accurate enough.
  /// `absolute_sum` is Bray-Curtis's second result, if any value is negative.
  double finish_sum(const ScaledSparseRows& queries, size_t query, size_t sample, double sum,
                    double absolute_sum) const;

  Metric metric_;
  Term term_;
  double scale_;
  size_t feature_count_;
  size_t column_count_;
  /// Whether the samples store their zeros too, so that no norm is needed.
  bool stores_zeros_ = false;
  /// If most features have no stored value, those that do. The i-th becomes column 2i + 1, and a
  /// query's other features become the even columns between them.
  std::optional<std::vector<Index>> used_features_;
  ScaledSparseRows samples_;
};

/// The values of `kMaxBlockQueries` queries in column c are in row `slots[c]` of `values`.
struct QueryPanel {
  const Index* slots;
  const double* values;
};

/// Writes `kMaxBlockQueries` sums for each of `samples`, over its stored values. With
/// `subtracts_zero_terms`, each term(a, b) is reduced by term(0, b).
extern const Kernel<void(Term term, double p, bool subtracts_zero_terms,
                         const ScaledSparseRows& rows, Span<const Index> samples, QueryPanel panel,
                         double* sums)>
    sum_terms;

}  // namespace lowdim
