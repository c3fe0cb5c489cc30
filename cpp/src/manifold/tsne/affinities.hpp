#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "graph/resident_graph.hpp"
#include "lowdim/tsne.hpp"
#include "neighbors/index/build_knn_graph.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// The options that determine the input affinities, in either geometry.
struct AffinityOptions {
  std::vector<double> perplexities;
  TsneWeights weights = TsneWeights::gaussian;
  TsneNeighbors neighbors = TsneNeighbors::automatic;
  /// Whether every other sample is a neighbor.
  bool is_dense = false;
  Device device = Device::cpu;
};

/// `options.perplexities`, clamped for samples with known distances to `candidate_count` others.
std::vector<double> clamp_perplexities(const AffinityOptions& options, size_t candidate_count);
size_t choose_neighbor_count(const AffinityOptions& options, size_t candidate_count);

SearchParameters choose_search(TsneNeighbors neighbors, const Table& x, size_t k);

/// Sets one sample's conditional affinities: their mean over `perplexities`. `calibrate` is an
/// implementation of `calibrate_perplexity`, and `buffer` is as large as `weights`.
template <class Calibrate>
LOWDIM_HOST_DEVICE void compute_conditional_weights(NeighborList neighbors,
                                                    TsneWeights distribution,
                                                    Span<const double> perplexities,
                                                    const Calibrate& calibrate, float* buffer,
                                                    float* weights) {
  for (size_t index = 0; index < perplexities.size(); ++index) {
    // A row of a sparse graph may have fewer neighbors than the rest.
    const double perplexity = std::min(perplexities[index], static_cast<double>(neighbors.count));
    float* output = index == 0 ? weights : buffer;
    if (distribution == TsneWeights::gaussian) {
      calibrate(neighbors.distances, neighbors.count, perplexity, output);
    } else {
      const auto count = static_cast<size_t>(std::ceil(perplexity));
      for (size_t i = 0; i < neighbors.count; ++i)
        output[i] = i < count ? 1 / static_cast<float>(count) : 0;
    }
    // A running mean, which needs one buffer for any number of perplexities.
    for (size_t i = 0; index > 0 && i < neighbors.count; ++i)
      weights[i] += (buffer[i] - weights[i]) / static_cast<float>(index + 1);
  }
}

/// The conditional affinities p(j | i) of each sample to its nearest neighbors.
KnnGraph compute_conditional_affinities(const MetricInput& input, const AffinityOptions& options,
                                        ThreadPool& thread_pool);

/// (p(j | i) + p(i | j)) / 2: the joint affinity times the sample count, so that a vertex's weights
/// sum to about 1.
struct MeanAffinity {
  constexpr float operator()(float a, float b) const { return (a + b) / 2; }
};

WeightedGraph compute_joint_affinities(KnnGraph conditional_affinities, ThreadPool& thread_pool);

/// Both steps above, on `options.device`.
EmbeddingGraph compute_affinities(const MetricInput& input, const AffinityOptions& options,
                                  ThreadPool& thread_pool);

namespace gpu {
EmbeddingGraph compute_affinities(const MetricInput& input, const AffinityOptions& options,
                                  ThreadPool& thread_pool);
}  // namespace gpu

/// Half of the edges hold about this fraction of the weight, and dropping them from the attraction
/// does not reduce embedding quality.
constexpr double kNegligibleWeightFraction = 0.05;

/// A weight below which the edges hold about `fraction` of the total weight. Every vertex keeps an
/// edge above it, if its weights sum to about 1.
float choose_min_weight(const ResidentGraph& graph, double fraction, ThreadPool& thread_pool);

/// With p = w / n: KL = Σ p log(p Z / q), where `edge_sum` is Σ w log(w / q).
inline double compute_divergence_from_sums(double edge_sum, double z, size_t count) {
  const auto n = static_cast<double>(count);
  return std::max(0.0, edge_sum / n + std::log(z / n));
}

/// Weights exp(-β d²) that sum to 1 and have the given perplexity, for ascending `distances`.
/// `weights` must be padded to a multiple of the vector length.
extern const Kernel<void(const double* distances, size_t count, double perplexity, float* weights)>
    calibrate_perplexity;

}  // namespace lowdim
