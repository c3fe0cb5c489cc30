#include "cluster/hierarchy/spanning_tree.hpp"

#include <tuple>
#include <utility>

namespace lowdim {
namespace {

constexpr Merge kNoEdge{0, 0, std::numeric_limits<double>::infinity()};

/// Ties are broken by the endpoints, so the result is independent of thread scheduling.
void update_shortest_edge(Merge& current, const Merge& edge) {
  if (std::tie(edge.height, edge.first, edge.second) <
      std::tie(current.height, current.first, current.second))
    current = edge;
}

/// Updates `shortest` for the groups at both ends of each edge (a, b) with b > a.
template <class T>
void scan_row_edges(const T* row, Index a, const std::vector<Index>& groups,
                    const double* core_distances, Merge* shortest) {
  const Index component = groups[a];
  for (Index b = a + 1, n = groups.size(); b < n; ++b) {
    Merge& other = shortest[groups[b]];
    const double bound =
        groups[b] == component ? -1 : std::max(shortest[component].height, other.height);
    if (row[b] > bound) continue;
    const double distance = std::max<double>({row[b], core_distances[a], core_distances[b]});
    if (groups[b] == component) continue;
    update_shortest_edge(shortest[component], {a, b, distance});
    update_shortest_edge(other, {a, b, distance});
  }
}

/// Returns the shortest outgoing edge of `leaf` among those known, and updates `round.outgoing`.
/// The neighbors before `cursor` are in the leaf's component.
ClusterNeighbor scan_neighbors(Index leaf, const Matrix<ClusterNeighbor>& neighbors,
                               const std::vector<double>& core_distances, Index& cursor,
                               BoruvkaRound& round) {
  const auto is_outgoing = [&](ClusterNeighbor edge) {
    return round.components[edge.slot] != round.components[leaf];
  };
  ClusterNeighbor& known = round.outgoing[leaf];
  if (known.slot != ClusterNeighbor::kNone && is_outgoing(known)) return known;
  known.slot = ClusterNeighbor::kNone;
  ClusterNeighbor best;
  const ClusterNeighbor* list = neighbors.row(leaf);
  for (size_t i = cursor; i < neighbors.cols(); ++i) {
    // No later neighbor, listed or not, is nearer than this bound.
    known.distance = std::max(known.distance, list[i].distance);
    if (is_outgoing(list[i])) {
      const double distance =
          std::max({list[i].distance, core_distances[leaf], core_distances[list[i].slot]});
      if (distance < best.distance) best = {list[i].slot, distance};
    } else if (i == cursor) {
      ++cursor;
    }
    if (best.distance <= known.distance) return known = best;
  }
  return best;
}

}  // namespace

TiledEdgeSearch::TiledEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                                 ThreadPool& thread_pool)
    : space_(space),
      leaves_(leaves),
      points_(space.copy_scaled_rows(leaves.rows, thread_pool)),
      query_rows_(thread_pool, points_.cols()),
      nearest_search_(points_.view(), space, thread_pool) {}

void TiledEdgeSearch::operator()(const std::vector<Index>& queries, BoruvkaRound& round,
                                 const NearestClusterSearch::PanelSelector& select_panels) {
  const NearestClusterSearch::Cost cost = [&](Index query, Index other, double limit,
                                              size_t worker) {
    const double core = std::max(leaves_.core_distances[query], leaves_.core_distances[other]);
    if (core > limit) return core;
    double reduced = 0;
    query_rows_[worker].load(points_.view(), query, 1);
    space_.measure_reduced_distances(query_rows_[worker], &leaves_.rows[other], 1, &reduced);
    return std::max(reduced, core);
  };
  for (Index leaf = 0; leaf < leaves_.count(); ++leaf)
    nearest_search_.set_group(leaf, round.components[leaf]);
  for (const Index leaf : queries) round.outgoing[leaf].distance = round.get_upper_bound(leaf);
  nearest_search_.search(queries, cost, round.outgoing, select_panels);
}

/// Borůvka's algorithm: in each round, every component adds its shortest outgoing edge. For most
/// leaves the kNN graph either contains their shortest outgoing edge or gives a bound that excludes
/// it.
std::vector<Merge> build_boruvka_mst(const Matrix<ClusterNeighbor>& neighbors,
                                     const std::vector<double>& core_distances,
                                     const OutgoingEdgeSearch& search, ThreadPool& thread_pool) {
  const size_t n = neighbors.rows();
  DisjointSet components(n);
  std::vector<Index> sizes(n, 1);
  std::vector<Index> cursors(n);
  std::vector<ClusterNeighbor> candidates(n);
  BoruvkaRound round{make_index_range(n), std::vector<ClusterNeighbor>(n), {}};
  for (Index leaf = 0; leaf < n; ++leaf) round.outgoing[leaf].distance = core_distances[leaf];

  std::vector<Merge> edges;
  edges.reserve(n);
  while (edges.size() + 1 < n) {
    round.shortest.assign(n, kNoEdge);
    for (Index& component : round.components) component = components.find(component);
    thread_pool.parallel_for_blocks(n, 2048, [&](Range range, size_t) {
      for (auto leaf = static_cast<Index>(range.begin); leaf < range.end; ++leaf)
        candidates[leaf] = scan_neighbors(leaf, neighbors, core_distances, cursors[leaf], round);
    });
    for (Index leaf = 0; leaf < n; ++leaf) round.update_shortest(leaf, candidates[leaf]);

    // The largest component is skipped: it is the most expensive, and the others' edges suffice.
    const auto largest_component =
        static_cast<Index>(std::max_element(sizes.begin(), sizes.end()) - sizes.begin());
    std::vector<Index> unresolved;
    for (Index leaf = 0; leaf < n; ++leaf) {
      if (round.components[leaf] != largest_component &&
          round.outgoing[leaf].distance < round.get_upper_bound(leaf))
        unresolved.push_back(leaf);
    }
    if (!unresolved.empty()) search(unresolved, round);
    for (const Index leaf : unresolved) round.update_shortest(leaf, round.outgoing[leaf]);

    const size_t previous_edge_count = edges.size();
    for (Index root = 0; root < n; ++root) {
      const Merge edge = round.shortest[root];
      if (root == largest_component || std::isinf(edge.height)) continue;
      const Index target_root = components.find(edge.second);
      const Index source_root = components.find(edge.first);
      if (!components.unite(target_root, source_root)) continue;  // a cycle of equal-length edges
      sizes[target_root] += std::exchange(sizes[source_root], 0);
      edges.push_back(edge);
    }
    thread_pool.progress().add_units(edges.size() - previous_edge_count);
    thread_pool.progress().poll();
  }
  return edges;
}

std::vector<Merge> build_boruvka_mst(Points distances, const std::vector<double>& core_distances,
                                     ThreadPool& thread_pool) {
  const size_t n = distances.rows();
  DisjointSet components(n);
  std::vector<Index> groups(n);
  std::vector<Merge> edges;
  while (edges.size() + 1 < n) {
    for (Index row = 0; row < n; ++row) groups[row] = components.find(row);
    PerWorker<std::vector<Merge>> shortest(thread_pool, n, kNoEdge);
    thread_pool.parallel_for(n, [&](size_t row, size_t worker) {
      distances.visit([&](auto view) {
        scan_row_edges(view.row(row), row, groups, core_distances.data(), shortest[worker].data());
      });
    });
    for (Index root = 0; root < n; ++root) {
      Merge edge = kNoEdge;
      for (size_t worker = 0; worker < thread_pool.size(); ++worker)
        update_shortest_edge(edge, shortest[worker][root]);
      if (!components.unite(edge.first, edge.second)) continue;
      edges.push_back(edge);
      thread_pool.progress().add_units(1);
    }
  }
  return edges;
}

}  // namespace lowdim
