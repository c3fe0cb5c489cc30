#pragma once

#include <limits>

#include "base/thread_pool.hpp"
#include "cluster/hierarchy/dendrogram.hpp"

namespace lowdim {

struct ClusterNeighbor {
  static constexpr Index kNone = std::numeric_limits<Index>::max();
  Index slot = kNone;
  double distance = std::numeric_limits<double>::infinity();
};

/// Clusters indexed by slot, under a reducible linkage: a merged cluster is never closer to a third
/// cluster than both of its children were.
class LinkageBackend {
 public:
  virtual ~LinkageBackend() = default;
  /// Sets `nearest[slot]` for each of `slots`, which are in ascending order.
  virtual void search(const std::vector<Index>& slots, std::vector<ClusterNeighbor>& nearest) = 0;
  /// A merged cluster reuses `first`, the lower slot. No slot occurs in two of `merges`.
  virtual void merge(const std::vector<Merge>& merges) = 0;
  /// Whether the remaining clusters should be merged with a distance matrix instead.
  virtual bool should_switch_to_matrix() const { return false; }
};

/// Merges reciprocal nearest neighbors, many pairs per round, until one cluster remains or
/// `should_switch_to_matrix` is true. `nearest` has an entry per slot, which may be precomputed.
///
/// A cluster whose nearest neighbor was merged is searched again only when another cluster points
/// to it. This follows many nearest-neighbor chains in parallel, with a few searches per merge.
std::vector<Merge> merge_reciprocal_pairs(LinkageBackend& clusters,
                                          std::vector<ClusterNeighbor> nearest,
                                          ThreadPool& thread_pool);

}  // namespace lowdim
