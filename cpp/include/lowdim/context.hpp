#pragma once

#include <functional>
#include <stdexcept>
#include <string_view>

namespace lowdim {

/// The resource limits and progress callback of one call. They never affect the result.
struct Context {
  /// The maximum number of threads. -1 uses every core available to the process, and -2 all but
  /// one.
  int n_jobs = -1;
  /// Called on the calling thread about 20 times per second, with the stage's name and its
  /// completed fraction. Returning false makes the call throw `Cancelled`. Exceptions propagate to
  /// the caller.
  std::function<bool(std::string_view stage, double done)> progress;
};

class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled by the progress callback") {}
};

/// The SIMD instruction set in use: the best that the CPU supports, or the one in the environment
/// variable `LOWDIM_SIMD`.
/// @throws std::invalid_argument if the CPU does not support the value of `LOWDIM_SIMD`.
std::string_view simd_level();

}  // namespace lowdim
