// SIMD operations on pairs of points in the Poincaré ball.
#if defined(LOWDIM_POINCARE_PAIRS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LOWDIM_POINCARE_PAIRS_INL
#undef LOWDIM_POINCARE_PAIRS_INL
#else
#define LOWDIM_POINCARE_PAIRS_INL
#endif

#include "manifold/hyperbolic/poincare_forces.hpp"
#include "simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// One `PackedPoincareEmbedding` record per lane.
struct PoincarePointVector {
  HWY_INLINE static PoincarePointVector gather(const float* records, const Index* indices,
                                               int shift) {
    const auto offset = [=](size_t lane) {
      return PackedPoincareEmbedding::kRecordSize * (indices[lane] >> shift);
    };
    PoincarePointVector points;
    gather_segments<4>(records, offset, points.values);
    gather_segments<4>(records + PackedPoincareEmbedding::kRemainderOffset, offset,
                       points.values + PackedPoincareEmbedding::kRemainderOffset);
    return points;
  }
  HWY_INLINE static PoincarePointVector broadcast(const float* record) {
    PoincarePointVector points;
    LOWDIM_UNROLL
    for (size_t i = 0; i < PackedPoincareEmbedding::kRecordSize; ++i)
      points.values[i] = hn::Set(kF32, record[i]);
    return points;
  }

  HWY_INLINE Floats weight() const { return values[PackedPoincareEmbedding::kWeightOffset]; }
  HWY_INLINE Floats minus(const PoincarePointVector& other, size_t axis) const {
    const size_t remainder_index = PackedPoincareEmbedding::kRemainderOffset + axis;
    return (values[axis] - other.values[axis]) +
           (values[remainder_index] - other.values[remainder_index]);
  }

  Floats values[PackedPoincareEmbedding::kRecordSize];
};

/// The quantities that a pair's forces depend on, accurate to about 12 bits.
struct PoincarePair {
  /// In units of gamma.
  Floats distance;
  Floats similarity;
  Floats inverse_sinh;
  Floats half_tanh;
};

/// cosh d - 1, which is never 0. `weights` is 2 a(x) a(y).
template <size_t kDims>
HWY_INLINE Floats compute_cosh_minus_one(const Floats* differences, Floats weights) {
  Floats squared_distance = hn::Set(kF32, 1e-36F);
  LOWDIM_UNROLL
  for (size_t axis = 0; axis < kDims; ++axis)
    squared_distance = hn::MulAdd(differences[axis], differences[axis], squared_distance);
  return squared_distance * weights;
}

class CauchyKernel {
 public:
  explicit CauchyKernel(double gamma) {
    // log(1 + m) / m for m from 0 to 1, to 0.04%.
    constexpr double kSeries[] = {0.999607, -0.486415, 0.254025, -0.074343};
    for (size_t i = 0; i < 4; ++i)
      series_[i] = hn::Set(kF32, static_cast<float>(kSeries[i] / gamma));
    exponent_scale_ = hn::Set(kF32, static_cast<float>(M_LN2 * 0x1p-23 / gamma));
  }

  /// Interleaves `kCount` vectors of pairs, since each is one long dependency chain. `u` is cosh d
  /// - 1.
  template <size_t kCount>
  HWY_INLINE void measure_pairs(const Floats* u, PoincarePair* pairs) const {
    const Floats one = hn::Set(kF32, 1);
    const Floats two = hn::Set(kF32, 2);
    Floats m[kCount];
    Floats exponent_term[kCount];
    Floats ratio[kCount];
    // sinh² d is u (u + 2), which would overflow.
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      pairs[i].inverse_sinh = reciprocal_sqrt(u[i]) * reciprocal_sqrt(u[i] + two);
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      pairs[i].half_tanh = u[i] * pairs[i].inverse_sinh;
      m[i] = hn::MulAdd(pairs[i].half_tanh, u[i] + two, u[i]);
    }
    // d = log(1 + y) = e log 2 + log(1 + m). Where e is 0, m is y itself, at full precision.
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i) {
      const Ints exponent = hn::And(hn::BitCast(kI32, m[i] + one), hn::Set(kI32, 0x7f800000)) -
                            hn::BitCast(kI32, one);
      const Floats scale = hn::BitCast(kF32, hn::BitCast(kI32, one) - exponent);
      m[i] = hn::MulAdd(m[i], scale, scale - one);
      exponent_term[i] = hn::ConvertTo(kF32, exponent) * exponent_scale_;
      ratio[i] = series_[3];
    }
    LOWDIM_UNROLL
    for (size_t term = 1; term <= 3; ++term) {
      LOWDIM_UNROLL
      for (size_t i = 0; i < kCount; ++i) ratio[i] = hn::MulAdd(ratio[i], m[i], series_[3 - term]);
    }
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      pairs[i].distance = hn::MulAdd(ratio[i], m[i], exponent_term[i]);
    LOWDIM_UNROLL
    for (size_t i = 0; i < kCount; ++i)
      pairs[i].similarity = reciprocal(hn::MulAdd(pairs[i].distance, pairs[i].distance, one));
  }

 private:
  Floats series_[4];
  Floats exponent_scale_;
};

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
