#pragma once

#include "distance/metric_input.hpp"
#include "graph/resident_graph.hpp"

namespace lowdim {

constexpr size_t kMaxEmbeddingDims = 100;

enum class InitMethod { pca, random, spectral };

struct InitParameters {
  InitMethod method;
  size_t dims;
  /// The standard deviation of the first axis.
  double deviation;
  std::uint64_t seed;
};

/// An initial embedding in any number of dimensions, with one row for each sample. `pca` needs
/// dense `input`.
Matrix<float> initialize_embedding(const MetricInput& input, const ResidentGraph& graph,
                                   const InitParameters& parameters, ThreadPool& thread_pool);

Matrix<float> copy_as_float32(Points embedding);

/// A copy of `given`, scaled down if its neighbor distances are large relative to the kernel's unit
/// width, as in raw principal components. No practical iteration count would bring such neighbors
/// together.
Matrix<float> adapt_given_initialization(Points given, const ResidentGraph& graph,
                                         ThreadPool& thread_pool);

/// Centers `given` and scales its widest axis to the standard deviation `deviation`. Small noise
/// separates coincident points.
Matrix<float> standardize_embedding(Points given, double deviation, std::uint64_t seed);

/// Validates the shape and values of the user's embedding in the parameter `name`.
void validate_embedding(std::string_view name, Points embedding, size_t sample_count, size_t dims,
                        ThreadPool& thread_pool);

}  // namespace lowdim
