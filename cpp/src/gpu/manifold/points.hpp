// Transfers of an embedding, which the device stores as one row of vectors for each point.
#pragma once

#include "gpu/runtime/buffer.hpp"
#include "manifold/common/soa_matrix.hpp"

namespace lowdim::gpu {

/// The rows are padded with zeros to whole vectors.
template <size_t kSize>
Buffer<Vector<kSize>> upload_points(Stream& stream, const SoaMatrix& points) {
  const size_t vector_count = ceil_div(points.dims(), kSize);
  std::vector<Vector<kSize>> rows(points.size() * vector_count);
  for (size_t axis = 0; axis < points.dims(); ++axis) {
    for (size_t point = 0; point < points.size(); ++point)
      rows[point * vector_count + axis / kSize][axis % kSize] = points.axis(axis)[point];
  }
  return {stream, rows};
}

template <size_t kSize>
SoaMatrix download_points(const Buffer<Vector<kSize>>& points, size_t dims) {
  const size_t vector_count = ceil_div(dims, kSize);
  const std::vector<Vector<kSize>> rows = points.download();
  SoaMatrix result(rows.size() / vector_count, dims);
  for (size_t axis = 0; axis < dims; ++axis) {
    for (size_t point = 0; point < result.size(); ++point)
      result.axis(axis)[point] = rows[point * vector_count + axis / kSize][axis % kSize];
  }
  return result;
}

}  // namespace lowdim::gpu
