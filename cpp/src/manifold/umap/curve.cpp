#include <cmath>

#include "base/validation.hpp"
#include "lowdim/umap.hpp"

namespace lowdim {
namespace {

/// Gauss-Newton on (log a, b), for a `spread` of 1.
UmapCurve fit_unit_curve(double min_dist) {
  constexpr int kPointCount = 300;
  constexpr double kMaxDistance = 3;
  // A linear fit to the solutions, from which the iteration needs no damping.
  double log_a = 0.66 - 2.5 * min_dist;
  double b = 0.79 + 1.1 * min_dist;
  for (int iteration = 0; iteration < 50; ++iteration) {
    // The normal equations. The point at distance 0 has no residual.
    double aa = 0, ab = 0, bb = 0, a_residual = 0, b_residual = 0;
    for (int i = 1; i < kPointCount; ++i) {
      const double distance = kMaxDistance * i / (kPointCount - 1);
      const double log_square = 2 * std::log(distance);
      const double similarity = 1 / (1 + std::exp(log_a + b * log_square));
      const double residual = std::exp(-std::max(0.0, distance - min_dist)) - similarity;
      const double a_slope = -similarity * (1 - similarity);
      const double b_slope = a_slope * log_square;
      aa += a_slope * a_slope;
      ab += a_slope * b_slope;
      bb += b_slope * b_slope;
      a_residual += a_slope * residual;
      b_residual += b_slope * residual;
    }
    const double determinant = aa * bb - ab * ab;
    const double a_step = (bb * a_residual - ab * b_residual) / determinant;
    const double b_step = (aa * b_residual - ab * a_residual) / determinant;
    log_a += a_step;
    b += b_step;
    if (std::abs(a_step) + std::abs(b_step) < 1e-7) break;
  }
  return {std::exp(log_a), b};
}

}  // namespace

UmapCurve fit_umap_curve(const UmapOptions& options) {
  require(options.spread >= 1e-3 && options.spread <= 1e3, Parameter("spread"),
          " must be from 0.001 to 1000, got ", options.spread);
  require(options.min_dist >= 0 && options.min_dist <= options.spread, Parameter("min_dist"),
          " must be from 0 to spread (", options.spread, "), got ", options.min_dist);
  if (options.curve) {
    const auto [a, b] = *options.curve;
    require(a >= 1e-6 && a <= 1e6, Parameter("a"), " must be from 1e-6 to 1e6, got ", a);
    require(b >= 0.05 && b <= 10, Parameter("b"), " must be from 0.05 to 10, got ", b);
    const double width = get_kernel_width({a, b});
    require(width >= 1e-6 && width <= 1e6, Parameter("a"),
            " and b must give a similarity of 1/2 at a distance from 1e-6 to 1e6, got ", width);
    return {a, b};
  }
  const auto [a, b] = fit_unit_curve(options.min_dist / options.spread);
  return {a / std::pow(options.spread, 2 * b), b};
}

double get_kernel_width(UmapCurve curve) {
  return std::pow(curve.a, -0.5 / curve.b);
}

}  // namespace lowdim
