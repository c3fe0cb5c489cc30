#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>
#include <vector>

#include "lowdim/matrix.hpp"

/// Marks a function that GPU kernels also call. `constexpr` functions need no mark.
#ifdef __CUDACC__
#define LOWDIM_HOST_DEVICE __host__ __device__
#else
#define LOWDIM_HOST_DEVICE
#endif

namespace lowdim {

using std::size_t;

/// A sample index. Offsets into arrays are `size_t`.
using Index = std::uint32_t;

/// The maximum number of 32-bit lanes in any SIMD target. Arrays are padded by this count, so that
/// a kernel may read or write a full vector at their end.
constexpr size_t kMaxLanes = 16;

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

struct Range {
  size_t begin = 0;
  size_t end = 0;

  constexpr size_t size() const { return end - begin; }
};

constexpr size_t ceil_div(size_t count, size_t divisor) {
  return (count + divisor - 1) / divisor;
}
constexpr size_t round_up(size_t count, size_t divisor) {
  return ceil_div(count, divisor) * divisor;
}

/// The indices from 0 to `count` - 1.
inline std::vector<Index> make_index_range(size_t count) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

inline std::vector<Index> invert_permutation(const std::vector<Index>& permutation) {
  std::vector<Index> inverse(permutation.size());
  for (Index i = 0; i < inverse.size(); ++i) inverse[permutation[i]] = i;
  return inverse;
}

template <class T>
MatrixView<T> slice_rows(MatrixView<T> matrix, Range rows) {
  return {matrix.row(rows.begin), rows.size(), matrix.cols};
}

/// The element type of a view, for use inside `Points::visit`.
template <class View>
using ValueOf = std::remove_const_t<std::remove_pointer_t<decltype(View::data)>>;

template <class T>
Matrix<T> make_filled_matrix(size_t rows, size_t cols, T value) {
  Matrix<T> result(rows, cols);
  std::fill_n(result.data(), result.size(), value);
  return result;
}

}  // namespace lowdim
