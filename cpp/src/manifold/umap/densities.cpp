#include "manifold/umap/densities.hpp"

namespace lowdim {
namespace {

/// Added to a squared radius, relative to a typical one, since duplicates have radius 0.
constexpr double kMinSquaredRadius = 1e-8;

}  // namespace

void NeighborDistances::record(NeighborList neighbors) {
  std::copy_n(neighbors.indices, neighbors.count, indices_.row(neighbors.query));
  std::copy_n(neighbors.distances, neighbors.count, distances_.row(neighbors.query));
}

std::vector<float> NeighborDistances::compute_log_radii(const WeightedGraph& graph,
                                                        Progress& progress) const {
  const size_t n = graph.size();
  const size_t k = indices_.cols();
  std::vector<double> radii(n);
  for (size_t vertex = 0; vertex < n; ++vertex) {
    const Index sample = graph.order[vertex];
    double degree = 0;
    for (const Edge edge : graph.edges[vertex]) degree += edge.weight;
    for (const Edge edge : graph.edges[vertex]) {
      // The edge is in the list of at least one of its ends.
      const Index other = graph.order[edge.target];
      size_t offset =
          std::find(indices_.row(sample), indices_.row(sample + 1), other) - indices_.data();
      if (offset == (sample + 1) * k)
        offset = std::find(indices_.row(other), indices_.row(other + 1), sample) - indices_.data();
      radii[vertex] =
          std::hypot(radii[vertex], distances_[offset] * std::sqrt(edge.weight / degree));
    }
    if (vertex % 256 == 0) progress.poll();
  }

  double log_sum = 0;
  double nonzero_count = 0;
  for (const double radius : radii) {
    log_sum += radius > 0 ? std::log(radius) : 0;
    nonzero_count += radius > 0 ? 1 : 0;
  }
  const double min_radius =
      std::sqrt(kMinSquaredRadius) * std::exp(log_sum / std::max(nonzero_count, 1.0));
  double mean = 0;
  for (double& radius : radii)
    mean += (radius = std::log(std::hypot(radius, min_radius))) / static_cast<double>(n);
  double variance = 0;
  for (const double log_radius : radii)
    variance += (log_radius - mean) * (log_radius - mean) / static_cast<double>(n);
  // If all radii are equal up to rounding, the result is about 0.
  const double deviation = std::sqrt(variance + 1e-12);
  std::vector<float> result(n);
  for (size_t vertex = 0; vertex < n; ++vertex)
    result[vertex] = static_cast<float>((radii[vertex] - mean) / deviation);
  return result;
}

void compute_density_coefficients(const SoaMatrix& radius_sums,
                                  const std::vector<float>& input_log_radii, double weight,
                                  double variance_shift, Matrix<float>& coefficients,
                                  ThreadPool& thread_pool) {
  constexpr size_t kBlockSize = 4096;
  const size_t n = radius_sums.size();
  const auto get_similarity_sum = [&](size_t vertex) {
    return radius_sums.axis(1)[vertex] + 1e-10F;
  };
  const auto get_squared_radius = [&](size_t vertex) {
    return radius_sums.axis(0)[vertex] / get_similarity_sum(vertex) + float{kMinSquaredRadius};
  };
  std::vector<float> log_radii(n);
  const auto compute_mean = [&](const auto& get_term) {
    return thread_pool.parallel_sum(n, kBlockSize, [&](Range vertices, size_t) {
      double sum = 0;
      for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) sum += get_term(vertex);
      return sum;
    }) / static_cast<double>(n);
  };
  const double mean =
      compute_mean([&](size_t i) { return log_radii[i] = std::log(get_squared_radius(i)); });
  const double variance = variance_shift + 1e-12 + compute_mean([&](size_t i) {
                            return (log_radii[i] - mean) * (log_radii[i] - mean);
                          });
  const double covariance =
      compute_mean([&](size_t i) { return log_radii[i] * input_log_radii[i]; });
  const double factor = weight / std::sqrt(variance) / static_cast<double>(n);
  thread_pool.parallel_for_blocks(n, kBlockSize, [&](Range vertices, size_t) {
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      const auto derivative = static_cast<float>(
          factor * (input_log_radii[vertex] - covariance * (log_radii[vertex] - mean) / variance));
      coefficients.row(vertex)[1] = derivative / get_similarity_sum(vertex);
      coefficients.row(vertex)[0] = coefficients.row(vertex)[1] / get_squared_radius(vertex);
    }
  });
}

}  // namespace lowdim
