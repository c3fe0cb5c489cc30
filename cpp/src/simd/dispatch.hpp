#pragma once

#include <utility>

#include "lowdim/context.hpp"

namespace lowdim {

/// A function that is compiled once for each SIMD target, and dispatched at run time.
template <class Signature>
struct Kernel {
  Signature* (*get_function)();

  template <class... Arguments>
  decltype(auto) operator()(Arguments&&... arguments) const {
    [[maybe_unused]] static const auto selected_level = simd_level();
    return get_function()(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace lowdim

/// Defines the `extern const Kernel` called `name`, from each target's function of that name.
#define LOWDIM_KERNEL(name)                  \
  HWY_EXPORT(name);                          \
  decltype(name) name {                      \
    [] { return HWY_DYNAMIC_POINTER(name); } \
  }
