#include "decomposition/horo_pca/horospheres.hpp"
#include "linalg/product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decomposition/horo_pca/horospheres_kernel.cpp"
#include <hwy/foreach_target.h>

#include "simd/lanes-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

/// With v = Q Xₛ, ρ = |Xₛ - Qᵀv|, m = X₀ - Σ v and σ² = m² + (k - 1) ρ², the projection is (X₀, v)
/// plus t on every axis, where t is the lower root of (k - 1) t² - 2 m t - ρ².
void project_horospherical(const HyperboloidPoints& points, Range range,
                           MatrixView<double> components, ProjectionWorkspace& out) {
  const size_t k = components.rows;
  const Doubles k_minus_one = constant(static_cast<double>(k - 1));
  for (size_t i = 0; i < range.size(); i += kDoubleLanes) {
    const auto source = [&](size_t axis) HWY_ATTR {
      return load_doubles(points.axes.row(axis) + range.begin + i);
    };
    const auto projected = [&](size_t axis) { return out.hyperboloid.axes.row(axis) + i; };
    Doubles m = source(0);
    for (size_t a = 0; a < k; ++a) {
      Doubles v = hn::Zero(kF64);
      for (size_t axis = 0; axis < components.cols; ++axis)
        v = hn::MulAdd(constant(components.row(a)[axis]), source(axis + 1), v);
      store_doubles(v, projected(a + 1));
      m -= v;
    }
    Doubles squared = hn::Zero(kF64);
    for (size_t axis = 0; axis < components.cols; ++axis) {
      Doubles residual = source(axis + 1);
      for (size_t a = 0; a < k; ++a)
        residual = hn::NegMulAdd(constant(components.row(a)[axis]), load_doubles(projected(a + 1)),
                                 residual);
      squared = hn::MulAdd(residual, residual, squared);
    }
    // For one component m is (1 + ρ²) / (X₀ + v), which must not round to 0.
    if (k == 1) m = hn::Max(m, (constant(1) + squared) / (source(0) + source(0)));
    const Doubles sigma = hn::Sqrt(m * m + k_minus_one * squared);
    const auto is_m_positive = hn::Gt(m, hn::Zero(kF64));
    const Doubles t = hn::IfThenElse(is_m_positive, hn::Neg(squared), m - sigma) /
                      hn::IfThenElse(is_m_positive, m + sigma, k_minus_one);
    store_doubles(sigma, &out.sigmas[i]);
    store_doubles(source(0) + t, projected(0));
    for (size_t a = 1; a <= k; ++a) store_doubles(load_doubles(projected(a)) + t, projected(a));
  }
}

/// Accumulates the gradients of the squared distances between points i and i + `offset`, and
/// returns the sum of those squares. The Minkowski inner product is inaccurate for close pairs,
/// which contribute little here.
HWY_INLINE double add_pairs(size_t count, size_t offset, ProjectionWorkspace& workspace) {
  const Matrix<double>& y = workspace.hyperboloid.axes;
  Doubles total = hn::Zero(kF64);
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    Doubles cosh = load_doubles(y.row(0) + i) * load_doubles(y.row(0) + i + offset);
    for (size_t a = 1; a < y.rows(); ++a)
      cosh = hn::NegMulAdd(load_doubles(y.row(a) + i), load_doubles(y.row(a) + i + offset), cosh);
    const Doubles u = hn::Max(cosh - constant(1), constant(1e-12));
    const Doubles sinh = hn::Sqrt(u * (u + constant(2)));
    const Doubles d =
        hn::IfThenElseZero(hn::FirstN(kF64, count - i), hn::Log(kF64, constant(1) + u + sinh));
    total = hn::MulAdd(d, d, total);
    const Doubles gradient_scale = d / sinh;
    for (size_t a = 0; a < y.rows(); ++a) {
      double* point_gradient = workspace.point_gradients.row(a) + i;
      store_doubles(hn::MulAdd(a == 0 ? gradient_scale : hn::Neg(gradient_scale),
                               load_doubles(y.row(a) + i + offset), load_doubles(point_gradient)),
                    point_gradient);
    }
  }
  return hn::ReduceSum(kF64, total);
}

double compute_objective_gradient(const HyperboloidPoints& points, Range range,
                                  const std::vector<size_t>& offsets,
                                  ProjectionWorkspace& workspace, Matrix<double>& gradient) {
  const size_t count = range.size();
  Matrix<double>& y = workspace.hyperboloid.axes;
  Matrix<double>& point_gradients = workspace.point_gradients;
  for (size_t a = 0; a < y.rows(); ++a) std::copy_n(y.row(a), count, y.row(a) + count);
  std::fill_n(point_gradients.data(), point_gradients.size(), 0.0);
  double total = 0;
  for (const size_t offset : offsets) total += add_pairs(count, offset, workspace);

  // Chain rule: given the gradient g with respect to Y, that with respect to vₐ is gₐ + Yₐ Σ g / σ.
  for (size_t i = 0; i < count; i += kDoubleLanes) {
    Doubles sum = hn::Zero(kF64);
    for (size_t a = 0; a < y.rows(); ++a) sum += load_doubles(point_gradients.row(a) + i);
    sum = sum / (load_doubles(&workspace.sigmas[i]) + constant(1e-9));
    for (size_t a = 1; a < y.rows(); ++a) {
      store_doubles(
          hn::MulAdd(sum, load_doubles(y.row(a) + i), load_doubles(point_gradients.row(a) + i)),
          point_gradients.row(a) + i);
    }
  }
  for (size_t a = 0; a < gradient.rows(); ++a) {
    for (size_t axis = 0; axis < gradient.cols(); ++axis)
      gradient.row(a)[axis] =
          lowdim::dot(point_gradients.row(a + 1), points.axes.row(axis + 1) + range.begin, count);
  }
  return total;
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(project_horospherical);
LOWDIM_KERNEL(compute_objective_gradient);
}  // namespace lowdim
#endif
