#pragma once

#include "gpu/neighbors/centroids.hpp"
#include "gpu/runtime/algorithms.hpp"

namespace lowdim::gpu {

/// The sample count of one matrix product.
constexpr Index kBlockSize = 256;

/// Up to `kBlockSize` samples of one cell, at consecutive positions.
struct Block {
  Index cell;
  Index first_position;
  Index size;
};

/// The samples, grouped by nearest centroid. A sample's position is its offset in `cells.items`.
struct InvertedFile {
  DeviceSamples samples;
  /// That of the `MetricSpace`.
  double exact_scale;
  Centroids centroids;
  Groups cells{};
  /// By sample index.
  Buffer<Index> sample_cells{};
  /// In order of cell.
  Buffer<Block> blocks{};
  /// Each cell's first block, and then the block count.
  Buffer<Index> block_starts{};
  /// One row for each cell: its centroid, in filter units.
  Buffer<double> centers{};
  /// For each cell, a bound on its samples' distances from the centroid.
  Buffer<float> radii{};
  /// By position, and followed by a block of zeros.
  Buffer<Vector<4>> residuals{};
  Buffer<float> squared_norms{};
};

/// The length of a residual, in vectors of 4 floats.
inline Index get_vector_count(size_t cols) {
  return static_cast<Index>(round_up(cols, 8) / 4);
}

InvertedFile build_inverted_file(Stream& stream, const MetricSpace& space, Progress& progress);

/// The device memory of the file, without the scratch buffers of its construction.
double estimate_file_bytes(Points samples);

}  // namespace lowdim::gpu
