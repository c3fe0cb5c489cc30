#pragma once

#include "cluster/hierarchy/spanning_tree.hpp"

namespace lowdim {

/// An `OutgoingEdgeSearch` for few dimensions: a k-d tree that skips each subtree whose samples are
/// all in the query's component (March, Ram and Gray, 2010). Its leaf nodes are float64 panels.
class ComponentKdTree {
 public:
  /// `thread_pool` must outlive it.
  ComponentKdTree(const MetricSpace& space, const UniqueSampleGraph& leaves,
                  ThreadPool& thread_pool);
  void operator()(const std::vector<Index>& queries, BoruvkaRound& round);

  static constexpr Index kMixedComponents = ClusterNeighbor::kNone;

  struct Node {
    /// The children are adjacent. 0 in a leaf node, whose samples are in `first_panel`.
    Index first_child = 0;
    Index first_panel = 0;
    /// The component of all its samples, or `kMixedComponents`.
    Index component = kMixedComponents;
    /// A lower bound on its samples' outgoing edges.
    double min_outgoing = 0;
    /// Its samples' minimum Poincaré weight, or 1.
    double min_weight = 1;
  };

  /// The rows of a panel that follow the features.
  enum PanelRow : size_t { kWeightRow, kCoreRow, kComponentRow, kExtraRowCount };

  struct Layout {
    Norm norm;
    size_t cols;
    /// Node 0 is the root, and each node precedes its children.
    std::vector<Node> nodes;
    /// For each pair of siblings and each feature: their two minima, then their two maxima.
    Matrix<double> boxes;
    /// Feature-major. The last panel is padded with its last sample.
    Matrix<double> panels;
    /// The slot at each position, which is `kPanel` times the panel plus the lane.
    std::vector<Index> slots;
  };

 private:
  void compute_boxes();
  void update_components(const BoruvkaRound& round);

  ThreadPool& thread_pool_;
  Layout layout_;
  std::vector<Index> position_of_;
};

/// Returns the shortest outgoing edge of the sample at `position` if it is below `upper_bound`, and
/// otherwise a lower bound on its length. `lower_bound` must be at least its core distance.
/// `point` is a buffer for the sample's features.
extern const Kernel<ClusterNeighbor(const ComponentKdTree::Layout& tree, size_t position,
                                    double lower_bound, double upper_bound, double* point)>
    search_component_kd_tree;

}  // namespace lowdim
