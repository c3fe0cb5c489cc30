#include "neighbors/exact/precomputed.hpp"

#include <utility>

namespace lowdim {

void select_precomputed_neighbors(const MetricInput& distances, size_t k,
                                  const DuplicateGroups* duplicates,
                                  const KnnResultHandler& handle_result, ThreadPool& thread_pool) {
  thread_pool.progress().begin_stage("searching neighbors",
                                     duplicates ? duplicates->size() : distances.size());
  PerWorker<TopKSelector> selectors(thread_pool, k);
  // For each column, the last row that listed it.
  PerWorker<std::vector<Index>> last_listing_row(thread_pool, get_column_count(distances.table()),
                                                 ~Index{0});
  const auto get_representative = [&](Index row) {
    return duplicates ? duplicates->first_rows[duplicates->group_indices[row]] : row;
  };
  thread_pool.parallel_for_blocks(distances.size(), 16, [&](Range rows, size_t worker) {
    for (auto row = static_cast<Index>(rows.begin); row < rows.end; ++row) {
      if (get_representative(row) != row) continue;
      if (duplicates) last_listing_row[worker][row] = row;
      for_each_entry(distances.table(), row, [&](Index column, double distance) {
        if (distance > selectors[worker].limit()) return;
        const Index first = get_representative(column);
        // A distance can be negative by roundoff.
        if (std::exchange(last_listing_row[worker][first], row) != row)
          selectors[worker].push({std::max(distance, 0.0), first});
      });
      handle_result(selectors[worker].pop_sorted(row), worker);
      thread_pool.progress().add_units(1);
    }
  });
}

std::vector<Index> find_first_at_zero_distance(const Table& distances, ThreadPool& thread_pool) {
  std::vector<Index> first_rows = make_index_range(get_row_count(distances));
  thread_pool.parallel_for_blocks(first_rows.size(), 16, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      for_each_entry(distances, row, [&](Index column, double distance) {
        if (distance <= 0) first_rows[row] = std::min(first_rows[row], column);
      });
    }
  });
  for (Index& first : first_rows) first = first_rows[first];
  return first_rows;
}

}  // namespace lowdim
