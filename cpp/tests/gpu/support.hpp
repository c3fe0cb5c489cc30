// Inputs and float64 oracles for the tests that run on both devices.
#pragma once

#include <doctest.h>

#include "../rows.hpp"

namespace lowdim::tests {

using doctest::Approx;
using doctest::Contains;
using Doubles = std::vector<double>;
using Samples = TestMatrix<double>;

template <class Check>
void for_each_device(const Check& check) {
  for (const Device device : {Device::cpu, Device::cuda}) {
    INFO(std::string(device == Device::cpu ? "on the CPU" : "on the cuda device"));
    check(device);
  }
}

template <class Options>
Options make_options(Device device) {
  Options options;
  options.device = device;
  return options;
}

inline Samples make_normal_samples(size_t count, size_t cols, double deviation = 1,
                                   unsigned seed = 0) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal(0, deviation);
  Samples samples{Doubles(count * cols), cols};
  for (double& value : samples.values) value = normal(generator);
  return samples;
}

/// `copy_count` copies of `samples`, one after another.
inline Samples repeat_samples(const Samples& samples, size_t copy_count) {
  Samples result{{}, samples.cols};
  for (size_t copy = 0; copy < copy_count; ++copy)
    result.values.insert(result.values.end(), samples.values.begin(), samples.values.end());
  return result;
}

inline Samples to_samples(const Matrix<float>& matrix) {
  return {flatten(matrix), matrix.cols()};
}

inline Samples to_dense(const CsrMatrix& matrix) {
  const size_t n = matrix.starts.size() - 1;
  Samples dense{Doubles(n * n), n};
  for (size_t row = 0; row < n; ++row) {
    for (auto entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry)
      dense.at(row, matrix.columns[entry]) += matrix.values[entry];
  }
  return dense;
}

/// The number of values that differ by more than `relative` times the expected one plus `absolute`.
inline size_t count_mismatches(const Doubles& actual, const Doubles& expected, double relative,
                               double absolute) {
  REQUIRE(actual.size() == expected.size());
  size_t count = 0;
  for (size_t i = 0; i < actual.size(); ++i)
    count +=
        std::abs(actual[i] - expected[i]) <= relative * std::abs(expected[i]) + absolute ? 0 : 1;
  return count;
}

inline double compute_distance(Points x, size_t row, Points y, size_t other, Metric metric) {
  const double square = compute_squared_distance(x, row, y, other);
  if (metric == Metric::euclidean) return std::sqrt(square);
  const Doubles zeros(x.cols());
  const MatrixView<double> origin{zeros.data(), 1, zeros.size()};
  const double a = compute_squared_distance(x, row, origin, 0);
  const double b = compute_squared_distance(y, other, origin, 0);
  return 1 - (a + b - square) / (2 * std::sqrt(a * b));
}

using RankedSamples = std::vector<std::pair<double, std::int64_t>>;

/// The `k` samples nearest to a query by brute force, without the query itself if `excludes_self`.
inline RankedSamples rank_samples(Points x, Points queries, size_t query, size_t k, Metric metric,
                                  bool excludes_self) {
  RankedSamples ranked;
  for (size_t row = 0; row < x.rows(); ++row) {
    if (!excludes_self || row != query)
      ranked.emplace_back(compute_distance(queries, query, x, row, metric), row);
  }
  std::partial_sort(ranked.begin(), ranked.begin() + static_cast<std::ptrdiff_t>(k), ranked.end());
  ranked.resize(k);
  return ranked;
}

/// Row i holds exp(-β `get_exponent(d, nearest d)`) for the `k` neighbors of sample i, with the β
/// at which `measure(weights)` is `target`. `measure` must decrease with β.
template <class GetExponent, class Measure>
Samples compute_directed_weights(Points x, size_t k, Metric metric, const GetExponent& get_exponent,
                                 const Measure& measure, double target) {
  Samples result{Doubles(x.rows() * x.rows()), x.rows()};
  for (size_t row = 0; row < x.rows(); ++row) {
    const RankedSamples neighbors = rank_samples(x, x, row, k, metric, true);
    Doubles weights(k);
    for (double low = -200, high = 200; high - low > 1e-9;) {
      const double log_beta = (low + high) / 2;
      for (size_t i = 0; i < k; ++i)
        weights[i] =
            std::exp(-std::exp(log_beta) * get_exponent(neighbors[i].first, neighbors[0].first));
      (measure(weights) > target ? low : high) = log_beta;
    }
    for (size_t i = 0; i < k; ++i) result.at(row, neighbors[i].second) = weights[i];
  }
  return result;
}

template <class Combine>
Samples symmetrize_matrix(const Samples& matrix, const Combine& combine) {
  Samples result = matrix;
  for (size_t i = 0; i < result.values.size(); ++i)
    result.values[i] =
        combine(matrix.values[i], matrix.values[i % matrix.cols * matrix.cols + i / matrix.cols]);
  return result;
}

}  // namespace lowdim::tests
