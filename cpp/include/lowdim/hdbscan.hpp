#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lowdim/neighbors.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

enum class ClusterSelectionMethod {
  /// Excess of mass: the disjoint clusters with the greatest total stability.
  eom,
  /// The leaves of the condensed tree, which are smaller and more homogeneous.
  leaf,
};

/// The options that do not affect the spanning tree.
struct ClusterSelectionOptions {
  std::int64_t min_cluster_size = 5;
  /// The `eom` method selects no larger cluster.
  std::optional<std::int64_t> max_cluster_size;
  /// Clusters that separate below this distance are merged.
  double cluster_selection_epsilon = 0;
  ClusterSelectionMethod cluster_selection_method = ClusterSelectionMethod::eom;
  /// Whether the root of the condensed tree can be selected.
  bool allow_single_cluster = false;
};

struct HdbscanOptions {
  /// A sample's core distance is the radius that contains this many samples, including itself. It
  /// defaults to `selection.min_cluster_size`.
  std::optional<std::int64_t> min_samples;
  /// The mutual reachability distance is max(core(a), core(b), distance(a, b) / alpha).
  double alpha = 1;
  /// Dense precomputed distances must be symmetric. Each entry of sparse ones is an undirected
  /// edge, and a sample with too few entries in its row has an infinite core distance.
  Metric metric = Metric::euclidean;
  ClusterSelectionOptions selection;
};

/// The dendrogram without the branches below `min_cluster_size`. Lambda is 1 / distance. Node 0 is
/// the root, and each node precedes its two children.
struct CondensedTree {
  /// For each node: its parent (-1 for the root), and its sample count at its birth lambda.
  std::vector<std::int64_t> parents;
  std::vector<std::int64_t> sizes;
  /// The lambda at which it separates from its parent, and at which it splits or vanishes.
  std::vector<double> birth_lambdas;
  std::vector<double> death_lambdas;
  /// The sum over its samples of the lambda interval that they spend in it.
  std::vector<double> stabilities;
  /// For each sample: the last node that contains it, and the lambda at which it leaves that node.
  std::vector<std::int64_t> sample_nodes;
  std::vector<double> sample_lambdas;
};

struct ClusterSelection {
  CondensedTree condensed_tree;
  /// For each label: its node in the tree, and the minimum lambda of a member.
  std::vector<std::int64_t> cluster_nodes;
  std::vector<double> cluster_min_lambdas;
  /// Clusters are numbered by descending size, and then by first sample. Noise is -1.
  std::vector<std::int64_t> labels;
  /// The sample's lambda over its cluster's death lambda, at most 1. It is 0 for noise.
  std::vector<double> probabilities;
  /// GLOSH (Campello et al., 2015): 1 - the sample's lambda over the greatest finite lambda in the
  /// subtree of its node, at least 0.
  std::vector<double> outlier_scores;
};

struct HdbscanResult {
  /// Single linkage under the mutual reachability distance, in the format of `LinkageResult`. The
  /// connected components of a sparse distance matrix merge at infinity. Clusters that merge at one
  /// height join by descending size.
  Matrix<double> linkage_matrix;
  std::vector<double> core_distances;
  ClusterSelection selection;
};

/// Exact HDBSCAN* (Campello, Moulavi and Sander, 2013), in memory linear in the size of `x`.
/// @throws std::invalid_argument naming the invalid option or row.
HdbscanResult hdbscan(const Table& x, const HdbscanOptions& options = {},
                      const Context& context = {});

/// Selects clusters from the `linkage_matrix` of an `HdbscanResult`, in linear time.
ClusterSelection select_clusters(MatrixView<double> linkage_matrix,
                                 const ClusterSelectionOptions& options = {});

/// The index of the sample that minimizes the sum of its distances to all samples times `weights`.
std::int64_t find_medoid(const Table& x, const std::vector<double>& weights, Metric metric,
                         const Context& context = {});

/// The part of an `HdbscanResult` that prediction needs.
struct HdbscanModel {
  /// The training samples, which must outlive the predictor. Unset for precomputed distances.
  std::optional<Table> data;
  Metric metric = Metric::euclidean;
  std::int64_t min_samples = 5;
  double alpha = 1;
  /// For each training sample.
  std::vector<double> core_distances;
  std::vector<std::int64_t> labels;
  std::vector<double> probabilities;
  /// For each label.
  std::vector<double> cluster_min_lambdas;
  std::vector<double> cluster_death_lambdas;
};

struct HdbscanPrediction {
  std::vector<std::int64_t> labels;
  std::vector<double> probabilities;
};

/// Labels new samples without changing the clusters. Thread-safe.
class HdbscanPredictor {
 public:
  explicit HdbscanPredictor(HdbscanModel model, const Context& context = {});

  /// Attaches each query to the nearest, by mutual reachability, of its 2 * `min_samples` nearest
  /// training samples. A query at distance 0 from a training sample gets that sample's result.
  /// Precomputed `queries` have one column for each training sample.
  HdbscanPrediction predict(const Table& queries, const Context& context = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace lowdim
