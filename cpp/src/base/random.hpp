#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "base/arrays.hpp"

namespace lowdim {

/// An independent SplitMix64 stream for each `stream_index`, so that the values do not depend on
/// which thread draws them.
class Random {
 public:
  constexpr Random(std::uint64_t seed, std::uint64_t stream_index)
      : state_(mix(mix(seed) + stream_index)) {}

  constexpr std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15); }
  /// A uniform value in (0, 1).
  constexpr double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }
  /// A standard normal value, by the Box-Muller transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * M_PI * uniform());
  }

 private:
  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

/// Stratified sampling: a uniform draw from stratum `index` of `count` equal strata of `total`
/// items. The draws are the same in every call, and unlike a stride they cannot alias with periodic
/// order.
inline std::size_t draw_stratified_index(std::size_t index, std::size_t count, std::size_t total) {
  return (index * total + Random(total, index).bits() % total) / count;
}

/// All `count` draws of `draw_stratified_index`, in ascending order.
inline std::vector<Index> draw_stratified_indices(size_t count, size_t total) {
  std::vector<Index> indices(count);
  for (size_t i = 0; i < count; ++i) indices[i] = draw_stratified_index(i, count, total);
  return indices;
}

/// A stratified sample of at most `count` of `indices`, in their order.
inline std::vector<Index> draw_subsample(const std::vector<Index>& indices, size_t count) {
  std::vector<Index> subsample =
      draw_stratified_indices(std::min(count, indices.size()), indices.size());
  for (Index& index : subsample) index = indices[index];
  return subsample;
}

}  // namespace lowdim
