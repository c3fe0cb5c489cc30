#include "gpu/neighbors/knn_graph.hpp"

#include "gpu/neighbors/search.hpp"
#include "gpu/runtime/launch.hpp"
#include "neighbors/index/sample_subset.hpp"

namespace lowdim::gpu {
namespace {

/// The consecutive vertices of a group of duplicates.
struct alignas(8) Members {
  /// The number of a member's neighbors that are other members.
  LOWDIM_DEVICE Index get_duplicate_count(size_t k) const {
    return std::min<size_t>(end - begin - 1, k);
  }

  Index begin;
  Index end;
};

Buffer<Members> locate_groups(const DeviceGraph& graph, const DuplicateGroups& groups) {
  Stream& stream = graph.stream();
  const Buffer<Index> group_indices(stream, groups.group_indices);
  Buffer<Members> members(stream, groups.size());
  launch(stream, graph.size(),
         [n = graph.size(), order = graph.view().order, groups = group_indices.data(),
          members = members.data()] LOWDIM_DEVICE(Index vertex) {
           const Index group = groups[order[vertex]];
           if (vertex == 0 || groups[order[vertex - 1]] != group) members[group].begin = vertex;
           if (vertex + 1 == n || groups[order[vertex + 1]] != group)
             members[group].end = vertex + 1;
         });
  return members;
}

/// The rows of a batch of search results, in which each group also finds itself.
struct GroupNeighbors {
  /// The offset in `batch` of the group's `rank`-th nearest other group.
  LOWDIM_DEVICE size_t get_offset(Index query, Index rank) const {
    // The group itself is first, unless others at distance 0 have lower indices.
    const size_t offset = query * found_count + rank;
    const bool precedes_self =
        batch.reduced_distances[offset] == 0 && batch.indices[offset] < batch.rows[query];
    return precedes_self ? offset : offset + 1;
  }

  NeighborBatch batch;
  size_t found_count;
  DevicePointer<const Members> members;
};

/// Lists each group's other members at distance 0, and then its nearest other groups.
void list_distances(Stream& stream, const MetricSpace& space, GroupNeighbors neighbors,
                    const WeightBatch& lists, GraphView<const Edge> graph,
                    DevicePointer<double> spacings) {
  const auto k = static_cast<Index>(lists.k);
  const auto other_count = static_cast<Index>(neighbors.found_count - 1);
  const auto get_distance = [=, is_quadratic = space.is_quadratic(),
                             factor = space.get_pairwise_scale()] LOWDIM_DEVICE(Index query,
                                                                                Index rank) {
    const double reduced = neighbors.batch.reduced_distances[neighbors.get_offset(query, rank)];
    return factor * (is_quadratic ? reduced : std::sqrt(reduced));
  };
  launch(stream, lists.list_count * k, [=] LOWDIM_DEVICE(Index index) {
    const Index query = index / k;
    const Index slot = index % k;
    const Index duplicate_count =
        neighbors.members[neighbors.batch.rows[query]].get_duplicate_count(k);
    const Index count = std::min(duplicate_count + other_count, k);
    lists.distances[index] =
        slot >= duplicate_count && slot < count ? get_distance(query, slot - duplicate_count) : 0;
    if (slot == 0) lists.counts[query] = count;
  });
  launch(stream, lists.list_count, [=] LOWDIM_DEVICE(Index query) {
    double distances[kSpacingNeighbors] = {};
    LOWDIM_UNROLL
    for (Index rank = 0; rank < kSpacingNeighbors; ++rank)
      distances[rank] = rank < other_count ? get_distance(query, rank) : 0;
    const double spacing = compute_spacing({query, other_count, nullptr, distances});
    const Members members = neighbors.members[neighbors.batch.rows[query]];
    for (Index vertex = members.begin; vertex < members.end; ++vertex)
      spacings[graph.order[vertex]] = spacing;
  });
}

void store_edges(Stream& stream, GroupNeighbors neighbors, const WeightBatch& lists,
                 DevicePointer<Edge> edges) {
  const auto k = static_cast<Index>(lists.k);
  launch(stream, lists.list_count * k, [=] LOWDIM_DEVICE(Index index) {
    const Index query = index / k;
    const Index slot = index % k;
    const Members members = neighbors.members[neighbors.batch.rows[query]];
    const Index duplicate_count = members.get_duplicate_count(k);
    const bool is_padding = slot >= lists.counts[query];
    const Index other =
        slot < duplicate_count || is_padding
            ? members.begin + slot
            : neighbors
                  .members[neighbors.batch
                               .indices[neighbors.get_offset(query, slot - duplicate_count)]]
                  .begin;
    for (Index vertex = members.begin; vertex < members.end; ++vertex) {
      const Index target = slot < duplicate_count && other >= vertex ? other + 1 : other;
      edges[size_t{vertex} * k + slot] =
          is_padding ? Edge{vertex, 0} : Edge{target, lists.weights[index]};
    }
  });
}

}  // namespace

DirectedGraph build_knn_graph(const MetricInput& input, size_t k,
                              const SearchParameters& parameters,
                              const WeightLauncher& compute_weights, ThreadPool& thread_pool) {
  Progress& progress = thread_pool.progress();
  progress.begin_stage("indexing");
  const DuplicateGroups groups = group_duplicates(input, Duplicates::collapse, thread_pool);
  const SampleSubset unique_samples(*input.space(), groups.first_rows, thread_pool);
  // Declared first, since its stream must outlive the buffers.
  DirectedGraph result{std::make_unique<DeviceGraph>(k), {}, {}};
  Stream& stream = result.graph->stream();
  const InvertedFile file = build_inverted_file(stream, unique_samples.space(), progress);
  std::vector<Index> order = file.cells.items.download();
  result.graph->set_order(groups.has_duplicates() ? groups.expand_groups(order) : std::move(order));
  result.edges = Buffer<Edge>(stream, input.size() * k);

  const Buffer<Members> members = locate_groups(*result.graph, groups);
  Buffer<double> spacings(stream, input.size());
  const size_t found_count = std::min(k + 1, groups.size());
  const BatchHandler add_edges = [&](const NeighborBatch& batch) {
    const size_t count = batch.query_count;
    Buffer<Index> counts(stream, count);
    Buffer<double> distances(stream, count * k);
    Buffer<float> weights(stream, count * k);
    const WeightBatch lists{count, k, counts.data(), distances.data(), weights.data()};
    const GroupNeighbors neighbors{batch, found_count, members.data()};
    list_distances(stream, *input.space(), neighbors, lists, result.graph->view(), spacings.data());
    compute_weights(stream, lists);
    store_edges(stream, neighbors, lists, result.edges.data());
  };
  search_file(stream, file, file.samples, file.cells.items, found_count, parameters, add_edges,
              progress);
  result.spacings = {spacings.download(),
                     static_cast<std::int64_t>(std::min(k, kSpacingNeighbors))};
  return result;
}

void check_graph_memory(std::string_view description, Points samples, size_t k,
                        double engine_bytes) {
  const auto n = static_cast<double>(samples.rows());
  const double edge_count = n * static_cast<double>(k);
  const double search_bytes = 8 * edge_count + estimate_file_bytes(samples) +
                              estimate_search_bytes(samples, samples.rows(), k + 1);
  // Reading the whole graph takes a compact copy of it, as large as itself.
  const double graph_bytes = 16 * edge_count;
  require_device_memory(description,
                        32 * n + std::max(search_bytes, 2 * graph_bytes + engine_bytes));
  constexpr double kMaxEdgeCount = 0x1p31 - 1;
  require(edge_count <= kMaxEdgeCount, description, " has ", edge_count,
          " edges, but the cuda device takes at most ", kMaxEdgeCount);
}

}  // namespace lowdim::gpu
