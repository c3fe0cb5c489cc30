#include "base/validation.hpp"
#include "distance/ordering.hpp"
#include "lowdim/neighbors.hpp"
#include "matrix/owned_table.hpp"
#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {
namespace {

double estimate_build_cost(const Table& x) {
  return estimate_pass_cost(x) + 3e3 * static_cast<double>(get_row_count(x));
}

SearchParameters get_search_parameters(const NeighborOptions& options) {
  SearchParameters parameters(options.algorithm, options.recall);
  parameters.device = options.device;
  return parameters;
}

/// Estimates the number of samples within `radius`, which contains every neighbor in `result`,
/// assuming that the count grows as a power of the distance.
size_t estimate_count_within(double radius, NeighborList result) {
  const double max_distance = result.distances[result.count - 1];
  const double exponent =
      std::log(radius / max_distance) / std::log(max_distance / result.distances[result.count / 4]);
  const double growth = exponent >= 0 ? std::pow(4, std::min(exponent, 2.0)) : 4;
  return static_cast<size_t>(1.25 * growth * static_cast<double>(result.count));
}

using NeighborLists = std::vector<std::vector<KeyIndexPair>>;

/// Lists the entries of each row of precomputed `distances` that are within its radius.
NeighborLists select_within_radii(const Table& distances, const std::vector<double>& radii,
                                  ThreadPool& thread_pool) {
  NeighborLists lists(radii.size());
  thread_pool.parallel_for_blocks(radii.size(), 16, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      for_each_entry(distances, row, [&](Index column, double distance) {
        if (distance <= radii[row]) lists[row].push_back({std::max(distance, 0.0), column});
      });
      std::sort(lists[row].begin(), lists[row].end());
    }
  });
  return lists;
}

/// Increases k for each query until its farthest neighbor is beyond its radius.
NeighborLists search_within_radii(const KnnSearcher& searcher, const MetricInput& queries,
                                  const std::vector<double>& radii, ThreadPool& thread_pool) {
  const size_t n = searcher.groups().size();
  NeighborLists lists(radii.size());
  // The estimated k that each query needs, or 0 when the query is complete.
  std::vector<size_t> required_counts(radii.size(), 1);
  for (size_t k = std::min<size_t>(32, n), pending_count = radii.size(); pending_count > 0;
       k = std::min(2 * k, n)) {
    std::vector<Index> batch_indices;
    for (Index query = 0; query < radii.size(); ++query) {
      if (required_counts[query] > 0 && required_counts[query] <= k) batch_indices.push_back(query);
    }
    if (batch_indices.empty()) continue;
    require_memory("this radius", 32.0 * static_cast<double>(batch_indices.size() * k));
    const NeighborHandler collect_result = [&](NeighborList result, size_t) {
      const Index query = batch_indices[result.query];
      const size_t count =
          std::upper_bound(result.distances, result.distances + k, radii[query]) - result.distances;
      required_counts[query] =
          count == k && k < n ? std::min(n, estimate_count_within(radii[query], result)) : 0;
      if (required_counts[query] > 0) return;
      lists[query].reserve(count);
      for (size_t i = 0; i < count; ++i)
        lists[query].push_back({result.distances[i], result.indices[i]});
    };
    const OwnedTable batch(queries.table(), to_span(batch_indices), &thread_pool);
    searcher.search({batch.table(), queries.metric(), thread_pool}, k, collect_result, thread_pool);
    for (const Index query : batch_indices) pending_count -= required_counts[query] == 0 ? 1 : 0;
  }
  return lists;
}

RadiusNeighbors concatenate_lists(const NeighborLists& lists, bool excludes_self) {
  size_t total_count = 0;
  for (const auto& list : lists) total_count += list.size();
  RadiusNeighbors result{{0}, {}, {}};
  result.distances.reserve(total_count);
  result.indices.reserve(total_count);
  for (size_t query = 0; query < lists.size(); ++query) {
    for (const KeyIndexPair& neighbor : lists[query]) {
      if (excludes_self && neighbor.row == query) continue;
      result.distances.push_back(neighbor.key);
      result.indices.push_back(neighbor.row);
    }
    result.starts.push_back(static_cast<std::int64_t>(result.indices.size()));
  }
  return result;
}

}  // namespace

struct NeighborIndex::State {
  State(const Table& x, const NeighborOptions& neighbor_options, ThreadPool& thread_pool)
      : options(neighbor_options),
        owned(x, to_span(make_index_range(get_row_count(x))), &thread_pool),
        input(owned.table(), options.metric, thread_pool),
        searcher(input, get_search_parameters(options), Duplicates::keep, thread_pool) {
    if (options.metric != Metric::precomputed) return;
    require_square(input.size(), get_column_count(x));
    check_distance_values(input, thread_pool);
  }

  double estimate_search_cost(size_t query_count) const {
    return static_cast<double>(query_count) * (2e4 + 1e-3 * estimate_pass_cost(input.table())) +
           (searcher.is_indexed() ? 0 : estimate_build_cost(input.table()));
  }

  NeighborOptions options;
  OwnedTable owned;
  MetricInput input;
  KnnSearcher searcher;
};

NeighborIndex::NeighborIndex(const Table& x, const NeighborOptions& options,
                             const Context& context) {
  require(options.recall > 0 && options.recall <= 1, Parameter("recall"),
          " must be above 0 and at most 1, got ", options.recall);
  validate_device(options.device, x, options.metric);
  const Points values = get_values(x);
  const double index_bytes_per_value =
      options.metric == Metric::precomputed ? 0 : 9 + get_metric_space_bytes(options.metric);
  require_memory("the index", 230 * static_cast<double>(get_row_count(x)) +
                                  (get_element_size(values) + index_bytes_per_value) *
                                      static_cast<double>(values.rows() * values.cols()));
  ThreadPool thread_pool(context, estimate_build_cost(x));
  // `State` copies `x` before it validates the values.
  check_layout(x, thread_pool);
  thread_pool.progress().begin_stage("indexing");
  state_ = std::make_shared<const State>(x, options, thread_pool);
}

const Table& NeighborIndex::table() const {
  return state_->owned.table();
}

Points NeighborIndex::points() const {
  return get_values(table());
}

const NeighborOptions& NeighborIndex::options() const {
  return state_->options;
}

Neighbors NeighborIndex::kneighbors(std::int64_t n_neighbors, const std::optional<Table>& queries,
                                    const Context& context) const {
  const size_t count = get_row_count(queries.value_or(table()));
  const size_t max_neighbors = state_->input.size() - (queries ? 0 : 1);
  const auto k = static_cast<size_t>(n_neighbors);
  require(n_neighbors > 0, Parameter("n_neighbors"), " must be positive, got ", n_neighbors);
  require(k <= max_neighbors, Parameter("n_neighbors"), " must be at most ", max_neighbors,
          ", the number of ", queries ? "" : "other ", "training samples, got ", k);
  require_memory("the neighbor matrix", 16.0 * static_cast<double>(count * k));

  Neighbors neighbors{Matrix<double>(count, k), Matrix<std::int64_t>(count, k)};
  const NeighborHandler store_neighbors = [&](NeighborList list, size_t) {
    require_neighbor_count(list, k);
    std::copy_n(list.indices, k, neighbors.indices.row(list.query));
    std::copy_n(list.distances, k, neighbors.distances.row(list.query));
  };
  ThreadPool thread_pool(context, state_->estimate_search_cost(count));
  if (queries) {
    state_->searcher.search({*queries, options().metric, thread_pool}, k, store_neighbors,
                            thread_pool);
  } else {
    state_->searcher.search_self(k, store_neighbors, thread_pool);
  }
  return neighbors;
}

RadiusNeighbors NeighborIndex::radius_neighbors(double radius, const std::optional<Table>& queries,
                                                const Context& context) const {
  require(radius >= 0, Parameter("radius"), " must not be negative, got ", radius);
  return radius_neighbors(std::vector<double>(get_row_count(queries.value_or(table())), radius),
                          queries, context);
}

RadiusNeighbors NeighborIndex::radius_neighbors(const std::vector<double>& radius,
                                                const std::optional<Table>& queries,
                                                const Context& context) const {
  const Table x = queries.value_or(table());
  require(radius.size() == get_row_count(x), Parameter("radius"), " has ", radius.size(),
          " values for ", get_row_count(x), " queries");
  for (size_t row = 0; row < radius.size(); ++row) {
    require(radius[row] >= 0, Parameter("radius"), " must not be negative, got ", radius[row],
            " at row ", Row{row});
  }
  ThreadPool thread_pool(context, state_->estimate_search_cost(radius.size()));
  // Validated before batching, so that an error has the index of the row in `x`.
  const MetricInput input(x, options().metric, thread_pool);
  if (options().metric != Metric::precomputed)
    return concatenate_lists(search_within_radii(state_->searcher, input, radius, thread_pool),
                             !queries);
  require_column_per_sample(input, state_->input.size());
  check_distance_values(input, thread_pool);
  return concatenate_lists(select_within_radii(x, radius, thread_pool), !queries);
}

}  // namespace lowdim
