#include "cluster/kmeans/sparse_centers.hpp"

namespace lowdim {
namespace {

SparseVector copy_row(const ScaledSparseView& x, size_t row) {
  SparseVector result;
  x.for_each_entry(row,
                   [&](std::int32_t column, double value) { result.push_back(column, value); });
  return result;
}

size_t find_column_offset(const SparseVector& entries, size_t first_offset, size_t column) {
  const std::int32_t* columns = entries.columns.data();
  return std::partition_point(columns + first_offset, columns + entries.columns.size(),
                              [=](size_t other) { return other < column; }) -
         columns;
}

double square(double value) {
  return value * value;
}

}  // namespace

ScaledSparseView::ScaledSparseView(const SparseRows& x, double factor, ThreadPool& thread_pool)
    : rows(x), scale(factor), squared_norms(x.rows) {
  thread_pool.parallel_for_blocks(x.rows, 1024, [&](Range range, size_t) {
    for (size_t row = range.begin; row < range.end; ++row) {
      double sum = 0;
      for_each_entry(row, [&](std::int32_t, double value) { sum += square(value); });
      squared_norms[row] = sum;
    }
  });
}

SparseCenter::SparseCenter(SparseVector entries)
    : entries_(std::move(entries)), square_sums_(entries_.values.size()) {
  for (size_t node = square_sums_.size(); node-- > 1;)
    square_sums_[node] = get_square_sum(2 * node) + get_square_sum(2 * node + 1);
  squared_norm_ = sum_squares({0, square_sums_.size()});
}

SparseCenter::SparseCenter(const ScaledSparseView& x, size_t row)
    : SparseCenter(copy_row(x, row)) {}

double SparseCenter::sum_squares(Range offsets) const {
  const size_t leaf_count = square_sums_.size();
  double sum = 0;
  for (size_t left = offsets.begin + leaf_count, right = offsets.end + leaf_count; left < right;
       left /= 2, right /= 2) {
    if (left % 2 == 1) sum += get_square_sum(left++);
    if (right % 2 == 1) sum += get_square_sum(--right);
  }
  return sum;
}

double SparseCenter::refine_squared_distance(const ScaledSparseView& x, size_t row,
                                             double estimate) const {
  if (estimate >= kCancellationLimit * (x.squared_norms[row] + squared_norm_)) return estimate;
  const size_t count = entries_.columns.size();
  double sum = 0;
  size_t next = 0;
  x.for_each_entry(row, [&](std::int32_t column, double value) {
    const size_t offset = find_column_offset(entries_, next, column);
    const bool is_shared = offset < count && entries_.columns[offset] == column;
    sum += sum_squares({next, offset}) + square(value - (is_shared ? entries_.values[offset] : 0));
    next = offset + (is_shared ? 1 : 0);
  });
  return sum + sum_squares({next, count});
}

double SparseCenter::compute_squared_distance(const SparseCenter& other) const {
  const SparseVector& a = entries_;
  const SparseVector& b = other.entries_;
  double sum = 0;
  size_t i = 0;
  size_t j = 0;
  while (i < a.columns.size() && j < b.columns.size()) {
    const std::int32_t column = std::min(a.columns[i], b.columns[j]);
    const double first = a.columns[i] == column ? a.values[i++] : 0;
    const double second = b.columns[j] == column ? b.values[j++] : 0;
    sum += square(first - second);
  }
  return sum + sum_squares({i, a.columns.size()}) + other.sum_squares({j, b.columns.size()});
}

void SparsePanel::load(Span<const SparseCenter> centers, ThreadPool& thread_pool) {
  centers_ = {centers.begin(), centers.begin() + std::min(centers.size(), kMaxSize)};
  const size_t width = stride();
  if (values_.cols() < width) values_ = Matrix<double>(slots_.size() + 1, width);
  std::fill_n(values_.data(), width, 0.0);
  thread_pool.parallel_for_blocks(slots_.size(), 1024, [&](Range cols, size_t) {
    std::fill_n(&slots_[cols.begin], cols.size(), 0);
    auto last_slot = static_cast<Index>(cols.begin);
    for (size_t lane = 0; lane < centers_.size(); ++lane) {
      const SparseVector& entries = centers_[lane].entries();
      const size_t begin = find_column_offset(entries, 0, cols.begin);
      const size_t end = find_column_offset(entries, begin, cols.end);
      for (size_t offset = begin; offset < end; ++offset) {
        Index& slot = slots_[entries.columns[offset]];
        if (slot == 0) {
          slot = ++last_slot;
          std::fill_n(values_.data() + slot * width, width, 0.0);
        }
        values_[slot * width + lane] = entries.values[offset];
      }
    }
  });
}

}  // namespace lowdim
