#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

/// `automatic` is `pca` for dense input, and `spectral` for sparse.
enum class UmapInit { automatic, pca, random, spectral };

/// The similarity of two points of the embedding at distance d is 1 / (1 + a d^2b).
struct UmapCurve {
  double a = 1;
  double b = 1;
};

struct UmapOptions {
  /// The size of a sample's neighborhood, counting the sample. Larger values preserve more global
  /// structure. Time and memory grow proportionally.
  std::int64_t n_neighbors = 15;
  /// The dimension of the embedding, from 1 to 100.
  std::int64_t n_components = 2;
  Metric metric = Metric::euclidean;
  /// The distance below which points count as fully similar. Small values give dense clusters.
  double min_dist = 0.1;
  /// The distance over which similarity decays beyond `min_dist`.
  double spread = 1;
  /// Unset: fitted to `min_dist` and `spread`.
  std::optional<UmapCurve> curve;
  /// The number of iterations. Unset: 200, or 500 with `densmap` or one component.
  std::optional<std::int64_t> n_epochs;
  /// Multiplies the step size.
  double learning_rate = 1;
  /// An initialization method, or the initial embedding, which is centered and rescaled.
  std::variant<UmapInit, Points> init = UmapInit::automatic;
  /// 1 links two samples if either is a neighbor of the other, and 0 only if both are.
  double set_op_mix_ratio = 1;
  /// The number of nearest neighbors that get the full weight of 1.
  double local_connectivity = 1;
  /// Multiplies the repulsive force of each negative sample.
  double repulsion_strength = 1;
  /// The repulsion on a point is that of this many negative samples per unit of edge weight.
  std::int64_t negative_sample_rate = 5;
  /// Neighbors at this distance or more are dropped.
  double disconnection_distance = std::numeric_limits<double>::infinity();
  /// Each sample's distances to its neighbors, which replace the neighbor search.
  std::optional<SparseRows> precomputed_knn;
  /// If not empty, each sample's class, or -1 if unknown. Edges between classes are weakened.
  std::vector<std::int64_t> labels;
  /// From 0 to 1, at which no edge between classes remains.
  double target_weight = 0.5;
  /// densMAP (Narayan, Berger and Cho, 2021): makes the local spread of the embedding follow the
  /// input's.
  bool densmap = false;
  /// The weight of the correlation of local radii in the loss.
  double dens_lambda = 2;
  /// The final fraction of the iterations that includes that term.
  double dens_frac = 0.3;
  /// Added to the variance of the embedding's log radii.
  double dens_var_shift = 0.1;
  /// Whether to return the neighbor index, at the cost of its memory, if a `Placer` can reuse it.
  bool keep_index = false;
  std::uint64_t seed = 0;
  /// `cuda` excludes `densmap`.
  Device device = Device::cpu;
};

struct UmapResult {
  Matrix<float> embedding;
  /// The symmetric fuzzy graph.
  CsrMatrix graph;
  UmapCurve curve;
  /// The effective value: at most the number of samples.
  std::int64_t n_neighbors = 0;
  std::int64_t n_epochs = 0;
  /// With `curve`, what a `Placer` needs: its `width` is `get_kernel_width(curve)`.
  Spacings spacings;
  TrainingIndex index;
};

/// UMAP (McInnes, Healy and Melville, 2018): embeds the fuzzy neighbor graph of the samples of `x`.
/// Sparse precomputed input is a graph whose rows hold the distances to each sample's neighbors.
/// @throws std::invalid_argument naming the invalid option or row.
UmapResult umap(const Table& x, const UmapOptions& options = {}, const Context& context = {});

/// Embeds a given symmetric graph of non-negative weights, such as scanpy's connectivities. The
/// options that build the graph are ignored, and `init` must not be `pca`.
Matrix<float> umap_layout(const SparseRows& graph, const UmapOptions& options = {},
                          const Context& context = {});

/// `options.curve`, or the least-squares fit to a similarity of 1 up to `min_dist`, and of
/// exp(-(d - `min_dist`) / `spread`) beyond it.
UmapCurve fit_umap_curve(const UmapOptions& options);

/// The distance at which the similarity is 1/2.
double get_kernel_width(UmapCurve curve);

}  // namespace lowdim
