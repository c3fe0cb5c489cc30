#pragma once

#include "lowdim/tsne.hpp"

namespace lowdim {

struct HyperbolicTsneOptions {
  /// 2 for the disk, or 3 for the ball.
  std::int64_t n_components = 2;
  /// The effective number of neighbors per sample.
  double perplexity = 30.0;
  /// The embedding's similarity kernel is 1 / (1 + d² / gamma²). Smaller values push points farther
  /// apart.
  double gamma = 1.0;
  /// How strongly each sample's distance from the origin is preserved, from 0 (not at all) to 1
  /// (exactly). A value above 0 requires the Poincaré metric.
  double depth = 0.0;
  /// Multiplies the attractive forces during the first iterations, in which clusters form.
  double early_exaggeration = 4.0;
  /// The total number of iterations, to which the schedule is scaled. Unset: chosen from the number
  /// of samples.
  std::optional<std::int64_t> max_iter;
  /// The metric of the input.
  Metric metric = Metric::poincare;
  /// An initialization method, or the initial embedding in the Poincaré ball.
  std::variant<TsneInit, Points> init = TsneInit::automatic;
  /// The method that computes the repulsive forces. `fft` is not supported. Every method uses the
  /// same sparse affinities.
  TsneMethod method = TsneMethod::automatic;
  /// Barnes-Hut approximates a cell by one point if its side length divided by its distance is at
  /// most this.
  double angle = 0.75;
  std::uint64_t seed = 0;
  /// Multiplies each point's distance from the origin, after the optimization. The disk has less
  /// room than a ball of more dimensions, so a value above 1 can preserve more neighbors. Unset:
  /// the value from 1 to 3 that preserves the most. It must not move a point beyond a distance
  /// of 33.
  std::optional<double> radius_scale = 1.0;
};

/// The defaults of CO-SNE (Guo, Guo and Yu, 2022), which preserves each sample's distance from the
/// origin.
struct CoSneOptions : HyperbolicTsneOptions {
  CoSneOptions() {
    gamma = 0.1;
    depth = 1.0;
  }
};

struct HyperbolicTsneResult {
  /// Points strictly inside the Poincaré ball of curvature -1.
  Matrix<double> embedding;
  /// The KL divergence of `embedding` before `radius_scale` is applied, against the full
  /// affinities without exaggeration.
  double kl_divergence = 0;
  /// The effective perplexity: capped at (n_samples - 1) / 3, with a cap of at least 1.
  double perplexity = 0;
  std::int64_t n_iter = 0;
  Spacings spacings;
  /// The option's value, or the one that was chosen.
  double radius_scale = 1;
};

/// Embeds the samples of `x` in the Poincaré disk or ball, preserving their neighborhoods.
/// @throws std::invalid_argument naming the invalid option or row.
HyperbolicTsneResult hyperbolic_tsne(const Table& x, const HyperbolicTsneOptions& options = {},
                                     const Context& context = {});

inline HyperbolicTsneResult cosne(const Table& x, const CoSneOptions& options = {},
                                  const Context& context = {}) {
  return hyperbolic_tsne(x, options, context);
}

/// Computes KL(P || Q) and its gradient, per unit of hyperbolic length, for any embedding `map` of
/// `x`.
TsneObjective hyperbolic_tsne_objective(const Table& x, Points map,
                                        const HyperbolicTsneOptions& options = {},
                                        const Context& context = {});

}  // namespace lowdim
