// Synthetic inputs and naive oracles for the tests.
#pragma once

#include <algorithm>
#include <cmath>
#include <lowdim/lowdim.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace lowdim::tests {

using std::size_t;

template <class T>
struct TestMatrix {
  std::vector<T> values;
  size_t cols = 0;

  size_t size() const { return values.size() / cols; }
  T& at(size_t row, size_t col) { return values[row * cols + col]; }
  MatrixView<T> view() const { return {values.data(), size(), cols}; }
  Points points() const { return view(); }
};

/// Three unit Gaussians, 8 apart, times `scale`, plus `offset`. Sample i is in blob i % 3.
template <class T = double>
TestMatrix<T> make_blobs(size_t count = 90, size_t cols = 6, double scale = 1, double offset = 0) {
  std::mt19937 generator(count);
  std::normal_distribution<double> noise;
  TestMatrix<T> rows{std::vector<T>(count * cols), cols};
  for (size_t index = 0; index < count * cols; ++index) {
    const double center = index % cols == index / cols % 3 ? 8 / std::sqrt(2) : 0;
    rows.values[index] = static_cast<T>((center + noise(generator)) * scale + offset);
  }
  return rows;
}

inline double compute_squared_distance(Points x, size_t row, Points y, size_t other) {
  return x.visit([&](auto left) {
    return y.visit([&](auto right) {
      double sum = 0;
      for (size_t col = 0; col < left.cols; ++col)
        sum += std::pow(static_cast<double>(left.row(row)[col]) - right.row(other)[col], 2);
      return sum;
    });
  });
}

inline std::vector<std::int64_t> find_neighbors(Points x, size_t row, size_t k) {
  std::vector<std::pair<double, std::int64_t>> candidates;
  for (size_t other = 0; other < x.rows(); ++other) {
    if (other != row) candidates.emplace_back(compute_squared_distance(x, row, x, other), other);
  }
  std::sort(candidates.begin(), candidates.end());
  std::vector<std::int64_t> result(k);
  for (size_t i = 0; i < k; ++i) result[i] = candidates[i].second;
  return result;
}

inline Labels make_cyclic_labels(size_t count, size_t period) {
  Labels labels(count);
  for (size_t row = 0; row < count; ++row) labels[row] = static_cast<std::int64_t>(row % period);
  return labels;
}

/// The fraction of samples whose nearest neighbor has the same label, `index % period`.
inline double compute_label_purity(Points embedding, size_t period = 3) {
  const Neighbors neighbors = NeighborIndex(embedding).kneighbors(1);
  double match_count = 0;
  for (size_t row = 0; row < embedding.rows(); ++row)
    match_count += neighbors.indices[row] % period == row % period ? 1 : 0;
  return match_count / static_cast<double>(embedding.rows());
}

template <class T>
std::vector<double> flatten(const Matrix<T>& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

inline std::vector<double> flatten(const Values& values) {
  return std::visit([](const auto& matrix) { return flatten(matrix); }, values);
}

}  // namespace lowdim::tests
