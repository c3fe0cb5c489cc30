// The lane operations that the `*-lanes.hpp` files use, for one lane. They have Highway's names, so
// that each formula is written once.
#pragma once

#include <cmath>
#include <cstring>

#include "gpu/runtime/launch.hpp"

#define LOWDIM_LANE_FUNCTION LOWDIM_HOST_DEVICE inline

namespace lowdim::gpu {

using Floats = float;
using Ints = std::int32_t;
constexpr size_t kLanes = 1;
/// As the first argument of an operation, only their types matter.
constexpr Floats kF32 = 0;
constexpr Ints kI32 = 0;

// clang-format off
namespace hn {
template <class T, class Value> constexpr T Set(T, Value value) { return static_cast<T>(value); }
template <class T, class Value> constexpr T ConvertTo(T, Value value) { return static_cast<T>(value); }
template <class T, class Value> constexpr T ConvertInRangeTo(T, Value value) { return static_cast<T>(value); }
template <class T, class Value> LOWDIM_LANE_FUNCTION T BitCast(T result, Value value) {
  std::memcpy(&result, &value, sizeof(T));
  return result;
}
constexpr float Zero(float) { return 0; }
constexpr float LoadU(float, const float* source) { return *source; }
constexpr void StoreU(float value, float, float* target) { *target = value; }
constexpr float ReduceSum(float, float value) { return value; }

template <class T> constexpr T Sub(T a, T b) { return a - b; }
constexpr float Add(float a, float b) { return a + b; }
constexpr float Mul(float a, float b) { return a * b; }
constexpr float Neg(float a) { return -a; }
constexpr float MulAdd(float a, float b, float c) { return a * b + c; }
constexpr float MulSub(float a, float b, float c) { return a * b - c; }
constexpr float NegMulAdd(float a, float b, float c) { return c - a * b; }
constexpr float Min(float a, float b) { return a < b ? a : b; }
constexpr float Max(float a, float b) { return a > b ? a : b; }
constexpr float Clamp(float a, float low, float high) { return Min(Max(a, low), high); }

constexpr bool Lt(float a, float b) { return a < b; }
constexpr float IfThenElse(bool condition, float a, float b) { return condition ? a : b; }
constexpr float IfThenElseZero(bool condition, float a) { return condition ? a : 0; }
LOWDIM_LANE_FUNCTION bool IsNegative(float a) { return BitCast(kI32, a) < 0; }
LOWDIM_LANE_FUNCTION float Xor(float a, float b) { return BitCast(kF32, BitCast(kI32, a) ^ BitCast(kI32, b)); }

LOWDIM_LANE_FUNCTION float Exp(float, float a) { return std::exp(a); }
LOWDIM_LANE_FUNCTION float Expm1(float, float a) { return std::expm1(a); }
LOWDIM_LANE_FUNCTION float Log(float, float a) { return std::log(a); }
LOWDIM_LANE_FUNCTION float Log1p(float, float a) { return std::log1p(a); }
}  // namespace hn

#ifdef __CUDA_ARCH__
LOWDIM_LANE_FUNCTION float reciprocal(float x) { return __fdividef(1, x); }
LOWDIM_LANE_FUNCTION float reciprocal_sqrt(float x) { return rsqrtf(x); }
#else
LOWDIM_LANE_FUNCTION float reciprocal(float x) { return 1 / x; }
LOWDIM_LANE_FUNCTION float reciprocal_sqrt(float x) { return 1 / std::sqrt(x); }
#endif
// clang-format on

}  // namespace lowdim::gpu
