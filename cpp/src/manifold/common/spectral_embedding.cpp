#include "manifold/common/spectral_embedding.hpp"

#include "base/random.hpp"
#include "graph/connected_components.hpp"
#include "linalg/principal_axes.hpp"

namespace lowdim {
namespace {

/// The vectors are processed in blocks of this many, which the compiler loads as one SIMD value.
constexpr size_t kBlockSize = 4;

/// Sets `previous` to `factor` T `current` - `previous`, where T is the random-walk matrix, shifted
/// and scaled to map the eigenvalues in [-1, `kMaxDampedEigenvalue`] to [-1, 1].
void apply_chebyshev_step(const WeightedGraph& graph, float factor, const Matrix<float>& current,
                          Matrix<float>& previous, ThreadPool& thread_pool) {
  constexpr float kMaxDampedEigenvalue = 0.9F;
  thread_pool.parallel_for_blocks(graph.size(), 512, [&](Range vertices, size_t) {
    for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
      for (size_t first = 0; first < current.cols(); first += kBlockSize) {
        float sums[kBlockSize] = {};
        float degree = 0;
        for (const Edge edge : graph.edges[vertex]) {
          degree += edge.weight;
          const float* values = current.row(edge.target) + first;
#pragma omp simd
          for (size_t i = 0; i < kBlockSize; ++i) sums[i] += edge.weight * values[i];
        }
        for (size_t i = 0; i < kBlockSize; ++i) {
          // An isolated vertex has degree 0.
          const float product = (2 * sums[i] / std::max(degree, std::numeric_limits<float>::min()) +
                                 (1 - kMaxDampedEigenvalue) * current.row(vertex)[first + i]) /
                                (1 + kMaxDampedEigenvalue);
          float& value = previous.row(vertex)[first + i];
          value = factor * product - value;
        }
      }
    }
  });
}

/// For each component, the inner product of column `a` of `left` and column `b` of `right`.
std::vector<double> multiply_by_component(const ConnectedComponents& components,
                                          const Matrix<float>& left, size_t a,
                                          const Matrix<float>& right, size_t b) {
  std::vector<double> products(components.sizes.size());
  for (size_t vertex = 0; vertex < left.rows(); ++vertex)
    products[components.labels[vertex]] += double{left.row(vertex)[a]} * right.row(vertex)[b];
  return products;
}

/// Gram-Schmidt on the first `count` columns, within each component. A column that depends on the
/// earlier ones there becomes 0.
void orthonormalize_by_component(const ConnectedComponents& components, size_t count,
                                 Matrix<float>& vectors) {
  for (size_t column = 0; column < count; ++column) {
    for (size_t previous = 0; previous < column; ++previous) {
      const auto products = multiply_by_component(components, vectors, column, vectors, previous);
      for (size_t vertex = 0; vertex < vectors.rows(); ++vertex) {
        float* row = vectors.row(vertex);
        row[column] -= static_cast<float>(products[components.labels[vertex]] * row[previous]);
      }
    }
    const auto norms = multiply_by_component(components, vectors, column, vectors, column);
    for (size_t vertex = 0; vertex < vectors.rows(); ++vertex) {
      const double norm = std::sqrt(norms[components.labels[vertex]]);
      float& value = vectors.row(vertex)[column];
      value = norm > 0 ? static_cast<float>(value / norm) : 0;
    }
  }
}

/// The constant vector, and then the principal components of distances to pivots (Harel and Koren,
/// 2002). From random vectors, a path would need a count of iterations in proportion to its length.
Matrix<float> make_initial_vectors(const WeightedGraph& graph,
                                   const ConnectedComponents& components, size_t dims,
                                   std::uint64_t seed, ThreadPool& thread_pool) {
  constexpr size_t kPivotCount = 10;
  const size_t n = graph.size();
  const Matrix<float> distances =
      compute_pivot_distances(graph, components, kPivotCount, thread_pool.progress());
  const Matrix<float> scores =
      compute_randomized_pca_scores(distances.view(), static_cast<double>(n), dims, thread_pool);
  Matrix<float> vectors = make_filled_matrix(n, round_up(dims + 1, kBlockSize), 0.0F);
  for (size_t vertex = 0; vertex < n; ++vertex) {
    // The noise has a component along every eigenvector. The scores are about 0.1 in magnitude.
    Random random(~seed, graph.order[vertex]);
    vectors.row(vertex)[0] = 1;
    for (size_t axis = 0; axis < dims; ++axis)
      vectors.row(vertex)[axis + 1] =
          static_cast<float>(scores.row(vertex)[axis] + 0.01 * random.normal());
  }
  orthonormalize_by_component(components, dims + 1, vectors);
  return vectors;
}

/// The mean over the vertices of 1 - |cos| of the angle between two iterates in their component.
double measure_change(const ConnectedComponents& components, const Matrix<float>& before,
                      const Matrix<float>& after, size_t column) {
  const auto cosines = multiply_by_component(components, before, column, after, column);
  double change = 0;
  for (size_t component = 0; component < cosines.size(); ++component) {
    const size_t size = components.sizes[component];
    if (size > column) change += static_cast<double>(size) * (1 - std::abs(cosines[component]));
  }
  return change / static_cast<double>(before.rows());
}

/// Scales and translates each component's rows of `coordinates`, so that no two components overlap
/// and each has an area in proportion to its size.
void pack_components(const ConnectedComponents& components, Matrix<float>& coordinates) {
  const size_t dims = coordinates.cols();
  const size_t count = components.sizes.size();
  std::vector<float> extents(count, std::numeric_limits<float>::min());
  for (size_t i = 0; i < coordinates.size(); ++i) {
    float& extent = extents[components.labels[i / dims]];
    extent = std::max(extent, std::abs(coordinates[i]));
  }

  // Shelf packing of squares, largest first, into a strip of width 1.
  struct Square {
    double x, y, side;
  };
  std::vector<Square> squares(count);
  std::vector<Index> order = make_index_range(count);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(components.sizes[b], a) < std::pair(components.sizes[a], b);
  });
  Square next{0, 0, 0};
  double shelf_height = 0;
  for (const Index component : order) {
    const double fraction =
        static_cast<double>(components.sizes[component]) / static_cast<double>(coordinates.rows());
    if (dims > 1 && next.x >= 1) next = {0, next.y + std::exchange(shelf_height, 0), 0};
    next.side = dims > 1 ? std::sqrt(fraction) : fraction;
    squares[component] = next;
    next.x += next.side;
    shelf_height = std::max(shelf_height, next.side);
  }

  for (size_t vertex = 0; vertex < coordinates.rows(); ++vertex) {
    const Index component = components.labels[vertex];
    const Square& square = squares[component];
    for (size_t axis = 0; axis < dims; ++axis) {
      float& value = coordinates.row(vertex)[axis];
      const double corner = axis == 0 ? square.x : axis == 1 ? square.y : -square.side / 2;
      value = static_cast<float>(corner + square.side * (0.5 + 0.4 * value / extents[component]));
    }
  }
}

}  // namespace

/// Subspace iteration, with a Chebyshev filter of the random-walk matrix instead of its powers.
Matrix<float> compute_spectral_embedding(const WeightedGraph& graph, size_t dims,
                                         std::uint64_t seed, ThreadPool& thread_pool) {
  constexpr size_t kMaxIterations = 12;
  constexpr size_t kDegree = 15;
  constexpr double kTolerance = 1e-4;
  const size_t n = graph.size();
  thread_pool.progress().begin_stage("spectral initialization", kMaxIterations);
  const ConnectedComponents components(graph, thread_pool.progress());
  Matrix<float> vectors = make_initial_vectors(graph, components, dims, seed, thread_pool);
  for (size_t iteration = 0; iteration < kMaxIterations;
       ++iteration, thread_pool.progress().add_units(1)) {
    Matrix<float> current(n, vectors.cols());
    std::copy_n(vectors.data(), vectors.size(), current.data());
    Matrix<float> previous = make_filled_matrix(n, vectors.cols(), 0.0F);
    for (size_t degree = 0; degree < kDegree; ++degree) {
      apply_chebyshev_step(graph, degree == 0 ? 1 : 2, current, previous, thread_pool);
      std::swap(current, previous);
    }
    for (size_t vertex = 0; vertex < n; ++vertex) current.row(vertex)[0] = 1;
    orthonormalize_by_component(components, dims + 1, current);
    std::swap(vectors, current);
    double change = 0;
    for (size_t column = 1; column <= dims; ++column)
      change = std::max(change, measure_change(components, current, vectors, column));
    if (change < kTolerance) break;
  }

  Matrix<float> coordinates(n, dims);
  for (size_t vertex = 0; vertex < n; ++vertex)
    std::copy_n(vectors.row(vertex) + 1, dims, coordinates.row(vertex));
  pack_components(components, coordinates);
  Matrix<float> scores(n, dims);
  for (size_t vertex = 0; vertex < n; ++vertex)
    std::copy_n(coordinates.row(vertex), dims, scores.row(graph.order[vertex]));
  subtract_column_means(scores);
  return scores;
}

}  // namespace lowdim
