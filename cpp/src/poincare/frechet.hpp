#pragma once

#include "poincare/ball.hpp"

namespace lowdim {

struct FrechetMean {
  std::vector<double> point;
  /// The weighted mean of the squared distances to `point`.
  double variance = 0;
};

/// If `weights` is empty, all samples have equal weight.
FrechetMean find_frechet_mean(const PoincarePoints& x, ThreadPool& thread_pool,
                              const std::vector<double>& weights = {});

}  // namespace lowdim
