// The cubic B-splines that interpolate between points and a grid.
// Included inside the namespace of a SIMD target or of the GPU, which defines the lane operations.

/// The support of a cubic B-spline is four nodes along each axis.
constexpr size_t kTaps = 4;

/// One axis's spline weights for a vector of points.
struct Spline {
  LOWDIM_LANE_FUNCTION void compute_weights(const InterpolationGrid& grid, size_t axis,
                                            Floats position) {
    const Floats node = to_node_coordinate(grid, axis, position);
    const Ints below = hn::ConvertInRangeTo(kI32, node);
    first = hn::Sub(below, hn::Set(kI32, 1));
    const Floats t = hn::Sub(node, hn::ConvertTo(kF32, below));
    const Floats s = hn::Sub(hn::Set(kF32, 1), t);
    evaluate_basis(t, weights[3], weights[1], derivatives[3], derivatives[1]);
    evaluate_basis(s, weights[0], weights[2], derivatives[0], derivatives[2]);
    derivatives[0] = hn::Neg(derivatives[0]);
    derivatives[2] = hn::Neg(derivatives[2]);
  }

  static LOWDIM_LANE_FUNCTION Floats to_node_coordinate(const InterpolationGrid& grid, size_t axis,
                                                        Floats position) {
    return hn::MulAdd(hn::Sub(position, hn::Set(kF32, grid.origin[axis])),
                      hn::Set(kF32, 1 / grid.cell_size),
                      hn::Set(kF32, InterpolationGrid::kOriginNode));
  }

  /// u³ / 6 and 2/3 - u² + u³ / 2, and their derivatives.
  static LOWDIM_LANE_FUNCTION void evaluate_basis(Floats u, Floats& outer, Floats& inner,
                                                  Floats& outer_derivative,
                                                  Floats& inner_derivative) {
    outer_derivative = hn::Mul(hn::Mul(u, u), hn::Set(kF32, 0.5F));
    outer = hn::Mul(outer_derivative, hn::Mul(u, hn::Set(kF32, 1.0F / 3)));
    inner = hn::MulAdd(outer_derivative, hn::Sub(u, hn::Set(kF32, 2)), hn::Set(kF32, 2.0F / 3));
    inner_derivative = hn::MulSub(outer_derivative, hn::Set(kF32, 3), hn::Add(u, u));
  }

  Ints first;
  Floats weights[kTaps];
  Floats derivatives[kTaps];
};
