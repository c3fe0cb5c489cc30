#include "distance/bit_distances.hpp"
#include "distance/term_distances.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "distance/pairwise_distances_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// x^p for x ≥ 0. It saturates above 1e300.
HWY_NOINLINE Doubles raise_to_power(Doubles x, double p) {
  if (p <= 8 && p == static_cast<int>(p)) {
    Doubles power = x;
    for (int i = 1; i < static_cast<int>(p); ++i) power = hn::Mul(power, x);
    return power;
  }
  const auto is_positive = hn::Gt(x, hn::Zero(kF64));
  const Doubles exponent =
      hn::Mul(hn::Log(kF64, hn::IfThenElse(is_positive, x, constant(1))), constant(p));
  return hn::IfThenElseZero(is_positive,
                            hn::Exp(kF64, hn::Clamp(exponent, constant(-700), constant(700))));
}

/// Replaces each sum by `add(sample's value, queries' values, sum)`, for each stored value.
template <class Add>
HWY_INLINE void reduce_rows(const ScaledSparseRows& rows, Span<const Index> samples,
                            QueryPanel panel, double* out, const Add& add) {
  constexpr size_t kVectors = kMaxBlockQueries / kDoubleLanes;
  for (const Index sample : samples) {
    Doubles sums[kVectors];
    for (Doubles& sum : sums) sum = hn::Zero(kF64);
    const Range entries = rows.get_entries(sample);
    for (size_t entry = entries.begin; entry < entries.end; ++entry) {
      const Doubles value = constant(rows.values[entry]);
      const double* queries = panel.values + panel.slots[rows.columns[entry]] * kMaxBlockQueries;
      LOWDIM_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[v] = add(value, hn::Load(kF64, queries + v * kDoubleLanes), sums[v]);
    }
    for (size_t v = 0; v < kVectors; ++v) hn::StoreU(sums[v], kF64, out + v * kDoubleLanes);
    out += kMaxBlockQueries;
  }
}

void sum_terms(Term term, double p, bool subtracts_zero_terms, const ScaledSparseRows& rows,
               Span<const Index> samples, QueryPanel panel, double* sums) {
  const auto reduce = [&](const auto& add)
                          HWY_ATTR { reduce_rows(rows, samples, panel, sums, add); };
  const Doubles zero = hn::Zero(kF64);
  // The factor of term(0, b).
  const Doubles factor = constant(subtracts_zero_terms ? 1 : 0);
  switch (term) {
    case Term::product:
      return reduce([](Doubles a, Doubles b, Doubles sum)
                        HWY_ATTR { return hn::MulAdd(a, b, sum); });
    case Term::absolute_difference:
      return reduce([&](Doubles a, Doubles b, Doubles sum) HWY_ATTR {
        return sum + hn::NegMulAdd(factor, hn::Abs(b), hn::Abs(a - b));
      });
    case Term::absolute_sum:
      return reduce([&](Doubles a, Doubles b, Doubles sum) HWY_ATTR {
        return sum + hn::NegMulAdd(factor, hn::Abs(b), hn::Abs(a + b));
      });
    case Term::max_difference:
      return reduce([](Doubles a, Doubles b, Doubles sum)
                        HWY_ATTR { return hn::Max(sum, hn::Abs(a - b)); });
    case Term::power:
      return reduce([&](Doubles a, Doubles b, Doubles sum) HWY_ATTR {
        const Doubles power = raise_to_power(hn::Abs(a - b), p);
        return sum + (subtracts_zero_terms ? power - raise_to_power(hn::Abs(b), p) : power);
      });
    case Term::canberra:
      return reduce([&](Doubles a, Doubles b, Doubles sum) HWY_ATTR {
        const Doubles ratio = hn::Abs(a - b) / (hn::Abs(a) + hn::Abs(b));
        return sum + (hn::IfThenZeroElse(hn::Eq(a, b), ratio) -
                      hn::IfThenZeroElse(hn::Eq(b, zero), factor));
      });
    case Term::mismatch:
      return reduce([&](Doubles a, Doubles b, Doubles sum) HWY_ATTR {
        return sum + (hn::IfThenZeroElse(hn::Eq(a, b), constant(1)) -
                      hn::IfThenZeroElse(hn::Eq(b, zero), factor));
      });
  }
}

void count_shared_bits(MatrixView<std::uint64_t> bits, Span<const Index> samples,
                       const std::uint64_t* query, Index* counts) {
  const hn::ScalableTag<std::uint64_t> d;
  for (const Index sample : samples) {
    auto sum = hn::Zero(d);
    for (size_t word = 0; word < bits.cols; word += hn::Lanes(d))
      sum += hn::PopulationCount(hn::Load(d, bits.row(sample) + word) & hn::Load(d, query + word));
    *counts++ = static_cast<Index>(hn::ReduceSum(d, sum));
  }
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(sum_terms);
LOWDIM_KERNEL(count_shared_bits);
}  // namespace lowdim
#endif
