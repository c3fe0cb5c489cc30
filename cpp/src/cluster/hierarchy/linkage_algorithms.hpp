#pragma once

#include "cluster/hierarchy/leaves.hpp"
#include "cluster/hierarchy/packed_symmetric_matrix.hpp"
#include "distance/metric_input.hpp"
#include "lowdim/linkage.hpp"

// The algorithms that build a dendrogram. Heights are in the metric's units.
namespace lowdim {

/// A distance matrix above this size is used only if merging without it is too slow.
constexpr double kMatrixBudgetBytes = 0.85e9;

/// Ward, average or complete linkage, by leaf slot.
std::vector<Merge> build_centroid_bound_linkage(const MetricSpace& space,
                                                const UniqueSampleGraph& leaves, Linkage linkage,
                                                ThreadPool& thread_pool);

/// The upper triangle of a precomputed space, with negative rounding errors as 0. For Ward's
/// linkage it holds the squares of the scaled distances.
PackedSymmetricMatrix copy_distances(const MetricSpace& space, Linkage linkage,
                                     ThreadPool& thread_pool);

/// Average or complete linkage from cluster distances, or Ward linkage from squared distances.
std::vector<Merge> build_matrix_linkage(PackedSymmetricMatrix distances, std::vector<double> sizes,
                                        Linkage linkage, ThreadPool& thread_pool);

/// The average or complete linkage distances between `clusters`, which are lists of leaves. It is
/// fastest with the largest clusters last, because the last cluster needs no separate pass.
PackedSymmetricMatrix compute_cluster_distances(const MetricSpace& space,
                                                const UniqueSampleGraph& leaves,
                                                const std::vector<std::vector<Index>>& clusters,
                                                Linkage linkage, ThreadPool& thread_pool);

/// Linkage under the connectivity constraints `pairs`. Returns the merges by sample index, in merge
/// order, and sets `component_count` to the number of connected components.
std::vector<Merge> build_constrained_linkage(const MetricInput& input,
                                             MatrixView<std::int64_t> pairs, Linkage linkage,
                                             std::int64_t& component_count,
                                             ThreadPool& thread_pool);

/// The Lance-Williams update (1967): a merged cluster's distance to a third cluster, from its
/// children's distances. `fraction` is the second child's fraction of the merged size.
inline double combine_distances(Linkage linkage, double first, double second, double fraction) {
  return linkage == Linkage::average    ? (1 - fraction) * first + fraction * second
         : linkage == Linkage::complete ? std::max(first, second)
                                        : std::min(first, second);
}

/// The Lance-Williams update for squared Ward distances. `between` is the children's distance.
inline double combine_ward_distances(double first, double second, double between, double first_size,
                                     double second_size, double third_size) {
  const double sum = (first_size + third_size) * first + (second_size + third_size) * second -
                     third_size * between;
  return std::max(sum, 0.0) / (first_size + second_size + third_size);
}

}  // namespace lowdim
