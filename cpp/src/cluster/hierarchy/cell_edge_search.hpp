#pragma once

#include "cluster/hierarchy/spanning_tree.hpp"

namespace lowdim {

/// An `OutgoingEdgeSearch` for many dimensions: the tiled search, pruned by bounds on cells.
///
/// Once a separate cluster is one component, its kNN lists have no outgoing edge, so all its
/// samples become queries in every later round. The components of the first such round are the
/// cells, and a query skips each cell that is farther than its component's shortest edge.
///
/// One lower bound is the distance to the cell's bounding ball. In many dimensions that ball is far
/// wider than the cell's extent in any one direction. So for `l2`, let a be the center of the query
/// q's cell, b that of the other cell, and f(x) = |x - b|² - |x - a|². Since f is affine, the
/// second bound is |q - y| ≥ (f(q) - f(y)) / (2 |a - b|).
class CellEdgeSearch {
 public:
  /// The arguments must outlive it.
  CellEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                 ThreadPool& thread_pool);
  void operator()(const std::vector<Index>& queries, BoruvkaRound& round);

 private:
  struct Workspace {
    std::vector<double> query_points;
    std::vector<double> bounds;
    std::vector<std::uint64_t> cell_masks;
    std::vector<std::uint64_t> panel_masks;
  };

  struct HalfSpace {
    /// The maximum of f over the cell.
    double extent;
    /// 1 / (2 |a - b|), or 0 if the centers are equal.
    double slope;
  };

  void build_cells(const std::vector<Index>& components);
  void build_half_spaces(const std::vector<std::vector<Index>>& members,
                         MatrixView<double> centers);
  /// The distance from each of `leaves` to each cell's center, valid until the next call.
  double* compute_center_distances(const Index* leaves, size_t count, size_t worker);
  /// For each query and then each cell, a lower bound on their outgoing edges' reduced lengths.
  const double* compute_bounds(const Index* queries, size_t count, const BoruvkaRound& round,
                               size_t worker);
  /// Raises the queries' lower bounds in `round`. Returns, for each component, the query that is
  /// nearest to another cell, which is likely to have a short edge.
  std::vector<Index> bound_queries(const std::vector<Index>& queries, BoruvkaRound& round);
  const std::uint64_t* select_panels(const Index* queries, size_t count, const BoruvkaRound& round,
                                     size_t worker);

  const UniqueSampleGraph& leaves_;
  ThreadPool& thread_pool_;
  Norm norm_;
  TiledEdgeSearch tiled_search_;
  PerWorker<Workspace> workspaces_;

  std::vector<Index> cell_of_;
  /// For each cell: one of its leaves, and its ball.
  std::vector<Index> cell_leaves_;
  Panels<double> centers_;
  std::vector<double> radii_;
  /// By the query's cell and then the other cell. It is empty if the second bound is not used.
  Matrix<HalfSpace> half_spaces_;
  /// For each panel: the cells of its leaves. Outliers, which would inflate a ball, are in no cell,
  /// and are bounded by their minimum core distance.
  std::vector<std::vector<Index>> panel_cells_;
  std::vector<double> min_outlier_cores_;
};

}  // namespace lowdim
