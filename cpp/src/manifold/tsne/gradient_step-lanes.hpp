// The update rule of t-SNE.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// n / 4 times one coordinate of the gradient.
LOWDIM_LANE_FUNCTION Floats combine_forces(Floats attraction, Floats repulsion,
                                           ForceFactors factors) {
  return hn::NegMulAdd(repulsion, hn::Set(kF32, factors.repulsion),
                       hn::Mul(attraction, hn::Set(kF32, factors.attraction)));
}

/// Gradient descent with momentum, and a gain for each coordinate (Jacobs, 1988). The position must
/// then move by `velocity`.
LOWDIM_LANE_FUNCTION void update_velocity(Floats gradient, const GradientStep& step, Floats& gain,
                                          Floats& velocity) {
  // Slowly changing gains are robust to the small errors of the Barnes-Hut and FFT approximations.
  constexpr float kGainIncrement = 0.1F;
  constexpr float kGainDecay = 0.95F;
  constexpr float kMinGain = 0.01F;
  constexpr float kMaxStep = 2;
  // A gain increases while the velocity opposes the gradient, and decays after an overshoot.
  const auto is_descending = hn::IsNegative(hn::Xor(gradient, velocity));
  gain = hn::IfThenElse(is_descending, hn::Add(gain, hn::Set(kF32, kGainIncrement)),
                        hn::Max(hn::Mul(gain, hn::Set(kF32, kGainDecay)), hn::Set(kF32, kMinGain)));
  const Floats momentum_term = hn::Mul(velocity, hn::Set(kF32, step.momentum));
  velocity = hn::Clamp(
      hn::NegMulAdd(hn::Mul(gain, hn::Set(kF32, step.learning_rate)), gradient, momentum_term),
      hn::Set(kF32, -kMaxStep), hn::Set(kF32, kMaxStep));
}
