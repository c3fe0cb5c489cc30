#pragma once

#include "gpu/neighbors/candidates.hpp"
#include "gpu/neighbors/inverted_file.hpp"

namespace lowdim::gpu {

/// With few intrinsic dimensions, fewer probes may reach the recall. Their misses would all lie
/// along the cells' boundaries, and cut a trajectory into pieces.
constexpr Index kMinProbeCount = 8;

/// The squared distances from a query to its nearest centroids, in ascending order.
struct NearestCells {
  /// The relative gap of a centroid at `distance`, as in `ProbeRule`, or 0 if it is always probed.
  LOWDIM_DEVICE float get_relative_gap(float distance, float squared_limit) const {
    return distance > distances[kMinProbeCount - 1] ? (distance - distances[0]) / squared_limit : 0;
  }

  float distances[kMinProbeCount];
};

/// A batch of queries' distances to the centroids.
struct CellRanking {
  CellDistances distances;
  Buffer<NearestCells> nearest;
};

CellRanking rank_cells(Stream& stream, const InvertedFile& file, const CandidateLists& lists);

/// Fills `lists` from each query's `kMinProbeCount` nearest cells, and from the others whose
/// relative gap is at most `max_gap`. If that is infinite, no neighbor is missed.
void probe_cells(Stream& stream, const InvertedFile& file, const CellRanking& ranking,
                 float max_gap, const CandidateLists& lists, Progress& progress);

}  // namespace lowdim::gpu
