#include "manifold/common/optimizer.hpp"

#include <limits>

namespace lowdim {

size_t optimize(Engine& engine, const StoppingCriteria& criteria, Progress& progress) {
  constexpr size_t kCheckInterval = 50;
  // The loss costs several iterations, so it is computed only if it could stop the run early.
  const bool monitors_loss = criteria.max_iterations - criteria.warmup_iterations >
                             criteria.n_iter_without_progress + 2 * kCheckInterval;
  double best_loss = std::numeric_limits<double>::infinity();
  size_t best_iteration = 0;

  progress.begin_stage("optimizing", criteria.max_iterations);
  for (size_t completed_count = 1; completed_count <= criteria.max_iterations; ++completed_count) {
    const std::optional<double> gradient_norm = engine.run_iteration(completed_count - 1);
    progress.add_units(1);
    progress.poll();
    if (criteria.should_stop && criteria.should_stop(completed_count)) return completed_count;
    if (completed_count <= criteria.warmup_iterations ||
        (completed_count - criteria.warmup_iterations) % kCheckInterval != 0)
      continue;
    if (gradient_norm && *gradient_norm < criteria.min_grad_norm) return completed_count;
    if (!monitors_loss) continue;
    if (const double loss = criteria.compute_loss(); loss < best_loss) {
      best_loss = loss;
      best_iteration = completed_count;
    } else if (completed_count - best_iteration > criteria.n_iter_without_progress) {
      return completed_count;
    }
  }
  return criteria.max_iterations;
}

}  // namespace lowdim
