#include <numeric>
#include <optional>
#include <utility>

#include "manifold/repulsion/repulsion.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/repulsion/barnes_hut_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/repulsion/pair_repulsion-inl.hpp"
#include "manifold/repulsion/sptree-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// The Barnes-Hut approximation. The tree is traversed once per leaf, with one of the leaf's points
/// in each lane.
template <size_t kDims>
class TreeRepulsion final : public Repulsion {
 public:
  TreeRepulsion(size_t count, double angle, float dof)
      : angle_(static_cast<float>(angle)), dof_(dof), tree_(count), sorted_forces_(count, kDims) {}

  double evaluate(const SoaMatrix& positions, const BoundingBox& /*box*/, SoaMatrix& forces,
                  ThreadPool& thread_pool) override {
    tree_.set_points(positions);
    tree_.build({{0, positions.size()}}, thread_pool);
    return tree_.sum_leaves(thread_pool, [&](const auto& leaf, auto& interactions) HWY_ATTR {
      tree_.find_interactions(leaf.box, angle_, 0, interactions);
      const size_t source_count = append_near_points(interactions);
      const double z = compute_repulsion<kDims, true>(
          tree_.points(), leaf.range, interactions.cells, source_count, dof_, sorted_forces_);
      for (size_t i = leaf.range.begin; i < leaf.range.end; ++i) {
        for (size_t axis = 0; axis < kDims; ++axis)
          forces.axis(axis)[tree_.get_original_index(i)] = sorted_forces_.axis(axis)[i];
      }
      return z;
    });
  }

 private:
  using Tree = SpTree<kDims, 0, 64>;

  /// Appends the points of the near leaves to `interactions.cells`, and returns the total source
  /// count.
  HWY_NOINLINE size_t append_near_points(typename Tree::InteractionList& interactions) const {
    size_t source_count = interactions.cell_count;
    for (size_t i = 0; i < interactions.leaf_count; ++i) {
      const Range range = tree_.leaf(interactions.leaves[i]).range;
      for (size_t offset = 0; offset < range.size(); offset += kLanes) {
        LOWDIM_UNROLL
        for (size_t axis = 0; axis < kDims; ++axis) {
          hn::StoreU(hn::LoadU(kF32, tree_.points().axis(axis) + range.begin + offset), kF32,
                     interactions.cells.axis(axis) + source_count + offset);
        }
        hn::StoreU(hn::Set(kF32, 1), kF32, interactions.cells.axis(kDims) + source_count + offset);
      }
      source_count += range.size();
    }
    return source_count;
  }

  float angle_;
  float dof_;
  Tree tree_;
  SoaMatrix sorted_forces_;
};

std::unique_ptr<Repulsion> make_tree_repulsion(size_t count, size_t dims, double angle, float dof) {
  return dispatch_dims(dims, [&](auto constant) -> std::unique_ptr<Repulsion> {
    return std::make_unique<TreeRepulsion<constant()>>(count, angle, dof);
  });
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_tree_repulsion);
}  // namespace lowdim
#endif
