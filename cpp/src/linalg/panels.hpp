#pragma once

#include "base/arrays.hpp"

namespace lowdim {

/// The number of points in a panel of 32-bit items, where an item is one packed coordinate. A panel
/// stores its points' first items contiguously, then their second items, and so on, so that a
/// vector holds one item of many points.
constexpr size_t kPanel = 32;

/// The maximum number of terms in one float32 partial sum, since the rounding error grows with it.
constexpr size_t kMaxPartialSumLength = 256;

/// Points of `depth` items each, packed in panels. Unused lanes are 0.
template <class T>
class Panels {
 public:
  /// The number of points in a panel.
  static constexpr size_t kWidth = kPanel * sizeof(float) / sizeof(T);

  Panels() = default;
  // One item of padding prevents cache set conflicts between panels whose size is a power of two.
  Panels(size_t size, size_t depth)
      : size_(size), depth_(depth), values_(ceil_div(size, kWidth), (depth + 1) * kWidth) {
    if (size % kWidth != 0) std::fill_n(panel(count() - 1), depth * kWidth, T{0});
  }

  static Panels from_columns(MatrixView<T> matrix) {
    Panels result(matrix.cols, matrix.rows);
    for (size_t item = 0; item < matrix.rows; ++item) result.set_item(item, matrix.row(item));
    return result;
  }

  template <class Value>
  void set_point(size_t point, const Value* items) {
    T* lane = panel(point / kWidth) + point % kWidth;
    for (size_t item = 0; item < depth_; ++item) lane[item * kWidth] = static_cast<T>(items[item]);
  }
  void set_item(size_t item, const T* points) {
    for (size_t first = 0; first < size_; first += kWidth) {
      std::copy_n(points + first, std::min(kWidth, size_ - first),
                  panel(first / kWidth) + item * kWidth);
    }
  }

  size_t size() const { return size_; }
  size_t depth() const { return depth_; }
  /// The number of panels.
  size_t count() const { return values_.rows(); }
  T* panel(size_t index) { return values_.row(index); }
  const T* panel(size_t index) const { return values_.row(index); }

 private:
  size_t size_ = 0;
  size_t depth_ = 0;
  Matrix<T> values_;
};

}  // namespace lowdim
