#include "manifold/tsne/affinities.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/tsne/affinities_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#include "manifold/tsne/affinities-lanes.hpp"

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(calibrate_perplexity);
}  // namespace lowdim
#endif
