#pragma once

#include "base/thread_pool.hpp"
#include "cluster/kmeans/codes.hpp"

namespace lowdim {

/// The index of each sample's nearest center in Euclidean distance, in one pass that also validates
/// the values of `x`. The centers are finite, and at most `centers_max_abs` in magnitude. For
/// `tie_tolerance`, see `get_tie_tolerance`.
std::vector<Index> find_nearest_centers(Points x, Points centers, double centers_max_abs,
                                        double tie_tolerance, ThreadPool& thread_pool);

/// The labels of a sample whose nearest center the codes do not determine, and of one that has no
/// code, because it is too distant or not finite.
constexpr Index kAmbiguousLabel = ~Index{0};
constexpr Index kUncodedLabel = kAmbiguousLabel - 1;

/// Sets `labels[row]` for each of `rows`. A sample is coded like the centers, as (x - `origin`) *
/// `factor`. `origin` is one row with the element type of `x`, and `factor` is a power of two.
extern const Kernel<void(Points x, Range rows, const void* origin, double factor,
                         const CenterCodes& centers, Index* labels)>
    label_by_codes;

}  // namespace lowdim
