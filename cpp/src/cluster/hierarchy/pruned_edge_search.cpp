#include "cluster/hierarchy/pruned_edge_search.hpp"

#include "base/random.hpp"
#include "distance/ordering.hpp"

namespace lowdim {
namespace {

constexpr size_t kMaxProbeCount = 16;
// Costs are relative to the cell search's for one query and one panel.
/// The k-d tree's cost for each near panel, with the nodes above it.
constexpr double kKdPanelCost = 40;
/// The cost of constructing either search, for each panel.
constexpr double kConstructionCost = 500;

}  // namespace

PrunedEdgeSearch::PrunedEdgeSearch(const MetricSpace& space, const UniqueSampleGraph& leaves,
                                   ThreadPool& thread_pool)
    : space_(space),
      leaves_(leaves),
      thread_pool_(thread_pool),
      minima_(ceil_div(leaves.count(), kPanel), space.points().cols()),
      maxima_(minima_.rows(), minima_.cols()) {
  PerWorker<ScaledRow> samples(thread_pool, minima_.cols());
  thread_pool.parallel_for_blocks(leaves.count(), kPanel, [&](Range slots, size_t worker) {
    double* minima = minima_.row(slots.begin / kPanel);
    double* maxima = maxima_.row(slots.begin / kPanel);
    scale_row(space.points(), leaves.rows[slots.begin], space.scale(), minima);
    std::copy_n(minima, minima_.cols(), maxima);
    for (size_t slot = slots.begin + 1; slot < slots.end; ++slot) {
      samples[worker].load(space.points(), leaves.rows[slot], space.scale());
      const double* sample = samples[worker].data();
      for (size_t col = 0; col < minima_.cols(); ++col) {
        minima[col] = std::min(minima[col], sample[col]);
        maxima[col] = std::max(maxima[col], sample[col]);
      }
    }
  });
}

size_t PrunedEdgeSearch::count_near_panels(Index query, const BoruvkaRound& round) const {
  ScaledRow point(minima_.cols());
  point.load(space_.points(), leaves_.rows[query], space_.scale());
  const bool is_l2 = space_.norm() == Norm::l2;
  const double query_weight = space_.get_weight(leaves_.rows[query]);
  // A panel's component and Poincaré weight are estimated by those of its first leaf.
  std::vector<KeyIndexPair> box_distances;
  for (size_t panel = 0; panel < minima_.rows(); ++panel) {
    if (round.components[panel * kPanel] == round.components[query]) continue;
    const double* minima = minima_.row(panel);
    const double* maxima = maxima_.row(panel);
    double sum = 0;
    for (size_t col = 0; col < minima_.cols(); ++col) {
      const double value = point.data()[col];
      const double difference =
          std::abs(std::min(std::max(value, minima[col]), maxima[col]) - value);
      sum += is_l2 ? difference * difference : difference;
    }
    const Index row = leaves_.rows[panel * kPanel];
    box_distances.push_back({sum * query_weight * space_.get_weight(row), row});
  }
  if (box_distances.empty()) return 0;
  // A component without a known outgoing edge has no upper bound, but its search soon finds one.
  double radius = 0;
  const Index near_row = std::min_element(box_distances.begin(), box_distances.end())->row;
  space_.measure_reduced_distances(point, &near_row, 1, &radius);
  radius = std::min(radius, round.get_upper_bound(query));
  return std::count_if(box_distances.begin(), box_distances.end(),
                       [&](KeyIndexPair box) { return box.key < radius; });
}

void PrunedEdgeSearch::remeasure_edges(const std::vector<Index>& queries,
                                       BoruvkaRound& round) const {
  thread_pool_.parallel_for_blocks(queries.size(), 256, [&](Range range, size_t) {
    ScaledRow point(minima_.cols());
    for (size_t i = range.begin; i < range.end; ++i) {
      const Index query = queries[i];
      auto& [other, length] = round.outgoing[query];
      if (other == ClusterNeighbor::kNone) continue;
      point.load(space_.points(), leaves_.rows[query], space_.scale());
      space_.measure_reduced_distances(point, &leaves_.rows[other], 1, &length);
      length = std::max({length, leaves_.core_distances[query], leaves_.core_distances[other]});
    }
  });
}

bool PrunedEdgeSearch::should_use_kd_tree(const std::vector<Index>& queries,
                                          const BoruvkaRound& round) const {
  const auto query_count = static_cast<double>(queries.size());
  if (cell_search_ && query_count < kConstructionCost) return false;
  const size_t probe_count = std::min(kMaxProbeCount, queries.size());
  const double near_panel_count =
      thread_pool_.parallel_sum(probe_count, 1, [&](Range probe, size_t) {
        const Index query =
            queries[draw_stratified_index(probe.begin, probe_count, queries.size())];
        return static_cast<double>(count_near_panels(query, round));
      });
  // Both are for each panel.
  const double kd_cost = query_count * kKdPanelCost * near_panel_count /
                         static_cast<double>(probe_count * minima_.rows());
  return kd_cost + (kd_tree_ ? 0 : kConstructionCost) <
         query_count + (cell_search_ ? 0 : kConstructionCost);
}

void PrunedEdgeSearch::operator()(const std::vector<Index>& queries, BoruvkaRound& round) {
  if (should_use_kd_tree(queries, round)) {
    cell_search_.reset();
    (kd_tree_ ? *kd_tree_ : kd_tree_.emplace(space_, leaves_, thread_pool_))(queries, round);
    remeasure_edges(queries, round);
  } else {
    kd_tree_.reset();
    (cell_search_ ? *cell_search_ : cell_search_.emplace(space_, leaves_, thread_pool_))(queries,
                                                                                         round);
  }
}

}  // namespace lowdim
