// The forces of t-SNE in the Poincaré ball.
//
// For points x and y: a = 1 / gap, d is their distance in units of gamma, s = sinh(gamma d), and
// w = 1 / (1 + d²). A pair with the coefficient c adds c a(y) (x - y) / s to the axes of x's sums,
// and c tanh(gamma d / 2) to the next sum, in the layout of `PoincareOptimizer`.
#pragma once

#include "manifold/common/sliced_ell_graph.hpp"
#include "manifold/hyperbolic/poincare_optimizer.hpp"

namespace lowdim {

/// An embedding in the kernels' layout. Each coordinate is a float32 plus its rounding remainder,
/// so that differences near the boundary are accurate to 48 bits.
struct PackedPoincareEmbedding {
  PackedPoincareEmbedding(size_t count, size_t axes)
      : dims(axes), records(make_filled_matrix(count, kRecordSize, 0.0F)) {}

  /// A record has the coordinates, a, and then the coordinates' remainders.
  static constexpr size_t kWeightOffset = 3;
  static constexpr size_t kRemainderOffset = 4;
  static constexpr size_t kRecordSize = 8;

  size_t dims;
  Matrix<float> records;
};

/// The attraction sums that follow the axes, with c = p w d.
enum PoincareAttractionSum {
  kAttractionRadial,
  /// Σ c a(y) / s, and Σ p w: the curvatures of a quadratic upper bound on the loss.
  kAttractionTangentialCurvature,
  kAttractionRadialCurvature,
  kAttractionSumCount
};

extern const Kernel<void(const SlicedEllGraph& edges, size_t window,
                         const PackedPoincareEmbedding& embedding, double gamma, SoaMatrix& sums)>
    compute_poincare_attraction;

/// Σ p log(p / w) over all the edges of `points`.
extern const Kernel<double(const WeightedGraph& affinities, Range points,
                           const PackedPoincareEmbedding& embedding, double gamma)>
    compute_poincare_edge_divergence;

class PoincareRepulsion {
 public:
  virtual ~PoincareRepulsion() = default;
  /// Fills `sums` for c = w² d, and returns Z, the sum of w over ordered pairs of distinct points.
  virtual double evaluate(const PackedPoincareEmbedding& embedding, double gamma, SoaMatrix& sums,
                          ThreadPool& thread_pool) = 0;
};

/// The Barnes-Hut approximation, or the exact sum if `angle` is 0.
extern const Kernel<std::unique_ptr<PoincareRepulsion>(size_t count, size_t dims, double angle)>
    make_poincare_repulsion;

}  // namespace lowdim
