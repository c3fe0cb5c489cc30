#pragma once

#include "neighbors/common/candidate_list.hpp"

namespace lowdim {

/// Exact linear scan for a small number of queries: one float32 pass over the samples, with the
/// queries in the lanes of the tiles. It does not support the Poincaré metric.
void scan_rows(const MetricSpace& space, const MetricSpace& queries, size_t k,
               const KnnResultHandler& handle_result, ThreadPool& thread_pool);

/// Writes to `active` the indices of the `rows` that are within at least one lane's limit, and
/// returns their count. For each, `keys` receives the bit patterns of its `kPanel` reduced
/// distances. Both buffers need capacity for `kMaxLanes` extra rows.
extern const Kernel<size_t(Norm norm, MatrixView<float> rows, const float* panel,
                           const DistanceKey* limits, Index* active, DistanceKey* keys)>
    scan_panel;

}  // namespace lowdim
