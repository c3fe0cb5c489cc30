#include "cluster/hierarchy/nearest_cluster_search.hpp"

#include "base/validation.hpp"
#include "matrix/columns.hpp"

namespace lowdim {
namespace {

/// The t in (d - e)² ≥ (1 - t) d² - e² / t, which splits a pair's rounding error e into per-item
/// terms.
constexpr float kErrorSplit = 1e-4F;

}  // namespace

NearestClusterSearch::NearestClusterSearch(MatrixView<double> points, const MetricSpace& space,
                                           ThreadPool& thread_pool)
    : points_(points),
      thread_pool_(thread_pool),
      feature_order_(make_index_range(points.cols)),
      transform_(points, 1, validate_and_get_max_abs("X", points, thread_pool)),
      position_of_(make_index_range(points.rows)) {
  const std::vector<double> squares =
      summarize_columns(points, nullptr, false, thread_pool).squares;
  std::sort(feature_order_.begin(), feature_order_.end(),
            [&](Index a, Index b) { return std::tie(squares[b], a) < std::tie(squares[a], b); });
  const size_t prefix_length = points.cols / 4;
  double prefix_excess = 0;
  for (size_t i = 0; i < points.cols; ++i)
    prefix_excess += squares[feature_order_[i]] * (i < prefix_length ? 1 : -1);

  const Norm norm = space.norm();
  const double factor = transform_.factor() * (norm == Norm::l2 ? transform_.factor() : 1);
  const size_t lane_count = round_up(points.rows, kPanel);
  items_ = {norm,
            space.poincare_points() != nullptr,
            factor * (1 + 2 * (kErrorSplit + Float32Transform::get_sum_error_bound(points.cols))),
            prefix_length >= 4 && prefix_excess > 0 ? prefix_length : 0,
            Matrix<float>(points.rows, points.cols),
            Panels<float>(points.rows, points.cols),
            make_index_range(lane_count),
            make_index_range(lane_count),
            std::vector<float>(lane_count, std::nanf("")),
            std::vector<float>(lane_count)};
  thread_pool.parallel_for_blocks(points.rows, 8 * kPanel, [&](Range slots, size_t) {
    for (size_t slot = slots.begin; slot < slots.end; ++slot) update(slot, 0, 0.5);
  });
}

void NearestClusterSearch::update(Index slot, double variance, double weight) {
  std::vector<float> values(points_.cols);
  const float rounding =
      Float32Transform::rounding(transform_.load(points_, slot, 1, items_.norm, values.data()));
  float* row = items_.rows.row(slot);
  for (size_t i = 0; i < values.size(); ++i) row[i] = values[feature_order_[i]];
  const size_t position = position_of_[slot];
  items_.panels.set_point(position, row);
  const float rounding_margin =
      items_.norm == Norm::l2 ? 3 * rounding * rounding / kErrorSplit : 2 * rounding;
  items_.initial_sums[position] =
      static_cast<float>(variance * transform_.factor() * transform_.factor()) - rounding_margin;
  // The margin covers the rounding of a cluster's point.
  if (items_.is_poincare) weight = one_minus_squared_norm(points_.row(slot), points_.cols) + 1e-14;
  items_.weights[position] = static_cast<float>(weight);
}

void NearestClusterSearch::remove(Index slot) {
  items_.initial_sums[position_of_[slot]] = std::nanf("");
  ++removed_count_;
}

void NearestClusterSearch::compact() {
  size_t live_count = 0;
  for (size_t position = 0; position < items_.panels.size(); ++position) {
    if (std::isnan(items_.initial_sums[position])) continue;
    items_.slots[live_count] = items_.slots[position];
    items_.groups[live_count] = items_.groups[position];
    items_.initial_sums[live_count] = items_.initial_sums[position];
    items_.weights[live_count] = items_.weights[position];
    position_of_[items_.slots[live_count]] = live_count;
    ++live_count;
  }
  std::fill(items_.initial_sums.data() + live_count,
            items_.initial_sums.data() + items_.panels.size(), std::nanf(""));
  items_.panels = Panels<float>(live_count, points_.cols);
  thread_pool_.parallel_for_blocks(live_count, 8 * kPanel, [&](Range positions, size_t) {
    for (size_t position = positions.begin; position < positions.end; ++position)
      items_.panels.set_point(position, items_.rows.row(items_.slots[position]));
  });
  removed_count_ = 0;
}

void NearestClusterSearch::search(const std::vector<Index>& slots, const Cost& cost,
                                  std::vector<ClusterNeighbor>& nearest,
                                  const PanelSelector& select_panels) {
  if (removed_count_ > items_.panels.size() / 16 + kPanel) compact();
  // The block size is independent of the thread count, and so is the number of cost evaluations.
  const size_t block_size = std::clamp(round_up(slots.size() / 16, 8), size_t{8}, kMaxQueries);
  thread_pool_.parallel_for_blocks(slots.size(), block_size, [&](Range range, size_t worker) {
    Index positions[kMaxQueries];
    for (size_t i = 0; i < range.size(); ++i) positions[i] = position_of_[slots[range.begin + i]];
    const std::uint64_t* panel_masks =
        select_panels ? select_panels(&slots[range.begin], range.size(), worker) : nullptr;
    search_nearest_items(items_, positions, range.size(), panel_masks, cost, worker,
                         nearest.data());
  });
}

}  // namespace lowdim
