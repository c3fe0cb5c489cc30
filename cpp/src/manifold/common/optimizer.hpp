#pragma once

#include <functional>

#include "base/arrays.hpp"
#include "base/progress.hpp"
#include "manifold/common/engine.hpp"

namespace lowdim {

struct StoppingCriteria {
  size_t max_iterations = 0;
  /// The iteration count after which the loss function is fixed. The next two fields apply only
  /// after it. By default they never do.
  size_t warmup_iterations = max_iterations;
  /// Stop when the loss has not decreased for this many iterations.
  size_t n_iter_without_progress = 0;
  double min_grad_norm = 0;
  /// Must be set if any iteration follows the warmup.
  std::function<double()> compute_loss = nullptr;
  /// If set, called after each iteration with the number of completed iterations.
  std::function<bool(size_t)> should_stop = nullptr;
};

/// Runs the iterations of `engine`, and returns how many were completed.
size_t optimize(Engine& engine, const StoppingCriteria& criteria, Progress& progress);

}  // namespace lowdim
