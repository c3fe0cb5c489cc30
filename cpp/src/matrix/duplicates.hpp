#pragma once

#include "base/csr.hpp"
#include "matrix/table.hpp"

namespace lowdim {

/// Calls `function(column, value)` for a row's dense or stored entries.
template <class Function>
void for_each_entry(const Table& x, size_t row, const Function& function) {
  const auto* sparse = std::get_if<SparseRows>(&x);
  get_values(x).visit([&](auto view) {
    if (sparse == nullptr) {
      for (size_t column = 0; column < view.cols; ++column) function(column, view.row(row)[column]);
      return;
    }
    const Range range = get_nonzero_range(*sparse, row);
    for (size_t entry = range.begin; entry < range.end; ++entry)
      function(sparse->columns[entry], view.data[entry]);
  });
}

/// For each row, the index of the first row with equal values.
std::vector<Index> find_first_duplicates(const Table& x, ThreadPool& thread_pool);

/// Groups of equal rows, in order of their first rows.
struct DuplicateGroups {
  /// `first_duplicates` is the result of `find_first_duplicates`.
  DuplicateGroups(const std::vector<Index>& first_duplicates, ThreadPool& thread_pool);
  DuplicateGroups(Points x, ThreadPool& thread_pool)
      : DuplicateGroups(find_first_duplicates(x, thread_pool), thread_pool) {}

  size_t size() const { return first_rows.size(); }
  bool has_duplicates() const { return size() < group_indices.size(); }
  /// The row indices of `groups`, concatenated.
  std::vector<Index> expand_groups(const std::vector<Index>& groups) const;

  /// Each group's first row.
  std::vector<Index> first_rows;
  /// Each group's rows, in ascending order.
  Csr<Index> members;
  /// Each row's group.
  std::vector<Index> group_indices;
};

}  // namespace lowdim
