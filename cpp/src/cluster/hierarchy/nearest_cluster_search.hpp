#pragma once

#include <functional>

#include "cluster/hierarchy/nn_chain.hpp"
#include "distance/metric_space.hpp"
#include "linalg/product.hpp"
#include "matrix/float32_transform.hpp"

namespace lowdim {

/// Finds each item's nearest neighbor in another group, under any cost with this lower bound:
///
///   cost(a, b) ≥ (reduced_distance(a, b) + variance_a + variance_b) / (weight_a + weight_b)
///
/// In the Poincaré ball the divisor is the product of the weights, which are 1 - |x|².
///
/// A float32 tile kernel filters by the bound, and the exact cost is computed for the few
/// candidates.
class NearestClusterSearch {
 public:
  /// The exact cost of a pair of slots. It may return early with any value above `limit`.
  using Cost = std::function<double(Index query, Index other, double limit, size_t worker)>;

  /// Returns, for each panel of `kPanel` slots, a bit mask of the `count` queries that must scan
  /// it.
  using PanelSelector =
      std::function<const std::uint64_t*(const Index* slots, size_t count, size_t worker)>;

  /// Slot i is initialized with row i of `points`, a singleton group, variance 0 and weight 1/2.
  /// `points` are scaled like the samples of `space`, and should be in locality order.
  NearestClusterSearch(MatrixView<double> points, const MetricSpace& space,
                       ThreadPool& thread_pool);

  /// Reloads the point of `slot`, and sets its `variance` and `weight`.
  void update(Index slot, double variance, double weight);
  void set_group(Index slot, Index group) { items_.groups[position_of_[slot]] = group; }
  void remove(Index slot);

  /// Updates `nearest[slot]` for each of `slots`, which are in ascending order, if a closer item
  /// exists. Ties are broken by the lowest slot. `select_panels` requires that no slot was removed.
  void search(const std::vector<Index>& slots, const Cost& cost,
              std::vector<ClusterNeighbor>& nearest, const PanelSelector& select_panels = {});

  /// The items packed into panels, with per-lane attributes.
  struct Items {
    Norm norm;
    bool is_poincare;
    /// Converts a cost to float32 units, with a margin for the summation error.
    double cost_factor;
    /// The number of leading features in the partial-distance test; 0 if they have little variance.
    size_t prefix_length;
    Matrix<float> rows;
    Panels<float> panels;
    std::vector<Index> slots;
    std::vector<Index> groups;
    /// The variance minus the rounding margin. NaN, which fails every comparison, in an empty lane.
    std::vector<float> initial_sums;
    std::vector<float> weights;
  };
  static constexpr size_t kMaxQueries = 64;

 private:
  void compact();

  MatrixView<double> points_;
  ThreadPool& thread_pool_;
  /// Feature indices by descending variance.
  std::vector<Index> feature_order_;
  Float32Transform transform_;
  Items items_;
  std::vector<Index> position_of_;
  size_t removed_count_ = 0;
};

/// Searches for the items at up to `kMaxQueries` positions. `panel_masks` may be null.
extern const Kernel<void(const NearestClusterSearch::Items& items, const Index* positions,
                         size_t count, const std::uint64_t* panel_masks,
                         const NearestClusterSearch::Cost& cost, size_t worker,
                         ClusterNeighbor* nearest)>
    search_nearest_items;

}  // namespace lowdim
