#include "neighbors/exact/vp_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/exact/vp_tree_kernel.cpp"
#include <hwy/foreach_target.h>

#include "matrix/norm-inl.hpp"
#include "neighbors/common/candidate_list-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Returns lower bounds on the distance from `point` to the inner and outer subtrees of `node`.
template <Norm kNorm>
HWY_INLINE std::pair<double, double> compute_shell_bounds(const VpTree::Nodes& nodes, size_t node,
                                                          const double* point) {
  const double* shell = nodes.shells.row(node);
  const double* vantage = shell + VpTree::kShellBounds;
  Doubles sum = hn::Zero(kF64);
  for (size_t col = 0; col < nodes.cols; col += kDoubleLanes) {
    sum = accumulate_difference<kNorm>(
        hn::Sub(load_doubles(vantage + col, nodes.cols - col), hn::LoadU(kF64, point + col)), sum);
  }
  const double reduced = reduce_differences<kNorm>(sum);
  const double length = kNorm == Norm::l2 ? std::sqrt(reduced) : reduced;
  return {std::max(shell[0] - length, length - shell[1]) * shell[4],
          std::max(shell[2] - length, length - shell[3]) * shell[5]};
}

template <Norm kNorm>
HWY_INLINE void scan_leaf(const VpTree::Nodes& nodes, size_t panel, const double* point,
                          double weight, CandidateList& list) {
  constexpr size_t kVectors = 4;
  const Ints limit = hn::Set(kI32, list.limit);
  for (size_t lane = 0; lane < kPanel; lane += kVectors * kDoubleLanes) {
    const double* values = nodes.panels.row(panel) + lane;
    Doubles sums[kVectors] = {hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64), hn::Zero(kF64)};
    bool exceeds_limit = false;
    for (size_t col = 0; col < nodes.cols && !exceeds_limit;) {
      for (const size_t end = std::min(nodes.cols, col + 8); col < end; ++col, values += kPanel) {
        LOWDIM_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          sums[v] = accumulate_difference<kNorm>(
              hn::Sub(hn::Load(kF64, values + v * kDoubleLanes), hn::Set(kF64, point[col])),
              sums[v]);
        }
      }
      // Weights are at least 1, so the unweighted partial sum is a lower bound.
      exceeds_limit =
          col < nodes.cols &&
          hn::AllTrue(
              kI32, hn::Gt(extract_high_words(hn::Min(sums[0], sums[1]), hn::Min(sums[2], sums[3])),
                           limit));
    }
    if (exceeds_limit) continue;
    if (nodes.weighted) {
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        sums[v] = hn::Mul(hn::Mul(sums[v], hn::Set(kF64, weight)),
                          hn::Load(kF64, values + v * kDoubleLanes));
      }
    }
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; v += 2) {
      const Ints keys = extract_high_words(sums[v], sums[v + 1]);
      append(list, keys, nodes.rows.row(panel) + lane + v * kDoubleLanes, hn::Le(keys, limit));
    }
  }
}

template <Norm kNorm>
void search_with_norm(const VpTree::Nodes& nodes, const double* point, double weight, Index query,
                      CandidateList& list, Reranker& reranker) {
  struct Branch {
    size_t begin;
    size_t end;
    double min_distance;
  };
  Branch stack[32];  // the tree is balanced, and has fewer than 2³¹ samples
  size_t depth = 0;
  stack[depth++] = {0, nodes.panel_count, 0};
  double search_radius = std::numeric_limits<double>::infinity();
  while (depth > 0) {
    Branch branch = stack[--depth];
    while (branch.min_distance <= search_radius && branch.end - branch.begin > 1) {
      const size_t node = VpTree::get_split_panel({branch.begin, branch.end});
      const auto [inner_bound, outer_bound] = compute_shell_bounds<kNorm>(nodes, node, point);
      const Branch inner{branch.begin, node, inner_bound};
      const Branch outer{node, branch.end, outer_bound};
      stack[depth++] = inner_bound <= outer_bound ? outer : inner;
      branch = inner_bound <= outer_bound ? inner : outer;
    }
    if (branch.min_distance > search_radius) continue;
    scan_leaf<kNorm>(nodes, branch.begin, point, weight, list);
    if (reranker.needs_pruning(list)) {
      reranker.prune(list, query);
      const double reduced = get_high_word_upper_bound(list.limit) / weight;
      search_radius = kNorm == Norm::l2 ? std::sqrt(reduced) : reduced;
    }
  }
}

void search_vp_tree(const VpTree::Nodes& nodes, const double* point, double weight, Index query,
                    CandidateList& list, Reranker& reranker) {
  dispatch_norm(nodes.norm, [&](auto norm) {
    search_with_norm<norm()>(nodes, point, weight, query, list, reranker);
  });
}

size_t find_first_vp_leaf(const VpTree::Nodes& nodes, const double* point) {
  Range panels{0, nodes.panel_count};
  while (panels.size() > 1) {
    const size_t node = VpTree::get_split_panel(panels);
    const auto [inner_bound, outer_bound] = dispatch_norm(nodes.norm, [&](auto norm) HWY_ATTR {
      return compute_shell_bounds<norm()>(nodes, node, point);
    });
    (inner_bound <= outer_bound ? panels.end : panels.begin) = node;
  }
  return panels.begin;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(search_vp_tree);
LOWDIM_KERNEL(find_first_vp_leaf);
}  // namespace lowdim
#endif
