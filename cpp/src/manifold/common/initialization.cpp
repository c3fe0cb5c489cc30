#include "manifold/common/initialization.hpp"

#include "base/random.hpp"
#include "base/validation.hpp"
#include "linalg/principal_axes.hpp"
#include "manifold/common/spectral_embedding.hpp"

namespace lowdim {
namespace {

/// Further axes are initialized with noise alone. The optimizer fills them in a few iterations,
/// while the cost of computing them grows quadratically.
constexpr size_t kMaxComputedAxes = 15;

/// Replaces each outlier that is tied to inliers by the one with the heaviest edge. It would
/// otherwise tilt the axes, and drag its neighbors across the embedding. A cluster of outliers
/// stays.
void substitute_neighbors(const ResidentGraph& graph, const std::vector<bool>& is_outlier,
                          std::vector<Index>& rows, ThreadPool& thread_pool) {
  constexpr double kMinWeightFraction = 0.25;
  const std::vector<Index>& order = graph.order();
  std::vector<Index> outliers;
  for (Index vertex = 0; vertex < order.size(); ++vertex) {
    if (is_outlier[order[vertex]]) outliers.push_back(vertex);
  }
  const auto substitute = [&](size_t index, Span<const Edge> edges) {
    double total_weight = 0;
    double inlier_weight = 0;
    Edge heaviest{0, 0};
    for (const Edge edge : edges) {
      total_weight += edge.weight;
      if (is_outlier[order[edge.target]]) continue;
      inlier_weight += edge.weight;
      if (edge.weight > heaviest.weight) heaviest = edge;
    }
    if (inlier_weight > kMinWeightFraction * total_weight)
      rows[order[outliers[index]]] = order[heaviest.target];
  };
  graph.read_rows(outliers, ResidentGraph::kAllEdges, substitute, thread_pool);
}

Matrix<float> compute_unscaled_init(const MetricInput& input, const ResidentGraph& graph,
                                    const InitParameters& parameters, ThreadPool& thread_pool) {
  const size_t dims = std::min(parameters.dims, kMaxComputedAxes);
  if (parameters.method == InitMethod::random) return make_filled_matrix(input.size(), dims, 0.0F);
  if (parameters.method == InitMethod::spectral)
    return compute_spectral_embedding(graph.get_host_graph(), dims, parameters.seed, thread_pool);
  const MetricSpace* space = input.space();
  return compute_randomized_pca_scores(space ? space->points() : get_values(input.table()),
                                       space ? space->max_abs() : input.max_abs(), dims,
                                       thread_pool, [&](const auto& is_outlier, auto& rows) {
                                         substitute_neighbors(graph, is_outlier, rows, thread_pool);
                                       });
}

double compute_mean_square(const Matrix<float>& scores, size_t axis) {
  double sum = 0;
  for (size_t row = 0; row < scores.rows(); ++row)
    sum += double{scores.row(row)[axis]} * scores.row(row)[axis];
  return sum / static_cast<double>(scores.rows());
}

/// Adds to a second or third axis of near-zero variance a harmonic of the first axis, whose
/// standard deviation is `deviation`. The harmonics are the Laplacian eigenvectors of a path graph.
/// A collinear initialization would otherwise fold at the scale of the noise, and the folds would
/// cross and fragment.
void add_harmonics_to_degenerate_axes(Matrix<float>& scores, double deviation) {
  constexpr double kMinVarianceRatio = 0.05;
  for (size_t axis = 1; axis < std::min<size_t>(scores.cols(), 3); ++axis) {
    const double deficit =
        kMinVarianceRatio * deviation * deviation - compute_mean_square(scores, axis);
    if (deficit <= 0) continue;
    const double frequency = M_PI * static_cast<double>(axis + 1);
    for (size_t row = 0; row < scores.rows(); ++row) {
      // A uniform line spans sqrt(12) standard deviations.
      const double t = 0.5 + scores.row(row)[0] / (std::sqrt(12) * deviation);
      scores.row(row)[axis] += static_cast<float>(std::sqrt(2 * deficit) * std::cos(frequency * t));
    }
  }
}

/// For each vertex, the largest coordinate difference from the first few of its neighbors.
std::vector<float> measure_local_extents(const Matrix<float>& scores, const ResidentGraph& graph,
                                         ThreadPool& thread_pool) {
  const std::vector<Index>& order = graph.order();
  std::vector<float> extents(order.size());
  const auto measure_extent = [&](size_t vertex, Span<const Edge> edges) {
    const float* position = scores.row(order[vertex]);
    for (const Edge edge : edges) {
      const float* neighbor = scores.row(order[edge.target]);
      for (size_t axis = 0; axis < scores.cols(); ++axis)
        extents[vertex] = std::max(extents[vertex], std::abs(neighbor[axis] - position[axis]));
    }
  };
  graph.read_rows(make_index_range(order.size()), 4, measure_extent, thread_pool);
  return extents;
}

}  // namespace

Matrix<float> initialize_embedding(const MetricInput& input, const ResidentGraph& graph,
                                   const InitParameters& parameters, ThreadPool& thread_pool) {
  const size_t n = input.size();
  const size_t dims = parameters.dims;
  Matrix<float> scores = compute_unscaled_init(input, graph, parameters, thread_pool);
  const double deviation = std::sqrt(compute_mean_square(scores, 0));
  const double factor = deviation > 0 ? parameters.deviation / deviation : 0;
  add_harmonics_to_degenerate_axes(scores, deviation);
  const std::vector<float> extents = measure_local_extents(scores, graph, thread_pool);
  Matrix<float> embedding(n, dims);
  thread_pool.parallel_for_blocks(n, 4096, [&](Range vertices, size_t) {
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      // The noise makes the result depend on `seed`, but must not permute a compact cluster's
      // samples.
      const double noise = deviation > 0
                               ? std::min(parameters.deviation / 100, factor * extents[vertex])
                               : parameters.deviation;
      const size_t row = graph.order()[vertex];
      Random random(parameters.seed, row);
      for (size_t axis = 0; axis < dims; ++axis) {
        const float score = axis < scores.cols() ? scores.row(row)[axis] : 0;
        embedding.row(row)[axis] = static_cast<float>(score * factor + noise * random.normal());
      }
    }
  });
  return embedding;
}

Matrix<float> copy_as_float32(Points embedding) {
  Matrix<float> copy(embedding.rows(), embedding.cols());
  embedding.visit([&](auto view) { std::copy_n(view.data, copy.size(), copy.data()); });
  return copy;
}

Matrix<float> adapt_given_initialization(Points given, const ResidentGraph& graph,
                                         ThreadPool& thread_pool) {
  // The median of a converged embedding is 1 to 4.
  constexpr double kMaxMedianExtent = 10;
  Matrix<float> embedding = copy_as_float32(given);
  std::vector<float> extents = measure_local_extents(embedding, graph, thread_pool);
  float* median = &extents[extents.size() / 2];
  std::nth_element(extents.data(), median, extents.data() + extents.size());
  if (*median <= kMaxMedianExtent) return embedding;
  for (size_t i = 0; i < embedding.size(); ++i) embedding[i] /= *median;
  return embedding;
}

Matrix<float> standardize_embedding(Points given, double deviation, std::uint64_t seed) {
  Matrix<float> embedding(given.rows(), given.cols());
  // Subtracting the first row keeps a large offset from consuming the float32 precision.
  given.visit([&](auto view) {
    for (size_t i = 0; i < embedding.size(); ++i)
      embedding[i] = static_cast<float>(view.data[i] - view.data[i % view.cols]);
  });
  subtract_column_means(embedding);
  double max_variance = 0;
  for (size_t axis = 0; axis < embedding.cols(); ++axis)
    max_variance = std::max(max_variance, compute_mean_square(embedding, axis));
  const double factor = max_variance > 0 ? deviation / std::sqrt(max_variance) : 0;
  Random random(seed, 0);
  for (size_t i = 0; i < embedding.size(); ++i)
    embedding[i] =
        static_cast<float>(embedding[i] * factor + 1e-4 * deviation * (random.uniform() - 0.5));
  return embedding;
}

void validate_embedding(std::string_view name, Points embedding, size_t sample_count, size_t dims,
                        ThreadPool& thread_pool) {
  constexpr double kMaxCoordinate = 1e15;  // its square fits float32
  require(embedding.rows() == sample_count && embedding.cols() == dims, Parameter(name),
          " must have shape (", sample_count, ", ", dims, "), got (", embedding.rows(), ", ",
          embedding.cols(), ")");
  const double max_abs = validate_and_get_max_abs(name, embedding, thread_pool);
  require(max_abs <= kMaxCoordinate, Parameter(name), " must be within ", kMaxCoordinate,
          " of 0, got ", max_abs);
}

}  // namespace lowdim
