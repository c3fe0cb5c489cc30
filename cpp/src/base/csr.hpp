#pragma once

#include <utility>
#include <vector>

#include "base/thread_pool.hpp"

namespace lowdim {

/// A view of contiguous values.
template <class T>
struct Span {
  T* first;
  T* last;

  constexpr T* begin() const { return first; }
  constexpr T* end() const { return last; }
  constexpr size_t size() const { return last - first; }
  constexpr T& operator[](size_t index) const { return first[index]; }
};

template <class T>
Span<const T> to_span(const std::vector<T>& values) {
  return {values.data(), values.data() + values.size()};
}

/// The number of ascending `values` that are at most `limit`. Device code cannot call
/// `std::upper_bound`.
constexpr size_t count_at_most(Span<const double> values, double limit) {
  size_t count = 0;
  while (count < values.size() && values[count] <= limit) ++count;
  return count;
}

/// Rows of different lengths in compressed sparse row (CSR) format. Each row has its own end
/// offset, so that it can shrink in place.
template <class T>
struct Csr {
  /// Each row's range in `entries`.
  std::vector<Range> rows;
  Matrix<T> entries;

  size_t size() const { return rows.size(); }
  Span<const T> operator[](size_t row) const {
    return {entries.data() + rows[row].begin, entries.data() + rows[row].end};
  }
  Span<T> operator[](size_t row) {
    return {entries.data() + rows[row].begin, entries.data() + rows[row].end};
  }
};

/// Transposes a sparse matrix into `result` by parallel counting sort, which keeps the entries of
/// each result row in order of source row. `row_count` must be positive, and `result` must have its
/// final sizes.
///
/// `for_each_entry(row, emit)` calls `emit(column, entry)` for each entry of a source row. Between
/// the counting and the scattering pass, `reserve_after(column, offset)` is called for each result
/// row, which ends at `offset`, and returns the number of entries to skip before the next row.
template <class T, class ForEachEntry, class ReserveAfter>
void transpose_into(Csr<T>& result, size_t row_count, const ForEachEntry& for_each_entry,
                    const ReserveAfter& reserve_after, ThreadPool& thread_pool) {
  const size_t partition_size = ceil_div(row_count, std::min<size_t>(thread_pool.size(), 16));
  Matrix<size_t> cursors =
      make_filled_matrix<size_t>(ceil_div(row_count, partition_size), result.size(), 0);
  // Partitions are submitted in short batches, so that the call can be canceled between them.
  const size_t batch_size = ceil_div(size_t{1} << 21, result.entries.size() / row_count + 1);
  const auto run_pass = [&](const auto& visit) {
    for (size_t offset = 0; offset < partition_size; offset += batch_size) {
      thread_pool.parallel_for_blocks(row_count, partition_size, [&](Range rows, size_t) {
        size_t* cursor = cursors.row(rows.begin / partition_size);
        const size_t end = std::min(rows.end, rows.begin + offset + batch_size);
        for (auto row = static_cast<Index>(rows.begin + offset); row < end; ++row)
          for_each_entry(row, [&](Index column, T entry) { visit(cursor[column], entry); });
      });
    }
  };
  run_pass([](size_t& count, T) { ++count; });
  size_t next = 0;
  for (size_t column = 0; column < result.size(); ++column) {
    const size_t begin = next;
    for (size_t partition = 0; partition < cursors.rows(); ++partition)
      next += std::exchange(cursors.row(partition)[column], next);
    result.rows[column] = {begin, next};
    next += reserve_after(column, next);
    if (column % 256 == 0) thread_pool.progress().poll();
  }
  run_pass(
      [entries = result.entries.data()](size_t& cursor, T entry) { entries[cursor++] = entry; });
}

struct SparseShape {
  size_t row_count;
  size_t column_count;
  size_t entry_count;
};

/// The transpose of a sparse matrix of this `shape`. `for_each_entry` is as in `transpose_into`.
template <class T, class ForEachEntry>
Csr<T> transpose(SparseShape shape, const ForEachEntry& for_each_entry, ThreadPool& thread_pool) {
  Csr<T> result{std::vector<Range>(shape.column_count), Matrix<T>(shape.entry_count)};
  transpose_into(
      result, shape.row_count, for_each_entry, [](size_t, size_t) { return 0; }, thread_pool);
  return result;
}

}  // namespace lowdim
