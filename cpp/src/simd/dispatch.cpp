#include <hwy/targets.h>

#include <cstdlib>
#include <string>

#include "lowdim/context.hpp"

namespace lowdim {
namespace {

struct SimdLevel {
  std::string_view name;
  std::int64_t target;
};

/// In order of preference. CMakeLists.txt disables Highway's other targets.
constexpr SimdLevel kLevels[] = {{"avx512_vnni", HWY_AVX3_DL},
                                 {"avx512", HWY_AVX3},
                                 {"avx2", HWY_AVX2},
                                 {HWY_ARCH_X86 ? "sse2" : "baseline", HWY_STATIC_TARGET}};

std::string_view select_simd_level() {
  const char* variable = std::getenv("LOWDIM_SIMD");
  std::string requested_level = variable == nullptr ? "" : variable;
  for (char& character : requested_level) character = static_cast<char>(std::tolower(character));
  const std::int64_t supported_targets = hwy::SupportedTargets() & HWY_TARGETS;
  std::string supported_names;
  for (const SimdLevel& level : kLevels) {
    if ((supported_targets & level.target) == 0) continue;
    if (requested_level.empty() || requested_level == level.name) {
      // hwy::DisableTargets would be undone by the next hwy::SupportedTargets.
      // The mask keeps the lower levels, which have higher bits, for kernels that lack this one.
      if (!requested_level.empty())
        hwy::SetSupportedTargetsForTest(supported_targets & -level.target);
      return level.name;
    }
    supported_names.append(supported_names.empty() ? "" : ", ").append(level.name);
  }
  throw std::invalid_argument("LOWDIM_SIMD must be one of " + supported_names +
                              " on this CPU, got " + requested_level);
}

}  // namespace

std::string_view simd_level() {
  static const std::string_view level = select_simd_level();
  return level;
}

}  // namespace lowdim
