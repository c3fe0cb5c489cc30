#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/matrix.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

enum class TsneMethod {
  /// Sparse kNN affinities, with the repulsion method chosen at each iteration from the embedding's
  /// size and extent.
  automatic,
  /// Affinities and repulsion over all pairs. It needs 24 n² bytes.
  exact,
  barnes_hut,
  fft,
};

/// `automatic` is `pca` for dense input, and `spectral` for sparse.
enum class TsneInit { automatic, pca, random, spectral };

/// `approximate` finds about 95% of the true neighbors. `automatic` is exact below 30,000 samples,
/// or 10,000 with at least 192 features, and otherwise finds at least about 90%.
enum class TsneNeighbors { automatic, exact, approximate };

/// `uniform` gives equal weight to each sample's nearest neighbors, whose count is the perplexity.
enum class TsneWeights { gaussian, uniform };

struct TsneOptions {
  /// The dimension of the embedding: 1, 2 or 3.
  std::int64_t n_components = 2;
  /// The effective number of neighbors per sample. Larger values preserve more global structure.
  /// Time and memory grow proportionally.
  double perplexity = 30.0;
  /// If not empty, the affinities are averaged over these perplexities, and `perplexity` is
  /// ignored.
  std::vector<double> perplexities;
  TsneWeights affinities = TsneWeights::gaussian;
  TsneNeighbors neighbors = TsneNeighbors::automatic;
  /// Multiplies the attractive forces during the first iterations, in which clusters form.
  double early_exaggeration = 12.0;
  /// Multiplies the attractive forces during the remaining iterations. Values above 1 give tighter
  /// clusters.
  double late_exaggeration = 1.0;
  /// The embedding's similarity kernel is (1 + d² / dof)^-dof. Values below 1 separate finer
  /// clusters.
  double dof = 1.0;
  /// The step size, on scikit-learn's scale. Unset: chosen from the number of samples.
  std::optional<double> learning_rate;
  /// The total number of iterations, including early exaggeration. Unset: chosen from the number of
  /// samples, the learning rate and `init`.
  std::optional<std::int64_t> max_iter;
  /// Stop when the KL divergence has not decreased for this many iterations.
  std::int64_t n_iter_without_progress = 300;
  /// Stop when the gradient's norm is below this.
  double min_grad_norm = 1e-7;
  Metric metric = Metric::euclidean;
  /// An initialization method, or the initial embedding.
  std::variant<TsneInit, Points> init = TsneInit::automatic;
  TsneMethod method = TsneMethod::automatic;
  /// Barnes-Hut approximates a cell by one point if its side length divided by its distance is at
  /// most this.
  double angle = 0.5;
  std::uint64_t seed = 0;
  /// Called with the embedding every `callback_every` iterations. Returning true stops the
  /// optimization with that embedding as the result.
  std::function<bool(std::int64_t steps, double kl_divergence, Matrix<float> map)> callback;
  std::int64_t callback_every = 50;
  /// `cuda` needs 2 or 3 components.
  Device device = Device::cpu;
};

struct TsneResult {
  Matrix<float> embedding;
  /// The KL divergence of `embedding`, against the full affinities without exaggeration.
  double kl_divergence = 0;
  /// The effective perplexity: capped at (n_samples - 1) / 3, with a cap of at least 1. If there
  /// are several, this is the first.
  double perplexity = 0;
  std::vector<double> perplexities;
  /// The effective learning rate after early exaggeration.
  double learning_rate = 0;
  std::int64_t n_iter = 0;
  Spacings spacings;
};

/// t-SNE (van der Maaten and Hinton, 2008): embeds the samples of `x`, preserving their
/// neighborhoods. Sparse precomputed input is a graph whose rows hold the distances to each
/// sample's neighbors.
/// @throws std::invalid_argument naming the invalid option or row.
TsneResult tsne(const Table& x, const TsneOptions& options = {}, const Context& context = {});

/// A symmetric matrix that sums to 1.
using TsneAffinities = CsrMatrix;

/// Computes the input affinities P that `tsne` uses.
TsneAffinities tsne_affinities(const Table& x, const TsneOptions& options = {},
                               const Context& context = {});

struct TsneObjective {
  double kl_divergence = 0;
  Matrix<float> gradient;
};

/// Computes KL(P || Q) and its gradient for any embedding `map` of `x`, using `options.method`.
TsneObjective tsne_objective(const Table& x, Points map, const TsneOptions& options = {},
                             const Context& context = {});

}  // namespace lowdim
