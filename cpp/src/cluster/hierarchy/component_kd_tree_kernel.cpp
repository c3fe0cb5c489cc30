#include "cluster/hierarchy/component_kd_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cluster/hierarchy/component_kd_tree_kernel.cpp"
#include <hwy/foreach_target.h>

#include "matrix/norm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

struct KdTreeQuery {
  const double* point;
  double weight;
  double core_distance;
  Index component;
};

/// Writes the unweighted reduced distances from `point` to the boxes of two siblings.
template <Norm kNorm>
HWY_INLINE void measure_boxes(const double* boxes, size_t cols, const double* point, double* out) {
  const hn::FixedTag<double, 2> pair;
  auto sums = hn::Zero(pair);
  for (size_t col = 0; col < cols; ++col, boxes += 4) {
    const auto value = hn::Set(pair, point[col]);
    const auto nearest = hn::Min(hn::Max(value, hn::Load(pair, boxes)), hn::Load(pair, boxes + 2));
    sums = accumulate_difference<kNorm>(hn::Sub(nearest, value), sums);
  }
  hn::StoreU(sums, pair, out);
}

/// Replaces `best` if `panel` has a shorter outgoing edge.
template <Norm kNorm>
HWY_INLINE void scan_kd_panel(const ComponentKdTree::Layout& tree, size_t panel,
                              const KdTreeQuery& query, ClusterNeighbor& best) {
  constexpr size_t kVectors = 4;
  for (size_t lane = 0; lane < kPanel; lane += kVectors * kDoubleLanes) {
    const double* values = tree.panels.row(panel) + lane;
    Doubles sums[kVectors] = {hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64)};
    for (size_t col = 0; col < tree.cols; ++col, values += kPanel) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = accumulate_difference<kNorm>(
            hn::Sub(hn::Load(kF64, values + v * kDoubleLanes), constant(query.point[col])),
            sums[v]);
      }
    }
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v, values += kDoubleLanes) {
      const Doubles weights = hn::Load(kF64, values + ComponentKdTree::kWeightRow * kPanel);
      const Doubles cores = hn::Load(kF64, values + ComponentKdTree::kCoreRow * kPanel);
      const Doubles components = hn::Load(kF64, values + ComponentKdTree::kComponentRow * kPanel);
      sums[v] = hn::IfThenElse(
          hn::Eq(components, constant(query.component)), hn::Inf(kF64),
          hn::Max(hn::Mul(sums[v], hn::Mul(weights, constant(query.weight))), cores));
    }
    const Doubles minima = hn::Min(hn::Min(sums[0], sums[1]), hn::Min(sums[2], sums[3]));
    if (hn::AllFalse(kF64, hn::Lt(minima, constant(best.distance)))) continue;
    HWY_ALIGN double lengths[kVectors * kDoubleLanes];
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) hn::Store(sums[v], kF64, lengths + v * kDoubleLanes);
    const double minimum = hn::ReduceMin(kF64, minima);
    size_t offset = 0;
    while (lengths[offset] != minimum) ++offset;
    best = {tree.slots[panel * kPanel + lane + offset], std::max(minimum, query.core_distance)};
  }
}

template <Norm kNorm>
ClusterNeighbor traverse_kd_tree(const ComponentKdTree::Layout& tree, const KdTreeQuery& query,
                                 double lower_bound, double upper_bound) {
  struct Branch {
    Index node;
    double min_length;
  };
  Branch stack[32];  // the tree is balanced, and has fewer than 2³¹ samples
  size_t depth = 0;
  stack[depth++] = {0, 0};
  ClusterNeighbor best;
  double min_pruned_length = std::numeric_limits<double>::infinity();
  while (depth > 0 && best.distance > lower_bound) {
    Branch branch = stack[--depth];
    const double limit = std::min(best.distance, upper_bound);
    while (branch.min_length < limit && tree.nodes[branch.node].first_child != 0) {
      const Index first_child = tree.nodes[branch.node].first_child;
      double distances[2];
      measure_boxes<kNorm>(tree.boxes.row(first_child / 2), tree.cols, query.point, distances);
      const auto make_branch = [&](Index side) {
        const ComponentKdTree::Node& child = tree.nodes[first_child + side];
        return Branch{first_child + side,
                      child.component == query.component
                          ? std::numeric_limits<double>::infinity()
                          : std::max(distances[side] * (child.min_weight * query.weight),
                                     child.min_outgoing)};
      };
      const Index near_side = distances[1] < distances[0] ? 1 : 0;
      const Branch far_branch = make_branch(1 - near_side);
      const bool is_pruned = far_branch.min_length >= limit;
      stack[depth] = far_branch;
      depth += is_pruned ? 0 : 1;
      min_pruned_length =
          std::min(min_pruned_length, is_pruned ? far_branch.min_length : min_pruned_length);
      branch = make_branch(near_side);
    }
    if (branch.min_length < limit) {
      scan_kd_panel<kNorm>(tree, tree.nodes[branch.node].first_panel, query, best);
    } else {
      min_pruned_length = std::min(min_pruned_length, branch.min_length);
    }
  }
  // The least pruned bound often exceeds `upper_bound` by enough to skip later rounds' searches.
  if (best.distance <= min_pruned_length) return best;
  return {ClusterNeighbor::kNone, min_pruned_length};
}

ClusterNeighbor search_component_kd_tree(const ComponentKdTree::Layout& tree, size_t position,
                                         double lower_bound, double upper_bound, double* point) {
  const double* lane = tree.panels.row(position / kPanel) + position % kPanel;
  for (size_t col = 0; col < tree.cols; ++col, lane += kPanel) point[col] = *lane;
  const KdTreeQuery query{point, lane[ComponentKdTree::kWeightRow * kPanel],
                          lane[ComponentKdTree::kCoreRow * kPanel],
                          static_cast<Index>(lane[ComponentKdTree::kComponentRow * kPanel])};
  return dispatch_norm(tree.norm, [&](auto norm) {
    return traverse_kd_tree<norm()>(tree, query, lower_bound, upper_bound);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(search_component_kd_tree);
}  // namespace lowdim
#endif
