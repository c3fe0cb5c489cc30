#pragma once

#include <cmath>
#include <limits>

#include "neighbors/index/build_knn_graph.hpp"

namespace lowdim {

/// The parameters of the fuzzy graph of UMAP and Leiden, as in `UmapOptions`.
struct MembershipOptions {
  size_t n_neighbors = 0;
  double local_connectivity = 1;
  double disconnection_distance = std::numeric_limits<double>::infinity();
};

/// The nonzero distance at the 1-based, fractional rank `local_connectivity`.
constexpr double interpolate_offset(Span<const double> distances, double local_connectivity) {
  const Span<const double> nonzero{distances.begin() + count_at_most(distances, 0),
                                   distances.end()};
  if (nonzero.size() == 0) return 0;
  if (local_connectivity >= static_cast<double>(nonzero.size())) return nonzero[nonzero.size() - 1];
  const auto rank = static_cast<size_t>(local_connectivity);
  const double lower = rank > 0 ? nonzero[rank - 1] : 0;
  return lower + (local_connectivity - static_cast<double>(rank)) * (nonzero[rank] - lower);
}

/// Solves Σ exp(-β x) = `target` for positive `x`, with β at most `max_beta`.
LOWDIM_HOST_DEVICE inline float solve_decay_rate(Span<const float> x, float target,
                                                 float max_beta) {
  const auto count = static_cast<float>(x.size());
  if (target <= 0) return max_beta;
  if (target >= count) return 0;
  float total = 0;
  for (const float value : x) total += value;
  // Newton's method on the logarithm of the sum, which is convex. By Jensen's inequality it starts
  // below the root, so it never overshoots.
  float beta = std::log(count / target) * count / total;
  for (int iteration = 0; iteration < 30 && beta < max_beta; ++iteration) {
    float sum = 0;
    float moment = 0;
    for (const float value : x) {
      const float weight = std::exp(-beta * value);
      sum += weight;
      moment += weight * value;
    }
    const float error = std::log(sum / target);
    beta += error * sum / moment;
    // The error after this step is about the square of this one.
    if (error < 1e-3F) break;
  }
  return std::min(beta, max_beta);
}

/// Sets the membership strengths exp(-max(0, d - ρ) / σ) of one sample's neighbors. ρ is the
/// distance at `local_connectivity`, and σ makes the strengths sum to log₂ `n_neighbors`.
LOWDIM_HOST_DEVICE inline void compute_memberships(NeighborList neighbors,
                                                   const MembershipOptions& options,
                                                   float* weights) {
  // σ is at least 0.001 of the mean distance, which includes the sample's own.
  constexpr float kMaxDecayRate = 1000;
  size_t count = neighbors.count;
  while (count > 0 && neighbors.distances[count - 1] >= options.disconnection_distance) --count;
  const Span<const double> distances{neighbors.distances, neighbors.distances + count};
  const double offset = interpolate_offset(distances, options.local_connectivity);
  const size_t full_count = count_at_most(distances, offset);
  const double inverse_count = 1 / static_cast<double>(count + 1);
  double mean = 0;
  for (const double distance : distances) mean += distance * inverse_count;

  for (size_t i = full_count; i < count; ++i)
    weights[i] = static_cast<float>((distances[i] - offset) / mean);
  const auto target = static_cast<float>(std::log2(static_cast<double>(options.n_neighbors)) -
                                         static_cast<double>(full_count));
  const float beta =
      solve_decay_rate({weights + full_count, weights + count}, target, kMaxDecayRate);
  for (size_t i = 0; i < neighbors.count; ++i)
    weights[i] = i < full_count ? 1 : i < count ? std::exp(-beta * weights[i]) : 0;
}

/// Combines an edge's two directions: a mixture of their fuzzy union and intersection.
struct FuzzyUnion {
  float mix_ratio = 1;

  constexpr float operator()(float a, float b) const {
    return mix_ratio * (a + b - a * b) + (1 - mix_ratio) * (a * b);
  }
};

}  // namespace lowdim
