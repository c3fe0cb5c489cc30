// The similarity of two points of a t-SNE embedding.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// Sets `differences` to a - b, and returns w = 1 / (1 + |a - b|²).
template <size_t kDims>
LOWDIM_LANE_FUNCTION Floats compute_similarity(const Floats* a, const Floats* b,
                                               Floats* differences) {
  Floats denominator = hn::Set(kF32, 1);
  LOWDIM_UNROLL
  for (size_t axis = 0; axis < kDims; ++axis) {
    differences[axis] = hn::Sub(a[axis], b[axis]);
    denominator = hn::MulAdd(differences[axis], differences[axis], denominator);
  }
  return reciprocal(denominator);
}

/// w^dof, clamped well above the subnormal range.
LOWDIM_LANE_FUNCTION Floats raise_to_dof(Floats w, float dof) {
  return hn::Exp(kF32, hn::Max(hn::Log(kF32, w) * hn::Set(kF32, dof), hn::Set(kF32, -50)));
}
