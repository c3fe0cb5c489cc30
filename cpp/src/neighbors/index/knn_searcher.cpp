#include "neighbors/index/knn_searcher.hpp"

#include "base/validation.hpp"
#include "matrix/owned_points.hpp"
#include "neighbors/exact/precomputed.hpp"

namespace lowdim {
namespace {

/// For each row, the index of the first row with the same nonzero columns.
std::vector<Index> find_first_equal_sets(const Table& x, ThreadPool& thread_pool) {
  std::vector<std::int32_t> columns;
  std::vector<std::int64_t> starts = {0};
  for (size_t row = 0; row < get_row_count(x); ++row) {
    for_each_entry(x, row, [&](size_t column, double value) {
      if (value != 0) columns.push_back(static_cast<std::int32_t>(column));
    });
    starts.push_back(static_cast<std::int64_t>(columns.size()));
    if (row % 1024 == 0) thread_pool.progress().poll();
  }
  const Matrix<float> ones = make_filled_matrix(columns.size(), 1, 1.0F);
  return find_first_duplicates(SparseRows{ones.view(), columns.data(), starts.data(),
                                          starts.size() - 1, get_column_count(x)},
                               thread_pool);
}

KnnResultHandler adapt_precomputed_handler(const NeighborHandler& handle_neighbors) {
  return [&](KnnResult result, size_t worker) {
    handle_neighbors({result.query, result.count, result.indices, result.reduced_distances},
                     worker);
  };
}

}  // namespace

DuplicateGroups group_duplicates(const MetricInput& input, Duplicates duplicates,
                                 ThreadPool& thread_pool) {
  if (duplicates == Duplicates::keep) return {make_index_range(input.size()), thread_pool};
  // Groups of two are common, absorb little affinity, and do not justify a copy of the input.
  constexpr size_t kMinGroupSize = 3;
  std::vector<Index> first_rows =
      input.metric() == Metric::precomputed
          ? find_first_at_zero_distance(input.table(), thread_pool)
      : input.metric() == Metric::jaccard
          ? find_first_equal_sets(input.table(), thread_pool)
          : find_first_duplicates(input.space() ? input.space()->points() : input.table(),
                                  thread_pool);
  std::vector<Index> sizes(first_rows.size());
  for (const Index first : first_rows) ++sizes[first];
  for (Index row = 0; row < first_rows.size(); ++row) {
    if (sizes[first_rows[row]] < kMinGroupSize) first_rows[row] = row;
  }
  return {first_rows, thread_pool};
}

KnnSearcher::KnnSearcher(const MetricInput& input, const SearchParameters& parameters,
                         Duplicates duplicates, ThreadPool& thread_pool)
    : input_(input), groups_(group_duplicates(input, duplicates, thread_pool)) {
  if (const MetricSpace* space = input.space()) {
    if (groups_.has_duplicates()) {
      unique_samples_ = std::make_unique<SampleSubset>(*space, groups_.first_rows, thread_pool);
      space = &unique_samples_->space();
    }
    dense_index_ = std::make_unique<LazyIndex>(*space, parameters, thread_pool);
  } else if (input.metric() != Metric::precomputed) {
    pairwise_index_ = make_pairwise_index(input, groups_.first_rows, thread_pool);
  }
}

std::vector<Index> KnnSearcher::get_locality_order(ThreadPool& thread_pool) const {
  return dense_index_
             ? groups_.expand_groups(dense_index_->get_or_build(thread_pool).locality_order())
             : make_index_range(input_.size());
}

KnnResultHandler KnnSearcher::adapt_handler(const NeighborHandler& handle_neighbors) const {
  return [&](KnnResult result, size_t worker) {
    if (dense_index_) {
      input_.space()->to_distances(result.reduced_distances, result.count,
                                   result.reduced_distances);
    } else {
      pairwise_index_->distances().to_distances(result.reduced_distances, result.count);
    }
    if (groups_.has_duplicates()) {
      for (size_t i = 0; i < result.count; ++i)
        result.indices[i] = groups_.first_rows[result.indices[i]];
    }
    handle_neighbors({result.query, result.count, result.indices, result.reduced_distances},
                     worker);
  };
}

void KnnSearcher::search(const MetricInput& queries, size_t k,
                         const NeighborHandler& handle_neighbors, ThreadPool& thread_pool) const {
  if (input_.metric() == Metric::precomputed)
    return search_precomputed(queries, input_.size(), k, handle_neighbors, thread_pool);
  check_query_compatibility(get_column_count(queries.table()), get_column_count(input_.table()),
                            queries.max_abs(), input_.max_abs(), input_.metric());
  const KnnResultHandler handle_result = adapt_handler(handle_neighbors);
  const size_t count = std::min(k, groups_.size());
  if (pairwise_index_) {
    thread_pool.progress().begin_stage("searching neighbors", queries.size());
    return pairwise_index_->search(queries, make_index_range(queries.size()), count, handle_result,
                                   thread_pool);
  }
  if (queries.is_sparse())
    return search_in_dense_batches(queries, count, handle_result, thread_pool);
  dense_index_->search(*queries.space(), count, handle_result, thread_pool);
}

void KnnSearcher::search_in_dense_batches(const MetricInput& queries, size_t k,
                                          const KnnResultHandler& handle_result,
                                          ThreadPool& thread_pool) const {
  // A batch is no larger than the dense samples, or than 4 million values.
  const size_t batch_size =
      std::max(input_.size(), (size_t{1} << 22) / get_column_count(input_.table()));
  const std::vector<Index> rows = make_index_range(queries.size());
  for (Index first = 0; first < rows.size(); first += batch_size) {
    const OwnedTable batch(queries.table(),
                           {&rows[first], rows.data() + std::min(rows.size(), first + batch_size)},
                           &thread_pool, OwnedTable::Storage::dense);
    const MetricInput dense(batch.table(), input_.metric(), thread_pool, "X", input_.precision());
    const KnnResultHandler offset_result = [&](KnnResult result, size_t worker) {
      result.query += first;
      handle_result(result, worker);
    };
    dense_index_->search(*dense.space(), k, offset_result, thread_pool);
  }
}

void KnnSearcher::search_self(size_t k, const NeighborHandler& handle_neighbors,
                              ThreadPool& thread_pool) const {
  if (input_.metric() == Metric::precomputed) {
    return select_precomputed_neighbors(input_, k, &groups_,
                                        adapt_precomputed_handler(handle_neighbors), thread_pool);
  }
  const NeighborHandler forward_neighbors = [&](NeighborList neighbors, size_t worker) {
    if (groups_.has_duplicates()) neighbors.query = groups_.first_rows[neighbors.query];
    handle_neighbors(neighbors, worker);
  };
  search_subset(make_index_range(groups_.size()), k, forward_neighbors, thread_pool);
}

void KnnSearcher::search_subset(const std::vector<Index>& group_indices, size_t k,
                                const NeighborHandler& handle_neighbors,
                                ThreadPool& thread_pool) const {
  const KnnResultHandler handle_result =
      exclude_self(adapt_handler(handle_neighbors), group_indices.data());
  // One more than `k`, since each group finds itself.
  const size_t count = std::min(k + 1, groups_.size());
  if (pairwise_index_) {
    std::vector<Index> rows(group_indices.size());
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = groups_.first_rows[group_indices[i]];
    thread_pool.progress().begin_stage("searching neighbors", rows.size());
    return pairwise_index_->search(input_, rows, count, handle_result, thread_pool);
  }
  const MetricSpace& space = dense_index_->space();
  if (group_indices.size() == groups_.size())
    return dense_index_->search(space, count, handle_result, thread_pool);
  dense_index_->search(SampleSubset(space, group_indices, thread_pool).space(), count,
                       handle_result, thread_pool);
}

void require_neighbor_count(NeighborList neighbors, size_t k) {
  require(neighbors.count == k, "row ", Row{neighbors.query}, " of the sparse distances in ",
          Parameter("X"), " has ", neighbors.count, " neighbors, but ", Parameter("n_neighbors"),
          " is ", k);
}

void require_column_per_sample(const MetricInput& distances, size_t sample_count) {
  const size_t column_count = get_column_count(distances.table());
  require(column_count == sample_count, Parameter("X"),
          " must have a column of distances for each of the ", sample_count,
          " training samples, got ", column_count);
}

void search_precomputed(const MetricInput& distances, size_t sample_count, size_t k,
                        const NeighborHandler& handle_neighbors, ThreadPool& thread_pool) {
  require_column_per_sample(distances, sample_count);
  check_precomputed_distances(distances, /*is_self_query=*/false, thread_pool);
  select_precomputed_neighbors(distances, k, nullptr, adapt_precomputed_handler(handle_neighbors),
                               thread_pool);
}

}  // namespace lowdim
