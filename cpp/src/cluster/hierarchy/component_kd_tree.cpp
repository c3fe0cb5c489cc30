#include "cluster/hierarchy/component_kd_tree.hpp"

#include "base/random.hpp"
#include "distance/ordering.hpp"

namespace lowdim {
namespace {

size_t get_split_panel(Range panels) {
  return (panels.begin + panels.end) / 2;
}

/// The feature with the greatest mean absolute difference in a subsample of `pairs`.
size_t choose_split_feature(MatrixView<double> points, const KeyIndexPair* pairs, size_t count) {
  std::vector<double> spreads(points.cols);
  for (size_t i = 0; i < kPanel; ++i) {
    const double* first = points.row(pairs[draw_stratified_index(i, kPanel, count)].row);
    const double* second =
        points.row(pairs[draw_stratified_index((i * 13 + 7) % kPanel, kPanel, count)].row);
    for (size_t col = 0; col < points.cols; ++col)
      spreads[col] += std::abs(first[col] - second[col]);
  }
  return std::max_element(spreads.begin(), spreads.end()) - spreads.begin();
}

std::vector<Index> order_by_median_splits(MatrixView<double> points, ThreadPool& thread_pool) {
  const auto split_node = [&](KeyIndexPair* pairs, Range range, size_t) {
    const size_t feature = choose_split_feature(points, pairs + range.begin, range.size());
    for (size_t i = range.begin; i < range.end; ++i)
      pairs[i].key = points.row(pairs[i].row)[feature];
    return kPanel * get_split_panel({range.begin / kPanel, ceil_div(range.end, kPanel)});
  };
  return order_by_splits(make_index_range(points.rows), split_node, thread_pool);
}

std::vector<ComponentKdTree::Node> build_nodes(size_t panel_count) {
  std::vector<Range> ranges = {{0, panel_count}};
  std::vector<ComponentKdTree::Node> nodes(2 * panel_count - 1);
  for (size_t node = 0; node < nodes.size(); ++node) {
    const Range panels = ranges[node];
    nodes[node].first_panel = panels.begin;
    if (panels.size() == 1) continue;
    nodes[node].first_child = ranges.size();
    ranges.push_back({panels.begin, get_split_panel(panels)});
    ranges.push_back({get_split_panel(panels), panels.end});
  }
  return nodes;
}

}  // namespace

ComponentKdTree::ComponentKdTree(const MetricSpace& space, const UniqueSampleGraph& leaves,
                                 ThreadPool& thread_pool)
    : thread_pool_(thread_pool) {
  const Matrix<double> points = space.copy_scaled_rows(leaves.rows, thread_pool);
  const size_t cols = points.cols();
  const size_t panel_count = ceil_div(leaves.count(), kPanel);
  layout_ = {space.norm(),
             cols,
             build_nodes(panel_count),
             Matrix<double>(panel_count - 1, 4 * cols),
             Matrix<double>(panel_count, (cols + kExtraRowCount) * kPanel),
             order_by_median_splits(points.view(), thread_pool)};
  position_of_ = invert_permutation(layout_.slots);
  // Repeating the last sample leaves the last panel's box and component unchanged.
  layout_.slots.resize(panel_count * kPanel, Index{layout_.slots.back()});
  thread_pool.parallel_for_blocks(layout_.slots.size(), 32 * kPanel, [&](Range range, size_t) {
    for (size_t position = range.begin; position < range.end; ++position) {
      const Index slot = layout_.slots[position];
      double* lane = layout_.panels.row(position / kPanel) + position % kPanel;
      for (size_t col = 0; col < cols; ++col) lane[col * kPanel] = points.row(slot)[col];
      lane[(cols + kWeightRow) * kPanel] = space.get_weight(leaves.rows[slot]);
      lane[(cols + kCoreRow) * kPanel] = leaves.core_distances[slot];
    }
  });
  compute_boxes();
}

void ComponentKdTree::compute_boxes() {
  for (size_t index = layout_.nodes.size() - 1; index > 0; --index) {
    Node& node = layout_.nodes[index];
    const bool is_leaf = node.first_child == 0;
    const double* values =
        is_leaf ? layout_.panels.row(node.first_panel) : layout_.boxes.row(node.first_child / 2);
    const size_t value_count = is_leaf ? kPanel : 4;
    double* box = layout_.boxes.row((index - 1) / 2) + (index - 1) % 2;
    for (size_t col = 0; col < layout_.cols; ++col, values += value_count, box += 4) {
      box[0] = box[2] = values[0];
      for (size_t i = 1; i < value_count; ++i) {
        box[0] = std::min(box[0], values[i]);
        box[2] = std::max(box[2], values[i]);
      }
    }
    static_assert(kWeightRow == 0);
    node.min_weight = is_leaf ? *std::min_element(values, values + kPanel)
                              : std::min(layout_.nodes[node.first_child].min_weight,
                                         layout_.nodes[node.first_child + 1].min_weight);
    if (index % 1024 == 0) thread_pool_.progress().poll();
  }
}

void ComponentKdTree::update_components(const BoruvkaRound& round) {
  thread_pool_.parallel_for_blocks(layout_.nodes.size(), 256, [&](Range range, size_t) {
    for (size_t index = range.begin; index < range.end; ++index) {
      Node& node = layout_.nodes[index];
      if (node.first_child != 0) continue;
      const Index* slots = &layout_.slots[node.first_panel * kPanel];
      double* components =
          layout_.panels.row(node.first_panel) + (layout_.cols + kComponentRow) * kPanel;
      node.component = round.components[slots[0]];
      node.min_outgoing = kInfinity<double>;
      for (size_t lane = 0; lane < kPanel; ++lane) {
        const Index component = round.components[slots[lane]];
        components[lane] = component;
        if (component != node.component) node.component = kMixedComponents;
        node.min_outgoing = std::min(node.min_outgoing, round.outgoing[slots[lane]].distance);
      }
    }
  });
  for (size_t index = layout_.nodes.size(); index-- > 0;) {
    Node& node = layout_.nodes[index];
    if (node.first_child == 0) continue;
    const Node* children = &layout_.nodes[node.first_child];
    node.component =
        children[0].component == children[1].component ? children[0].component : kMixedComponents;
    node.min_outgoing = std::min(children[0].min_outgoing, children[1].min_outgoing);
  }
}

void ComponentKdTree::operator()(const std::vector<Index>& queries, BoruvkaRound& round) {
  update_components(round);
  PerWorker<std::vector<double>> points(thread_pool_, layout_.cols);
  // A block shares each component's best edge among its queries. Sharing it between blocks would
  // make the choice among equal edges depend on thread scheduling.
  const size_t block_size = std::clamp<size_t>(4096 / layout_.cols, 8, 256);
  thread_pool_.parallel_for_blocks(queries.size(), block_size, [&](Range range, size_t worker) {
    constexpr size_t kCacheSize = 61;
    ClusterNeighbor cached_bounds[kCacheSize];
    for (size_t i = range.begin; i < range.end; ++i) {
      const Index query = queries[i];
      const Index component = round.components[query];
      ClusterNeighbor& bound = cached_bounds[component % kCacheSize];
      if (bound.slot != component) bound = {component, round.get_upper_bound(query)};
      ClusterNeighbor& outgoing = round.outgoing[query];
      if (outgoing.distance >= bound.distance) continue;
      outgoing = search_component_kd_tree(layout_, position_of_[query], outgoing.distance,
                                          bound.distance, points[worker].data());
      bound.distance = std::min(bound.distance, outgoing.distance);
    }
  });
}

}  // namespace lowdim
