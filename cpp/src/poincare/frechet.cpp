#include "poincare/frechet.hpp"

namespace lowdim {
namespace {

/// Indices of the weighted sums over the samples, after translating `center` to the origin.
enum SumIndex { kWeight, kSquaredDistance, kTimeCoordinate, kSpaceCoordinates };

std::vector<double> compute_translated_sums(PoincarePoint center, const PoincarePoints& x,
                                            const std::vector<double>& weights,
                                            ThreadPool& thread_pool) {
  constexpr size_t kBlockSize = 1024;
  const size_t dims = x.dims();
  Matrix<double> block_sums(ceil_div(x.size(), kBlockSize), kSpaceCoordinates + dims);
  thread_pool.parallel_for_blocks(x.size(), kBlockSize, [&](Range rows, size_t) {
    std::vector<double> sums(block_sums.cols());
    std::vector<double> translated(dims);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      const double gap = mobius_translate(-1, center, x[row], translated.data()).gap;
      const double norm = l2_norm(translated.data(), dims);
      const double d = std::log1p(2 * norm * (1 + norm) / gap);
      const double weight = weights.empty() ? 1 : weights[row];
      const double coefficient = weight * (norm > 0 ? d / norm : 2);
      sums[kWeight] += weight;
      sums[kSquaredDistance] += weight * d * d;
      sums[kTimeCoordinate] += coefficient * (1 - gap / 2);  // d coth d
      for (size_t axis = 0; axis < dims; ++axis)
        sums[kSpaceCoordinates + axis] += coefficient * translated[axis];
    }
    std::copy(sums.begin(), sums.end(), block_sums.row(rows.begin / kBlockSize));
  });
  std::vector<double> total(block_sums.cols());
  for (size_t index = 0; index < block_sums.size(); ++index)
    total[index % total.size()] += block_sums[index];
  return total;
}

}  // namespace

/// Iterates M ← Σ (d / sinh d) X on the hyperboloid (Lou et al., 2020), which needs no step size.
FrechetMean find_frechet_mean(const PoincarePoints& x, ThreadPool& thread_pool,
                              const std::vector<double>& weights) {
  constexpr int kMaxIterations = 2000;
  const size_t dims = x.dims();
  FrechetMean mean{std::vector<double>(dims)};
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const PoincarePoint center(mean.point.data(), dims);
    std::vector<double> sums = compute_translated_sums(center, x, weights, thread_pool);
    mean.variance = sums[kSquaredDistance] / sums[kWeight];
    double* step = &sums[kSpaceCoordinates];
    const double step_norm = l2_norm(step, dims) / sums[kTimeCoordinate];
    // The smallest step that float64 coordinates can resolve at `center`.
    const double resolution = 0x1p-50 * l2_norm(center.x, dims) / center.gap;
    if (step_norm <= 1e-13 * std::min(1.0, std::sqrt(mean.variance)) + resolution) break;
    const double divisor =
        sums[kTimeCoordinate] * (1 + std::sqrt(std::max(1 - step_norm * step_norm, 1e-8)));
    for (size_t axis = 0; axis < dims; ++axis) step[axis] /= divisor;
    mobius_translate(1, center, {step, dims}, mean.point.data());
    project_to_ball(mean.point.data(), dims);
  }
  return mean;
}

}  // namespace lowdim
