// HDBSCAN against Prim's algorithm, and its native interface.
#include <doctest.h>

#include <lowdim/hdbscan.hpp>

#include "rows.hpp"

namespace lowdim::tests {
namespace {

double compute_tree_weight(Points x, size_t min_samples) {
  const size_t n = x.rows();
  std::vector<double> squared_cores(n);
  for (size_t row = 0; row < n; ++row) {
    const auto farthest = static_cast<size_t>(find_neighbors(x, row, min_samples - 1).back());
    squared_cores[row] = compute_squared_distance(x, row, x, farthest);
  }
  // Each sample outside the tree, after its squared distance to the tree.
  std::vector<std::pair<double, size_t>> outside(n);
  for (size_t row = 0; row < n; ++row) outside[row] = {row == 0 ? 0 : HUGE_VAL, row};
  double weight = 0;
  while (!outside.empty()) {
    const auto nearest = std::min_element(outside.begin(), outside.end());
    const size_t added = nearest->second;
    weight += std::sqrt(nearest->first);
    outside.erase(nearest);
    for (auto& [squared_length, row] : outside) {
      squared_length =
          std::min(squared_length, std::max({compute_squared_distance(x, row, x, added),
                                             squared_cores[row], squared_cores[added]}));
    }
  }
  return weight;
}

TEST_CASE_TEMPLATE("hdbscan's tree weight matches the oracle", T, float, double) {
  for (const size_t cols : {3, 8, 17}) {
    const auto x = make_blobs<T>(400, cols);
    const HdbscanResult result = hdbscan(x.points());
    double weight = 0;
    for (size_t merge = 0; merge + 1 < x.size(); ++merge)
      weight += result.linkage_matrix.row(merge)[2];
    CHECK(weight == doctest::Approx(compute_tree_weight(x.points(), 5)).epsilon(1e-12));
  }
}

TEST_CASE("hdbscan finds the blobs, and its predictor reproduces their labels") {
  const auto x = make_blobs();
  const HdbscanResult result = hdbscan(x.points());
  const ClusterSelection& selection = result.selection;
  CHECK(selection.labels == make_cyclic_labels(x.size(), 3));

  HdbscanModel model;
  model.data = x.points();
  model.core_distances = result.core_distances;
  model.labels = selection.labels;
  model.probabilities = selection.probabilities;
  model.cluster_min_lambdas = selection.cluster_min_lambdas;
  CHECK_THROWS_AS(HdbscanPredictor{model}, InputError);
  for (const std::int64_t node : selection.cluster_nodes)
    model.cluster_death_lambdas.push_back(selection.condensed_tree.death_lambdas[node]);
  CHECK(HdbscanPredictor(model).predict(x.points()).labels == selection.labels);

  ClusterSelectionOptions options;
  options.min_cluster_size = 46;
  CHECK(select_clusters(result.linkage_matrix.view(), options).labels == Labels(x.size(), -1));
}

}  // namespace
}  // namespace lowdim::tests
