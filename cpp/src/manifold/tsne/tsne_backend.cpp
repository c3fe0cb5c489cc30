#include "manifold/tsne/tsne_backend.hpp"

#include "manifold/repulsion/repulsion.hpp"
#include "manifold/tsne/gradient_step.hpp"

namespace lowdim {
namespace {

class CpuTsneBackend final : public TsneBackend {
 public:
  CpuTsneBackend(const WeightedGraph& affinities, float min_weight, SoaMatrix positions,
                 const TsneOptions& options, ThreadPool& thread_pool)
      : thread_pool_(thread_pool),
        method_(options.method),
        dof_(static_cast<float>(options.dof)),
        affinities_(affinities),
        edges_(affinities, min_weight, thread_pool),
        repulsion_(make_repulsion(method_, options.angle, dof_)),
        state_(std::move(positions)),
        forces_(affinities.size(), state_.positions.dims()),
        paired_(affinities.size(), state_.positions.dims()),
        next_paired_(affinities.size(), state_.positions.dims()),
        window_boxes_(ceil_div(affinities.size(), kSortWindowSize)) {
    // Packs the initial positions, and computes their bounding box.
    update_windows([](Range, size_t) { return 0.0; });
  }

  const BoundingBox& box() const override { return box_; }
  double mean_degree() const override { return edges_.mean_degree; }

  double update_repulsion() override {
    return repulsion_->evaluate(state_.positions, box_, forces_.repulsion, thread_pool_);
  }

  double apply_step(const GradientStep& step) override {
    return update_windows([&](Range points, size_t window) {
      compute_attraction(edges_, window, paired_, forces_.attraction);
      return apply_gradient_step(state_, points, forces_, step);
    });
  }

  void rescale_positions(float factor) override {
    update_windows([&](Range points, size_t) {
      for (size_t axis = 0; axis < state_.positions.dims(); ++axis) {
        for (size_t i = points.begin; i < points.end; ++i) {
          float& position = state_.positions.axis(axis)[i];
          position = (position - box_.middle(axis)) * factor;
          state_.velocities.axis(axis)[i] = 0;
        }
      }
      return 0.0;
    });
  }

  void dither_positions(std::uint64_t seed) override {
    update_windows([&](Range points, size_t) {
      for (size_t i = points.begin; i < points.end; ++i) {
        Random random(seed, affinities_.order[i]);
        for (size_t axis = 0; axis < state_.positions.dims(); ++axis)
          dither_coordinate(state_.positions.axis(axis)[i], random);
      }
      return 0.0;
    });
  }

  double compute_normalization(double angle) override {
    return make_repulsion(method_, angle, dof_)
        ->evaluate(state_.positions, box_, forces_.repulsion, thread_pool_);
  }

  double sum_edge_divergence() override {
    return thread_pool_.parallel_sum(
        affinities_.size(), kSortWindowSize, [&](Range points, size_t) {
          return compute_edge_divergence(affinities_, points, paired_, dof_);
        });
  }

  SoaMatrix get_positions() const override {
    return make_matrix(
        [&](size_t axis, size_t point) { return state_.positions.axis(axis)[point]; });
  }

  SoaMatrix compute_forces(ForceFactors factors) override {
    thread_pool_.parallel_for(window_boxes_.size(), [&](size_t window, size_t) {
      compute_attraction(edges_, window, paired_, forces_.attraction);
    });
    return make_matrix([&](size_t axis, size_t point) {
      return factors.attraction * forces_.attraction.axis(axis)[point] -
             factors.repulsion * forces_.repulsion.axis(axis)[point];
    });
  }

 private:
  /// Calls `update(points, window)` on each window of `kSortWindowSize` points, and then packs the
  /// new positions for the next iteration. Returns the sum of the results of `update`.
  template <class Update>
  double update_windows(const Update& update) {
    const double sum =
        thread_pool_.parallel_sum(affinities_.size(), kSortWindowSize, [&](Range points, size_t) {
          const size_t window = points.begin / kSortWindowSize;
          const double term = update(points, window);
          window_boxes_[window] = pack_positions(state_.positions, points, next_paired_);
          return term;
        });
    std::swap(paired_, next_paired_);
    box_ = BoundingBox();
    for (const BoundingBox& box : window_boxes_) box_.include(box);
    return sum;
  }

  template <class GetValue>
  SoaMatrix make_matrix(const GetValue& get_value) const {
    SoaMatrix result(affinities_.size(), state_.positions.dims());
    for (size_t axis = 0; axis < result.dims(); ++axis) {
      for (size_t point = 0; point < result.size(); ++point)
        result.axis(axis)[point] = get_value(axis, point);
    }
    return result;
  }

  ThreadPool& thread_pool_;
  TsneMethod method_;
  float dof_;
  const WeightedGraph& affinities_;
  SlicedEllGraph edges_;
  std::unique_ptr<Repulsion> repulsion_;

  MomentumState state_;
  Forces forces_;
  /// The positions that attraction reads, and those that it will read in the next iteration.
  PairedPositions paired_;
  PairedPositions next_paired_;
  std::vector<BoundingBox> window_boxes_;
  BoundingBox box_;
};

}  // namespace

std::unique_ptr<TsneBackend> make_tsne_backend(const ResidentGraph& affinities, float min_weight,
                                               SoaMatrix positions, const TsneOptions& options,
                                               ThreadPool& thread_pool) {
  if (options.device == Device::cuda)
    return gpu::make_tsne_backend(affinities, min_weight, positions, options);
  return std::make_unique<CpuTsneBackend>(affinities.get_host_graph(), min_weight,
                                          std::move(positions), options, thread_pool);
}

}  // namespace lowdim
