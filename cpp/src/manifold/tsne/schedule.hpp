#pragma once

#include "base/arrays.hpp"
#include "lowdim/tsne.hpp"

namespace lowdim {

struct TsneIterationParameters {
  double exaggeration;
  /// On scikit-learn's scale.
  double learning_rate;
  double momentum;
  /// Whether to move every point by a few rounding errors first. Points with equal positions and
  /// neighbors have equal gradients, and would never separate.
  bool dither;
};

/// The exaggeration is constant while clusters form, and then decays gradually: removing it at once
/// scatters points into poor local minima that later iterations cannot escape.
class TsneSchedule {
 public:
  /// `options` must outlive it.
  TsneSchedule(const TsneOptions& options, size_t sample_count);

  size_t iteration_count() const { return iteration_count_; }
  size_t exaggerated_count() const { return exaggerated_count_; }
  TsneIterationParameters get_parameters(size_t iteration) const;

 private:
  const TsneOptions& options_;
  double sample_count_;
  size_t exaggerated_count_;
  size_t iteration_count_;
};

}  // namespace lowdim
