#include "matrix/duplicates.hpp"

#include <hwy/base.h>
#include <hwy/cache_control.h>

namespace lowdim {
namespace {

/// Zeros do not affect the hash, whatever their sign and whether or not they are stored.
std::uint64_t hash_row(const Table& x, size_t row) {
  std::uint64_t hash = 0;
  for_each_entry(x, row, [&](std::uint64_t column, double value) {
    const auto bits = hwy::BitCastScalar<std::uint64_t>(value + 0.0);
    const std::uint64_t product = (bits ^ bits >> 32) * ((2 * column + 1) * 0x9e3779b97f4a7c15);
    hash += product ^ product >> 29;
  });
  return hash;
}

bool are_rows_equal(const Table& x, size_t first, size_t second) {
  if (const auto* dense = std::get_if<Points>(&x)) {
    return dense->visit([&](auto view) {
      return std::equal(view.row(first), view.row(first + 1), view.row(second));
    });
  }
  const auto list_nonzeros = [&](size_t row) {
    std::vector<std::pair<size_t, double>> entries;
    for_each_entry(x, row, [&](size_t column, double value) {
      if (value != 0) entries.emplace_back(column, value);
    });
    return entries;
  };
  return list_nonzeros(first) == list_nonzeros(second);
}

}  // namespace

std::vector<Index> find_first_duplicates(const Table& x, ThreadPool& thread_pool) {
  const size_t row_count = get_row_count(x);
  std::vector<std::uint64_t> hashes(row_count);
  thread_pool.parallel_for_blocks(row_count, 256, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) hashes[row] = hash_row(x, row);
  });
  // Open addressing with linear probing. std::unordered_set is ten times slower for a million rows.
  constexpr Index kEmpty = std::numeric_limits<Index>::max();
  Matrix<Index> slots = make_filled_matrix(4 * row_count, 1, kEmpty);
  std::vector<Index> first_duplicates(row_count);
  for (Index row = 0; row < row_count; ++row) {
    hwy::Prefetch(&slots[hashes[std::min<size_t>(row + 16, row_count - 1)] % slots.size()]);
    size_t slot = hashes[row] % slots.size();
    while (slots[slot] != kEmpty &&
           !(hashes[slots[slot]] == hashes[row] && are_rows_equal(x, slots[slot], row)))
      slot = (slot + 1) % slots.size();
    first_duplicates[row] = slots[slot] = std::min(slots[slot], row);
    if (row % 1024 == 0) thread_pool.progress().poll();
  }
  return first_duplicates;
}

DuplicateGroups::DuplicateGroups(const std::vector<Index>& first_duplicates,
                                 ThreadPool& thread_pool)
    : group_indices(first_duplicates.size()) {
  const size_t row_count = group_indices.size();
  for (Index row = 0; row < row_count; ++row) {
    if (first_duplicates[row] == row) {
      group_indices[row] = size();
      first_rows.push_back(row);
    }
    group_indices[row] = group_indices[first_duplicates[row]];
  }
  members = transpose<Index>(
      {row_count, size(), row_count},
      [&](Index row, const auto& emit) { emit(group_indices[row], row); }, thread_pool);
}

std::vector<Index> DuplicateGroups::expand_groups(const std::vector<Index>& groups) const {
  std::vector<Index> indices;
  for (const Index group : groups)
    indices.insert(indices.end(), members[group].begin(), members[group].end());
  return indices;
}

}  // namespace lowdim
