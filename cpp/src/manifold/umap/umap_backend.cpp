#include "manifold/umap/umap_backend.hpp"

#include "manifold/umap/densities.hpp"
#include "manifold/umap/forces.hpp"
#include "manifold/umap/schedule.hpp"

namespace lowdim {
namespace {

class CpuUmapBackend final : public UmapBackend {
 public:
  CpuUmapBackend(const WeightedGraph& graph, const SoaMatrix& positions,
                 std::vector<float> input_log_radii, const UmapOptions& options,
                 ThreadPool& thread_pool);

  void apply_step(const UmapStep& step, Random random) override;
  SoaMatrix get_positions() const override;

 private:
  /// Fills the pool with the positions of a random run of `shuffled_points_`.
  void draw_negative_samples(Random& random);
  void update_density_coefficients(const UmapFrame& frame);

  const WeightedGraph& graph_;
  const UmapOptions& options_;
  ThreadPool& thread_pool_;
  size_t dims_;
  SlicedEllGraph edges_;

  AdamState state_;
  SoaMatrix attraction_;
  /// The positions that attraction reads, and those that it will read in the next iteration.
  Matrix<float> positions_;
  Matrix<float> next_positions_;
  std::vector<Index> shuffled_points_;
  SoaMatrix negative_pool_;

  std::vector<float> input_log_radii_;
  Matrix<float> density_coefficients_;
};

/// The pool of negative samples is redrawn for each iteration, and is small enough to stay in
/// cache.
constexpr size_t kMaxPoolSize = 4096;

CpuUmapBackend::CpuUmapBackend(const WeightedGraph& graph, const SoaMatrix& positions,
                               std::vector<float> input_log_radii, const UmapOptions& options,
                               ThreadPool& thread_pool)
    : graph_(graph),
      options_(options),
      thread_pool_(thread_pool),
      dims_(positions.dims()),
      edges_(graph, kMinEdgeWeight, thread_pool),
      state_{SoaMatrix(graph.size(), get_padded_dims(dims_)),
             SoaMatrix(graph.size(), get_padded_dims(dims_)), SoaMatrix(graph.size(), 1),
             SoaMatrix(graph.size(), 1, 1)},
      attraction_(graph.size(), get_padded_dims(dims_)),
      positions_(
          make_filled_matrix(round_up(graph.size(), kMaxLanes), get_padded_dims(dims_), 0.0F)),
      next_positions_(positions_.rows(), positions_.cols()),
      shuffled_points_(make_index_range(graph.size())),
      negative_pool_(std::min(graph.size(), kMaxPoolSize) + kMaxNegativeCount,
                     get_padded_dims(dims_)),
      input_log_radii_(std::move(input_log_radii)),
      density_coefficients_(input_log_radii_.size(), 2) {
  thread_pool.parallel_for_blocks(graph.size(), 1024, [&](Range points, size_t) {
    for (size_t point = points.begin; point < points.end; ++point) {
      float degree = 0;
      for (const Edge edge : graph.edges[point]) degree += edge.weight;
      state_.degrees.axis(0)[point] = std::max(degree, kMinEdgeWeight);
      for (size_t axis = 0; axis < dims_; ++axis)
        state_.positions.axis(axis)[point] = positions_.row(point)[axis] =
            positions.axis(axis)[point];
    }
  });
  // Fisher-Yates.
  Random random(options.seed, graph.size());
  for (size_t i = graph.size() - 1; i > 0; --i)
    std::swap(shuffled_points_[i], shuffled_points_[random.bits() % (i + 1)]);
}

void CpuUmapBackend::draw_negative_samples(Random& random) {
  size_t next = random.bits() % graph_.size();
  for (size_t i = 0; i < negative_pool_.size() + kMaxLanes; ++i) {
    const float* position = positions_.row(shuffled_points_[next]);
    for (size_t axis = 0; axis < dims_; ++axis) negative_pool_.axis(axis)[i] = position[axis];
    if (++next == graph_.size()) next = 0;
  }
}

void CpuUmapBackend::update_density_coefficients(const UmapFrame& frame) {
  // The attraction is not needed until it is computed again.
  SoaMatrix& radius_sums = attraction_;
  thread_pool_.parallel_for(edges_.window_starts.size() - 1, [&](size_t window, size_t) {
    sum_embedded_radii(frame, window, radius_sums);
  });
  // The loss has each edge once, and so half of the degrees.
  const double total_weight = edges_.mean_degree * static_cast<double>(graph_.size()) / 2;
  compute_density_coefficients(radius_sums, input_log_radii_, options_.dens_lambda * total_weight,
                               options_.dens_var_shift, density_coefficients_, thread_pool_);
}

void CpuUmapBackend::apply_step(const UmapStep& step, Random random) {
  const UmapFrame frame{edges_, step.curve, positions_,
                        step.preserves_density ? &density_coefficients_ : nullptr};
  if (step.preserves_density) update_density_coefficients(frame);
  draw_negative_samples(random);
  const NegativeSampling sampling{negative_pool_, random.bits()};
  thread_pool_.parallel_for_blocks(graph_.size(), kSortWindowSize, [&](Range points, size_t) {
    compute_umap_attraction(frame, points.begin / kSortWindowSize, attraction_);
    apply_umap_step(state_, points, attraction_, sampling, step, next_positions_);
  });
  std::swap(positions_, next_positions_);
}

SoaMatrix CpuUmapBackend::get_positions() const {
  SoaMatrix result(graph_.size(), dims_);
  for (size_t axis = 0; axis < dims_; ++axis)
    std::copy_n(state_.positions.axis(axis), result.size(), result.axis(axis));
  return result;
}

}  // namespace

std::unique_ptr<UmapBackend> make_umap_backend(const ResidentGraph& graph,
                                               const SoaMatrix& positions,
                                               std::vector<float> input_log_radii,
                                               const UmapOptions& options,
                                               ThreadPool& thread_pool) {
  if (options.device == Device::cuda) return gpu::make_umap_backend(graph, positions);
  return std::make_unique<CpuUmapBackend>(graph.get_host_graph(), positions,
                                          std::move(input_log_radii), options, thread_pool);
}

}  // namespace lowdim
