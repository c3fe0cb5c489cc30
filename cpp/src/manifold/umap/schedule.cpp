#include "manifold/umap/schedule.hpp"

#include <cmath>

namespace lowdim {
namespace {

/// Rises linearly from 0 to 1 between the fractions `begin` and `end` of the run.
double ramp(double progress, double begin, double end) {
  return std::clamp((progress - begin) / (end - begin), 0.0, 1.0);
}

}  // namespace

size_t choose_epoch_count(const UmapOptions& options) {
  // The density term acts only while the steps are small. In one dimension, clusters can pass each
  // other only slowly.
  return options.n_epochs.value_or(options.densmap || options.n_components == 1 ? 500 : 200);
}

UmapIterationParameters get_iteration_parameters(const UmapOptions& options, size_t iteration) {
  // A larger first step or expansion breaks long trajectories.
  constexpr double kFirstStep = 1;
  constexpr double kLastStep = 0.005;
  constexpr double kFirstRepulsion = 0.05;
  constexpr double kTotalExpansion = 2;

  const auto epoch_count = static_cast<double>(choose_epoch_count(options));
  const double progress = static_cast<double>(iteration) / epoch_count;
  const auto get_expansion = [](double fraction) {
    return std::pow(kTotalExpansion, ramp(fraction, 0.25, 0.65));
  };
  return {options.learning_rate * (kFirstStep * (1 - progress) * (1 - progress) + kLastStep),
          std::pow(kFirstRepulsion, 1 - ramp(progress, 0.1, 0.4)),
          progress < 0.7 ? kMaxNegativeCount / 2 : kMaxNegativeCount,
          options.densmap && progress >= 1 - options.dens_frac,
          get_expansion(progress) / get_expansion(progress - 1 / epoch_count),
          ramp(progress + 1 / epoch_count, 0.3, 0.55)};
}

}  // namespace lowdim
