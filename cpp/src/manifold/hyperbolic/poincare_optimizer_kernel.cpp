#include "manifold/hyperbolic/poincare_optimizer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "manifold/hyperbolic/poincare_optimizer_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// The update of one SIMD vector of points.
class PolarUpdate {
 public:
  PolarUpdate(PoincareOptimizer& optimizer, size_t first)
      : optimizer_(optimizer), first_(first), dims_(optimizer.dims()), gap_(load(optimizer.gaps)) {}

  HWY_INLINE void apply(const PoincareStepParameters& step) {
    const Doubles norm = dot(optimizer_.positions, optimizer_.directions);
    update_velocity(norm, step);
    const Doubles squared_tangential_step = clip_tangential_step(step.max_step_length);
    // A tangential step increases the radius near the origin, as in Euclidean space, but not near
    // the boundary.
    const Doubles stepped_radius = load(optimizer_.radii) + radial_step_;
    const Doubles unconstrained_radius =
        hn::Sqrt(stepped_radius * stepped_radius + constant(4) * squared_tangential_step * gap_);
    const Doubles blended_radius =
        unconstrained_radius +
        constant(step.depth) *
            (load(optimizer_.target_radii) * constant(step.radius_scale) - unconstrained_radius);
    rotate_direction(norm);
    set_radius(hn::Min(blended_radius, constant(step.max_radius)));
  }

 private:
  static constexpr double kEpsilon = 1e-150;

  HWY_INLINE Doubles load(const Matrix<double>& planes, size_t plane = 0) const {
    return hn::Load(kF64, planes.row(plane) + first_);
  }
  HWY_INLINE void store(Doubles value, Matrix<double>& planes, size_t plane = 0) const {
    hn::Store(value, kF64, planes.row(plane) + first_);
  }
  HWY_INLINE Doubles load_term(PoincareOptimizer::GradientTerm term) const {
    return load(optimizer_.gradient_terms, dims_ + term);
  }
  HWY_INLINE Doubles dot(const Matrix<double>& a, const Matrix<double>& b) const {
    Doubles sum = hn::Zero(kF64);
    for (size_t axis = 0; axis < dims_; ++axis) sum = hn::MulAdd(load(a, axis), load(b, axis), sum);
    return sum;
  }

  HWY_INLINE void update_velocity(Doubles norm, const PoincareStepParameters& step) {
    const Doubles momentum = constant(step.momentum);
    const Doubles radial_component = dot(optimizer_.gradient_terms, optimizer_.directions);
    const Doubles radial_gradient =
        radial_component + radial_component + load_term(PoincareOptimizer::kRadialTerm) * norm;
    radial_step_ = hn::Clamp(
        momentum * load(optimizer_.radial_velocity) -
            constant(step.learning_rate) * radial_gradient /
                (load_term(PoincareOptimizer::kRadialPreconditioner) + constant(kEpsilon)),
        constant(-step.max_step_length), constant(step.max_step_length));
    const Doubles tangential_rate =
        constant(step.learning_rate) /
        (load_term(PoincareOptimizer::kTangentialPreconditioner) + constant(1e-100));
    for (size_t axis = 0; axis < dims_; ++axis) {
      const Doubles tangential_component = load(optimizer_.gradient_terms, axis) -
                                           radial_component * load(optimizer_.directions, axis);
      store(momentum * load(optimizer_.tangential_velocity, axis) -
                tangential_rate * tangential_component,
            optimizer_.tangential_velocity, axis);
    }
  }

  /// Returns the squared length of the clipped step.
  HWY_INLINE Doubles clip_tangential_step(double max_step_length) {
    const Doubles squared_length =
        dot(optimizer_.tangential_velocity, optimizer_.tangential_velocity) + constant(kEpsilon);
    // Half the gap is a hyperbolic length of 1.
    const Doubles squared_scale = hn::Max(load_term(PoincareOptimizer::kSquaredNeighborDistance),
                                          gap_ * gap_ * constant(0.25));
    const Doubles clipped_squared_length =
        hn::Min(squared_length, squared_scale * constant(max_step_length * max_step_length));
    const Doubles factor = hn::Sqrt(clipped_squared_length / squared_length);
    for (size_t axis = 0; axis < dims_; ++axis)
      store(load(optimizer_.tangential_velocity, axis) * factor, optimizer_.tangential_velocity,
            axis);
    return clipped_squared_length;
  }

  /// Rotates the direction, and transports the velocity with it.
  HWY_INLINE void rotate_direction(Doubles norm) {
    const Doubles euclidean_radial_step = constant(0.5) * gap_ * radial_step_;
    const Doubles stepped_norm = norm + euclidean_radial_step + constant(kEpsilon);
    for (size_t axis = 0; axis < dims_; ++axis) {
      const Doubles direction = load(optimizer_.directions, axis);
      const Doubles tangential_step = load(optimizer_.tangential_velocity, axis);
      store(stepped_norm * direction + tangential_step, optimizer_.directions, axis);
      store(euclidean_radial_step * direction + tangential_step, optimizer_.tangential_velocity,
            axis);
    }
    const Doubles inverse =
        constant(1) / hn::Sqrt(dot(optimizer_.directions, optimizer_.directions));
    const Doubles radial_component =
        dot(optimizer_.tangential_velocity, optimizer_.directions) * inverse;
    for (size_t axis = 0; axis < dims_; ++axis) {
      const Doubles direction = load(optimizer_.directions, axis) * inverse;
      store(direction, optimizer_.directions, axis);
      store(load(optimizer_.tangential_velocity, axis) - radial_component * direction,
            optimizer_.tangential_velocity, axis);
    }
    store((constant(1) - gap_) * radial_step_ + radial_component + radial_component,
          optimizer_.radial_velocity);
  }

  HWY_INLINE void set_radius(Doubles radius) {
    // With e = exp(r) - 1: |x| = e / (e + 2), and the gap is 4 (e + 1) / (e + 2)².
    const Doubles e = hn::Expm1(kF64, radius);
    const Doubles inverse = constant(1) / (e + constant(2));
    store(radius, optimizer_.radii);
    store(constant(4) * (e + constant(1)) * inverse * inverse, optimizer_.gaps);
    for (size_t axis = 0; axis < dims_; ++axis)
      store(load(optimizer_.directions, axis) * (e * inverse), optimizer_.positions, axis);
  }

  PoincareOptimizer& optimizer_;
  size_t first_;
  size_t dims_;
  Doubles gap_;
  Doubles radial_step_;
};

void apply_poincare_step(PoincareOptimizer& optimizer, Range points,
                         const PoincareStepParameters& step) {
  for (size_t first = points.begin; first < points.end; first += kDoubleLanes)
    PolarUpdate(optimizer, first).apply(step);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(apply_poincare_step);
}  // namespace lowdim
#endif
