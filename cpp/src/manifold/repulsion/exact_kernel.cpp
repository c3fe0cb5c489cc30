#include "manifold/repulsion/repulsion.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/repulsion/exact_kernel.cpp"
#include <hwy/foreach_target.h>

#include "manifold/repulsion/pair_repulsion-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

class ExactRepulsion final : public Repulsion {
 public:
  explicit ExactRepulsion(float dof) : dof_(dof) {}

  double evaluate(const SoaMatrix& positions, const BoundingBox& /*box*/, SoaMatrix& forces,
                  ThreadPool& thread_pool) override {
    const auto compute_from_all_sources =
        dispatch_dims(positions.dims(), [](auto dims) { return compute_repulsion<dims(), false>; });
    return thread_pool.parallel_sum(positions.size(), 64, [&](Range targets, size_t) {
      return compute_from_all_sources(positions, targets, positions, positions.size(), dof_,
                                      forces);
    });
  }

 private:
  float dof_;
};

std::unique_ptr<Repulsion> make_exact_repulsion(float dof) {
  return std::make_unique<ExactRepulsion>(dof);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(make_exact_repulsion);
}  // namespace lowdim
#endif
