#include "manifold/hyperbolic/radius_scale.hpp"

#include "base/random.hpp"
#include "matrix/owned_points.hpp"
#include "neighbors/index/factory.hpp"

namespace lowdim {
namespace {

constexpr size_t kMaxSampleCount = 1024;
constexpr size_t kNeighborCount = 10;

size_t count_preserved_neighbors(const Matrix<double>& embedding, const NeighborSubsample& expected,
                                 ThreadPool& thread_pool) {
  const MetricSpace space(embedding.view(), 1, Metric::poincare, thread_pool);
  const OwnedPoints rows(embedding.view(), expected.samples, thread_pool);
  const MetricSpace queries(rows.points(), 1, Metric::poincare, thread_pool);
  const size_t k = expected.neighbors.cols();
  std::vector<size_t> counts(expected.samples.size());
  const KnnResultHandler handle_result = [&](KnnResult knn, size_t) {
    const Index* first = expected.neighbors.row(knn.query);
    counts[knn.query] = std::count_if(knn.indices, knn.indices + knn.count, [&](Index neighbor) {
      return std::find(first, first + k, neighbor) != first + k;
    });
  };
  // A query finds itself too.
  make_plain_knn_index(space, SearchAlgorithm::automatic, thread_pool)
      ->search(queries, std::min(k + 1, embedding.rows()), handle_result, thread_pool);
  return std::accumulate(counts.begin(), counts.end(), size_t{0});
}

}  // namespace

NeighborSubsample::NeighborSubsample(const KnnGraph& graph)
    : samples(draw_stratified_indices(std::min(graph.size(), kMaxSampleCount), graph.size())),
      neighbors(samples.size(), std::min(graph.neighbor_count, kNeighborCount)) {
  for (size_t i = 0; i < samples.size(); ++i) {
    for (size_t rank = 0; rank < neighbors.cols(); ++rank)
      neighbors.row(i)[rank] = graph.order[graph.edges[samples[i]][rank].target];
    samples[i] = graph.order[samples[i]];
  }
}

double compute_max_radius_scale(const PoincarePoints& embedding) {
  double max_radius = std::numeric_limits<double>::min();
  for (size_t row = 0; row < embedding.size(); ++row)
    max_radius = std::max(max_radius, embedding[row].radius());
  return std::max(1.0, kMaxResolvedRadius / max_radius);
}

double choose_radius_scale(const PoincarePoints& embedding, const NeighborSubsample& expected,
                           ThreadPool& thread_pool) {
  constexpr size_t kStepCount = 8;
  // Where the recall has reached a plateau, a larger scale still separates the subtrees further.
  constexpr double kMinRecallRatio = 0.99;
  const double max_scale = std::min(3.0, compute_max_radius_scale(embedding));
  thread_pool.progress().begin_stage("scaling", (kStepCount + 1) * expected.samples.size());
  double best_scale = 1;
  double max_count = 0;
  for (size_t step = 0; step <= kStepCount; ++step) {
    const double scale = 1 + (max_scale - 1) * static_cast<double>(step) / kStepCount;
    const auto count = static_cast<double>(
        count_preserved_neighbors(embedding.scale_radii(scale), expected, thread_pool));
    max_count = std::max(max_count, count);
    if (count >= kMinRecallRatio * max_count) best_scale = scale;
  }
  return best_scale;
}

}  // namespace lowdim
