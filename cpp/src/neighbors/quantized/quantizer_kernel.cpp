#include "neighbors/quantized/head_panels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/quantized/quantizer_kernel.cpp"
#include <hwy/foreach_target.h>

#include "neighbors/quantized/code_terms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

float round_to_codes(const float* values, size_t count, Norm norm, std::int16_t* out) {
  const hn::Rebind<std::int16_t, decltype(kF32)> int16_tag;
  Floats reduced = hn::Zero(kF32);
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats exact = hn::LoadN(kF32, values + i, count - i);
    const Ints rounded = hn::NearestInt(exact);
    hn::StoreN(hn::DemoteTo(int16_tag, rounded), int16_tag, out + i, count - i);
    const Floats rounding_error = hn::AbsDiff(exact, hn::ConvertTo(kF32, rounded));
    reduced =
        hn::MulAdd(rounding_error, norm == Norm::l2 ? rounding_error : hn::Set(kF32, 1), reduced);
  }
  return hn::ReduceSum(kF32, reduced);
}

RoundedSums round_to_bytes(const std::int16_t* head, float scale, int offset, ByteQuad* out) {
  const hn::Rebind<std::uint8_t, decltype(kI16)> byte_tag;
  // The product is rounded and shifted right by 15 bits.
  const auto factor = hn::Set(kI16, static_cast<std::int16_t>(scale * 0x1p15F));
  Ints sum = hn::Zero(kI32);
  Ints squared_sum = sum;
  for (size_t i = 0; i < HeadPanels::kCols; i += 2 * kLanes) {
    const auto values = hn::Clamp(hn::MulFixedPoint15(hn::LoadU(kI16, head + i), factor),
                                  hn::Set(kI16, -kMaxByte), hn::Set(kI16, kMaxByte));
    sum += hn::WidenMulPairwiseAdd(kI32, values, hn::Set(kI16, 1));
    squared_sum += hn::WidenMulPairwiseAdd(kI32, values, values);
    hn::StoreU(hn::DemoteTo(byte_tag, (values + hn::Set(kI16, static_cast<std::int16_t>(offset))) &
                                          hn::Set(kI16, 0xff)),
               byte_tag, reinterpret_cast<std::uint8_t*>(out) + i);
  }
  return {hn::ReduceSum(kI32, sum), hn::ReduceSum(kI32, squared_sum)};
}

DistanceKey compute_squared_norm(const std::int16_t* code, size_t count) {
  Ints sum = hn::Zero(kI32);
  const auto* pairs = as_pairs(code);
  size_t pair = 0;
  for (; pair + kLanes <= count / 2; pair += kLanes)
    sum = Int16DotOp::add(hn::LoadU(kI32, pairs + pair), hn::LoadU(kI32, pairs + pair), sum);
  const Ints last = hn::LoadN(kI32, pairs + pair, count / 2 - pair);
  return hn::ReduceSum(kI32, Int16DotOp::add(last, last, sum));
}

template <Norm kNorm>
HWY_NOINLINE void compute_typed_code_distances(const CodePanels& panels,
                                               const std::int16_t* const* codes, size_t count,
                                               DistanceKey* keys) {
  const Range pair_range = panels.stages()[0];
  const CodePair* rows[kMaxCodeBatchSize];
  DistanceKey terms[kMaxCodeBatchSize];
  for (size_t i = 0; i < round_up(count, kTileRows); ++i) {
    const std::int16_t* code = codes[std::min(i, count - 1)];
    rows[i] = as_pairs(code);
    terms[i] = kNorm == Norm::l2 ? compute_squared_norm(code, 2 * pair_range.size()) : 0;
  }
  const size_t stride = panels.count() * kPanel;
  for (size_t panel = 0; panel < panels.count(); ++panel) {
    const DistanceKey* panel_terms = panels.terms(panel, 0);
    const CodePair* pairs = panels.pairs(panel);
    for (size_t first = 0; first < count; first += kTileRows) {
      DistanceKey* out = keys + first * stride + panel * kPanel;
      tile<CodeTerm<kNorm>>(
          rows + first, pairs, pair_range,
          [&](size_t r, size_t v) HWY_ATTR {
            return hn::Load(kI32, panel_terms + v * kLanes) + hn::Set(kI32, terms[first + r]);
          },
          [&](size_t r, const Ints* sums) HWY_ATTR {
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; ++v)
              hn::Store(sums[v], kI32, out + r * stride + v * kLanes);
          });
    }
  }
}

void compute_code_distances(const CodePanels& panels, const std::int16_t* const* codes,
                            size_t count, DistanceKey* keys) {
  if (panels.norm() == Norm::l2)
    return compute_typed_code_distances<Norm::l2>(panels, codes, count, keys);
  compute_typed_code_distances<Norm::l1>(panels, codes, count, keys);
}

/// The rows are usually not in the cache, so several are read at once, and the next are prefetched.
template <Norm kNorm>
HWY_INLINE void compute_typed_row_keys(const std::int16_t* query, MatrixView<std::int16_t> codes,
                                       const Index* rows, size_t count, DistanceKey* keys) {
  constexpr size_t kRows = 4;
  for (size_t first = 0; first < count; first += kRows) {
    const std::int16_t* samples[kRows];
    std::array<const std::int16_t*, kRows> next_samples{};
    Ints sums[kRows];
    LOWDIM_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      samples[r] = codes.row(rows[std::min(first + r, count - 1)]);
      next_samples[r] = codes.row(rows[std::min(first + r + kRows, count - 1)]);
      sums[r] = hn::Zero(kI32);
    }
    for_each_code_vector(codes.cols, next_samples, [&](const auto& load) HWY_ATTR {
      const auto values = load(query);
      LOWDIM_UNROLL
      for (size_t r = 0; r < kRows; ++r)
        sums[r] = add_code_differences<kNorm>(values, load(samples[r]), sums[r]);
    });
    LOWDIM_UNROLL
    for (size_t r = 0; r < kRows; ++r)
      keys[std::min(first + r, count - 1)] = hn::ReduceSum(kI32, sums[r]);
  }
}

void compute_row_keys(Norm norm, const std::int16_t* query, MatrixView<std::int16_t> codes,
                      const Index* rows, size_t count, DistanceKey* keys) {
  if (norm == Norm::l2) return compute_typed_row_keys<Norm::l2>(query, codes, rows, count, keys);
  compute_typed_row_keys<Norm::l1>(query, codes, rows, count, keys);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(round_to_codes);
LOWDIM_KERNEL(round_to_bytes);
LOWDIM_KERNEL(compute_squared_norm);
LOWDIM_KERNEL(compute_code_distances);
LOWDIM_KERNEL(compute_row_keys);
}  // namespace lowdim
#endif
