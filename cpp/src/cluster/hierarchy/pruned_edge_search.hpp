#pragma once

#include <optional>

#include "cluster/hierarchy/cell_edge_search.hpp"
#include "cluster/hierarchy/component_kd_tree.hpp"

namespace lowdim {

/// An `OutgoingEdgeSearch` that chooses between the k-d tree and the cell search in each round.
///
/// The tree is faster whenever bounding boxes exclude nearly all samples, as with a dominant
/// feature or a low intrinsic dimension. That is estimated on the panels of the leaves' locality
/// order.
class PrunedEdgeSearch {
 public:
  /// The arguments must outlive it.
  PrunedEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                   ThreadPool& thread_pool);
  void operator()(const std::vector<Index>& queries, BoruvkaRound& round);

 private:
  /// The number of panels whose box may hold the shortest outgoing edge of `query`.
  size_t count_near_panels(Index query, const BoruvkaRound& round) const;
  /// Replaces the lengths of the tree's edges by those of the cell search, which rounds
  /// differently.
  void remeasure_edges(const std::vector<Index>& queries, BoruvkaRound& round) const;
  bool should_use_kd_tree(const std::vector<Index>& queries, const BoruvkaRound& round) const;

  const MetricSpace& space_;
  const UniqueSampleGraph& leaves_;
  ThreadPool& thread_pool_;
  /// The bounding box of each panel's scaled samples.
  Matrix<double> minima_;
  Matrix<double> maxima_;
  /// At most one exists at a time, since each has a copy of the samples.
  std::optional<ComponentKdTree> kd_tree_;
  std::optional<CellEdgeSearch> cell_search_;
};

}  // namespace lowdim
