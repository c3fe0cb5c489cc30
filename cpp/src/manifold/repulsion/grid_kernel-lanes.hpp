// The function that the charges on a grid are convolved with.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// q minus the baseline.
LOWDIM_LANE_FUNCTION Floats evaluate_kernel(const InterpolationGrid& grid,
                                            Floats squared_distance) {
  if (grid.dof == 1) {
    return hn::NegMulAdd(hn::Set(kF32, grid.baseline), squared_distance,
                         hn::Set(kF32, 1 - grid.baseline)) /
           (squared_distance + hn::Set(kF32, 1));
  }
  const Floats exponent =
      hn::Max(hn::Log1p(kF32, squared_distance) * hn::Set(kF32, -grid.dof), hn::Set(kF32, -50));
  return grid.baseline > 0 ? hn::Expm1(kF32, exponent) : hn::Exp(kF32, exponent);
}
