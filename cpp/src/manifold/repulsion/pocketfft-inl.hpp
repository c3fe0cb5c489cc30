// pocketfft, compiled once in each Highway target's namespace. Compiling it with other flags
// instead would let the linker pick a copy that the CPU cannot run.

// The standard headers that it includes must come first, so that they stay outside the namespace.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

#undef POCKETFFT_HDRONLY_H
#define POCKETFFT_NO_MULTITHREADING
#include <pocketfft_hdronly.h>

/// pocketfft's plans transform arrays of any arithmetic type, so each lane holds one grid line.
using Lines = float __attribute__((vector_size(kLanes * sizeof(float))));
using RealPlan = pocketfft::detail::rfftp<float>;

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
