#include "cluster/kmeans/sparse_means.hpp"

#include <hwy/base.h>

#include <cmath>

#include "linalg/product.hpp"
#include "matrix/owned_table.hpp"

namespace lowdim {
namespace {

/// The samples of each label, in ascending order.
Csr<Index> group_by_label(const std::vector<Index>& labels, size_t label_count,
                          ThreadPool& thread_pool) {
  return transpose<Index>(
      {labels.size(), label_count, labels.size()},
      [&](Index row, const auto& emit) { emit(labels[row], row); }, thread_pool);
}

/// Returns `a_factor` * `a` + `b_factor` * `b`, without the entries that cancel.
SparseVector add_scaled(double a_factor, const SparseVector& a, double b_factor,
                        const SparseVector& b) {
  SparseVector result;
  result.reserve(a.columns.size() + b.columns.size());
  size_t i = 0;
  for (size_t j = 0; j < b.columns.size(); ++j) {
    for (; i < a.columns.size() && a.columns[i] < b.columns[j]; ++i)
      result.push_back(a.columns[i], a_factor * a.values[i]);
    const bool is_shared = i < a.columns.size() && a.columns[i] == b.columns[j];
    const double term = b_factor * b.values[j];
    const double sum = term + (is_shared ? a_factor * a.values[i++] : 0);
    if (std::abs(sum) > 0x1p-44 * std::abs(term)) result.push_back(b.columns[j], sum);
  }
  for (; i < a.columns.size(); ++i) result.push_back(a.columns[i], a_factor * a.values[i]);
  return result;
}

/// The weight times the squared norm of the mean.
double compute_mean_squares(const SparseMean& mean) {
  const std::vector<double>& values = mean.entries.values;
  return mean.weight * dot(values.data(), values.data(), values.size());
}

/// Adds samples to `mean` and removes others. Returns false if cancellation spoiled the result.
bool update_mean(SparseMean& mean, const SparseMean& added, const SparseMean& removed) {
  const auto sum_raw_squares = [](const SparseMean& part) {
    return part.sum_of_squares + compute_mean_squares(part);
  };
  const double squares = sum_raw_squares(mean) + sum_raw_squares(added);
  const double weight = mean.weight + added.weight - removed.weight;
  if (2 * weight <= mean.weight + added.weight) return false;
  mean.entries = add_scaled(
      mean.weight / weight, mean.entries, 1,
      add_scaled(added.weight / weight, added.entries, -removed.weight / weight, removed.entries));
  mean.weight = weight;
  mean.sum_of_squares = squares - sum_raw_squares(removed) - compute_mean_squares(mean);
  return mean.sum_of_squares > SparseCenter::kCancellationLimit * squares;
}

}  // namespace

SparseAverager::SparseAverager(const ScaledSparseView& x, const std::vector<double>& weights,
                               ThreadPool& thread_pool)
    : x_(x), weights_(weights), thread_pool_(thread_pool), sums_(thread_pool) {}

std::vector<SparseMean> SparseAverager::compute_means(const std::vector<Index>& labels,
                                                      size_t label_count) {
  const Csr<Index> groups = group_by_label(labels, label_count, thread_pool_);
  std::vector<SparseMean> means(label_count);
  thread_pool_.parallel_for(label_count, [&](size_t label, size_t worker) {
    means[label] = compute_mean(groups[label], sums_[worker]);
  });
  return means;
}

void SparseAverager::update_means(const std::vector<Index>& labels,
                                  const std::vector<LabelChange>& changes,
                                  std::vector<SparseMean>& means) {
  const Csr<Index> groups = group_by_label(labels, means.size(), thread_pool_);
  std::vector<std::vector<Index>> added(means.size());
  std::vector<std::vector<Index>> removed(means.size());
  for (const LabelChange& change : changes) {
    added[change.to].push_back(change.row);
    removed[change.from].push_back(change.row);
  }
  thread_pool_.parallel_for(means.size(), [&](size_t label, size_t worker) {
    const size_t change_count = added[label].size() + removed[label].size();
    if (change_count == 0) return;
    const auto average = [&](Span<const Index> rows) { return compute_mean(rows, sums_[worker]); };
    if (2 * change_count > groups[label].size() ||
        !update_mean(means[label], average(to_span(added[label])),
                     average(to_span(removed[label]))))
      means[label] = average(groups[label]);
  });
}

SparseMean SparseAverager::compute_mean(Span<const Index> rows, Matrix<ColumnSums>& sums) const {
  if (sums.size() == 0) sums = make_filled_matrix(x_.rows.cols, 1, ColumnSums{});
  std::vector<std::uint64_t> used_columns(ceil_div(sums.size(), 64));
  SparseMean mean;
  for (const Index row : rows) {
    const double weight = weights_[row];
    if (weight == 0) continue;
    double squares = 0;
    x_.for_each_entry(row, [&](Index column, double value) {
      ColumnSums& column_sums = sums[column];
      if (column_sums.weight == 0) {
        column_sums.origin = value;
        used_columns[column / 64] |= std::uint64_t{1} << column % 64;
      }
      const double difference = value - column_sums.origin;
      column_sums.sum += weight * difference;
      column_sums.weight += weight;
      squares += difference * difference;
    });
    mean.weight += weight;
    mean.sum_of_squares += weight * squares;
  }
  size_t entry_count = 0;
  for (const std::uint64_t bits : used_columns) entry_count += hwy::PopCount(bits);
  mean.entries.reserve(entry_count);
  double implicit_zero_squares = 0;
  for (size_t word = 0; word < used_columns.size(); ++word) {
    for (std::uint64_t bits = used_columns[word]; bits != 0; bits &= bits - 1) {
      const size_t column = 64 * word + hwy::Num0BitsBelowLS1Bit_Nonzero64(bits);
      const auto [origin, sum, weight] = std::exchange(sums[column], {});
      const double shift = sum / weight;
      const double stored_mean = origin + shift;
      const double value = stored_mean * (weight / mean.weight);
      mean.entries.push_back(static_cast<std::int32_t>(column), value);
      mean.sum_of_squares -= sum * shift;
      // Chan's update, which merges the stored values with the zeros.
      implicit_zero_squares += stored_mean * value * (mean.weight - weight);
    }
  }
  mean.sum_of_squares = std::max(mean.sum_of_squares, 0.0) + implicit_zero_squares;
  return mean;
}

std::vector<SparseMean> compute_sparse_means(const ScaledSparseView& x,
                                             const std::vector<Index>& labels, size_t label_count,
                                             ThreadPool& thread_pool) {
  const std::vector<double> ones(labels.size(), 1);
  return SparseAverager(x, ones, thread_pool).compute_means(labels, label_count);
}

std::vector<double> compute_squared_center_distances(const ScaledSparseView& x,
                                                     const std::vector<Index>& labels,
                                                     const std::vector<SparseCenter>& centers,
                                                     ThreadPool& thread_pool) {
  const Csr<Index> groups = group_by_label(labels, centers.size(), thread_pool);
  std::vector<double> squared_distances(labels.size());
  PerWorker<std::vector<double>> dense_centers(thread_pool);
  thread_pool.parallel_for(centers.size(), [&](size_t label, size_t worker) {
    const SparseCenter& center = centers[label];
    const SparseVector& entries = center.entries();
    std::vector<double>& dense = dense_centers[worker];
    dense.resize(x.rows.cols);
    for (size_t i = 0; i < entries.columns.size(); ++i)
      dense[entries.columns[i]] = entries.values[i];
    for (const Index row : groups[label]) {
      double product = 0;
      x.for_each_entry(row, [&](Index column, double value) { product += value * dense[column]; });
      squared_distances[row] = center.refine_squared_distance(
          x, row, x.squared_norms[row] + center.squared_norm() - 2 * product);
    }
    for (const std::int32_t column : entries.columns) dense[column] = 0;
  });
  return squared_distances;
}

}  // namespace lowdim
