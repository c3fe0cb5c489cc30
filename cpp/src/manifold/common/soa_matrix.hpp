#pragma once

#include <array>
#include <type_traits>

#include "base/arrays.hpp"

namespace lowdim {

constexpr size_t kMaxDims = 3;

/// A vector for each point, stored as a padded structure of arrays.
class SoaMatrix {
 public:
  SoaMatrix(size_t count, size_t dims, float value = 0)
      : count_(count),
        values_(make_filled_matrix(dims, round_up(count, kMaxLanes) + 2 * kMaxLanes, value)) {}

  size_t size() const { return count_; }
  size_t dims() const { return values_.rows(); }
  float* axis(size_t index) { return values_.row(index); }
  const float* axis(size_t index) const { return values_.row(index); }

 private:
  size_t count_;
  Matrix<float> values_;
};

/// Point i of the result is row `order[i]` of `embedding`, divided by `unit`.
inline SoaMatrix to_point_order(Points embedding, const std::vector<Index>& order, float unit = 1) {
  SoaMatrix result(embedding.rows(), embedding.cols());
  embedding.visit([&](auto view) {
    for (size_t point = 0; point < view.rows; ++point) {
      for (size_t axis = 0; axis < view.cols; ++axis)
        result.axis(axis)[point] = static_cast<float>(view.row(order[point])[axis]) / unit;
    }
  });
  return result;
}

/// The inverse of `to_point_order`.
inline Matrix<float> to_input_order(const SoaMatrix& points, const std::vector<Index>& order,
                                    float unit) {
  Matrix<float> result(points.size(), points.dims());
  for (size_t point = 0; point < result.rows(); ++point) {
    for (size_t axis = 0; axis < result.cols(); ++axis)
      result.row(order[point])[axis] = points.axis(axis)[point] * unit;
  }
  return result;
}

struct BoundingBox {
  std::array<float, kMaxDims> low = {kInfinity<float>, kInfinity<float>, kInfinity<float>};
  std::array<float, kMaxDims> high = {-kInfinity<float>, -kInfinity<float>, -kInfinity<float>};

  constexpr void include(const BoundingBox& other) {
    for (size_t axis = 0; axis < kMaxDims; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }
  /// 0 along an axis that the embedding does not have.
  float side(size_t axis) const { return std::max(0.0F, high[axis] - low[axis]); }
  float longest_side() const { return std::max({side(0), side(1), side(2)}); }
  constexpr float middle(size_t axis) const { return (low[axis] + high[axis]) / 2; }
};

/// Calls `function` with `dims` as a compile-time constant.
template <class Function>
decltype(auto) dispatch_dims(size_t dims, const Function& function) {
  if (dims == 1) return function(std::integral_constant<size_t, 1>());
  if (dims == 2) return function(std::integral_constant<size_t, 2>());
  return function(std::integral_constant<size_t, 3>());
}

}  // namespace lowdim
