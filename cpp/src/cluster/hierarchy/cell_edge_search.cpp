#include "cluster/hierarchy/cell_edge_search.hpp"

#include <map>

#include "distance/ordering.hpp"

namespace lowdim {
namespace {

/// Cells are built if at least this fraction of the leaves are queries.
constexpr double kMinQueryFraction = 1.0 / 16;
/// An outlier is farther from its cell's center than this multiple of the mean.
constexpr double kOutlierRatio = 2;
/// Covers the rounding error of a float64 distance.
constexpr double kRoundingMargin = 1e-9;
/// Keeps the memory of the half-spaces, one for each pair of cells, linear in the leaves.
constexpr size_t kMaxHalfSpacesPerLeaf = 16;

/// A lower bound on `minuend`² - `subtrahend`², for two rounded distances.
double subtract_squares(double minuend, double subtrahend) {
  return minuend * minuend * (1 - kRoundingMargin) -
         subtrahend * subtrahend * (1 + kRoundingMargin);
}

}  // namespace

CellEdgeSearch::CellEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                               ThreadPool& thread_pool)
    : leaves_(leaves),
      thread_pool_(thread_pool),
      norm_(space.norm()),
      tiled_search_(space, leaves, thread_pool),
      workspaces_(thread_pool) {}

void CellEdgeSearch::build_cells(const std::vector<Index>& components) {
  const MatrixView<double> points = tiled_search_.points();
  std::vector<Index> roots;
  cell_of_.resize(points.rows);
  for (Index leaf = 0; leaf < points.rows; ++leaf) {
    if (components[leaf] != leaf) continue;
    cell_of_[leaf] = roots.size();
    roots.push_back(leaf);
  }
  // With more cells, testing the balls would cost about as much as scanning the panels.
  if (roots.size() > points.rows / kPanel) return;
  cell_leaves_ = std::move(roots);
  std::vector<double> sizes(cell_leaves_.size());
  for (Index leaf = 0; leaf < points.rows; ++leaf)
    ++sizes[cell_of_[leaf] = cell_of_[components[leaf]]];
  Matrix<double> centers = make_filled_matrix(sizes.size(), points.cols, 0.0);
  for (Index leaf = 0; leaf < points.rows; ++leaf)
    axpy(1 / sizes[cell_of_[leaf]], points.row(leaf), points.cols, centers.row(cell_of_[leaf]));
  centers_ = pack_rows(centers.view(), thread_pool_);

  std::vector<double> lengths(points.rows);
  thread_pool_.parallel_for_blocks(points.rows, 1024, [&](Range range, size_t) {
    ScaledRow center(points.cols);
    for (auto leaf = static_cast<Index>(range.begin); leaf < range.end; ++leaf) {
      center.load(centers.view(), cell_of_[leaf], 1);
      compute_reduced_distances(points, 1.0, norm_, center, &leaf, 1, &lengths[leaf]);
      if (norm_ == Norm::l2) lengths[leaf] = std::sqrt(lengths[leaf]);
    }
  });
  std::vector<double> mean_lengths(sizes.size());
  for (Index leaf = 0; leaf < points.rows; ++leaf)
    mean_lengths[cell_of_[leaf]] += lengths[leaf] / sizes[cell_of_[leaf]];
  radii_.resize(sizes.size());
  panel_cells_.resize(ceil_div(points.rows, kPanel));
  min_outlier_cores_.assign(panel_cells_.size(), kInfinity<double>);
  std::vector<std::vector<Index>> members(sizes.size());
  for (Index leaf = 0; leaf < points.rows; ++leaf) {
    const Index cell = cell_of_[leaf];
    if (lengths[leaf] > kOutlierRatio * mean_lengths[cell]) {
      double& minimum = min_outlier_cores_[leaf / kPanel];
      minimum = std::min(minimum, leaves_.core_distances[leaf]);
      continue;
    }
    members[cell].push_back(leaf);
    radii_[cell] = std::max(radii_[cell], lengths[leaf] * (1 + kRoundingMargin));
    std::vector<Index>& cells = panel_cells_[leaf / kPanel];
    if (std::find(cells.begin(), cells.end(), cell) == cells.end()) cells.push_back(cell);
  }
  if (norm_ == Norm::l2 && members.size() * members.size() <= kMaxHalfSpacesPerLeaf * points.rows)
    build_half_spaces(members, centers.view());
}

void CellEdgeSearch::build_half_spaces(const std::vector<std::vector<Index>>& members,
                                       MatrixView<double> centers) {
  const size_t cell_count = members.size();
  half_spaces_ = Matrix<HalfSpace>(cell_count, cell_count);
  thread_pool_.parallel_for(cell_count, [&](size_t cell, size_t worker) {
    const std::vector<Index>& leaves = members[cell];
    std::vector<double> extents(cell_count, -kInfinity<double>);
    for (size_t first = 0; first < leaves.size(); first += kPanel) {
      const size_t count = std::min(kPanel, leaves.size() - first);
      const double* distances = compute_center_distances(&leaves[first], count, worker);
      for (size_t i = 0; i < count; ++i, distances += cell_count) {
        for (size_t other = 0; other < cell_count; ++other)
          extents[other] =
              std::max(extents[other], -subtract_squares(distances[other], distances[cell]));
      }
    }
    std::vector<double> lengths(cell_count);
    compute_pairwise(PairwiseOp::l2, MatrixView<double>{centers.row(cell), 1, centers.cols},
                     centers_, {0, cell_count}, lengths.data());
    for (size_t other = 0; other < cell_count; ++other) {
      const double slope = lengths[other] > 0 ? (0.5 - kRoundingMargin) / lengths[other] : 0;
      half_spaces_.row(other)[cell] = {extents[other], slope};
    }
  });
}

double* CellEdgeSearch::compute_center_distances(const Index* leaves, size_t count, size_t worker) {
  const MatrixView<double> points = tiled_search_.points();
  Workspace& workspace = workspaces_[worker];
  workspace.query_points.resize(count * points.cols);
  workspace.bounds.resize(count * radii_.size());
  for (size_t i = 0; i < count; ++i)
    std::copy_n(points.row(leaves[i]), points.cols, &workspace.query_points[i * points.cols]);
  compute_pairwise(norm_ == Norm::l2 ? PairwiseOp::l2 : PairwiseOp::l1,
                   MatrixView<double>{workspace.query_points.data(), count, points.cols}, centers_,
                   {0, radii_.size()}, workspace.bounds.data());
  return workspace.bounds.data();
}

const double* CellEdgeSearch::compute_bounds(const Index* queries, size_t count,
                                             const BoruvkaRound& round, size_t worker) {
  const size_t cell_count = radii_.size();
  double* const all_bounds = compute_center_distances(queries, count, worker);
  // Poincaré weights are at least 1, so the unweighted bound holds for that metric too.
  for (size_t i = 0; i < count; ++i) {
    double* bounds = all_bounds + i * cell_count;
    const Index component = round.components[queries[i]];
    const Index query_cell = cell_of_[queries[i]];
    const double center_distance = bounds[query_cell];
    const HalfSpace* half_spaces = half_spaces_.rows() > 0 ? half_spaces_.row(query_cell) : nullptr;
    for (size_t cell = 0; cell < cell_count; ++cell) {
      double length = std::max(bounds[cell] * (1 - kRoundingMargin) - radii_[cell], 0.0);
      if (half_spaces != nullptr) {
        const auto [extent, slope] = half_spaces[cell];
        length =
            std::max(length, (subtract_squares(bounds[cell], center_distance) - extent) * slope);
      }
      bounds[cell] = round.components[cell_leaves_[cell]] == component ? kInfinity<double>
                     : norm_ == Norm::l2                               ? length * length
                                                                       : length;
    }
  }
  return all_bounds;
}

std::vector<Index> CellEdgeSearch::bound_queries(const std::vector<Index>& queries,
                                                 BoruvkaRound& round) {
  std::vector<double> min_bounds(queries.size());
  thread_pool_.parallel_for_blocks(queries.size(), kPanel, [&](Range range, size_t worker) {
    const double* bounds = compute_bounds(&queries[range.begin], range.size(), round, worker);
    for (size_t i = range.begin; i < range.end; ++i, bounds += radii_.size())
      min_bounds[i] = *std::min_element(bounds, bounds + radii_.size());
  });
  const double outlier_bound =
      *std::min_element(min_outlier_cores_.begin(), min_outlier_cores_.end());
  std::map<Index, KeyIndexPair> best_by_component;
  for (size_t i = 0; i < queries.size(); ++i) {
    double& lower_bound = round.outgoing[queries[i]].distance;
    lower_bound = std::max(lower_bound, std::min(min_bounds[i], outlier_bound));
    if (lower_bound >= round.get_upper_bound(queries[i])) continue;
    const KeyIndexPair candidate{min_bounds[i], queries[i]};
    KeyIndexPair& best =
        best_by_component.try_emplace(round.components[candidate.row], candidate).first->second;
    best = std::min(best, candidate);
  }
  std::vector<Index> seeds;
  seeds.reserve(best_by_component.size());
  for (const auto& entry : best_by_component) seeds.push_back(entry.second.row);
  std::sort(seeds.begin(), seeds.end());
  return seeds;
}

const std::uint64_t* CellEdgeSearch::select_panels(const Index* queries, size_t count,
                                                   const BoruvkaRound& round, size_t worker) {
  const double* bounds = compute_bounds(queries, count, round, worker);
  Workspace& workspace = workspaces_[worker];
  workspace.cell_masks.assign(radii_.size(), 0);
  double max_upper_bound = 0;
  for (size_t i = 0; i < count; ++i, bounds += radii_.size()) {
    const double upper_bound = round.get_upper_bound(queries[i]);
    max_upper_bound = std::max(max_upper_bound, upper_bound);
    for (size_t cell = 0; cell < radii_.size(); ++cell)
      workspace.cell_masks[cell] |= std::uint64_t{bounds[cell] < upper_bound} << i;
  }
  const std::uint64_t all_queries = ~std::uint64_t{0} >> (64 - count);
  workspace.panel_masks.resize(panel_cells_.size());
  for (size_t panel = 0; panel < panel_cells_.size(); ++panel) {
    std::uint64_t mask = min_outlier_cores_[panel] < max_upper_bound ? all_queries : 0;
    for (const Index cell : panel_cells_[panel]) mask |= workspace.cell_masks[cell];
    workspace.panel_masks[panel] = mask;
  }
  return workspace.panel_masks.data();
}

void CellEdgeSearch::operator()(const std::vector<Index>& queries, BoruvkaRound& round) {
  if (radii_.empty() && static_cast<double>(queries.size()) >=
                            kMinQueryFraction * static_cast<double>(leaves_.count()))
    build_cells(round.components);
  if (radii_.empty()) return tiled_search_(queries, round);

  const NearestClusterSearch::PanelSelector selector = [&](const Index* block, size_t count,
                                                           size_t worker) {
    return select_panels(block, count, round, worker);
  };
  const std::vector<Index> seeds = bound_queries(queries, round);
  tiled_search_(seeds, round, selector);
  for (const Index seed : seeds) round.update_shortest(seed, round.outgoing[seed]);
  std::vector<Index> remaining;
  for (const Index query : queries) {
    if (round.outgoing[query].distance < round.get_upper_bound(query)) remaining.push_back(query);
  }
  tiled_search_(remaining, round, selector);
}

}  // namespace lowdim
