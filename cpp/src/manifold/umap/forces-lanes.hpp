// The forces and the update rule of UMAP. Both forces omit their factor of 2 b.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// The largest force of one negative sample, or of the density term per unit of edge weight.
constexpr float kMaxForce = 4;
/// Keeps the squared distance of coincident points out of denominators.
constexpr float kMinSquaredDistance = 1e-12F;

/// Added to the squared distance of a negative sample.
constexpr float kRepulsionSoftening = 0.001F;

/// Computes t = d² / (a d^2b), so that the similarity is t / (t + d²). The bits of a float are its
/// base-2 logarithm, interpolated linearly between powers of 2. The error is at most 3% for the
/// exponential, and 3% times |1 - b| for the logarithm: far below that of negative sampling.
class CurveScale {
 public:
  LOWDIM_LANE_FUNCTION explicit CurveScale(SimilarityCurve curve)
      : exponent_(1 - curve.b), offset_(kOne * (kBias * curve.b - curve.log2_a)) {}

  LOWDIM_LANE_FUNCTION Floats operator()(Floats squared_distance) const {
    const Floats logarithm = hn::MulAdd(hn::ConvertTo(kF32, hn::BitCast(kI32, squared_distance)),
                                        hn::Set(kF32, exponent_), hn::Set(kF32, offset_));
    // The clamp to 2^±50 keeps the forces finite and normal.
    return hn::BitCast(
        kF32, hn::ConvertInRangeTo(
                  kI32, hn::Clamp(logarithm, hn::Set(kF32, 77 * kOne), hn::Set(kF32, 177 * kOne))));
  }

 private:
  /// The lowest exponent bit.
  static constexpr float kOne = 1 << 23;
  /// The exponent bias, minus half of the largest interpolation error.
  static constexpr float kBias = 127 - 0.043F;

  float exponent_;
  float offset_;
};

/// -log q has the derivative b (1 - q) / d² in d². Returns that without b, given the `CurveScale`.
LOWDIM_LANE_FUNCTION Floats compute_attraction_slope(Floats scale, Floats squared_distance) {
  return reciprocal(scale + squared_distance);
}

/// Computes the force of one negative sample divided by its distance, per unit of strength.
class RepulsionCoefficient {
 public:
  LOWDIM_LANE_FUNCTION explicit RepulsionCoefficient(const UmapStep& step)
      : compute_scale_(step.curve),
        max_force_(kMaxForce / (2 * step.curve.b * step.repulsion_strength)) {}

  LOWDIM_LANE_FUNCTION Floats operator()(Floats square) const {
    const Floats scale = compute_scale_(square);
    return hn::Min(scale * reciprocal(square * (scale + square)),
                   hn::Set(kF32, max_force_) * reciprocal_sqrt(square));
  }

 private:
  CurveScale compute_scale_;
  float max_force_;
};

/// One coordinate of a point's gradient, per unit of its degree.
LOWDIM_LANE_FUNCTION Floats combine_forces(Floats attraction, Floats inverse_degree,
                                           Floats repulsion, const UmapStep& step) {
  return hn::NegMulAdd(repulsion, hn::Set(kF32, step.negative_weight * step.repulsion_strength),
                       attraction * inverse_degree);
}

/// Updates Adam's second moment of a point, and returns its step size.
LOWDIM_LANE_FUNCTION Floats update_second_moment(Floats squared_norm, const UmapStep& step,
                                                 Floats& moment) {
  // The constant keeps the moment normal and positive.
  squared_norm += hn::Set(kF32, 1e-16F);
  moment = hn::MulAdd(moment - squared_norm, hn::Set(kF32, kSecondMomentDecay), squared_norm);
  return hn::Set(kF32, step.step_size) * reciprocal_sqrt(moment);
}

/// Updates Adam's first moment of a coordinate, and returns the new position.
LOWDIM_LANE_FUNCTION Floats move_coordinate(Floats position, Floats gradient, Floats step_size,
                                            const UmapStep& step, Floats& moment) {
  moment = hn::MulAdd(moment - gradient, hn::Set(kF32, kFirstMomentDecay), gradient);
  return hn::NegMulAdd(step_size, moment, position * hn::Set(kF32, step.expansion));
}
