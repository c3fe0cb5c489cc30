#pragma once

#include "gpu/neighbors/candidates.hpp"
#include "gpu/neighbors/inverted_file.hpp"

namespace lowdim::gpu {

/// The pairs of a query and a block that one round compares.
struct Probes {
  /// Each query's first pair, and then the pair count.
  Buffer<Index> starts;
  Buffer<Index> queries;
  Buffer<Index> blocks;
};

/// The number of pairs whose products fill the workspace.
size_t get_max_probe_count(size_t cols);

/// The scratch memory of `scan_blocks`, and its argument `probes`.
double estimate_scan_bytes(Points samples, size_t query_count);

/// Adds to `lists` each sample of the probed blocks that can be among a query's neighbors.
void scan_blocks(Stream& stream, const InvertedFile& file, const Probes& probes,
                 const CandidateLists& lists);

}  // namespace lowdim::gpu
