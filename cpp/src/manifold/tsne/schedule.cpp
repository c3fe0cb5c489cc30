#include "manifold/tsne/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace lowdim {
namespace {

// A point's affinities sum to 1 / n and the gradient has a factor of 4, so a learning rate of n / 4
// would move it to the mean of its neighbors. With momentum, twice that rate is stable.
double choose_learning_rate(double sample_count, double exaggeration) {
  return sample_count / 2 / exaggeration;
}

/// The factor on the default iteration count of a phase with this `exaggeration`.
double compute_iteration_factor(const TsneOptions& options, double sample_count,
                                double exaggeration) {
  // A small dataset has more local minima for its size, and its iterations are cheap.
  const double factor = std::clamp(1000 / sample_count, 1.0, 4.0);
  if (!options.learning_rate) return factor;
  // Gains grow linearly, so displacement is proportional to the learning rate times the square of
  // the iteration count.
  constexpr double kMaxFactor = 30;
  const double ratio = choose_learning_rate(sample_count, exaggeration) / *options.learning_rate;
  return std::clamp(std::sqrt(1 + ratio), factor, kMaxFactor);
}

/// Whether the initialization may lack the global layout, which then has to form under
/// exaggeration.
bool needs_global_layout(const TsneOptions& options) {
  const auto* method = std::get_if<TsneInit>(&options.init);
  return (method == nullptr || *method == TsneInit::random) &&
         options.early_exaggeration > options.late_exaggeration;
}

}  // namespace

TsneSchedule::TsneSchedule(const TsneOptions& options, size_t sample_count)
    : options_(options), sample_count_(static_cast<double>(sample_count)) {
  constexpr double kEarlyIterations = 105;
  constexpr double kLateIterations = 140;
  constexpr size_t kMaxExaggeratedIterations = 250;
  const double early_factor =
      std::max(compute_iteration_factor(options, sample_count_, options.early_exaggeration),
               needs_global_layout(options) ? 2.0 : 1.0);
  const double late_factor =
      compute_iteration_factor(options, sample_count_, options.late_exaggeration);
  exaggerated_count_ = options.max_iter
                           ? std::min<size_t>(*options.max_iter / 4, kMaxExaggeratedIterations)
                           : std::lround(early_factor * kEarlyIterations);
  iteration_count_ =
      options.max_iter.value_or(exaggerated_count_ + std::lround(late_factor * kLateIterations));
}

TsneIterationParameters TsneSchedule::get_parameters(size_t iteration) const {
  constexpr size_t kDampedIterations = 5;
  const size_t decay_count = exaggerated_count_ / 3;
  const size_t remaining_count = exaggerated_count_ - std::min(iteration, exaggerated_count_);
  const bool is_full_exaggeration = remaining_count > decay_count;
  // The exaggeration decays geometrically, over the last third of the exaggerated iterations.
  const double early_weight = is_full_exaggeration
                                  ? 1
                                  : static_cast<double>(remaining_count) /
                                        static_cast<double>(std::max<size_t>(decay_count, 1));
  const double exaggeration = std::pow(options_.early_exaggeration, early_weight) *
                              std::pow(options_.late_exaggeration, 1 - early_weight);
  // Exaggeration can contract a cluster to one float32 position, so the decay phase also dithers.
  const bool dither = iteration == 0 || (!is_full_exaggeration && iteration <= exaggerated_count_ &&
                                         remaining_count % 8 == 0);
  // High momentum keeps ejecting a few points from their clusters, so the last iterations are
  // damped.
  const double momentum = iteration_count_ - iteration <= kDampedIterations ? 0.7
                          : is_full_exaggeration                            ? 0.8
                                                                            : 0.95;
  return {exaggeration,
          options_.learning_rate.value_or(choose_learning_rate(sample_count_, exaggeration)),
          momentum, dither};
}

}  // namespace lowdim
