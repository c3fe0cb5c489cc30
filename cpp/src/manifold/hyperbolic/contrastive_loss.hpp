#pragma once

#include "base/csr.hpp"
#include "manifold/hyperbolic/poincare_optimizer.hpp"

namespace lowdim {

/// The pairs that a graph embedding is fitted to. Each point's loss is the sum over its positives v
/// of log(1 + Σ exp(β (d(v) - d(z)))), with z over its negatives.
struct ContrastivePairs {
  /// The other point of each of a point's pairs: first its positives, and then its negatives.
  Csr<Index> others;
  std::vector<size_t> positive_counts;

  /// The same pairs, indexed by their other point.
  struct Incoming {
    Index from;
    /// The pair's index among the pairs of `from`.
    Index offset;
  };
  Csr<Incoming> incoming;

  /// c / sinh d, c tanh(d / 2) and |c|, where c is the derivative of the loss with respect to the
  /// pair's distance d.
  struct PairGradient {
    float over_sinh;
    float times_half_tanh;
    float magnitude;
  };
  std::vector<PairGradient> gradients;

  /// Each point's coordinates, padded with zeros to a multiple of the vector length, and its weight
  /// 1 / gap.
  Matrix<double> rows;
  std::vector<double> weights;
  /// β is 2 to this power.
  int log2_inverse_temperature = 0;
  /// The loss also has the distance to each point's first positive, times β and this weight.
  double first_positive_weight = 0;
};

/// Sets the `gradients` of the pairs of `points`.
extern const Kernel<void(ContrastivePairs& pairs, Range points)> compute_pair_gradients;

/// Sets the gradient terms of `points`, from all the pairs that contain them.
extern const Kernel<void(const ContrastivePairs& pairs, Range points, PoincareOptimizer& optimizer)>
    sum_pair_gradients;

}  // namespace lowdim
