#include "neighbors/exact/bit_sliced_index.hpp"
#include "neighbors/exact/scan.hpp"
#include "neighbors/exact/sparse_index.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/exact/scan_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// Adds `cols` to the partial sums of the `count` active rows, and keeps those still within at
/// least one limit. Returns their count.
template <Norm kNorm, bool kFirst>
HWY_NOINLINE size_t scan_stage(MatrixView<float> rows, const float* panel,
                               const DistanceKey* limits, Range cols, size_t count, Index* active,
                               DistanceKey* keys) {
  size_t kept_count = 0;
  for (size_t first = 0; first < count; first += kTileRows) {
    const float* values[kTileRows];
    LOWDIM_UNROLL
    for (size_t r = 0; r < kTileRows; ++r) {
      const size_t index = std::min(first + r, count - 1);
      values[r] = rows.row(kFirst ? index : active[index]);
    }
    tile<DifferenceOp<float, kNorm>>(
        values, panel, cols,
        [&](size_t r, size_t v) HWY_ATTR {
          return kFirst
                     ? hn::Zero(kF32)
                     : hn::BitCast(kF32, hn::Load(kI32, keys + (first + r) * kPanel + v * kLanes));
        },
        [&](size_t r, const Floats* sums) HWY_ATTR {
          Ints slack = hn::Set(kI32, -1);
          LOWDIM_UNROLL
          for (size_t v = 0; v < kPanelVectors; ++v) {
            const Ints bits = hn::BitCast(kI32, sums[v]);
            hn::Store(bits, kI32, keys + kept_count * kPanel + v * kLanes);
            slack = hn::And(slack, hn::Sub(hn::LoadU(kI32, limits + v * kLanes), bits));
          }
          active[kept_count] = kFirst ? first + r : active[first + r];
          kept_count += static_cast<size_t>(first + r < count) &
                        static_cast<size_t>(!hn::AllTrue(kI32, hn::IsNegative(slack)));
        });
  }
  return kept_count;
}

size_t scan_panel(Norm norm, MatrixView<float> rows, const float* panel, const DistanceKey* limits,
                  Index* active, DistanceKey* keys) {
  return dispatch_norm(norm, [&](auto static_norm) {
    Range cols{0, std::min<size_t>(rows.cols, 12)};
    size_t count =
        scan_stage<static_norm(), true>(rows, panel, limits, cols, rows.rows, active, keys);
    while (count > 0 && cols.end < rows.cols) {
      cols = {cols.end, std::min(rows.cols, 2 * cols.end)};
      count = scan_stage<static_norm(), false>(rows, panel, limits, cols, count, active, keys);
    }
    return count;
  });
}

std::uint64_t filter_sparse_tile(const float* tile, Span<const SparseEntry> entries,
                                 float threshold, float* sums, float* totals) {
  constexpr size_t kVectors = std::min<size_t>(kSparseTileSize / kLanes, 8);
  std::uint64_t mask = 0;
  for (size_t first = 0; first < kSparseTileSize; first += kVectors * kLanes) {
    Floats scores[kVectors];
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      scores[v] = hn::Load(kF32, sums + first + v * kLanes);
      hn::Store(hn::Zero(kF32), kF32, sums + first + v * kLanes);
    }
    for (const SparseEntry& entry : entries) {
      const float* row = tile + entry.index * kSparseTileSize + first;
      const Floats value = hn::Set(kF32, entry.value);
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        scores[v] = hn::MulAdd(value, hn::Load(kF32, row + v * kLanes), scores[v]);
    }
    Floats maximum = scores[0];
    LOWDIM_UNROLL
    for (size_t v = 1; v < kVectors; ++v) maximum = hn::Max(maximum, scores[v]);
    const Floats limit = hn::Set(kF32, threshold);
    if (hn::AllFalse(kF32, hn::Ge(maximum, limit))) continue;
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      hn::StoreU(scores[v], kF32, totals + first + v * kLanes);
      mask |= hn::BitsFromMask(kF32, hn::Ge(scores[v], limit)) << (first + v * kLanes);
    }
  }
  return mask;
}

constexpr hn::ScalableTag<std::uint64_t> kU64;
using Words = hn::Vec<decltype(kU64)>;

/// A carry-save adder: adds the bits of `a` and `b` to those of `sum`, and returns the carries.
HWY_INLINE Words add_bits(Words a, Words b, Words& sum) {
  const Words parity = a ^ b;
  const Words carries = hn::OrAnd(a & b, parity, sum);
  sum = sum ^ parity;
  return carries;
}

size_t filter_bit_block(const std::uint64_t* block, Span<const Index> features, Index min_count,
                        SharedBitCount* out) {
  constexpr size_t kWordLanes = hn::MaxLanes(kU64);
  // Plane i holds bit i of each sample's count.
  HWY_ALIGN std::uint64_t planes[32][kWordLanes];
  const size_t plane_count = 64 - hwy::Num0BitsAboveMS1Bit_Nonzero64(features.size() | 4);
  size_t candidate_count = 0;
  for (size_t first = 0; first < kLineWords; first += kWordLanes) {
    Words ones = hn::Zero(kU64);
    Words twos = ones;
    Words fours = ones;
    for (size_t plane = 3; plane < plane_count; ++plane) hn::Store(ones, kU64, planes[plane]);
    for (const Index* group = features.begin(); group != features.end();
         group += kAdderInputCount) {
      const auto add_pair = [&](size_t i) HWY_ATTR {
        return add_bits(hn::Load(kU64, block + group[i] * kLineWords + first),
                        hn::Load(kU64, block + group[i + 1] * kLineWords + first), ones);
      };
      const auto add_four = [&](size_t i) HWY_ATTR {
        const Words carries = add_pair(i);
        return add_bits(carries, add_pair(i + 2), twos);
      };
      const Words first_carries = add_four(0);
      Words carries = add_bits(first_carries, add_four(4), fours);
      for (size_t plane = 3; plane < plane_count; ++plane) {
        const Words bits = hn::Load(kU64, planes[plane]);
        hn::Store(bits ^ carries, kU64, planes[plane]);
        carries = bits & carries;
      }
    }
    hn::Store(ones, kU64, planes[0]);
    hn::Store(twos, kU64, planes[1]);
    hn::Store(fours, kU64, planes[2]);
    // Compares each count with `min_count`, from the least significant bit.
    Words is_candidate = hn::Set(kU64, ~std::uint64_t{0});
    for (size_t plane = 0; plane < plane_count; ++plane) {
      const Words bits = hn::Load(kU64, planes[plane]);
      const Words is_optional = hn::Set(kU64, std::uint64_t{min_count >> plane & 1} - 1);
      is_candidate = hn::OrAnd(is_candidate & bits, is_optional, is_candidate | bits);
    }
    if (hn::AllTrue(kU64, hn::Eq(is_candidate, hn::Zero(kU64)))) continue;
    HWY_ALIGN std::uint64_t masks[kWordLanes];
    hn::Store(is_candidate, kU64, masks);
    for (size_t word = 0; word < kWordLanes; ++word) {
      for (std::uint64_t mask = masks[word]; mask != 0; mask &= mask - 1) {
        const size_t bit = hwy::Num0BitsBelowLS1Bit_Nonzero64(mask);
        Index count = 0;
        for (size_t plane = plane_count; plane-- > 0;)
          count = 2 * count + static_cast<Index>(planes[plane][word] >> bit & 1);
        out[candidate_count++] = {static_cast<Index>(64 * (first + word) + bit), count};
      }
    }
  }
  return candidate_count;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(scan_panel);
LOWDIM_KERNEL(filter_sparse_tile);
LOWDIM_KERNEL(filter_bit_block);
}  // namespace lowdim
#endif
