#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lowdim/tsne.hpp"

namespace lowdim {

/// The reference data that a `Placer` needs. The caller must keep `rows` and `embedding` alive.
struct FittedMap {
  /// The training data. Unset if the metric is precomputed.
  std::optional<Table> rows;
  Metric metric = Metric::euclidean;
  Points embedding;
  /// Those of the fit. If they are empty, the `Placer` computes them from `rows`.
  Spacings spacings;
  /// Whether the embedding is in the Poincaré ball.
  bool hyperbolic = false;
  /// The kernel's scale: `gamma` for a hyperbolic embedding, and sqrt(`dof`) for a Euclidean one.
  double width = 1;
  /// As in `HyperbolicTsneOptions`.
  double depth = 0;
  /// Whether the neighbor search may be approximate, where that is faster, as it is in `umap`. It
  /// always finds a duplicate.
  bool approximate = false;
  /// `UmapResult::index`, if the fit was on `rows`. It saves indexing them, and changes no result.
  TrainingIndex index{};
  /// `HyperbolicTsneResult::radius_scale`.
  double radius_scale = 1;
};

struct Placement {
  Matrix<double> embedding;
  std::vector<double> novelty;
  /// Each sample's `Spacings::n_neighbors` nearest training samples. Only `place_with_neighbors`
  /// sets it. If fewer are known, a row ends with the index -1 and an infinite distance.
  Neighbors neighbors{};
};

/// Out-of-sample transform: embeds new samples in a fixed embedding. Each sample's result is
/// independent of the other new samples. Thread-safe.
///
/// With the precomputed metric, `x` has one column of distances per training sample.
/// Every member throws std::invalid_argument naming the invalid argument or row.
class Placer {
 public:
  explicit Placer(const FittedMap& map, const Context& context = {});

  /// Positions each sample by minimizing the attractive term of the loss over its nearest training
  /// samples. A sample at distance 0 from training samples gets the position of the first of them.
  Matrix<double> transform(const Table& x, const Context& context = {}) const;

  /// Each sample's mean distance to its nearest training samples, divided by the same quantity for
  /// those neighbors. It is about 1 for a sample from the training distribution.
  std::vector<double> novelty(const Table& x, const Context& context = {}) const;

  /// Computes `transform` and `novelty` with one neighbor search.
  Placement place(const Table& x, const Context& context = {}) const;

  /// Like `place`, and also returns the result of the search.
  Placement place_with_neighbors(const Table& x, const Context& context = {}) const;

  /// The 95th percentile of the training samples' leave-one-out novelty, estimated on a subsample.
  /// The metric must not be precomputed.
  double novelty_threshold(const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Positions samples by their `Placement::neighbors` in any Euclidean `embedding` of the same
/// training data, so that several embeddings share a search. `width` is as in `FittedMap`.
Matrix<double> embed_neighbors(const Neighbors& neighbors, Points embedding, double width,
                               const Context& context = {});

}  // namespace lowdim
