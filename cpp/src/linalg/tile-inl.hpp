// The micro-kernel of all pairwise operations: a tile of rows against a panel, summed in registers.
#if defined(LOWDIM_TILE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_TILE_INL
#undef LOWDIM_TILE_INL
#else
#define LOWDIM_TILE_INL
#endif

#include "linalg/panels.hpp"
#include "matrix/norm-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

constexpr size_t kPanelVectors = kPanel / kLanes;
/// The maximum row count whose accumulators fit in registers, at `kVectorsPerPass` vectors per row.
/// AVX2 processes half a panel per pass, since two rows would not amortize loading a deep panel
/// from the L2 cache.
constexpr size_t kTileRows = kLanes == 16 ? 8 : kLanes == 8 ? 4 : HWY_ARCH_X86 ? 1 : 2;
constexpr size_t kVectorsPerPass = kLanes == 8 ? 2 : kPanelVectors;

template <class T>
struct DotOp {
  using Item = T;
  template <class V>
  static HWY_INLINE V add(V row, V points, V sum) {
    return hn::MulAdd(row, points, sum);
  }
};

/// Sums coordinate differences, which avoids the cancellation in |x|² + |y|² - 2 x·y.
template <class T, Norm kNorm>
struct DifferenceOp {
  using Item = T;
  template <class V>
  static HWY_INLINE V add(V row, V points, V sum) {
    return accumulate_difference<kNorm>(hn::Sub(points, row), sum);
  }
};

/// AVX-512 can subtract a broadcast operand directly from memory. On some CPUs, a broadcast into a
/// register occupies an adder's execution port, which costs a third of the throughput.
template <class Term>
constexpr bool kReloadsRows = false;
template <class T, Norm kNorm>
constexpr bool kReloadsRows<DifferenceOp<T, kNorm>> = kLanes == 16;

/// An item is two 16-bit coordinates.
struct Int16DotOp {
  using Item = std::int32_t;
  static HWY_INLINE Ints add(Ints row, Ints points, Ints sum) {
    const auto left = hn::BitCast(kI16, row);
    const auto right = hn::BitCast(kI16, points);
#if HWY_ARCH_X86
    Ints unused = hn::Zero(kI32);  // x86 keeps the whole sum in the first accumulator
    return hn::ReorderWidenMulAccumulate(kI32, left, right, sum, unused);
#else
    return hn::Add(sum, hn::WidenMulPairwiseAdd(kI32, left, right));
#endif
  }
};

struct Int16L1Op {
  using Item = std::int32_t;
  static HWY_INLINE Ints add(Ints row, Ints points, Ints sum) {
    const auto differences = hn::Abs(hn::Sub(hn::BitCast(kI16, row), hn::BitCast(kI16, points)));
    return Int16DotOp::add(hn::BitCast(kI32, differences), hn::BitCast(kI32, hn::Set(kI16, 1)),
                           sum);
  }
};

/// Accumulates `Term` over the `items` of `kRows` rows and a panel. Row r's accumulators are
/// initialized to `initialize(r, vector)`, and its first `kVectors` results are passed to
/// `consume(r, sums)`. A row's items are `kRowStride` apart, so rows can also be lanes of a panel.
template <class Term, size_t kRowStride = 1, size_t kVectors = kPanelVectors,
          size_t kRows = kTileRows, class Initialize, class Consume>
HWY_INLINE void tile(const typename Term::Item* const* rows, const typename Term::Item* panel,
                     Range items, const Initialize& initialize, const Consume& consume) {
  const hn::ScalableTag<typename Term::Item> d;
  hn::Vec<decltype(d)> sums[kRows][kVectors];
  constexpr size_t kStep = kRows == 1 ? kVectors : std::min(kVectors, kVectorsPerPass);
  LOWDIM_UNROLL
  for (size_t first = 0; first < kVectors; first += kStep) {
    LOWDIM_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      LOWDIM_UNROLL
      for (size_t v = first; v < first + kStep; ++v) sums[r][v] = initialize(r, v);
    }
    size_t item = items.begin;
    do {
      hn::Vec<decltype(d)> points[kStep];
      LOWDIM_UNROLL
      for (size_t v = 0; v < kStep; ++v)
        points[v] = hn::Load(d, panel + (item * kPanelVectors + first + v) * hn::MaxLanes(d));
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        LOWDIM_UNROLL
        for (size_t v = 0; v < kStep; ++v) {
          if constexpr (kReloadsRows<Term>) asm("" ::: "memory");
          sums[r][first + v] =
              Term::add(hn::Set(d, rows[r][item * kRowStride]), points[v], sums[r][first + v]);
        }
      }
    } while (++item < items.end);
  }
  LOWDIM_UNROLL
  for (size_t r = 0; r < kRows; ++r) consume(r, sums[r]);
}

/// Like `tile`, with zeroed accumulators, over the first `item_count` items. Long float32 sums are
/// split into partial sums of `kMaxPartialSumLength` terms.
template <class Term, size_t kVectors = kPanelVectors, class Consume>
HWY_INLINE void tile_with_partial_sums(const typename Term::Item* const* rows,
                                       const typename Term::Item* panel, size_t item_count,
                                       const Consume& consume) {
  const hn::ScalableTag<typename Term::Item> d;
  const auto zero = [=](size_t, size_t) HWY_ATTR { return hn::Zero(d); };
  if (HWY_LIKELY(item_count <= kMaxPartialSumLength) ||
      !std::is_same_v<typename Term::Item, float> ||
      std::is_same_v<Term, DifferenceOp<float, Norm::linf>>)
    return tile<Term, 1, kVectors>(rows, panel, {0, item_count}, zero, consume);
  hn::Vec<decltype(d)> totals[kTileRows][kVectors];
  for (auto& row : totals) std::fill_n(row, kVectors, hn::Zero(d));
  for (size_t first = 0; first < item_count; first += kMaxPartialSumLength) {
    tile<Term, 1, kVectors>(rows, panel,
                            {first, std::min(item_count, first + kMaxPartialSumLength)}, zero,
                            [&](size_t r, const hn::Vec<decltype(d)>* sums) HWY_ATTR {
                              LOWDIM_UNROLL
                              for (size_t v = 0; v < kVectors; ++v) totals[r][v] += sums[v];
                            });
  }
  for (size_t r = 0; r < kTileRows; ++r) consume(r, totals[r]);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
