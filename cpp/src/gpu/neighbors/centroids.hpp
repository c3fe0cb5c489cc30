#pragma once

#include "distance/metric_space.hpp"
#include "gpu/neighbors/samples.hpp"

namespace lowdim::gpu {

/// The k-means centroids of the cells of an inverted file. They and all float32 distances are in
/// filter units, in which the samples are multiplied by `scale`.
struct Centroids {
  size_t count = 0;
  /// A power of two.
  double scale = 1;
  /// The point that `offsets` are relative to, so that float32 can resolve them.
  Buffer<double> origin;
  /// One row for each feature, of `get_stride()` centroids.
  Buffer<float> offsets;

  size_t get_stride() const { return round_up(count, 8); }
};

size_t choose_cell_count(size_t sample_count);

/// `samples` holds the points of `space`.
Centroids train_centroids(Stream& stream, const MetricSpace& space, const DeviceSamples& samples,
                          Progress& progress);

/// The squared distances from some queries to all centroids.
struct CellDistanceView {
  LOWDIM_DEVICE float operator()(Index query, Index cell) const {
    return values[size_t{cell} * stride + query];
  }

  DevicePointer<const float> values;
  Index stride;
};

struct CellDistances {
  CellDistanceView view() const { return {values.data(), static_cast<Index>(stride)}; }

  Buffer<float> values;
  size_t stride;
};

CellDistances compute_cell_distances(Stream& stream, const Centroids& centroids, SampleView queries,
                                     DevicePointer<const Index> rows, size_t count);

/// The nearest centroid of each of the `rows` of `samples`.
Buffer<Index> assign_cells(Stream& stream, const Centroids& centroids, SampleView samples,
                           const Buffer<Index>& rows, Progress& progress);

}  // namespace lowdim::gpu
