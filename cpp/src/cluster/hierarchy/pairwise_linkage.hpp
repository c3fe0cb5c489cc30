// Linkage of samples that have no tile kernel, from rows of their distance matrix.
#pragma once

#include "cluster/hierarchy/spanning_tree.hpp"
#include "distance/pairwise_distances.hpp"
#include "lowdim/linkage.hpp"

namespace lowdim {

/// The neighbors per sample that spare most of `build_pairwise_mst`'s searches.
constexpr size_t kPairwiseNeighborCount = 32;

/// The minimum spanning tree of `input` under the mutual reachability distance. `neighbors` has
/// each sample's nearest neighbors, with distances in the metric.
std::vector<Merge> build_pairwise_mst(const MetricInput& input,
                                      const Matrix<ClusterNeighbor>& neighbors,
                                      const std::vector<double>& core_distances,
                                      ThreadPool& thread_pool);

/// The merges by sample index, in memory that is linear in the size of `input`.
std::vector<Merge> build_pairwise_linkage(const MetricInput& input, Linkage linkage,
                                          ThreadPool& thread_pool);

}  // namespace lowdim
