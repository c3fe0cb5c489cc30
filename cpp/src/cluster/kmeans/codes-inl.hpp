// Distance bounds from the codes of codes.hpp, and the selection of the two smallest.
#if defined(LOWDIM_KMEANS_CODES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_KMEANS_CODES_INL
#undef LOWDIM_KMEANS_CODES_INL
#else
#define LOWDIM_KMEANS_CODES_INL
#endif

#include <hwy/cache_control.h>

#include "base/csr.hpp"
#include "cluster/kmeans/codes.hpp"
#include "linalg/tile-inl.hpp"
#include "matrix/float32_transform.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// The two smallest keys of a run of up to `kSize` squared distances. A nonnegative float's bits
/// sort like its value, and a key has the lowest of them replaced by the offset in the run.
template <std::int32_t kSize>
class SmallestKeys {
 public:
  /// A key's squared distance is too small by at most this fraction.
  static constexpr float kRelativeError = kSize * 0x1p-23F;

  HWY_INLINE SmallestKeys()
      : first_(hn::Set(kI32, std::numeric_limits<std::int32_t>::max())), second_(first_) {}

  HWY_INLINE void add(Floats squared_distances, Ints offsets) {
    const Ints key =
        hn::OrAnd(offsets, hn::BitCast(kI32, squared_distances), hn::Set(kI32, -kSize));
    second_ = hn::Min(second_, hn::Max(first_, key));
    first_ = hn::Min(first_, key);
  }
  HWY_INLINE Ints get_first_keys() const { return first_; }
  HWY_INLINE Ints get_second_keys() const { return second_; }
  /// The two smallest keys across the lanes.
  HWY_INLINE void reduce(std::int32_t& first, std::int32_t& second) const {
    const Ints minimum = hn::MinOfLanes(kI32, first_);
    first = hn::GetLane(minimum);
    second = hn::ReduceMin(kI32, hn::IfThenElse(hn::Eq(first_, minimum), second_, first_));
  }

  static HWY_INLINE Index get_offset(std::int32_t key) { return key & (kSize - 1); }
  /// A negative lower bound gives 0.
  static HWY_INLINE float get_squared_distance(std::int32_t key) {
    return hwy::BitCastScalar<float>(std::max(key, 0) & -kSize);
  }

 private:
  Ints first_;
  Ints second_;
};

/// Bounds on a sample's true distance to a center, from their distance in float32.
class RoundingBounds {
 public:
  explicit RoundingBounds(float relative_error) : relative_error_(relative_error) {}

  float get_lower(float norm, float distance) const {
    return std::min(distance, 1e18F) * (1 - relative_error_) - get_margin(norm);
  }
  float get_upper(float norm, float distance) const {
    return distance * (1 + relative_error_) + get_margin(norm);
  }

 private:
  /// A center's rounding error is at most the sample's plus a fraction of their distance.
  static float get_margin(float norm) { return 2 * Float32Transform::rounding(norm); }

  float relative_error_;
};

/// For values below 2²², whose sum with 1.5 * 2²³ has the nearest integer in its low bits. It has
/// no range check, unlike `NearestInt`.
HWY_INLINE Ints round_to_ints(Floats values) {
  const Floats offset = hn::Set(kF32, 0x1.8p23F);
  return hn::Sub(hn::BitCast(kI32, hn::Add(values, offset)), hn::BitCast(kI32, offset));
}

/// See `encode_direction`.
HWY_INLINE float write_code(const float* values, size_t cols, float norm, std::int32_t* code) {
  // A norm below 1e-20 is negligible beside `Float32Transform::rounding`.
  const Floats factor = hn::Set(kF32, kCodeLength / std::max(norm, 1e-20F));
  const auto round_scaled = [=](Floats unscaled, Floats& squared_errors) HWY_ATTR {
    const Ints rounded = round_to_ints(hn::Mul(unscaled, factor));
    const Floats error = hn::MulSub(unscaled, factor, hn::ConvertTo(kF32, rounded));
    squared_errors = hn::MulAdd(error, error, squared_errors);
    return rounded;
  };
  Floats sums[2] = {hn::Zero(kF32), hn::Zero(kF32)};
  const auto write_pairs = [&](size_t col, Floats first, Floats second) HWY_ATTR {
    const auto pairs =
        hn::OrderedDemote2To(kI16, round_scaled(first, sums[0]), round_scaled(second, sums[1]));
    hn::Store(hn::BitCast(kI32, pairs), kI32, code + col / 2);
  };
  size_t col = 0;
  for (; col + 2 * kLanes <= cols; col += 2 * kLanes)
    write_pairs(col, hn::LoadU(kF32, values + col), hn::LoadU(kF32, values + col + kLanes));
  if (col < cols) {
    write_pairs(col, hn::LoadN(kF32, values + col, cols - col),
                cols - col > kLanes ? hn::LoadN(kF32, values + col + kLanes, cols - col - kLanes)
                                    : hn::Zero(kF32));
  }
  return std::sqrt(hn::ReduceSum(kF32, sums[0] + sums[1]) *
                   (1 + Float32Transform::get_sum_error_bound(cols)));
}

/// A lower bound on |x|² + |c|² - 2 |x| |c| cos θ, from `products` of codes that include
/// `product_bias`.
HWY_INLINE Floats bound_squared_distances(Ints products, Floats sample_norms, Floats center_norms,
                                          Floats center_squares) {
  const Floats factors =
      center_norms * (sample_norms * hn::Set(kF32, -2 / kCodeLength / kCodeLength));
  const Floats sample_squares =
      sample_norms * sample_norms * hn::Set(kF32, 1 - CenterCodes::kNormError);
  return hn::MulAdd(hn::ConvertTo(kF32, products), factors, center_squares + sample_squares);
}

/// Bounds on the squared distances from one sample to the centers, from the products of their
/// codes.
class CodeBounds {
 public:
  HWY_INLINE CodeBounds(const CenterCodes& centers, float norm) : centers_(centers), norm_(norm) {}

  /// For the centers from `slot` on. `products` include `product_bias`.
  HWY_INLINE Floats get_lower(Ints products, size_t slot) const {
    return bound_squared_distances(products, hn::Set(kF32, norm_),
                                   hn::LoadU(kF32, &centers_.norms[slot]),
                                   hn::LoadU(kF32, &centers_.squared_norms[slot]));
  }
  /// The maximum difference between the squared distance to center `slot` and its lower bound.
  HWY_INLINE float get_width(size_t slot) const {
    const float center_norm = centers_.norms[slot];
    return 4 * centers_.cosine_error * norm_ * center_norm +
           3 * CenterCodes::kNormError * (norm_ * norm_ + center_norm * center_norm);
  }

 private:
  const CenterCodes& centers_;
  float norm_;
};

/// An optimization barrier. Without it, GCC defers integer additions and spills an accumulator.
HWY_INLINE void pin_to_register([[maybe_unused]] Ints value) {
#if HWY_COMPILER_GCC_ACTUAL && HWY_TARGET <= HWY_AVX2
  // With any vector type but that of the addition, GCC copies the register.
  using Raw = std::uint32_t __attribute__((vector_size(sizeof(value))));
  asm volatile("" : : "v"(reinterpret_cast<Raw>(value.raw)));
#endif
}

/// Accumulates `count` steps of products for a tile. In step i, the vector of its row r is
/// `load_row(r, i)`, and the vectors that multiply it are `load_column(v, i)`.
template <size_t kVectors, class LoadRow, class LoadColumn>
HWY_INLINE void accumulate_products(size_t count, const LoadRow& load_row,
                                    const LoadColumn& load_column,
                                    Ints (&sums)[kTileRows][kVectors]) {
  // Unlike `tile`, it is unrolled: the instruction count bounds the speed of int16 products.
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    Ints columns[kVectors];
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectors; ++v) columns[v] = load_column(v, i);
    LOWDIM_UNROLL
    for (size_t r = 0; r < kTileRows; ++r) {
      const Ints row = load_row(r, i);
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = Int16DotOp::add(row, columns[v], sums[r][v]);
        pin_to_register(sums[r][v]);
      }
    }
  }
}

/// The number of points in the lanes of a tile.
constexpr size_t kPassSize = kVectorsPerPass * kLanes;

/// Writes the biased products of `kTileRows` rows of `codes` with `kVectors` vectors of `panel`,
/// which has a code in each of its `kPanelWidth` lanes. One side is codes of `centers`.
template <size_t kVectors, size_t kPanelWidth = kPanel>
HWY_INLINE void multiply_by_panel(const std::int32_t* const* codes, const std::int32_t* panel,
                                  const CenterCodes& centers, std::int32_t* out, size_t stride) {
  Ints sums[kTileRows][kVectors];
  LOWDIM_UNROLL
  for (size_t i = 0; i < kTileRows * kVectors; ++i)
    sums[i / kVectors][i % kVectors] = hn::Set(kI32, centers.product_bias);
  accumulate_products(
      centers.item_count,
      [=](size_t r, size_t item) HWY_ATTR { return hn::Set(kI32, codes[r][item]); },
      [=](size_t v, size_t item)
          HWY_ATTR { return hn::Load(kI32, panel + item * kPanelWidth + v * kLanes); },
      sums);
  LOWDIM_UNROLL
  for (size_t i = 0; i < kTileRows * kVectors; ++i) {
    hn::Store(sums[i / kVectors][i % kVectors], kI32,
              out + i / kVectors * stride + i % kVectors * kLanes);
  }
}

/// Adds the products over `items` of `kTileRows` samples with two centers to `out`, with features
/// in the lanes. If it is inlined, GCC spills the accumulators.
HWY_NOINLINE inline void add_pair_products(const std::int32_t* const* codes,
                                           const std::int32_t* first_center,
                                           const std::int32_t* second_center, Range items,
                                           std::int32_t* out, size_t stride) {
  Ints sums[kTileRows][2];
  LOWDIM_UNROLL
  for (auto& row : sums) row[0] = row[1] = hn::Zero(kI32);
  const std::int32_t* pair[] = {first_center + items.begin, second_center + items.begin};
  accumulate_products(
      ceil_div(items.size(), kLanes),
      [=](size_t r, size_t i) HWY_ATTR {
        const Ints sample = hn::Load(kI32, codes[r] + items.begin + i * kLanes);
        pin_to_register(sample);  // or it is loaded once for each center
        return sample;
      },
      [&](size_t v, size_t i) HWY_ATTR { return hn::Load(kI32, pair[v] + i * kLanes); }, sums);
  LOWDIM_UNROLL
  for (size_t i = 0; i < 2 * kTileRows; ++i)
    out[i / 2 * stride + i % 2] += hn::ReduceSum(kI32, sums[i / 2][i % 2]);
}

/// Like `multiply_by_panel` for the centers in any `slots`, with features in the lanes, so that
/// none is unused at any center count. The rows of `out` are `kPanel` apart. Meanwhile it
/// prefetches the next `kTileRows` of `codes`.
HWY_NOINLINE inline void multiply_by_rows(const std::int32_t* const* codes,
                                          const CenterCodes& centers, Span<const Index> slots,
                                          std::int32_t* out) {
  // The samples' part of a band stays in the L1 cache.
  constexpr size_t kBandSize = 2048 / kTileRows;
  std::fill_n(out, kTileRows * kPanel, centers.product_bias);
  for (size_t first = 0; first < centers.item_count && slots.size() > 0; first += kBandSize) {
    const Range items{first, std::min(first + kBandSize, centers.item_count)};
    const size_t items_per_pair = ceil_div(items.size(), ceil_div(slots.size(), 2));
    size_t prefetched = first;
    for (size_t i = 0; i < slots.size(); i += 2) {
      for (; prefetched < first + (i / 2 + 1) * items_per_pair; prefetched += kMaxLanes) {
        for (size_t r = 0; r < kTileRows; ++r) hwy::Prefetch(codes[kTileRows + r] + prefetched);
      }
      add_pair_products(codes, centers.rows.row(slots[i]),
                        centers.rows.row(slots[std::min(i + 1, slots.size() - 1)]), items, out + i,
                        kPanel);
    }
  }
}

/// `multiply_by_rows` for consecutive slots.
HWY_INLINE void multiply_by_rows(const std::int32_t* const* codes, const CenterCodes& centers,
                                 Range slots, std::int32_t* out) {
  Index indices[kPanel];
  for (size_t i = 0; i < kPanel; ++i) indices[i] = static_cast<Index>(slots.begin + i);
  multiply_by_rows(codes, centers, Span<const Index>{indices, indices + slots.size()}, out);
}

/// Writes the biased products of `kTileRows` samples with the centers `slots` of one panel. `codes`
/// continues with the samples of the next call.
HWY_INLINE void multiply_codes(const std::int32_t* const* codes, const CenterCodes& centers,
                               Range slots, std::int32_t* products) {
  if (!centers.has_panels()) return multiply_by_rows(codes, centers, slots, products);
  for (size_t slot = slots.begin; slot < slots.end; slot += kPassSize) {
    std::int32_t* out = products + slot - slots.begin;
    const std::int32_t* panel = centers.panels.panel(slot / kPanel) + slot % kPanel;
    slots.end - slot > kPassSize / 2
        ? multiply_by_panel<kVectorsPerPass>(codes, panel, centers, out, kPanel)
        : multiply_by_panel<kVectorsPerPass / 2>(codes, panel, centers, out, kPanel);
  }
}

/// Finds the two smallest lower bounds of each sample, from the result of `multiply_codes`.
HWY_INLINE void find_smallest_bounds(const std::int32_t* products, const float* norms,
                                     const CenterCodes& centers, Range slots,
                                     std::int32_t* first_keys, std::int32_t* second_keys) {
  SmallestKeys<kPanel> keys[kTileRows];
  for (size_t offset = 0; offset < slots.size(); offset += kLanes) {
    const Ints offsets = hn::Iota(kI32, offset);
    LOWDIM_UNROLL
    for (size_t r = 0; r < kTileRows; ++r) {
      const Ints product = hn::Load(kI32, products + r * kPanel + offset);
      keys[r].add(CodeBounds(centers, norms[r]).get_lower(product, slots.begin + offset), offsets);
    }
  }
  LOWDIM_UNROLL
  for (size_t r = 0; r < kTileRows; ++r) keys[r].reduce(first_keys[r], second_keys[r]);
}

/// Like `find_smallest_bounds` for `kPassSize` samples, one in each lane, so that the minima need
/// no reduction across lanes. `codes` has one row for each item.
template <std::int32_t kSize>
HWY_NOINLINE void find_smallest_bounds_by_lane(const std::int32_t* codes, const float* norms,
                                               const CenterCodes& centers, Range slots,
                                               SmallestKeys<kSize> (&keys)[kVectorsPerPass]) {
  HWY_ALIGN std::int32_t products[kSize * kPassSize];
  for (size_t slot = slots.begin; slot < slots.end; slot += kTileRows) {
    const std::int32_t* rows[kTileRows];
    LOWDIM_UNROLL
    for (size_t r = 0; r < kTileRows; ++r)
      rows[r] = centers.rows.row(std::min(slot + r, slots.end - 1));
    multiply_by_panel<kVectorsPerPass, kPassSize>(
        rows, codes, centers, products + (slot - slots.begin) * kPassSize, kPassSize);
  }
  SmallestKeys<kSize> run_keys[kVectorsPerPass];
  Ints offsets = hn::Zero(kI32);
  for (size_t slot = slots.begin; slot < slots.end; ++slot, offsets += hn::Set(kI32, 1)) {
    LOWDIM_UNROLL
    for (size_t v = 0; v < kVectorsPerPass; ++v) {
      run_keys[v].add(bound_squared_distances(
                          hn::Load(kI32, products + (slot - slots.begin) * kPassSize + v * kLanes),
                          hn::LoadU(kF32, norms + v * kLanes), hn::Set(kF32, centers.norms[slot]),
                          hn::Set(kF32, centers.squared_norms[slot])),
                      offsets);
    }
  }
  std::copy_n(run_keys, kVectorsPerPass, keys);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
