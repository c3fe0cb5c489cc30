#pragma once

#include <functional>

#include "cluster/hierarchy/leaves.hpp"
#include "cluster/hierarchy/nearest_cluster_search.hpp"

// Minimum spanning trees under the mutual reachability distance, max(core(a), core(b), d(a, b)).
// Single linkage is the case in which every core distance is 0.
namespace lowdim {

/// The state of one round of Borůvka's algorithm. Each array has an entry for each leaf.
struct BoruvkaRound {
  /// The root of the leaf's component.
  std::vector<Index> components;
  /// The leaf's shortest edge to another component if known, otherwise a lower bound on its length.
  std::vector<ClusterNeighbor> outgoing;
  /// For a root, the shortest outgoing edge of its component found so far.
  std::vector<Merge> shortest;

  double get_upper_bound(Index leaf) const { return shortest[components[leaf]].height; }
  /// Keeps `candidate`, an edge from `leaf`, if it is the shortest of its component so far.
  void update_shortest(Index leaf, ClusterNeighbor candidate) {
    if (candidate.slot != ClusterNeighbor::kNone && candidate.distance < get_upper_bound(leaf))
      shortest[components[leaf]] = {leaf, candidate.slot, candidate.distance};
  }
};

/// For each of `queries`, which are in ascending order, sets `round.outgoing` to the shortest
/// outgoing edge, or to a lower bound that is not below a known outgoing edge of its component.
using OutgoingEdgeSearch =
    std::function<void(const std::vector<Index>& queries, BoruvkaRound& round)>;

/// An exhaustive `OutgoingEdgeSearch` with the float32 tile kernel, for any metric except
/// Chebyshev.
class TiledEdgeSearch {
 public:
  /// The arguments must outlive it.
  TiledEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                  ThreadPool& thread_pool);
  void operator()(const std::vector<Index>& queries, BoruvkaRound& round,
                  const NearestClusterSearch::PanelSelector& select_panels = {});
  /// The scaled samples, by slot.
  MatrixView<double> points() const { return points_.view(); }

 private:
  const MetricSpace& space_;
  const UniqueSampleGraph& leaves_;
  Matrix<double> points_;
  PerWorker<ScaledRow> query_rows_;
  NearestClusterSearch nearest_search_;
};

/// The edges by leaf slot, in the units of `neighbors`, which has each leaf's nearest neighbors.
std::vector<Merge> build_boruvka_mst(const Matrix<ClusterNeighbor>& neighbors,
                                     const std::vector<double>& core_distances,
                                     const OutgoingEdgeSearch& search, ThreadPool& thread_pool);

/// The edges by sample index, from the upper triangle of a distance matrix. `core_distances` must
/// not be negative.
std::vector<Merge> build_boruvka_mst(Points distances, const std::vector<double>& core_distances,
                                     ThreadPool& thread_pool);

}  // namespace lowdim
