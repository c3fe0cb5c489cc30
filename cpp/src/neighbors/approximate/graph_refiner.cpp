#include "neighbors/approximate/graph_refiner.hpp"

#include <utility>

#include "neighbors/quantized/code_panels.hpp"

namespace lowdim {

GraphRefiner::GraphRefiner(const MetricSpace& space, const ScalarQuantizer& quantizer,
                           const Codes& codes, size_t k, const ThreadPool& thread_pool)
    : space_(space),
      quantizer_(quantizer),
      codes_(codes),
      k_(k),
      adjacency_(codes.values.rows(), 2 * k),
      degrees_(codes.values.rows()),
      reduced_distances_(codes.values.rows(), k),
      workspaces_(thread_pool, codes.values.rows(), space.points().cols(), k) {}

void GraphRefiner::set_neighbors(KnnResult neighbors) {
  std::copy_n(neighbors.indices, k_, adjacency_.row(neighbors.query));
  std::copy_n(neighbors.reduced_distances, k_, reduced_distances_.row(neighbors.query));
  degrees_[neighbors.query] = k_;
}

void GraphRefiner::add_reverse_edges(ThreadPool& thread_pool) {
  const std::vector<Index>& rows = codes_.encoded_indices;
  // Sources are transposed rank by rank, so that a hub keeps those to which it is nearest.
  const Csr<Index> sources = transpose<Index>(
      {k_ * rows.size(), adjacency_.rows(), k_ * rows.size()},
      [&](Index edge, const auto& emit) {
        const Index source = rows[edge % rows.size()];
        emit(adjacency_.row(source)[edge / rows.size()], source);
      },
      thread_pool);
  thread_pool.parallel_for_blocks(sources.size(), 1024, [&](Range range, size_t) {
    for (size_t row = range.begin; row < range.end; ++row) {
      Index* list = adjacency_.row(row);
      size_t degree = degrees_[row];
      for (size_t i = 0; i < sources[row].size() && degree > 0 && degree < 2 * k_; ++i) {
        list[degree] = sources[row][i];
        degree += std::count(list, list + k_, list[degree]) == 0 ? 1 : 0;
      }
      degrees_[row] = degree;
    }
  });
}

size_t GraphRefiner::collect_candidates(Index query, size_t min_path_count,
                                        Workspace& workspace) const {
  const Index* list = adjacency_.row(query);
  const size_t degree = degrees_[query];
  // Counts start from a base above the previous query's, so that they seldom need clearing.
  const size_t count_range = 2 * k_ + min_path_count;
  if (workspace.next_base + count_range > std::numeric_limits<std::uint16_t>::max()) {
    std::fill(workspace.path_counts.begin(), workspace.path_counts.end(), 0);
    workspace.next_base = 0;
  }
  const size_t base = std::exchange(workspace.next_base, workspace.next_base + count_range);
  const size_t min_count = base + min_path_count;
  std::uint16_t* path_counts = workspace.path_counts.data();
  for (size_t i = 0; i < degree; ++i) path_counts[list[i]] = min_count;
  Index* end = std::copy(list + k_, list + degree, workspace.candidates.data());
  for (size_t i = 0; i < degree; ++i) {
    if (list[i] == query) continue;
    std::for_each_n(adjacency_.row(list[i]), degrees_[list[i]], [&](Index target) {
      const size_t count = std::max<size_t>(path_counts[target], base) + 1;
      path_counts[target] = count;
      *end = target;
      end += count == min_count ? 1 : 0;
    });
  }
  // A sample with no code has no edges, and the search has compared it with every query.
  end = std::remove_if(workspace.candidates.data(), end,
                       [&](Index row) { return degrees_[row] == 0; });
  return end - workspace.candidates.data();
}

void GraphRefiner::refine(const Index* queries, size_t count, size_t min_path_count,
                          const KnnResultHandler& handle_result, size_t worker) {
  for (size_t i = 0; i < count; ++i) {
    // Each step of the prefetching reads what the previous one has fetched.
    const Index second = queries[std::min(i + 2, count - 1)];
    prefetch_values(adjacency_.row(second), 2 * k_ + kMaxLanes);
    prefetch_values(reduced_distances_.row(second), k_ + kMaxLanes / 2);
    const Index next = queries[std::min(i + 1, count - 1)];
    for (size_t j = 0; j < degrees_[next]; ++j)
      prefetch_values(adjacency_.row(adjacency_.row(next)[j]), 2 * k_ + kMaxLanes / 2);
    prefetch_values(codes_.values.row(queries[i]), codes_.values.cols());
    handle_result(refine_query(queries[i], min_path_count, workspaces_[worker]), worker);
  }
}

KnnResult GraphRefiner::refine_query(Index query, size_t min_path_count,
                                     Workspace& workspace) const {
  const size_t candidate_count = collect_candidates(query, min_path_count, workspace);
  std::vector<Index>& candidates = workspace.candidates;
  compute_row_keys(space_.norm(), codes_.values.row(query), codes_.values.view(), candidates.data(),
                   candidate_count, workspace.keys.data());
  const double* reduced = reduced_distances_.row(query);
  const double kth_key =
      std::min<double>(quantizer_.to_key(reduced[k_ - 1]) + 1, ScalarQuantizer::kLargestKey);
  const DistanceKey limit = quantizer_.widen(static_cast<DistanceKey>(kth_key), codes_.error);
  size_t count = 0;
  for (size_t i = 0; i < candidate_count; ++i) {
    candidates[count] = candidates[i];
    count += workspace.keys[i] <= limit ? 1 : 0;
  }

  workspace.reduced_distances.resize(count);
  if (count > 0) workspace.query.load(space_.points(), query, space_.scale());
  space_.measure_reduced_distances(workspace.query, candidates.data(), count,
                                   workspace.reduced_distances.data());
  for (size_t i = 0; i < k_; ++i) workspace.selector.push({reduced[i], adjacency_.row(query)[i]});
  for (size_t i = 0; i < count; ++i)
    workspace.selector.push({workspace.reduced_distances[i], candidates[i]});
  return workspace.selector.pop_sorted(query);
}

}  // namespace lowdim
