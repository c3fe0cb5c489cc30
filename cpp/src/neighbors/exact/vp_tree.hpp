#pragma once

#include "neighbors/common/candidate_list.hpp"

namespace lowdim {

/// A vantage-point tree (Yianilos, 1993) whose leaves are panels of float64 samples.
///
/// Its shells are Euclidean even in the Poincaré ball, since those prune far better near the
/// boundary. Each subtree's minimum weight converts them to bounds on the reduced distance.
class VpTree final : public KnnIndex {
 public:
  VpTree(const MetricSpace& space, ThreadPool& thread_pool);
  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const override;
  const std::vector<Index>& locality_order() const override { return order_; }

  /// A node covers a range of panels. Its index is that of the panel at which it splits the range.
  struct Nodes {
    Norm norm;
    bool weighted;
    size_t cols;
    size_t panel_count;
    /// For each node: the minimum and maximum distance from its vantage point to its inner subtree,
    /// the same for its outer subtree, the square root of each subtree's minimum weight, and the
    /// vantage point.
    Matrix<double> shells;
    /// Each panel's features, followed by its weights if `weighted`.
    Matrix<double> panels;
    /// Each panel's sample indices. The last panel is padded with infinitely distant points.
    Matrix<Index> rows;
  };
  static constexpr size_t kShellBounds = 6;
  static constexpr size_t get_split_panel(Range panels) { return (panels.begin + panels.end) / 2; }

 private:
  std::vector<Index> order_by_leaf(const MetricSpace& queries, ThreadPool& thread_pool) const;

  Nodes nodes_;
  std::vector<Index> order_;
};

/// Appends to `list` every sample that may be a nearest neighbor of `point`, whose index is
/// `query`.
extern const Kernel<void(const VpTree::Nodes& nodes, const double* point, double weight,
                         Index query, CandidateList& list, Reranker& reranker)>
    search_vp_tree;

/// The panel that a search from `point` visits first.
extern const Kernel<size_t(const VpTree::Nodes& nodes, const double* point)> find_first_vp_leaf;

}  // namespace lowdim
