#pragma once

#include "gpu/neighbors/inverted_file.hpp"
#include "neighbors/index/factory.hpp"

namespace lowdim::gpu {

/// The neighbors of some queries, with k in each row, nearest first. Ties are ordered by index.
struct NeighborBatch {
  size_t query_count;
  /// Each query's row.
  DevicePointer<const Index> rows;
  DevicePointer<const Index> indices;
  DevicePointer<const double> reduced_distances;
};

using BatchHandler = std::function<void(const NeighborBatch& batch)>;

/// Finds the `k` nearest samples of each of the `rows` of `queries`, in batches. An approximate
/// search is calibrated on a subsample of these queries. The distances are always exact.
void search_file(Stream& stream, const InvertedFile& file, const DeviceSamples& queries,
                 const Buffer<Index>& rows, size_t k, const SearchParameters& parameters,
                 const BatchHandler& handle_batch, Progress& progress);

/// The scratch memory of `search_file` or of building the file, with 16 bytes for each neighbor in
/// a batch that the handler may use.
double estimate_search_bytes(Points samples, size_t query_count, size_t k);

}  // namespace lowdim::gpu
