#pragma once

#include "distance/metric_input.hpp"
#include "matrix/duplicates.hpp"
#include "neighbors/common/knn_index.hpp"

namespace lowdim {

/// Selects the `k` smallest entries in each row of precomputed `distances`, which are their own
/// reduced distances. Given the `duplicates` of a square matrix, it reads only each group's first
/// row, and lists each other group once.
void select_precomputed_neighbors(const MetricInput& distances, size_t k,
                                  const DuplicateGroups* duplicates,
                                  const KnnResultHandler& handle_result, ThreadPool& thread_pool);

/// For each row of a square distance matrix, returns the representative reached by following zero
/// distances to lower indices.
std::vector<Index> find_first_at_zero_distance(const Table& distances, ThreadPool& thread_pool);

}  // namespace lowdim
